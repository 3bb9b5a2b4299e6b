"""One scan of a web that misbehaves in every way we know. Each item ends alone, with its reason."""

import gzip
import ssl
import threading
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest
import trustme

from tests.support import misbehaviour as bad
from tests.support.programs import free_port
from tests.support.web import Reply, Web, page, redirect

WORKER_MEMORY_BYTES = 600 * 10**6

FAILING = {
    "missing": (Reply(status=404), "not_found"),
    "forbidden": (Reply(status=403), "forbidden"),
    "broken-server": (Reply(status=500), "http_error"),
    "html": (page(), "not_an_image"),
    "empty": (Reply(), "not_an_image"),
    "corrupt": (Reply(bad.JPEG_START + bytes(5000)), "corrupt_image"),
    "pixel-bomb": (bad.PixelBomb(), "too_many_pixels"),
    "gzip-bomb": (bad.GzipBomb(), "too_large"),
    "huge-length": (Reply(headers={"Content-Length": 10**12}), "too_large"),
    "drip": (bad.Drip(), "timeout"),
    "dripping-headers": (bad.DrippingHeaders(), "timeout"),
    "silent": (bad.Silent(), "timeout"),
    "reset": (bad.Reset(), "bad_reply"),
    "short-body": (bad.Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n" + bad.JPEG_START), "bad_reply"),
    "not-http": (bad.Raw(b"SSH-2.0-Server\r\n\r\n"), "bad_reply"),
    "huge-header": (Reply(headers={"X-Big": "a" * 300_000}), "bad_reply"),
    "bad-gzip": (Reply(b"\x1f\x8b" + bytes(range(256)), headers={"Content-Encoding": "gzip"}), "bad_reply"),
    "loop": (bad.RedirectLoop(), "too_many_redirects"),
    "nowhere": (Reply(status=302), "bad_redirect"),
    "to-file": (redirect("file:///etc/hostname"), "bad_redirect"),
    "to-bucket": (redirect("s3://bucket/key.jpg"), "bad_redirect"),
    **{f"endless-{number}": (bad.Endless(), "too_large") for number in range(12)},
}


def working(photo):
    head = f"Content-Length: {len(photo)}\r\n\r\n".encode()
    return {
        "plain": Reply(photo),
        "wrong-type": Reply(photo, headers={"Content-Type": "text/html"}),
        "gzipped": Reply(gzip.compress(photo), headers={"Content-Encoding": "gzip"}),
        "not-really-gzipped": Reply(photo, headers={"Content-Encoding": "gzip"}),
        "latin1-reason": bad.Raw(b"HTTP/1.1 200 Tr\xe8s bien\r\n" + head + photo),
        "odd-headers": bad.Raw(b'HTTP/1.1 200 OK\r\nETag: "\xff"\r\nSet-Cookie: a=\xe9\r\n' + head + photo),
        "long-header": Reply(photo, headers={"Content-Security-Policy": "a" * 12_000}),
        "second-try": bad.Flaky(1, Reply(status=500), Reply(photo)),
    }


def peak_worker_memory(process):
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(
                [peak, *(child.memory_info().rss for child in psutil.Process(process.pid).children(True))]
            )
        threading.Event().wait(0.02)
    return peak


@pytest.fixture(scope="module")
def scanned(new_pixsieve, ordinary):
    pixsieve, photo = new_pixsieve(), ordinary[0]
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("untrusted.test").configure_cert(tls)
    with Web() as web, Web(tls) as secure, Web(address="127.0.0.2") as inner:
        routes = {name: route for name, (route, _) in FAILING.items()} | working(photo)
        routes["truncated"] = Reply(photo[: len(photo) // 2])
        routes["inward"] = redirect(inner.add("127.0.0.2", "/secret.jpg", photo))
        routes["inward-by-name"] = redirect(inner.url("inner.example", "/secret.jpg"))
        routes["inward-mapped"] = redirect(inner.url("[::ffff:127.0.0.2]", "/secret.jpg"))
        urls = {name: web.add(f"{name}.test", "/a.jpg", route) for name, route in routes.items()}
        urls["untrusted"] = secure.add("untrusted.test", "/a.jpg", photo)
        urls["dead"] = f"http://dead.test:{free_port()}/a.jpg"
        (pixsieve.folder / "urls.txt").write_text("\n".join([*urls.values(), "not a url", ""]))
        options = [
            "--allow-network",
            "127.0.0.1/32",
            "--resolve",
            "*.test=127.0.0.1",
            "--resolve",
            "inner.example=127.0.0.2",
        ]
        with (pixsieve.folder / "log").open("w+") as log:
            with pixsieve.start(
                "scan", "urls.txt", "--workers", 1, "--timeout", 6, *options, stdout=log, stderr=log
            ) as scan:
                peak = peak_worker_memory(scan)
            log.seek(0)
            output = log.read()
    rows = pixsieve.images()
    by_name = {name: rows[url] for name, url in urls.items()}
    return SimpleNamespace(
        pixsieve=pixsieve, rows=by_name, web=web, inner=inner, peak=peak, output=output, code=scan.returncode
    )


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((name, reason) for name, (_, reason) in FAILING.items()),
        ("truncated", "corrupt_image"),
        ("untrusted", "tls"),
        ("dead", "connect"),
        *((name, "address_refused") for name in ("inward", "inward-by-name", "inward-mapped")),
    ],
)
def test_a_bad_item_fails_with_its_reason(scanned, name, reason):
    assert (scanned.rows[name]["outcome"], scanned.rows[name]["reason"]) == ("failed", reason)


@pytest.mark.parametrize("name", working(b""))
def test_an_image_behind_odd_headers_is_still_judged(scanned, name):
    assert scanned.rows[name]["outcome"] == "clear"
    assert scanned.rows[name]["sha256"] == scanned.rows["plain"]["sha256"]


def test_the_scan_ends_well_and_no_worker_dies(scanned):
    assert scanned.code == 0
    assert "Traceback" not in scanned.output
    assert "starting another" not in scanned.output


def test_endless_bodies_stay_within_the_memory_budget(scanned):
    assert 0 < scanned.peak < WORKER_MEMORY_BYTES


def test_no_redirect_reaches_an_address_that_was_not_opened(scanned):
    assert scanned.inner.log == []


def test_only_what_may_get_better_is_tried_three_times(scanned):
    tries = {
        name: scanned.web.paths(f"{name}.test").count("/a.jpg")
        for name in ("missing", "broken-server", "silent")
    }
    assert tries == {"missing": 1, "broken-server": 3, "silent": 3}


def test_a_reason_names_the_limit(scanned):
    assert "max_image_bytes" in scanned.rows["gzip-bomb"]["detail"]
    assert "--timeout" in scanned.rows["drip"]["detail"]


def test_a_bad_line_is_reported_by_number(scanned):
    assert f"line {len(scanned.rows) + 1}:" in scanned.output


def test_the_summary_says_what_to_do_about_each_failure_and_where_it_was(scanned):
    assert "Failed: too_large (14)" in scanned.output
    assert "Failed: connect (1) at dead.test" in scanned.output
    assert "Errno" not in scanned.output


def test_failures_are_counted_by_reason_and_host(scanned):
    rows = scanned.pixsieve.json("report", "failures")
    assert sum(row["count"] for row in rows) == sum(
        row["outcome"] == "failed" for row in scanned.rows.values()
    )
    assert {"reason": "connect", "host": "dead.test", "count": 1}.items() <= next(
        row for row in rows if row["reason"] == "connect"
    ).items()


def test_the_crawler_says_who_it_is(scanned):
    assert all(visit.headers["User-Agent"].startswith("pixsieve/") for visit in scanned.web.log)
