import base64
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from store.names.urls import parse_url
from worker.discovery.images import MAX_IMAGES
from worker.discovery.page import MAX_LINKS, Found, Sign, read_page

SITE = "http://a.test/"
ARTICLE = "<p>" + "The school garden had a good year. " * 60 + "</p><img src=garden.jpg>"
BLANK = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


def read(html, headers=None):
    return read_page(html.encode(), SITE, None, headers or {})


def images(html):
    return [f"{found.via} {found.url.removeprefix(SITE)}" for found in read(html).images]


def links(*references):
    page = read("".join(f'<a href="{reference}">x</a>' for reference in references))
    return [link.removeprefix(SITE) for link in page.links]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<IMG SRC=' a b.jpg#x'><img src=a%20b.jpg>", ["img a%20b.jpg"]),
        ('<img src="a?x=1&amp;y=2&copy=3">', ["img a?x=1&y=2&copy=3"]),
        ('<img src=l.jpg srcset="s.jpg 100w, w_1,h_2/m.jpg 400w,l.jpg 2000w">', ["srcset w_1,h_2/m.jpg"]),
        ('<img srcset="s.jpg 100w, m.jpg 200w">', ["srcset m.jpg"]),
        ('<img src=a.jpg srcset="b.jpg 2x">', ["img a.jpg"]),
        (f'<img src="{BLANK}" srcset="b.jpg 2x">', ["srcset b.jpg"]),
        (
            "<picture><source type=image/jxl srcset=a.jxl><source type=image/webp srcset=a.webp>"
            "<img src=a.jpg></picture><img src=b.jpg>",
            ["srcset a.webp", "img b.jpg"],
        ),
        ("<picture><source media='(min-width:9em)' srcset=l.jpg><img src=a.jpg></picture>", ["img a.jpg"]),
        (
            "<img src=grey.png data-src=a.jpg width=1 height=1><noscript><img src=a.jpg></noscript>",
            ["lazy a.jpg"],
        ),
        ('<img src=grey.png data-srcset="s.jpg 90w, m.jpg 500w">', ["lazy m.jpg"]),
        ("<img src=a.jpg data-image=17 data-lazy=true data-url=/post/1>", ["img a.jpg"]),
        ("<head><noscript><img src=a.jpg></noscript></head>", ["img a.jpg"]),
        ("<div data-bg='url(a.jpg)'></div><p data-bg=red><b data-src=b.png>", ["lazy a.jpg", "lazy b.png"]),
        ("<video poster=a.jpg src=a.mp4><source src=a.webm></video>", ["poster a.jpg", "video a.mp4"]),
        ("<meta property=og:image content=a.jpg><meta property=og:image:width content=9>", ["og a.jpg"]),
        ('<p style="background:#fff url(&quot;a.jpg&quot;), url(b\\.jpg)">', ["css a.jpg", "css b.jpg"]),
        (
            "<style>@font-face{src:url(f)} /* background:url(x.jpg) */ a:hover{cursor:url(c.png);"
            "background-image:image-set(url(a.jpg) 1x, url(b.jpg) 2x)}</style>",
            ["css a.jpg"],
        ),
        ("<a href=a.JPG?v=1>x</a><a href=/wiki/File:b.jpg>x</a>", ["link a.JPG?v=1"]),
        ("<img src=a.jpg><base href=/d/><base href=/e/>", ["img d/a.jpg"]),
        ("<!-- <img src=a.jpg> --><script>'<img src=b.jpg>'</script><textarea><img src=c.jpg>", []),
        ("<img src=file:///a.jpg><img src=s3://b/a.jpg><img src=''><img src='{{ photo }}'>", []),
    ],
)
def test_images_are_found_as_a_browser_would_find_them(html, expected):
    assert images(html) == expected


def test_a_data_image_gives_its_bytes():
    content = bytes(range(200))
    encoded = base64.encodebytes(content).decode().replace("=", "")
    assert read(f'<img src="data:image/png;base64,{encoded}">').images == [Found(None, content, "img")]


@pytest.mark.parametrize(
    "html",
    [
        *(
            "<img src=t width=1 height=1>",
            "<img src=a.png style='width:32px;height:32px'>",
            f"<img src={BLANK}>",
        ),
        *(
            "<img src=site-logo@2x.png>",
            "<img src=/icons/a.png>",
            "<img src=spacer.gif>",
            "<img src=logo.svg>",
        ),
        *(
            "<img src=a.png class='x site-logo'>",
            "<a class=logo><img src=a.png></a>",
            "<img src=a alt='Acme logo'>",
        ),
        *(
            "<link rel=icon href=a.png>",
            "<meta property=og:image content=logo.png>",
            "<img src=pixel.gif?u=1>",
        ),
    ],
)
def test_furniture_is_left_out(html):
    assert read(html).images == []


@pytest.mark.parametrize(
    "html",
    [
        *("<img src=silicon.jpg>", "<img src=pixel-art.png>", "<img src=style-icon-at-the-gala.jpg>"),
        *("<img src=logo.jpg class=icon width=800 height=600>", "<img src=a.jpg width=50% height=40>"),
        *("<img src=a.jpg width=50 height=50 style='width:100%'>", "<div class=has-logo><img src=a.jpg>"),
        "<a class=logo></a><img src=a.jpg>",
    ],
)
def test_content_that_only_resembles_furniture_is_kept(html):
    assert len(read(html).images) == 1


@pytest.mark.parametrize(
    ("body", "charset"),
    [
        ("<img src=é.jpg>".encode("cp1252"), "ISO-8859-1"),
        ("<meta charset=windows-1252><img src=é.jpg>".encode("cp1252"), None),
        ("<img src=é.jpg>".encode("utf-16"), "utf-8"),
        ("<meta charset=utf-16><img src=é.jpg>".encode(), "punycode"),
    ],
)
def test_the_pages_encoding_is_honoured(body, charset):
    assert read_page(body, SITE, charset, {}).images[0].url == f"{SITE}%C3%A9.jpg"


