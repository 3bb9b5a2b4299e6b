from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from webencodings.labels import LABELS

from worker.discovery.page import read_page

SITE = "http://site.test/"


def image_of(body, charset=None):
    return read_page(body, SITE, charset, {}).images[0].url


@pytest.mark.parametrize("in_header", [True, False])
@pytest.mark.parametrize(
    ("label", "codec", "name"),
    [
        ("Windows-31J", "cp932", "写真①"),
        ("x-sjis", "cp932", "表紙"),
        ("windows-874", "cp874", "รูปภาพ"),
        ("gb2312", "gbk", "圖片镕"),
        ("gb2312", "gb18030", "㐀"),
        ("ks_c_5601-1987", "cp949", "똠사진"),
        ("latin1", "cp1252", "œuvre"),
    ],
)
def test_a_label_means_what_it_means_to_a_browser(label, codec, name, in_header):
    meta = "" if in_header else f'<meta http-equiv=Content-Type content="text/html; charset={label}">'
    body = f'{meta}<img src="{name}.jpg">'.encode(codec)
    assert image_of(body, label if in_header else None) == f"{SITE}{quote(name)}.jpg"


@pytest.mark.parametrize(
    ("charset", "codec", "query", "sent"),
    [
        ("x-sjis", "cp932", "写表", "%8E%CA%95\\"),
        ("gb2312", "gbk", "图&#x1F600;", "%CD%BC%26%23128512%3B"),
        ("utf-16", "utf-16", "图", "%E5%9B%BE"),
    ],
)
def test_the_path_is_sent_in_utf_8_and_the_query_in_the_pages_encoding(charset, codec, query, sent):
    body = f'<img src="日.jpg?a=1&q={query}#日">'.encode(codec)
    assert image_of(body, charset) == f"{SITE}%E6%97%A5.jpg?a=1&q={sent}"


@pytest.mark.parametrize(
    "start",
    ["<!-- <meta charset=koi8-r> -->", "<meta name=about content='charset=koi8-r'>", "<meta charset=x>"],
)
def test_only_a_real_declaration_counts(start):
    assert image_of(f"{start}<meta charset=cp1251><img src=я.jpg>".encode("cp1251")) == f"{SITE}%D1%8F.jpg"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(set(LABELS.values()))), st.binary(max_size=12))
def test_no_encoding_and_no_bytes_make_reading_fail(label, noise):
    page = read_page(b'<img src="a.jpg?&#x4e00;' + noise + b'">', SITE, label, {})
    assert all(found.url.isascii() for found in page.images)
