"""Buckets on a real MinIO, through `scan` and through the cluster."""

import gzip
import json
import socket
import threading
import time

import pytest
from PIL import Image

from tests.support.minio import KEY, SECRET, s3_error
from tests.support.misbehaviour import Raw
from tests.support.pictures import photo, saved
from tests.support.programs import free_port, wait_until

COFFEE = saved(photo("coffee"), "JPEG")
FACE = saved(photo(), "JPEG")
ODD_KEYS = [
    "with space.jpg",
    " leading and trailing .jpg ",
    "a+b=c&d.jpg",
    "100%25 sure%.jpg",
    "what?#.jpg",
    "caf\xe9/cafe\u0301 \u5199\u771f \U0001f600.jpg",
    "line\nbreak\ttab\x01.jpg",
    "<tag>'\".jpg",
    "user:pass@host.jpg",
    "no-extension",
]


def outcomes(pixsieve, bucket, *args):
    return {
        url.removeprefix(f"s3://{bucket}/"): (row["outcome"], row["reason"])
        for url, row in pixsieve.images(*args).items()
    }


def thumbnails(count):
    """Small, so that thousands are quick, and each with other pixels."""
    source = photo("coffee")
    for number in range(count):
        left, top = number % 100 * 5, number // 100 * 6
        yield f"{number % 7}/{number}.jpg", saved(source.crop((left, top, left + 64, top + 64)), "JPEG")


@pytest.fixture
def quick(pixsieve):
    """With the cheapest chain."""
    pixsieve.run("policy", "set", "--chain", "bytes")
    return pixsieve


@pytest.mark.timeout(900)
def test_5000_objects_score_as_their_folder_does_and_are_downloaded_once(new_pixsieve, minio, relay):
    objects = dict(thumbnails(5000))
    local, remote = new_pixsieve(), new_pixsieve()
    for key, body in objects.items():
        (path := local.folder / "photos" / key).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(body)
    bucket = minio.new_bucket(objects)
    for pixsieve, target in [(local, "photos"), (remote, f"s3://{bucket}")]:
        pixsieve.run("policy", "set", "--chain", "bytes")
        pixsieve.run("scan", target, env=minio.env)

    def by_key(rows):
        return {
            "/".join(url.split("/")[-2:]): [row[name] for name in ("outcome", "reason", "scores", "sha256")]
            for url, row in rows.items()
        }

    expected = by_key(local.images())
    assert len({str(row[2]) for row in expected.values()}) > 100
    assert remote.images().keys() == {f"s3://{bucket}/{key}" for key in objects}
    assert by_key(remote.images()) == expected
    remote.run("scan", f"s3://{bucket}", env=relay.env)
    assert relay.downloads == []
    assert len(set(relay.listings)) == len(relay.listings) in (5, 6)  # a server may end with an empty page
    assert by_key(remote.images("--job", 2)) == expected


def test_the_cluster_gives_a_bucket_the_detector_s_scores_for_its_folder(cluster, pixsieve, minio, faces):
    objects = {f"{number}.jpg": blob for number, blob in enumerate(faces[:12])}
    (pixsieve.folder / "photos").mkdir()
    for name, blob in objects.items():
        (pixsieve.folder / "photos" / name).write_bytes(blob)
    pixsieve.run("scan", "photos")
    bucket = f"s3://{minio.new_bucket(objects)}"
    cluster.scheduler()
    cluster.worker(env=minio.env)
    assert cluster.finish(cluster.submit(bucket, "--s3-endpoint", minio.endpoint)).flagged == 12
    scores = [
        {row["sha256"]: row["scores"] for row in one.images().values()}
        for one in (pixsieve, cluster.pixsieve)
    ]
    assert scores[0] == scores[1]
    assert cluster.pixsieve.verdicts() == {bucket: "adult"}


