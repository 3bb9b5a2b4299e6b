"""Videos, documents and partly seen pictures, through the commands. A face stands in for an adult image."""

import base64
import hashlib
import io
import zipfile
from itertools import pairwise
from types import SimpleNamespace

import pytest

from tests.support.clips import (
    clip,
    endless_pdf,
    film,
    opened,
    pdf,
    slow_clip,
    slow_pdf,
    swelling_clip,
    title_card,
)
from tests.support.filters import Filters
from tests.support.pictures import photo, saved
from tests.support.streaming import (
    KEY,
    Served,
    encrypted,
    for_players,
    forgetting_a_range,
    fragments,
    playlist,
    segments,
)
from tests.support.web import Reply, Web, page, redirect

CARD, COFFEE, FACE = title_card(), photo("coffee"), photo().crop((100, 20, 360, 215))
STORY = [CARD, CARD, COFFEE, COFFEE, COFFEE, FACE, COFFEE, CARD]
MB = 10**6


def half(blob):
    return blob[: len(blob) * 6 // 10]


def archive():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as zipped:
        zipped.writestr("face.jpg", saved(FACE, "JPEG"))
    return file.getvalue()


def ending(row):
    return row["outcome"], row["reason"]


@pytest.fixture(scope="module")
def files():
    raster = base64.b64encode(saved(FACE, "JPEG")).decode()
    return {
        "story.mp4": clip(STORY),
        "harmless.webm": clip([CARD, COFFEE], "webm", "vp9"),
        "paper.pdf": pdf([None, COFFEE, FACE]),
        "minutes.pdf": pdf([None]),
        "drawing.svg": f'<svg><image href="data:image/jpeg;base64,{raster}"/></svg>'.encode(),
        "face.ico": saved(FACE, "ICO"),
        "photos.zip": archive(),
        "cut-face.jpg": half(saved(photo(), "JPEG")),
        "cut-coffee.png": half(saved(COFFEE)),
        "broken.mp4": clip(STORY)[:20_000],
    }


ENDINGS = {
    "story.mp4": ("flagged", None),
    "harmless.webm": ("clear", None),
    "paper.pdf": ("flagged", None),
    "minutes.pdf": ("skipped", "no_pictures"),
    "drawing.svg": ("flagged", None),
    "face.ico": ("flagged", None),
    "photos.zip": ("skipped", "archive"),
    "cut-face.jpg": ("flagged", None),
    "cut-coffee.png": ("failed", "corrupt_image"),
    "broken.mp4": ("failed", "corrupt_video"),
}


def add_playlists(web):
    """By name. Each tells STORY twice as slowly, unless it is refused."""
    parts = segments([scene for scene in STORY for _ in range(2)])
    plain = [web.add("cdn.test", f"/plain/{n}.ts", part) for n, part in enumerate(parts)]
    locked = [web.add("cdn.test", f"/aes/{n}.ts", encrypted(part, 7 + n)) for n, part in enumerate(parts)]
    moved = [web.add("hls.test", f"/moved/{n}.ts", redirect(url)) for n, url in enumerate(plain)]
    key = f'#EXT-X-KEY:METHOD=AES-128,URI="{web.add("keys.test", "/key", KEY)}"'
    whole = clip(STORY, muxing={"movflags": "cmaf+frag_keyframe+skip_trailer+skip_sidx"}, rate=1, key_every=1)
    header, *ranges = fragments(whole)
    web.add("hls.test", "/all.mp4", Served(whole))
    web.add("shy.test", "/robots.txt", Reply("User-agent: *\nDisallow: /"))
    rendition = web.add("lists.test", "/360.m3u8", Reply(playlist(plain)))
    texts = {
        "master": "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=9000000,RESOLUTION=1920x1080\n1080.m3u8\n"
        f"#EXT-X-STREAM-INF:BANDWIDTH=800000,RESOLUTION=640x360\n{rendition}\n",
        "aes": playlist(locked, "#EXT-X-MEDIA-SEQUENCE:7", key),
        "moved": playlist(moved),
        "ranges": playlist(
            (f"#EXT-X-BYTERANGE:{part}\nall.mp4" for part in ranges),
            f'#EXT-X-MAP:URI="all.mp4",BYTERANGE="{header}"',
        ),
        "robots": playlist([web.add("shy.test", "/0.ts", parts[0])]),
        "file": playlist([f"file://{__file__}", "s3://bucket/0.ts"]),
        "drm": playlist(plain, '#EXT-X-KEY:METHOD=SAMPLE-AES,URI="skd://key"'),
        "bad-key": playlist(plain, '#EXT-X-KEY:METHOD=AES-128,URI="data:;base64,A"'),
        "holes": playlist([plain[4], web.url("cdn.test", "/gone.ts")]),
    }
    return {name: web.add("hls.test", f"/{name}.m3u8", Reply(text)) for name, text in texts.items()}


@pytest.fixture(scope="module")
def scan(new_pixsieve, files):
    pixsieve, gigabyte, medium = new_pixsieve().drill(), film(STORY, 2**30), film(STORY, 10 * MB, seconds=80)
    (folder := pixsieve.folder / "files").mkdir()
    for name, blob in files.items():
        (folder / name).write_bytes(blob)
    gigabyte.save(folder / "gigabyte.mp4")
    routes = {
        "gigabyte": Served(gigabyte),
        "no-ranges": Served(medium, ranges=False),
        "no-ranges-huge": Served(film([COFFEE], 80 * MB, "matroska", seconds=80), ranges=False),
        "only-ranges-have-a-length": Served(film(STORY, 80 * MB, seconds=80), length=False),
        "no-length": Served(film([FACE], 80 * MB, "matroska", seconds=80), ranges=False, length=False),
    }
    with Web() as web:
        urls = {name: web.add("files.test", f"/{name}", blob) for name, blob in files.items()}
        urls |= {name: web.add(f"{name}.test", "/film", route) for name, route in routes.items()}
        urls |= add_playlists(web)
        pixsieve.run("scan", folder, *urls.values(), *web.options, "--host-rate", "20")
        rows = pixsieve.images()
        yield SimpleNamespace(
            pixsieve=pixsieve,
            web=web,
            urls=urls,
            sent={name: route.sent for name, route in routes.items()},
            served={name: rows[url] for name, url in urls.items()},
            local={path.name: rows[str(path)] for path in folder.iterdir()},
        )


@pytest.mark.parametrize("name", ENDINGS)
def test_each_kind_of_file_ends_alike_on_the_web_and_in_a_folder(scan, files, name):
    assert ending(scan.served[name]) == ending(scan.local[name]) == ENDINGS[name]
    assert scan.served[name]["sha256"] in (None, hashlib.sha256(files[name]).hexdigest())


def test_reports_give_the_time_of_the_worst_frame_and_the_page_of_a_pdf(scan):
    assert (scan.served["story.mp4"]["frame_time"], scan.served["paper.pdf"]["pdf_page"]) == (5, 3)
    evidence = scan.pixsieve.json("report", "source", "files.test")["evidence"]
    assert [row["frame_time"] for row in evidence if row["url"].endswith("story.mp4")] == [5]
    assert not any(row["url"].endswith("cut-coffee.png") for row in evidence)


def test_a_gigabyte_with_its_index_at_the_end_costs_under_20_mb(scan):
    served, local = scan.served["gigabyte"], scan.local["gigabyte.mp4"]
    assert served["outcome"] == "flagged" and 625 <= served["frame_time"] < 750
    assert served["sha256"] == local["sha256"]
    assert scan.sent["gigabyte"] < 20 * MB


def test_the_ranges_of_a_video_keep_the_hosts_pace(scan):
    starts = [visit.started for visit in scan.web.visits("gigabyte.test") if visit.headers["Range"]]
    assert len(starts) > 8
    assert sum(later - earlier for earlier, later in pairwise(starts)) > 0.5 * (len(starts) - 1) / 20


def test_without_ranges_a_video_is_read_whole_or_only_a_flag_on_its_start_counts(scan):
    assert ending(scan.served["no-ranges"]) == ending(scan.served["no-length"]) == ("flagged", None)
    assert ending(scan.served["no-ranges-huge"]) == ("failed", "too_costly")
    assert max(scan.sent["no-ranges-huge"], scan.sent["no-length"]) < 30 * MB


def test_a_video_whose_first_reply_has_no_length_is_still_read_by_ranges(scan):
    assert 50 <= scan.served["only-ranges-have-a-length"]["frame_time"] < 60


@pytest.mark.parametrize(
    ("name", "times"), [("master", (10, 11)), ("aes", (10, 11)), ("moved", (10, 11)), ("ranges", (5,))]
)
def test_hls_is_followed_over_hosts_through_keys_redirects_and_ranges(scan, name, times):
    assert ending(scan.served[name]) == ("flagged", None)
    assert scan.served[name]["frame_time"] in times


def test_hls_obeys_robots_on_the_segments_host_and_never_leads_to_a_file(scan):
    assert ending(scan.served["robots"]) == ("skipped", "robots")
    assert scan.web.paths("shy.test") == ["/robots.txt"]
    assert ending(scan.served["file"]) == ending(scan.served["holes"]) == ("failed", "corrupt_video")
    assert ending(scan.served["bad-key"]) == ("failed", "corrupt_video")
    assert ending(scan.served["drm"]) == ("failed", "encrypted")
    assert len([path for path in scan.web.paths("cdn.test") if path.startswith("/aes/")]) == 8


def test_classify_and_explain_take_the_same_files(scan):
    pixsieve, folder = scan.pixsieve, scan.pixsieve.folder / "files"
    for row in pixsieve.json("classify", folder):
        scanned = scan.local[row["url"].rpartition("/")[2]]
        assert {**row, "seen": None} == {**scanned, "seen": None}
    explained = pixsieve.json("explain", folder / "story.mp4")
    assert (explained["outcome"], explained["frame_time"]) == ("flagged", 5)


def test_an_unchanged_video_is_not_read_again(scan):
    asked = len(scan.web.visits("gigabyte.test"))
    scan.pixsieve.run("scan", scan.urls["gigabyte"], *scan.web.options)
    assert [visit.status for visit in scan.web.visits("gigabyte.test")[asked:] if visit.path == "/film"] == [
        304
    ]
    assert (
        scan.pixsieve.images()[scan.urls["gigabyte"]]["frame_time"] == scan.served["gigabyte"]["frame_time"]
    )


def test_a_change_of_policy_moves_partly_seen_pictures_between_flagged_and_failed(scan, files):
    pixsieve, asked = scan.pixsieve, len(scan.web.log)

    def endings(*names):
        rows, of_job = pixsieve.images(), pixsieve.images("--job", "1")
        assert all(ending(rows[scan.urls[name]]) == ending(of_job[scan.urls[name]]) for name in names)
        return [ending(rows[scan.urls[name]]) for name in names]

    pixsieve.run("policy", "set", "--flag", "feet_exposed", "--yes")
    assert endings("cut-face.jpg", "story.mp4") == [("failed", "corrupt_image"), ("clear", None)]
    counts = pixsieve.json("jobs", "show", "1")
    assert counts["failed"] == len(pixsieve.images("--job", "1", "--outcome", "failed"))
    pixsieve.run("policy", "set", "--flag", "face", "--yes")
    pixsieve.run("block", hashlib.sha256(files["harmless.webm"]).hexdigest())
    assert endings("cut-face.jpg", "story.mp4", "harmless.webm") == [("flagged", None)] * 3
    assert len(scan.web.log) == asked


def test_a_partly_seen_picture_follows_the_policy_on_each_database(new_pixsieve, database_url, files):
    pixsieve = new_pixsieve(database_url)
    (path := pixsieve.folder / "cut.jpg").write_bytes(files["cut-face.jpg"])
    pixsieve.run("scan", path, code=None)
    assert ending(pixsieve.images()[str(path)]) == ("failed", "corrupt_image")
    pixsieve.run("policy", "set", "--flag", "face", "--yes")
    assert ending(pixsieve.images("--job", "1")[str(path)]) == ("flagged", None)


def test_hostile_documents_fail_alone(pixsieve, files):
    hostile = {"swelling.pdf": endless_pdf(), "slow.pdf": slow_pdf()}
    (folder := pixsieve.folder / "files").mkdir()
    for name, blob in (hostile | {"story.mp4": files["story.mp4"], "paper.pdf": files["paper.pdf"]}).items():
        (folder / name).write_bytes(blob)
    pixsieve.run("scan", folder)
    rows = {url.rpartition("/")[2]: row for url, row in pixsieve.images().items()}
    assert [ending(rows[name]) for name in hostile] == [("failed", "too_costly")] * 2
    assert "10 CPU seconds" in rows["slow.pdf"]["detail"]
    assert rows["story.mp4"]["outcome"] == rows["paper.pdf"]["outcome"] == "clear"


def test_hostile_videos_fail_alone(pixsieve, files):
    hostile = {
        "huge.mkv": swelling_clip(small_start=False),
        "swelling.mkv": swelling_clip(small_start=True),
        "slow.mkv": slow_clip(),
    }
    (folder := pixsieve.folder / "files").mkdir()
    for name, blob in (hostile | {"story.mp4": files["story.mp4"]}).items():
        (folder / name).write_bytes(blob)
    pixsieve.drill().run("scan", folder)
    rows = {url.rpartition("/")[2]: row for url, row in pixsieve.images().items()}
    assert [ending(rows[name]) for name in hostile] == [
        *[("failed", "corrupt_video")] * 2,  # The decoder refuses such frames before it sets memory aside.
        ("failed", "too_costly"),
    ]
    assert "10 CPU seconds" in rows["slow.mkv"]["detail"]
    assert rows["story.mp4"]["outcome"] == "flagged"


def test_each_kind_of_file_ends_alike_under_celery_and_behind_a_proxy(cluster, files, web):
    pixsieve = cluster.pixsieve
    urls = {name: web.add("files.test", f"/{name}", blob) for name, blob in files.items()}
    long = web.add("films.test", "/long.mp4", Served(film(STORY, 40 * MB, seconds=80)))
    streams = {
        "moved": web.add("files.test", "/moved.mp4", redirect(long)),
        "hls": add_playlists(web)["aes"],
    }
    pixsieve.env["PIXSIEVE_PROXY"] = cluster.enter_context(Filters(pixsieve)).squid("", web).url
    cluster.scheduler()
    cluster.celery("worker", "--concurrency", "1")
    cluster.finish(cluster.submit(*urls.values(), *streams.values(), *web.options))
    rows = pixsieve.images()
    assert {name: ending(rows[url]) for name, url in urls.items()} == ENDINGS
    assert [int(rows[url]["frame_time"] // 10) for url in streams.values()] == [5, 1]
    assert all(visit.headers["Via"] for visit in web.log)
    pixsieve.run("block", *(rows[url]["sha256"] for url in streams.values()))
    listed = pixsieve.run("export", "urls").stdout
    assert long in listed and streams["hls"] in listed and urls["cut-face.jpg"] in listed
    assert urls["cut-coffee.png"] not in listed


def test_video_is_read_from_servers_that_are_made_for_players_and_from_caches(pixsieve, web, files):
    long = film(STORY, 24 * MB, seconds=80)
    routes = {
        "pieces": for_players(long),
        "small-pieces": for_players(files["story.mp4"], piece=50_000),
        "one-piece": for_players(files["story.mp4"]),
        "cache": forgetting_a_range(long),
    }
    urls = {name: web.add(f"{name}.test", "/film.mp4", route) for name, route in routes.items()}
    pixsieve.drill().run("scan", *urls.values(), *web.options)
    rows = pixsieve.images()
    assert {ending(rows[url]) for url in urls.values()} == {("flagged", None)}
    assert rows[urls["one-piece"]]["sha256"] == hashlib.sha256(files["story.mp4"]).hexdigest()


def test_videos_convict_a_site_but_papers_and_halves_of_pictures_clear_none(pixsieve, web, faces, ordinary):
    def site(host, tag, suffix, blobs):
        urls = [web.add(host, f"/files/{n}{suffix}", blob) for n, blob in enumerate(blobs)]
        pages = [
            web.add(host, f"/{n}.html", page(extra="".join(map(tag.format, urls[n::10])))) for n in range(10)
        ]
        return web.add(host, "/", page(links=pages))

    clips = [clip([CARD, opened(face)], rate=1, key_every=1) for face in faces[:12]]
    fronts = [
        site("tube.test", '<video><source src="{}"></video>', "", clips),
        site(
            "school.test", '<a href="{}">a letter</a>', ".pdf", [pdf([opened(one)]) for one in ordinary[:40]]
        ),
        site("halves.test", '<img src="{}">', ".jpg", map(half, ordinary[:40])),
    ]
    pixsieve.drill().run("scan", *fronts, *web.options)
    assert pixsieve.verdicts() == {"tube.test": "adult", "school.test": "unknown", "halves.test": "unknown"}


def test_cut_files_neither_convict_a_folder_by_its_few_flags_nor_clear_one(pixsieve, faces, ordinary):
    halves = [half(blob) for blob in ordinary[:40]]
    for name, blobs in {"few": [*halves, *faces[:6]], "none": halves}.items():
        (pixsieve.folder / name).mkdir()
        for number, blob in enumerate(blobs):
            (pixsieve.folder / name / f"{number}.jpg").write_bytes(blob)
    pixsieve.drill().run("scan", pixsieve.folder / "few", pixsieve.folder / "none", code=None)
    verdicts = {name.rpartition("/")[2]: verdict for name, verdict in pixsieve.verdicts().items()}
    assert verdicts == {"few": "mixed", "none": "unknown"}


def test_a_large_video_in_a_bucket_is_read_by_ranges(pixsieve, minio, files):
    video = film(STORY, 24 * MB, seconds=80)
    bucket = minio.new_bucket({"long.mp4": video.read_at(0, video.size), "photos.zip": files["photos.zip"]})
    pixsieve.drill().run("scan", f"s3://{bucket}", env=minio.env | {"PIXSIEVE_MAX_IMAGE_BYTES": str(MB)})
    rows = pixsieve.images()
    assert 50 <= rows[f"s3://{bucket}/long.mp4"]["frame_time"] < 60
    assert ending(rows[f"s3://{bucket}/photos.zip"]) == ("skipped", "archive")
