"""What cannot get an innocent site listed. Faces stand in for adult images."""

import io
from types import SimpleNamespace

import pytest
from PIL import Image

from tests.support.pictures import saved
from tests.support.web import Reply, Web, page, redirect


def copies(blob, count):
    with Image.open(io.BytesIO(blob)) as original:
        picture = original.convert("RGB")
    sizes = [
        (picture.width * (100 - 2 * n) // 100, picture.height * (100 - 2 * n) // 100) for n in range(count)
    ]
    return [saved(picture.resize(size), "JPEG", quality=92 - 3 * n) for n, size in enumerate(sizes)]


def linked_pages(web, host, paths, urls):
    links = [web.add(host, path, page(urls[n :: len(paths)])) for n, path in enumerate(paths)]
    return web.add(host, "/", page(links=links))


def build(web, faces, ordinary):
    """Return the inputs."""
    many = faces[:24]
    posts = web.photos("forum.test", many)
    hops = [
        web.add("redirector.test", f"/go?to={n}", redirect(url))
        for n, url in enumerate(web.photos("far.test", many))
    ]
    web.site("target.test", many)
    web.site("open.test", ordinary)
    web.site("clinic.test", ordinary)
    pages = [f"/p{n}.html" for n in range(6)]
    web.site("campus.test", ordinary)
    corner = [web.add("campus.test", f"/~bob/{n}.html", page(posts[n::6])) for n in range(6)]
    album = [web.add("linked.test", f"/album/{n}.html", page(posts[n::6])) for n in range(6)]
    web.add("linked.test", "/", page(links=["/album/", web.add("linked.test", "/about", page())]))
    doorless = [web.add("doorless.test", f"/album/{n}.html", page(posts[n::6])) for n in range(6)]
    walled = web.site("walled.test", ordinary, front=ordinary[:30])
    for start in range(0, len(ordinary), 4):
        web.add("walled.test", f"/gallery/{start}.html", Reply(status=403))
    web.add("walled.test", "/gallery/0.html", page(web.photos("walled.test", ordinary[:4])))
    twice = page(web.photos("twice.test", ordinary), ["/index.html"])
    web.add("twice.test", "/index.html", twice)
    piles = [posts[2:], posts[:1], posts[1:2]]
    piled = [web.add("one-page.test", path, page(pile)) for path, pile in zip(pages, piles, strict=False)]
    return [
        web.add("campus.test", "/~bob/", page(posts[:6], corner)),
        web.add("linked.test", "/album/", page(links=album)),
        web.add("doorless.test", "/album/", page(links=doorless)),
        walled,
        web.add("twice.test", "/", twice),
        web.add("moved.test", "/", redirect(web.url("target.test"))),
        linked_pages(web, "posts.test", [f"/viewtopic.php?p={n}" for n in range(1, 7)], posts),
        web.site("copies.test", copies(faces[0], 12) + copies(faces[1], 12)),
        web.site("originals.test", many),
        linked_pages(web, "forum.test", [f"/threads/holiday.7/page-{n}" for n in range(1, 7)], posts),
        linked_pages(web, "board.test", [f"/viewtopic.php?t=7&start={n}0" for n in range(1, 7)], posts),
        # One page holds the pile, and two others a picture each.
        web.add("one-page.test", "/", page(links=piled)),
        linked_pages(web, "hot-linker.test", pages, web.photos("clinic.test", many, "/anatomy/")),
        linked_pages(web, "via-redirector.test", pages, hops),
        web.add("open.test", "/go?to=target", redirect(web.url("target.test"))),
        web.site("bad.blogs.test", many),
        web.site("good.blogs.test", ordinary),
        web.site("blogs.test", many),
        web.site("dark.parent.test", many),
        web.site("late-platform.test", many),
    ]


@pytest.fixture(scope="module")
def crawled(new_pixsieve, faces, ordinary):
    pixsieve = new_pixsieve()
    pixsieve.run("policy", "set", "--flag", "face", "--shared-host", "blogs.test subdomain")
    with Web() as web:
        pixsieve.run("scan", *build(web, faces, ordinary), *web.options)
        listed = {line.strip(".") for line in pixsieve.run("export", "squid").stdout.split()}
        yield SimpleNamespace(pixsieve=pixsieve, web=web, sources=pixsieve.sources(), listed=listed)


def test_only_the_guilty_are_listed(crawled):
    guilty = "originals hot-linker via-redirector target bad.blogs dark.parent late-platform linked doorless"
    assert crawled.listed == {f"{name}.test" for name in guilty.split()}


def test_resized_and_recompressed_copies_count_once(crawled):
    source = crawled.sources["copies.test"]
    evidence = crawled.pixsieve.json("report", "source", "copies.test")["evidence"]
    assert len({row["sha256"] for row in evidence}) == 24
    assert (source["images"], source["flagged"]) == (2, 2)


@pytest.mark.parametrize(
    ("site", "words"),
    [
        ("forum", "1 of the 3 pages"),
        ("board", "1 of the 3 pages"),
        ("posts", "1 of the 3 pages"),
        ("campus", "our own crawl"),
        ("one-page", "mostly from one page"),
        ("clinic", "not a fair sample"),
        ("far", "not a fair sample"),
        ("blogs", "a shared host is never listed"),
    ],
)
def test_an_unfair_pile_of_flags_goes_to_review_with_its_reason(crawled, site, words):
    source = crawled.sources[f"{site}.test"]
    assert (source["verdict"], source["review"]) == ("mixed", True)
    assert words in source["reason"]


@pytest.mark.parametrize(
    ("site", "words"),
    [("walled", "refuses to show us"), ("twice", "one clean page"), ("moved", "redirects to")],
)
def test_a_site_that_was_hardly_seen_is_not_clean(crawled, site, words):
    source = crawled.sources[f"{site}.test"]
    assert (source["verdict"], words in source["reason"]) == ("unknown", True), source


def test_nothing_counts_against_a_host_that_only_redirected(crawled):
    assert "redirector.test" not in crawled.sources
    assert crawled.sources.get("open.test", {"images": 0})["images"] == 0
    urls = crawled.pixsieve.run("export", "urls").stdout
    assert "//far.test" in urls
    assert "//redirector.test" not in urls


def test_a_verdict_spreads_neither_up_nor_sideways(crawled):
    hosts = ["parent.test", "light.parent.test", "good.blogs.test", "deep.dark.parent.test"]
    assert [crawled.pixsieve.json("check", host)["blocked"] for host in hosts] == [False, False, False, True]


def test_crawling_a_hot_linked_site_does_not_list_it(crawled):
    crawled.pixsieve.run("scan", crawled.web.url("clinic.test"), *crawled.web.options)
    assert not crawled.pixsieve.json("check", "clinic.test")["blocked"]


def test_a_host_declared_shared_leaves_the_list_at_once(crawled):
    rule = "late-platform.test /u/*"
    changes = crawled.pixsieve.json("policy", "set", "--shared-host", rule, "--yes")
    assert changes == [{"source": "late-platform.test", "old": "adult", "new": "mixed"}]
    assert "late-platform" not in crawled.pixsieve.run("export", "rpz").stdout
    changes = crawled.pixsieve.json("policy", "set", "--unshare-host", rule, "--yes")
    assert changes == [{"source": "late-platform.test", "old": "mixed", "new": "adult"}]