def test_each_kind_of_object_gets_its_outcome_and_only_changes_are_read_again(quick, minio, relay):
    cases = {
        "notes.txt": (b"hello", "skipped", "not_an_image"),
        "empty": (b"", "skipped", "not_an_image"),
        "icon.png": (saved(photo().resize((16, 16))), "skipped", "too_small"),
        "white.png": (saved(Image.new("RGB", (99, 99), "white")), "skipped", "blank"),
        "page.jpg": (b"<html>not found</html>", "failed", "not_an_image"),
        "huge.jpg": (COFFEE + bytes(2**20), "failed", "too_large"),
        "archived.jpg": (COFFEE, "skipped", "archived"),
        "vanishes.jpg": (COFFEE, "skipped", "vanished"),
    }
    objects = {
        "folder/": b"",
        **dict.fromkeys(ODD_KEYS, COFFEE),
        **{key: case[0] for key, case in cases.items()},
    }
    bucket = minio.new_bucket(objects)

    def before(key):
        if key == "vanishes.jpg":
            minio.client.delete_object(Bucket=bucket, Key=key)
        # MinIO has no archive class, so this is AWS's reply.
        return s3_error(403, "InvalidObjectState") if key == "archived.jpg" else None

    relay.before, env = before, relay.env | {"PIXSIEVE_MAX_IMAGE_BYTES": "1MiB"}
    quick.run("scan", f"s3://{bucket}", env=env)
    first = outcomes(quick, bucket)
    assert first["no-extension"][0] in ("clear", "flagged")
    assert first == dict.fromkeys(ODD_KEYS, first["no-extension"]) | {
        key: case[1:] for key, case in cases.items()
    }

    relay.downloads.clear()
    quick.run("scan", f"s3://{bucket}", env=env)
    assert sorted(relay.downloads) == ["archived.jpg", "huge.jpg", "page.jpg"]
    assert outcomes(quick, bucket) == {key: found for key, found in first.items() if key != "vanishes.jpg"}

    relay.downloads.clear()
    minio.put(bucket, "notes.txt", FACE)
    minio.put(bucket, "no-extension", FACE)
    quick.run("scan", f"s3://{bucket}/no", env=env)
    assert sorted(relay.downloads) == ["no-extension", "notes.txt"]
    assert len({row["sha256"] for row in quick.images("--job", 3).values()}) == 1

    quick.run("scan", f"s3://{bucket}/icon", env=env | {"PIXSIEVE_MIN_SIDE": "8"})
    assert outcomes(quick, bucket)["icon.png"][1] is None


def test_anonymous_access_reads_what_the_bucket_s_policy_allows(quick, minio):
    bucket = minio.new_bucket({"open/a.jpg": COFFEE, "closed/b.jpg": COFFEE})
    wrong = minio.env | {"AWS_SECRET_ACCESS_KEY": "not-used"}
    assert "access denied" in quick.run("scan", f"s3://{bucket}", "--s3-anonymous", env=wrong, code=1).stderr
    statements = [
        {"Effect": "Allow", "Principal": "*", "Action": action, "Resource": f"arn:aws:s3:::{bucket}{keys}"}
        for action, keys in [("s3:ListBucket", ""), ("s3:GetObject", "/open/*")]
    ]
    policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
    minio.client.put_bucket_policy(Bucket=bucket, Policy=policy)
    quick.run("scan", f"s3://{bucket}", "--s3-anonymous", env=wrong)
    found = outcomes(quick, bucket)
    assert (found["open/a.jpg"][1], found["closed/b.jpg"]) == (None, ("failed", "forbidden"))
    closed = quick.run("scan", f"s3://{bucket}/closed/", "--s3-anonymous", env=wrong, code=1)
    assert "Nothing could be judged" in closed.stderr


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, "were refused (SignatureDoesNotMatch)"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "No credentials for s3://"),
        ({"AWS_PROFILE": "absent"}, "profile (absent) could not be found"),
    ],
)
def test_wrong_credentials_stop_the_job_with_one_message_and_it_can_be_resumed(quick, minio, env, message):
    bucket = minio.new_bucket(dict(thumbnails(20)))
    done = quick.run("scan", f"s3://{bucket}", env=minio.env | env, code=1)
    assert done.stderr.count(message) == 1
    assert f" on {socket.gethostname()} (process " in done.stderr
    assert "secret" not in done.stderr
    assert quick.json("jobs", "resume", 1, env=minio.env)["done"] == 21


@pytest.mark.parametrize("code", ["ExpiredToken", "TokenRefreshRequired"])
def test_credentials_that_expire_in_mid_job_fail_no_object(quick, minio, relay, code):
    bucket = minio.new_bucket(dict(thumbnails(100)))
    relay.before = lambda key: s3_error(400, code, "Too old.") if len(relay.downloads) > 30 else None
    job = quick.json("scan", f"s3://{bucket}", env=relay.env, code=1)
    assert (job["state"], job["failed"]) == ("failed", 0)
    assert f"({code}): Too old." in job["message"]


def test_a_running_worker_takes_up_renewed_keys(cluster, minio, tmp_path):
    bucket, keys = minio.new_bucket({"a.jpg": COFFEE}), tmp_path / "credentials"
    keys.write_text(f"[default]\naws_access_key_id={KEY}\naws_secret_access_key=expired\n")
    from_file = {
        "AWS_ACCESS_KEY_ID": "",
        "AWS_SECRET_ACCESS_KEY": "",
        "AWS_SHARED_CREDENTIALS_FILE": str(keys),
    }
    cluster.pixsieve.run("policy", "set", "--chain", "bytes")
    cluster.scheduler()
    cluster.worker(env=minio.env | from_file)
    job = cluster.submit(f"s3://{bucket}", "--s3-endpoint", minio.endpoint)
    assert "were refused" in cluster.finish(job).message
    keys.write_text(keys.read_text().replace("expired", SECRET))
    cluster.pixsieve.run("jobs", "resume", job)
    done = cluster.finish(job)
    assert done.flagged + done.clear == 1


