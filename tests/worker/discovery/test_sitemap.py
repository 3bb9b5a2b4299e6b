import gzip
import tracemalloc

import pytest

from worker.discovery.sitemap import MAX_ENTRIES, Sitemap, SitemapError, SitemapTooLarge, read_sitemap

SITE = "http://a.test/"
URLSET = b"""
<?xml version="1.0"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
  <url><image:image><image:loc>http://b.test/1.jpg</image:loc></image:image>
       <loc> http://A.test/p?a=1&amp;b=2 </loc></url>
  <url><loc><![CDATA[/q]]></loc></url>
  <url><loc>file:///etc/x</loc></url><url><loc>/logout</loc></url><url/>
</urlset>"""


def read(body, max_bytes=10_000_000):
    return read_sitemap(body, f"{SITE}sitemap.xml", max_bytes)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_pages_and_their_images_are_read(pack):
    page = f"{SITE}p?a=1&b=2"
    assert read(pack(URLSET)) == Sitemap([page, f"{SITE}q"], [], [(page, "http://b.test/1.jpg")])


def test_an_index_gives_further_sitemaps():
    body = b"<sitemapindex><sitemap><loc>/s.xml.gz</loc></sitemap></sitemapindex>"
    assert read(body) == Sitemap([], [f"{SITE}s.xml.gz"], [])


def test_relative_entries_start_at_the_root():
    body = b"<urlset><url><loc>p</loc></url></urlset>"
    assert read_sitemap(body, SITE + "a/" * 4000, 1000).pages == [f"{SITE}p"]


def test_a_text_sitemap_has_a_url_a_line():
    assert read(b"http://a.test/1\r\n\r\nhttp://a.test/2").pages == [f"{SITE}1", f"{SITE}2"]


def test_a_gzip_bomb_is_refused_without_being_inflated():
    bomb = gzip.compress(b" " * 10_000_000) * 100
    tracemalloc.start()
    with pytest.raises(SitemapTooLarge, match="limit of 100000 bytes"):
        read(bomb, 100_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'<!DOCTYPE urlset [<!ENTITY a "aa">]><urlset>&a;</urlset>', "entities"),
        (b"<html></html>", "root element is 'html'"),
        (URLSET[:-20], "not well-formed"),
        (b"", "not well-formed"),
        (b"<?xml version='1.0' encoding='nope'?><urlset/>", "nope"),
        (gzip.compress(URLSET)[:-9], "cut short"),
        (b"<urlset>" + b"<a>" * 100, "nested"),
        (b"<urlset><!--" + b"a" * 3_000_000, "tag or comment"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_sitemap_names_its_cause(body, cause):
    with pytest.raises(SitemapError, match=cause):
        read(body)


def test_entries_past_the_protocols_limit_are_left_unread():
    entries = b"".join(b"<url><loc>http://a.test/%d</loc></url>" % n for n in range(MAX_ENTRIES + 99))
    assert len(read(b"<urlset>" + entries + b"</urlset>").pages) == MAX_ENTRIES
