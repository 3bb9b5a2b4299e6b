import os

from sqlalchemy import update

from store.schema.evidence import chains
from tests.support.pictures import photo, saved
from tests.support.programs import free_port, program


def findings(pixsieve, *args, **options):
    return {row["check"]: row for row in pixsieve.json("doctor", *args, **options)}


def statuses(found, *checks):
    return [found[check]["status"] for check in checks]


def test_a_new_installation_passes_and_no_store_is_made(pixsieve):
    found = findings(pixsieve)
    assert statuses(found, "store", "broker", "services", "model") == ["warning", "skipped", "skipped", "ok"]
    assert not (pixsieve.folder / "store").exists()


def test_a_cluster_s_parts_and_buckets_are_tried(cluster, minio):
    full, empty = (f"s3://{minio.new_bucket(objects)}/" for objects in ({"a.png": saved(photo())}, {}))
    found = findings(cluster.pixsieve, full, empty, env=minio.env)
    assert statuses(found, "store", "broker", "model", full) == ["ok"] * 4
    assert statuses(found, "services", empty) == ["warning"] * 2
    assert "`pixsieve worker`" in found["services"]["cure"]


def test_each_broken_part_gets_its_cure_and_no_secret_shows(pixsieve, broker, minio):
    bucket = f"s3://{minio.new_bucket({})}/"
    env = minio.env | {
        "PIXSIEVE_DATABASE_URL": f"postgresql://user:store-secret@127.0.0.1:{free_port()}/store",
        "PIXSIEVE_BROKER_URL": broker.url.replace("broker-", "wrong-"),
        "AWS_SECRET_ACCESS_KEY": "wrong-secret",
    }
    found = findings(pixsieve, bucket, env=env, code=1)
    for check, cure in [("store", "DATABASE_URL"), ("broker", "BROKER_URL"), (bucket, "credentials")]:
        assert found[check]["status"] == "failed"
        assert cure in found[check]["cure"]
    assert "secret" not in str(found)


def test_a_model_other_than_the_store_s_fails(pixsieve):
    pixsieve.run("migrate")
    with pixsieve.open_store().transaction() as connection:
        connection.execute(update(chains).values(version="0123456789abcdef"))
    assert "expects version 0123456789abcdef" in findings(pixsieve, code=1)["model"]["detail"]


def test_the_browser_is_started_and_a_missing_one_gets_its_package_named(pixsieve):
    missing = findings(pixsieve, env={"PIXSIEVE_BROWSER": "no-such-browser"})["browser"]
    assert (missing["status"], "apt install chromium" in missing["cure"]) == ("warning", True)
    found = findings(pixsieve, env={"PIXSIEVE_BROWSER": program("chromium")})["browser"]
    assert found["detail"].startswith(program("chromium"))
    assert found["status"] == ("warning" if os.geteuid() == 0 else "ok")