def test_links_lose_fragments_credentials_and_session_ids():
    same = ["p#x", "p;jsessionid=A1", "p?PHPSESSID=1&utm_source=x", "/(S(ab1))/p", "//bob:pw@a.test/p"]
    assert links(*same, f"q?id=2&sid={'a1' * 16}", "q?sid=7", "/", "#top") == ["p", "q?id=2", "q?sid=7"]


def test_files_and_actions_are_not_followed():
    assert (
        links("a.pdf", "a.zip?v=1", "mailto:a@a.test", "javascript:go()", "/logout.php", "/cart/add/1") == []
    )
    assert (
        links("?add-to-cart=1", "p?action=delete", "/posts/1/delete", "/unsubscribe?u=1", "/Sign_Out") == []
    )
    assert read("<a href=p data-method=delete>x</a><a href=q>Log out</a>").links == []
    assert len(links("how-to-delete-a-file", "remove-stains", "?q=delete", "?action=view")) == 4


def test_frames_and_next_pages_are_links():
    html = "<link rel=next href=2><link rel=stylesheet href=s><iframe src=f></iframe><area href=//b.test>"
    assert read(html).links == [f"{SITE}2", f"{SITE}f", "http://b.test/"]


@pytest.mark.parametrize(
    ("content", "target"),
    [
        ("0;URL='/b'", f"{SITE}b"),
        ("5, b", f"{SITE}b"),
        ("30", None),
        ("9;url=/", None),
        ("0;url=file:///b", None),
    ],
)
def test_a_refresh_is_read_from_the_page_or_its_header(content, target):
    assert read(f'<meta http-equiv=Refresh content="{content}">').refresh == target
    assert read("", {"Refresh": content}).refresh == target


@pytest.mark.parametrize(
    ("html", "headers", "sign"),
    [
        ("<meta name=RATING content=RTA-5042-1996-1400-1577-RTA>", {}, Sign.self_label),
        ("<meta name=rating content=Adult>", {}, Sign.self_label),
        (ARTICLE, {"Rating": "RTA-5042-1996-1400-1577-RTA"}, Sign.self_label),
        (f"{ARTICLE}<button><b>I am 18</b> or older - Enter</button>", {}, Sign.age_gate),
        ("<h1>Are you over 18?</h1><a href=/in>Yes</a>", {}, Sign.age_gate),
        ("You must be 18 years old to enter.<input type=submit value=Enter>", {}, Sign.age_gate),
        ("<div id=age-gate>Your date of birth</div>", {}, Sign.age_gate),
        ("", {"cf-mitigated": "challenge"}, Sign.challenge),
        ("<title>Just a moment...</title><script>window._cf_chl_opt={}</script>", {}, Sign.challenge),
        ("<div id=root></div><script src=app.js></script>", {}, Sign.script_only),
        ("<noscript>Please turn on JavaScript.</noscript><script src=a.js></script>", {}, Sign.script_only),
    ],
)
def test_signs_are_recognised(html, headers, sign):
    assert read(html, headers).signs == {sign, *[Sign.rta] * ("RTA-5042" in f"{html}{headers}")}


@pytest.mark.parametrize(
    "html",
    [
        "<meta name=rating content=general><meta name=rating content='safe for kids, not adult'>",
        f"{ARTICLE}The label reads RTA-5042-1996-1400-1577-RTA. Sites ask: are you over 18?",
        f"<body class='tag-age-verification page-gate'>{ARTICLE}Adults vote at 18.",
        "<a href=/story>I am 18 and I want to travel</a><label><input type=checkbox>I am over 18</label>",
        "You must be 18 to open an account. <button>Continue</button>",
        f"<title>Just a moment</title>{ARTICLE}Verify you are human<script src=/recaptcha/api.js></script>",
        f"<div id=root>{ARTICLE}</div><noscript>Enable JavaScript</noscript><script src=app.js></script>",
        "<h1>Coming soon</h1><script src=stats.js></script>",
        "",
    ],
)
def test_ordinary_pages_show_no_sign(html):
    assert read(html).signs == set()


@pytest.mark.parametrize(("escape", "size"), [("%41", 300_000), ("&a", 600_000)])
def test_an_attribute_full_of_escapes_takes_little_memory(escape, size):
    tracemalloc.start()
    page = read(f'<img src="data:image/png,{escape * 300_000}">')
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(page.images[0].data) == size
    assert peak < 12_000_000


def test_counts_are_bounded():
    page = read("".join(f"<a href=p{n}><img src={n}.jpg></a>" for n in range(3000)))
    assert (len(page.images), len(page.links)) == (MAX_IMAGES, MAX_LINKS)


@pytest.mark.parametrize("piece", ["<div>", "<b a=1><p>", "<a ", "<!--", "&#", "<style>url(", "<a b='", "<"])
def test_hostile_markup_is_read_to_its_end(piece):
    assert images("<img src=a.jpg>" + piece * 100_000) == ["img a.jpg"]


PIECES = [
    "<img ",
    "<a ",
    "<base ",
    "<style>",
    "src=",
    "href=",
    "srcset=",
    "style=",
    "background:url(",
    "data:image/png,",
]
PIECES += ["a.jpg", " 2x", "//", "&#0;", "&#xd800;", "\\d800", ";sid=1", "..", *"\"'>),?% é"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_markup_gives_only_canonical_urls(pieces):
    page = read("".join(pieces) + ">")
    for href in [*page.links, *(found.url for found in page.images if found.url)]:
        assert parse_url(href).href == href
