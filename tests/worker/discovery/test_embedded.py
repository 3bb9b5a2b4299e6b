import html
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from worker.discovery.embedded import pictures
from worker.discovery.markup import scan
from worker.discovery.page import read_page

POSTS = {"posts": [{"href": f"/post/{n}", "cover": {"url": f"/p/{n}.jpg", "width": 640}} for n in (1, 2)]}
FLIGHT = json.dumps([1, f"5:{json.dumps(['$', 'div', None, POSTS])}"])


def found_in(markup):
    return [tuple(picture) for tag in scan(markup) for picture in pictures(tag)]


@pytest.mark.parametrize(
    "markup",
    [
        f"<script id=__NEXT_DATA__ type=application/json>{json.dumps({'props': POSTS})}</script>",
        f"<script>self.__next_f.push({FLIGHT})</script>",
        f"<script>window.state = JSON.parse('{json.dumps(POSTS)}')</script>",
        "<script>var state = {};</script>".format(json.dumps(POSTS).replace("/", "\\/")),
        "<script>{}</script>".format(json.dumps(POSTS).replace("/", "\\u002F")),
        "<script>show([{to: '/post/1', file: '/p/1.jpg'}, {to: '/post/2', file: '/p/2.jpg'}])</script>",
        f'<div id=app data-page="{html.escape(json.dumps(POSTS))}">',
        f"<script>{json.dumps(POSTS)[:-18]}</script>",
    ],
)
def test_pictures_come_with_the_page_beside_them_however_the_data_is_written(markup):
    assert found_in(markup) == [("/p/1.jpg", "/post/1"), ("/p/2.jpg", "/post/2")]


def test_one_size_of_each_picture_is_taken_and_no_furniture():
    data = {
        "@context": "https://schema.org",
        "image": ["https://cdn.example/i/77", "/b.webp?w=3"],
        "video": {"tiny": "/t.jpg", "thumbnailUrl": "/m.jpg", "full": "/f.jpg", "src": "/embed/3"},
        "publisher": {"image": {"url": "/house.png"}},
        "siteLogo": "/mark.png",
        "ads": [{"image": "/sale.jpg"}],
        "preview": "/clip.mp4",
        "title": "report.jpg",
        "type": "image/jpeg",
    }
    page = read_page(f"<script>{json.dumps(data)}</script>".encode(), "http://site.test/", None, {})
    assert [(found.url, found.via) for found in page.images] == [
        ("https://cdn.example/i/77", "json"),
        ("http://site.test/b.webp?w=3", "json"),
        ("http://site.test/m.jpg", "json"),
    ]


def test_code_is_not_data():
    assert (
        found_in("<script>function ad() { slot.src = '//ads.example/1.jpg'; load('/2.jpg') }</script>") == []
    )


@settings(max_examples=300, derandomize=True)
@given(st.lists(st.sampled_from([*"{}[]:,'\"\\", "image", '"/a.jpg"', "\\u", "\\x", "\\ud800"]), max_size=30))
def test_broken_data_does_no_harm(pieces):
    page = read_page(f"<script>{''.join(pieces)}".encode(), "http://site.test/", None, {})
    assert all(found.url.startswith("http://site.test/") for found in page.images)
