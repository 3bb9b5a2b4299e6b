"""One drill over many kinds of site, on both databases."""

import base64
import gzip
from types import SimpleNamespace

import pytest

from tests.support.misbehaviour import EndlessSite, GzipBomb, HotLinkGuard
from tests.support.programs import free_port
from tests.support.web import Reply, Web, page, redirect

RATING = '<meta name="rating" content="RTA-5042-1996-1400-1577-RTA">'


def sitemap(urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return (
        f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'
    )


def galleries(web, host, urls, per_page=4):
    return [
        web.add(host, f"/p{start}.html", page(urls[start : start + per_page]))
        for start in range(0, len(urls), per_page)
    ]


def build(web, faces, ordinary):
    """Return the inputs."""
    web.site("flagged.test", faces)
    web.site("clean.test", ordinary)
    web.site("facade.test", faces[:24], front=ordinary[:40])
    web.site("few.test", ordinary[:6], per_page=2)
    web.add("one-page.test", "/", page(web.photos("one-page.test", ordinary)))
    web.add("one-gallery.test", "/", page(web.photos("one-gallery.test", faces[:30])))
    pile = web.add("one-bad-page.test", "/pile", page(web.photos("one-bad-page.test", faces[:30])))
    web.add("one-bad-page.test", "/", page(links=[pile]))

    web.add("embeds.test", "/", page(links=galleries(web, "embeds.test", web.photos("cdn.test", faces[:24]))))
    hops = [
        web.add("hop.test", f"/to/{n}", redirect(url))
        for n, url in enumerate(web.photos("far.test", faces[:24]))
    ]
    web.add("hops.test", "/", page(links=galleries(web, "hops.test", hops)))
    web.add("moved.test", "*", redirect(web.site("new-home.test", faces[:24])))
    web.add("www-only.test", "/", redirect(web.site("www.www-only.test", faces[:24])))
    web.site("refresh.test", faces[:24])
    web.routes["refresh.test", "/home"] = web.routes["refresh.test", "/"]
    web.add("refresh.test", "/", page(extra='<meta http-equiv="refresh" content="0; url=/home">'))

    guarded = [
        web.add("guarded.test", f"/i{n}.jpg", HotLinkGuard(blob, "guarded.test"))
        for n, blob in enumerate(faces[:24])
    ]
    web.add(
        "guarded.test",
        "/",
        page(links=galleries(web, "guarded.test", guarded), headers={"Set-Cookie": "seen=yes"}),
    )
    inline = [f"data:image/jpeg;base64,{base64.b64encode(blob).decode()}" for blob in faces[:16]]
    web.add("inline.test", "/", page(links=galleries(web, "inline.test", inline)))

    pages = galleries(web, "mapped.test", web.photos("mapped.test", faces[:24]))
    packed = web.add("mapped.test", "/pages.xml.gz", Reply(gzip.compress(sitemap(pages).encode())))
    index = web.add("mapped.test", "/index.xml", Reply(sitemap([packed], "sitemapindex", "sitemap")))
    unlinked = galleries(web, "unlinked.test", web.photos("unlinked.test", faces[:24]))
    web.add(
        "unlinked.test",
        "/robots.txt",
        Reply(f"Sitemap: {web.add('unlinked.test', '/map.xml', Reply(sitemap(unlinked)))}"),
    )
    web.add("unlinked.test", "/", page(extra="<p>Welcome</p>"))

    web.site("closed.test", faces)
    web.add("closed.test", "/robots.txt", Reply("User-agent: *\nDisallow: /"))
    web.site("partly.test", ordinary, per_page=8)
    web.add(
        "partly.test",
        "/robots.txt",
        Reply("User-agent: pixsieve\nDisallow: /gallery/0.html\nDisallow: /img/*1.jpg"),
    )
    web.site("labelled.test", ordinary)
    web.add("labelled.test", "/", page(links=[f"/gallery/{n}.html" for n in range(0, 60, 4)], extra=RATING))
    web.add(
        "challenge.test",
        "/",
        Reply("<html><title>Just a moment...</title></html>", 403, {"cf-mitigated": "challenge"}),
    )
    web.add("scripted.test", "/", page(extra='<div id="root"></div><script src="/app.js"></script>'))
    web.add("endless.test", "*", EndlessSite())
    web.add("bomb.test", "/", GzipBomb(b"<!doctype html><html>" + b" " * 5000))
    outward = [
        web.site("neighbour.test", faces),
        "file:///etc/hostname",
        web.add("linker.test", "/out", redirect(web.url("neighbour.test"))),
    ]
    web.add("linker.test", "/", page(["file:///etc/x.jpg", "s3://bucket/x.jpg"], outward))

    found_otherwise = {
        "cdn.test",
        "hop.test",
        "far.test",
        "new-home.test",
        "www.www-only.test",
        "neighbour.test",
        "mapped.test",
    }
    domains = sorted({host for host, _ in web.routes} - found_otherwise)
    return [index, f"dead.test:{free_port()}", *(f"{host}:{web.port}" for host in domains)]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def crawled(request, new_pixsieve, faces, ordinary):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    pixsieve = new_pixsieve(url).drill()
    with Web() as web:
        pixsieve.run("scan", *build(web, faces, ordinary), *web.options, "--max-pages", 30)
    return SimpleNamespace(pixsieve=pixsieve, web=web, sources=pixsieve.sources())


def test_each_site_gets_its_verdict(crawled):
    adult = "flagged facade embeds hops new-home www-only refresh guarded inline mapped unlinked one-gallery"
    unknown = "few one-page moved closed labelled challenge scripted endless bomb linker dead"
    expected = {"adult": adult, "mixed": "one-bad-page cdn far", "clean": "clean partly", "unknown": unknown}
    assert {name: row["verdict"] for name, row in crawled.sources.items()} == {
        f"{name}.test": verdict for verdict, names in expected.items() for name in names.split()
    }


@pytest.mark.parametrize(
    ("site", "words"),
    [
        ("few", "too few images"),
        ("one-page", "one clean page"),
        ("moved", "redirects to new-home.test"),
        ("closed", "robots.txt"),
        ("labelled", "labels itself"),
        ("challenge", "challenge"),
        ("scripted", "scripts"),
        ("bomb", "max_page_bytes"),
        ("dead", "connect"),
        ("cdn", "not a fair sample"),
    ],
)
def test_a_site_that_is_not_settled_says_why(crawled, site, words):
    assert words in crawled.sources[f"{site}.test"]["reason"]


def test_a_crawl_stops_once_it_is_sure(crawled):
    fetched = {
        site: sum("/img/" in path for path in crawled.web.paths(f"{site}.test"))
        for site in ("flagged", "clean")
    }
    assert fetched["flagged"] == 12 + 4  # The four confirm the twelve, on fresh pages.
    assert 29 <= fetched["clean"] <= 29 + 3  # The fewest that can clear a site, and a look at pages left out.


def test_nothing_is_asked_twice_or_against_robots_txt(crawled):
    assert crawled.web.paths("closed.test") == ["/robots.txt"]
    paths = crawled.web.paths("partly.test")
    assert len(paths) == len(set(paths))
    assert not [path for path in paths if path.endswith(("/gallery/0.html", "1.jpg"))]


def test_a_crawl_stays_on_its_site_and_within_max_pages(crawled):
    assert crawled.web.paths("neighbour.test") == []
    assert 10 < len(crawled.web.paths("endless.test")) <= 30 + 1


def test_a_guessed_sitemap_that_is_not_there_is_no_failure(crawled):
    assert "/sitemap.xml" in crawled.web.paths("clean.test")
    assert crawled.pixsieve.json("report", "failures", "--source", "clean.test") == []


def test_a_self_labelled_site_goes_to_review(crawled):
    assert crawled.sources["labelled.test"]["review"]


def test_evidence_names_the_page_and_both_ends_of_a_redirect(crawled):
    [first, *_] = crawled.pixsieve.json("report", "source", "hops.test")["evidence"]
    assert ("hops.test" in first["page"], "hop.test" in first["url"], "far.test" in first["final_url"]) == (
        True,
    ) * 3
    assert (first["via"], first["basis"], first["label"]) == ("img", "crawl", "face")


def test_the_jobs_counts_add_up(crawled):
    job = crawled.pixsieve.json("jobs", "show", 1)
    images = crawled.pixsieve.json("report", "images", "--job", 1, "--outcome", "flagged")
    assert (job["state"], job["done"], job["flagged"]) == ("done", job["total"], len(images))


def test_all_images_reads_the_whole_site_and_depth_limits_it(pixsieve, web, ordinary):
    whole = web.site("whole.test", ordinary)
    web.add("whole.test", "/gallery/0.html", page(web.photos("whole.test", ordinary[:4]), ["/deep.html"]))
    pixsieve.run("scan", whole, "--all-images", "--depth", 1, *web.options)
    assert len(pixsieve.images()) == len(ordinary)
    assert "/deep.html" not in web.paths("whole.test")


def test_a_mixed_source_is_settled_by_crawling_it(pixsieve, web, faces, ordinary):
    web.site("really.test", faces)
    web.site("framed.test", ordinary)
    complaints = web.photos("really.test", faces[:8]) + web.photos("framed.test", faces[:8], "/upload/")
    pixsieve.drill().run("scan", *complaints, *web.options)
    assert pixsieve.verdicts() == {"really.test": "mixed", "framed.test": "mixed"}
    pixsieve.run("scan", "--mixed", *web.options)
    assert pixsieve.verdicts() == {"really.test": "adult", "framed.test": "mixed"}


def test_a_pile_of_listed_pages_is_no_fair_sample(pixsieve, web, faces, ordinary):
    web.site("big.test", ordinary)
    reported = galleries(web, "big.test", web.photos("big.test", faces[:40], "/upload/"))
    pixsieve.drill().run("scan", *reported, *web.options)
    assert pixsieve.verdicts() == {"big.test": "mixed"}


def test_a_site_with_the_rta_label_throughout_is_listed_unless_the_policy_says_no(pixsieve, web):
    links = [web.add("labelled.test", f"/{name}", page(extra=RATING)) for name in ("tour", "news")]
    pixsieve.run("scan", web.add("labelled.test", "/", page(links=links, extra=RATING)), *web.options)
    changes = pixsieve.json("policy", "set", "--no-trust-self-label", "--yes")
    assert changes == [{"source": "labelled.test", "old": "adult", "new": "unknown"}]
