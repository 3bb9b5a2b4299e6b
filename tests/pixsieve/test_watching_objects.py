"""Watched folders and buckets, with real services and a real MinIO that sends its own notifications."""

import shutil
import signal

import httpx

from pixsieve.api.scopes import Scope
from pixsieve.api.tokens import create_token
from tests.support.folders import fill
from tests.support.minio import Relay, running_minio
from tests.support.programs import free_port, wait_until
from tests.support.server import serve_command
from tests.support.web import Reply

EVENTS = ["s3:ObjectCreated:*", "s3:ObjectRemoved:*", "s3:ObjectAccessed:*"]
NOTHING = Reply("<ListBucketResult></ListBucketResult>")


def reaches(served, source, verdict, images):
    def is_reached():
        row = served.api().get(f"/sources/{source}").json()
        return (row.get("verdict"), row.get("images")) == (verdict, images)

    return wait_until(is_reached, 120)


def test_serve_follows_a_hosting_firms_folders_across_a_kill(pixsieve, faces, ordinary):
    www = pixsieve.drill().folder / "www"
    acme, bolt = fill(www / "acme/uploads", ordinary[:32]), www / "bolt/uploads"
    args = ["--watch", "www/*/uploads"]
    with serve_command(pixsieve, args=args) as served:
        reaches(served, acme, "clean", 32)
        fill(www / "staging", faces[:10]).rename(acme / "new")
        reaches(served, acme, "mixed", 42)
        served.process.send_signal(signal.SIGKILL)
        served.process.wait()

    shutil.rmtree(acme / "new")
    fill(bolt, faces[10:20])
    with serve_command(pixsieve, args=args) as again:
        again._tokens = served._tokens
        reaches(again, bolt, "adult", 10)
        reaches(again, acme, "clean", 32)
        assert sum(job["total"] for job in again.every("/jobs")) == 52
        assert len(again.every("/changes", kind="flagged")) == 20
        assert str(bolt) in [change["name"] for change in again.every("/changes", kind="review")]
        assert "bolt" not in again.feed("urls").text


def test_minios_own_notifications_have_objects_judged_and_forgotten(pixsieve, tmp_path, web, faces, ordinary):
    port, token = free_port(), create_token(pixsieve.drill().open_store(), "minio", Scope.SUBMIT)
    hook = {"ENABLE": "on", "ENDPOINT": f"http://127.0.0.1:{port}/api/v1/events/s3", "AUTH_TOKEN": token}
    hook["QUEUE_DIR"] = str(tmp_path / "events")
    with running_minio(tmp_path, {f"MINIO_NOTIFY_WEBHOOK_{k}_US": v for k, v in hook.items()}) as minio:
        bucket, relay = minio.new_bucket({"customers/old/1.jpg": ordinary[0]}), Relay(minio, web)
        acme = f"s3://{bucket}/customers/acme"

        def hide_listings(request):
            (NOTHING if "max-keys=1000" in request.path else relay.pass_on)(request)

        args = ["--port", port, "--watch", f"s3://{bucket}/customers/*/"]
        with serve_command(pixsieve, relay.env, args) as served:
            reaches(served, f"s3://{bucket}/customers/old", "unknown", 1)
            # From here on a whole listing shows nothing, so only an event can tell of a change.
            relay.before = lambda key: None if key else hide_listings
            events = {"QueueArn": "arn:minio:sqs::US:webhook", "Events": EVENTS}
            minio.client.put_bucket_notification_configuration(
                Bucket=bucket, NotificationConfiguration={"QueueConfigurations": [events]}
            )
            keys = [f"customers/acme/*/caf\xe9 {n}+1%41.jpg" for n in range(10)]
            minio.put(bucket, "elsewhere/1.jpg", faces[20])
            for key, face in zip(keys, faces, strict=False):
                minio.put(bucket, key, face)
            reaches(served, acme, "adult", 10)
            assert sorted(relay.downloads) == sorted([*keys, "customers/old/1.jpg"])

            minio.put(bucket, keys[0], ordinary[1])
            for key in keys[1:]:
                minio.client.delete_object(Bucket=bucket, Key=key)
            reaches(served, acme, "unknown", 1)
            wait_until(lambda: served.get(f"/sources/{acme}")["flagged"] == 0)
            assert len(served.every("/images")) == 2


def test_a_clusters_scheduler_watches_and_its_api_takes_the_events(cluster, minio, faces):
    pixsieve, bucket = cluster.pixsieve, minio.new_bucket({"a/0.jpg": faces[0]})
    folder = fill(pixsieve.folder / "uploads", faces[1:3])
    refused = pixsieve.run("scheduler", "--watch", folder, code=None)
    assert refused.returncode and "shared_paths" in refused.stderr
    watched = {"PIXSIEVE_WATCH": f"{folder},s3://{bucket}/a/", "PIXSIEVE_SHARED_PATHS": "true"}
    cluster.scheduler(env=minio.env | watched), cluster.worker(env=minio.env)
    with serve_command(pixsieve) as served:
        reaches(served, folder, "mixed", 2)
        reaches(served, f"s3://{bucket}", "unknown", 1)
        minio.put(bucket, "a/1.jpg", faces[3])
        event = {"detail": {"bucket": {"name": bucket}, "object": {"key": "a/1.jpg"}}}
        url, auth = f"{served.url}/api/v1/events/s3", ("sns", served.token("submit"))
        assert httpx.post(url, json=event, auth=auth, trust_env=False).json() == {"accepted": 1, "ignored": 0}
        reaches(served, f"s3://{bucket}", "mixed", 2)
