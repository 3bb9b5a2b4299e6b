import gzip

import pytest

from worker.discovery.documents import sniff_document

SITEMAP = b"\xef\xbb\xbf<?xml version='1.0'?>\n<?xml-stylesheet href='s'?><!-- <html> --><urlset xmlns='x'>"


@pytest.mark.parametrize(
    ("head", "content_type", "kind"),
    [
        (b"\n<!DOCTYPE html>", "image/jpeg", "page"),
        (b"<?xml version='1.0'?><html>", "", "page"),
        ("<html>".encode("utf-16"), "", "page"),
        (b"Warning: x <b>", "Text/HTML; charset=utf-8", "page"),
        (SITEMAP, "text/html", "sitemap"),
        (b"<sm:sitemapindex>", "", "sitemap"),
        (gzip.compress(SITEMAP + b" " * 1_000_000, mtime=0)[:200], "application/gzip", "sitemap"),
        (b"http://a.test/1\r\nhttp://a.test/2", "text/plain", "sitemap"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF<html>", "text/html", None),
        (b"<?xml version='1.0'?><svg>", "image/svg+xml", None),
        (b"\x1f\x8bbroken", "", None),
        (b"{}", "application/json", None),
        (b"", "", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_content_outweighs_the_declared_type(head, content_type, kind):
    assert sniff_document(head, content_type) == kind