def test_compressed_objects_and_those_of_no_stated_length_are_judged_within_the_limit(quick, minio, relay):
    bitmap = saved(photo().resize((20, 20)).resize((400, 400), Image.Resampling.NEAREST), "BMP")
    bucket = minio.new_bucket({"plain.jpg": COFFEE, "plain.bmp": bitmap, "denied.jpg": COFFEE})
    bomb = COFFEE + bytes(2**21)
    for key, body in {
        "gzip.jpg": COFFEE,
        "gzip.bmp": bitmap,
        "bomb.jpg": bomb,
        "gcs.jpg": COFFEE,
        "gcs-bomb.jpg": bomb,
    }.items():
        minio.put(bucket, key, gzip.compress(body), ContentEncoding="gzip")
    relay.before = {
        "gcs.jpg": Raw(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + COFFEE),
        "gcs-bomb.jpg": Raw(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + bomb),
        "denied.jpg": s3_error(403, "AccessDenied", "Not allowed to use kms:Decrypt"),
    }.get
    quick.run("scan", f"s3://{bucket}", env=relay.env | {"PIXSIEVE_MAX_IMAGE_BYTES": "1MiB"})
    rows = {url.rpartition("/")[2]: row for url, row in quick.images().items()}
    assert rows["gzip.jpg"]["sha256"] == rows["gcs.jpg"]["sha256"] == rows["plain.jpg"]["sha256"] is not None
    assert rows["gzip.bmp"]["sha256"] == rows["plain.bmp"]["sha256"] is not None
    assert rows["bomb.jpg"]["reason"] == rows["gcs-bomb.jpg"]["reason"] == "too_large"
    assert "Not allowed to use kms:Decrypt" in rows["denied.jpg"]["detail"]


def test_a_requester_pays_bucket_is_read_only_when_the_charges_are_accepted(quick, minio, relay, web):
    def charging(request):
        accepted = request.headers["x-amz-request-payer"] == "requester"
        (relay if accepted else s3_error(403, "AccessDenied"))(request)

    web.add("127.0.0.1", "*", charging)
    bucket = f"s3://{minio.new_bucket({'a.jpg': COFFEE})}"
    assert "access denied" in quick.run("scan", bucket, env=relay.env, code=1).stderr
    job = quick.json("scan", bucket, "--s3-requester-pays", env=relay.env)
    assert job["flagged"] + job["clear"] == 1
    checked = quick.run("doctor", bucket, "--s3-requester-pays", env=relay.env, code=None)
    assert "can be listed and read" in " ".join(checked.stdout.split())


def test_a_mistyped_bucket_prefix_or_endpoint_says_so(quick, minio):
    bucket = minio.new_bucket({"photos/a.jpg": COFFEE})
    assert "There is no bucket s3://absent" in quick.run("scan", "s3://absent", env=minio.env, code=1).stderr
    assert "holds no objects" in quick.run("scan", f"s3://{bucket}/fotos/", env=minio.env, code=1).stdout
    dead = f"http://127.0.0.1:{free_port()}"
    assert dead in quick.run("scan", f"s3://{bucket}", "--s3-endpoint", dead, env=minio.env, code=1).stderr
    for endpoint in ("127.0.0.1:9", minio.endpoint.replace("//", f"//key:{SECRET}@")):
        refusal = quick.run("scan", f"s3://{bucket}", "--s3-endpoint", endpoint, env=minio.env, code=2).stderr
        assert "--s3-endpoint takes a URL" in refusal
        assert SECRET not in refusal


def test_an_outage_longer_than_an_object_s_attempts_fails_none(quick, minio, relay):
    bucket, ends = minio.new_bucket(dict(thumbnails(400))), []

    def before(key):
        if len(relay.downloads) > 100 and not ends:
            ends.append(time.monotonic() + 20)
        return s3_error(503, "ServiceUnavailable") if ends and time.monotonic() < ends[0] else None

    relay.before = before
    job = quick.json("scan", f"s3://{bucket}", env=relay.env)
    assert (job["done"], job["failed"]) == (401, 0)


def test_objects_are_judged_while_the_listing_goes_on_and_a_killed_listing_resumes(quick, minio, relay):
    bucket = minio.new_bucket({f"{number:04}.txt": b"text" for number in range(1000)} | {"z.jpg": COFFEE})
    killed = threading.Event()

    def before(key):
        if not key and len(relay.listings) > 1:
            killed.wait()

    relay.before = before
    with quick.start("scan", f"s3://{bucket}", env=relay.env):
        wait_until(lambda: len(relay.listings) == 2 and len(relay.downloads) > 200, 120)
        assert wait_until(lambda: quick.json("jobs", "show", 1)["skipped"])
    killed.set()
    job = quick.json("jobs", "resume", 1, env=relay.env)
    assert (job["skipped"], job["flagged"] + job["clear"], job["read"]) == (1000, 1, 2)
    assert sum("continuation-token" not in query for query in relay.listings) == 1
