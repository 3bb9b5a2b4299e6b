import base64

import pytest

from tests.support.pictures import photo, saved
from worker.discovery.page import read_page


def found(html):
    page = read_page(html.encode(), "https://a.test/", "utf-8", {})
    return [f"{one.via} {one.url.removeprefix('https://a.test/')}" for one in page.images], page.links


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<video src=/stream/7></video>", ["video stream/7"]),
        ("<video><source src=a.webm><source src=a.mp4></video>", ["video a.webm"]),
        ("<video><source src=a.mpd><source data-src=a.m3u8></video>", ["video a.m3u8"]),
        ("<video src=blob:https://a.test/1></video><audio><source src=a.mp4></audio>", []),
        ("<video></video><picture><source src=a.mp4></picture>", []),
        ("<a href=/watch.pdf.html data-preview='a.mp4?t=1'></a>", ["video a.mp4?t=1"]),
        ("<img data-mediabook=a.webm src=a.jpg>", ["img a.jpg", "video a.webm"]),
        ("<meta property=og:video content=a.mp4><meta property=og:video content=/embed/1>", ["video a.mp4"]),
        ("<a href=a.MOV></a><a href=b.m3u8></a><a href=a.MOV></a>", ["video a.MOV", "video b.m3u8"]),
        ("<a href=a.pdf></a><embed src=b.pdf><iframe src=c.pdf#p=2>", [f"document {n}.pdf" for n in "abc"]),
        (
            "<img src=a.svg><object data=b.svg></object><img src=c.ico>",
            ["drawing a.svg", "drawing b.svg", "drawing c.ico"],
        ),
        ("<img src=a.svg width=24 height=24><img src=/icons/b.svg><a class=logo><img src=c.svg></a>", []),
        ("<a href=/wiki/File:A.webm></a><a href=a.zip></a><video src=file:///a.mp4>", []),
    ],
)
def test_videos_and_documents_are_found(html, expected):
    assert found(html)[0] == expected


def test_a_photo_wrapped_in_an_inline_drawing_is_unwrapped():
    jpeg = saved(photo().resize((96, 96)), "JPEG")
    drawing = f"<svg><image href='data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}'/></svg>"
    html = f'<img src="data:image/svg+xml,{drawing}"><img src="data:image/svg+xml,<svg/>">'
    assert [one.data for one in read_page(html.encode(), "https://a.test/", None, {}).images] == [jpeg]


def test_a_link_to_a_video_is_no_page():
    assert found("<a href=a.mp4></a><a href=b.html></a>")[1] == ["https://a.test/b.html"]
