"""Buckets and folders that are split into tenants, through the commands and the API."""

import os
import shutil

import pytest

from tests.support.folders import fill
from tests.support.server import serving


def standing(pixsieve, root):
    return {
        name.removeprefix(str(root)): (row["verdict"], row["images"])
        for name, row in pixsieve.sources().items()
    }


def test_a_folder_is_split_rescanned_and_joined(new_pixsieve, database_url, faces, ordinary):
    pixsieve = new_pixsieve(database_url).drill()
    www = pixsieve.folder / "www"
    acme, bolt = fill(www / "acme/uploads", faces[:9]), fill(www / "bolt/uploads/2026", ordinary[:32]).parent
    (acme / os.fsdecode(b"caf\xe9.jpg")).write_bytes(faces[9])
    fill(www / "acme/theme", ordinary[32:34])
    pixsieve.run("scan", www, "--workers", 1)
    assert standing(pixsieve, www) == {"": ("mixed", 44)}

    (www / "alias").symlink_to(www / "acme")
    assert pixsieve.json("scan", "www/*/uploads", "--workers", 1)["total"] == 42
    split = {"": ("unknown", 2), "/acme/uploads": ("adult", 10), "/bolt/uploads": ("clean", 32)}
    assert standing(pixsieve, www) == split
    assert len(pixsieve.images("--source", acme)) == 10
    assert pixsieve.json("tenants", "list") == [
        {"pattern": f"{www}/*/uploads/", "tenants": 2, "adult": 1, "mixed": 0, "clean": 1, "unknown": 0}
    ]
    assert "acme" not in pixsieve.run("export", "--format", "urls", code=None).stdout

    # Overwritten by what is no picture, or deleted: either way it stops counting.
    shutil.rmtree(acme)
    fill(acme, [b"withdrawn"])
    fill(acme / "new", ordinary[:32])
    shutil.rmtree(bolt)
    pixsieve.run("scan", acme, "--workers", 1, code=None)
    assert standing(pixsieve, www) == split | {"/acme/uploads": ("clean", 32)}

    pixsieve.run("tenants", "join", f"{www}/*/uploads")
    assert {name: images for name, (_, images) in standing(pixsieve, www).items() if images} == {"": 34}


def test_a_buckets_tenants_are_judged_apart_however_it_is_scanned(pixsieve, minio, faces, ordinary):
    objects = {f"customers/acme/{n}.jpg": blob for n, blob in enumerate(faces[:10])}
    objects |= {f"customers/acme2/a/{n}.jpg": blob for n, blob in enumerate(faces[10:20])}
    name = minio.new_bucket(objects | {"customers/loose.jpg": ordinary[0], "logo.jpg": ordinary[1]})
    bucket = f"s3://{name}"

    def scan(part):
        return pixsieve.json("scan", bucket + part, "--workers", 1, env=minio.env)

    pixsieve.drill()
    scan("/customers/acme2/")
    with serving(pixsieve.database_url, api_buckets=name) as server:
        job = {"inputs": [f"{bucket}/customers/*/"]}
        assert server.api("submit").post("/jobs", json=job).status_code == 403
        assert server.api("admin").post("/jobs", json=job).is_success
        assert server.api("submit").post("/jobs", json=job).is_success
        # What was known moves at once. It was no fair sample of the bucket, so it is none of a tenant.
        assert server.get(f"/sources/{bucket}/customers/acme2")["verdict"] == "mixed"
        link = next(one for one in server.page("/sources").css("a") if one.text() == job["inputs"][0])
        assert f"{bucket}/customers/acme2" in server.page(link.attributes["href"]).text()
        assert "a tenant of a bucket" in server.page("/source", name=f"{bucket}/customers/acme2").text()

    assert scan("/customers/*/")["flagged"] == 20
    tenants = {"/customers/acme": ("adult", 10), "/customers/acme2": ("adult", 10)}
    assert standing(pixsieve, bucket) == tenants | {"": ("unknown", 0)}

    for key in objects:
        if "acme2" in key:
            minio.client.delete_object(Bucket=name, Key=key)
    scan("/customers/acme/")
    assert standing(pixsieve, bucket) == tenants | {"": ("unknown", 0)}
    scan("")
    assert standing(pixsieve, bucket) == tenants | {"": ("unknown", 2), "/customers/acme2": ("unknown", 0)}
    last = pixsieve.json("report", "changes")[-1]
    assert (last["kind"], last["name"]) == ("review", f"{bucket}/customers/acme2")
    assert "all of its images are gone, of which 10 were flagged" in last["reason"]


@pytest.mark.parametrize(
    ("text", "said"),
    [("s3://media/photos/*", "end it with a slash"), ("nowhere/*/", "nowhere"), ("./*/../x", "no ..")],
)
def test_a_pattern_that_cannot_work_is_refused(pixsieve, text, said):
    done = pixsieve.run("scan", text, code=None)
    assert done.returncode and said in done.stderr
