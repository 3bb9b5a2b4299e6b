import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from store.names.urls import parse_url
from worker.discovery.page import read_page
from worker.discovery.sheets import dump_sheets, linked_sheets, load_sheets, read_sheet

SHEET = "http://cdn.test/css/site.css"
PAGE = b"""<body class=home><main id=wall><p><br></p><a class="tile first md:wide" href=/1></a></main>
<footer><span class=note></span></footer>"""


def backgrounds(css):
    [sheet] = load_sheets(dump_sheets({SHEET: read_sheet(css, SHEET)})).values()
    return [
        (found.url, found.via) for found in read_page(PAGE, "http://site.test/", None, {}, sheet.rules).images
    ]


@pytest.mark.parametrize(
    ("selector", "applies"),
    [
        *(
            (one, True)
            for one in (".tile", "A.tile.first", "#wall > a", "html .home main .tile::before", "p + a")
        ),
        *((one, True) for one in (".other, .first", ".tile:nth-child(2)", "a[href='/1']", r".md\:wide")),
        *((one, False) for one in (".other", ".tile.second", "footer .tile", "main .note", ".about .tile")),
        *((one, False) for one in (".tile:hover", "div.tile", "p a", "/* .tile */ .other")),
    ],
)
def test_a_background_counts_only_where_its_selector_applies(selector, applies):
    rule = f"{selector} {{ background: url(../p/1.jpg) }}"
    css = f"@charset 'utf-8'; @media (min-width: 1px) {{ b {{ content: '}}' }} {rule} }}"
    assert backgrounds(css) == [("http://cdn.test/p/1.jpg", "sheet")] * applies


def test_fonts_icons_and_small_boxes_are_left_out():
    css = """@font-face { src: url(a.woff2) } .tile { background: url(icons/1.png); cursor: url(2.png) }
    .note { width: 16px; height: 16px; background: url(3.png) }"""
    assert backgrounds(css) == []


def test_only_sheets_that_may_hold_a_sites_pictures_are_fetched():
    head = """<base href=/theme/><link rel=stylesheet href=a.css><link rel=stylesheet href=p.css media=print>
    <link rel=stylesheet href=/bootstrap.min.css><link rel=stylesheet href=//fonts.example/css?family=A>
    <link rel="alternate stylesheet" href=dark.css><style>@import url("b.css");</style>"""
    assert linked_sheets(head, parse_url("http://site.test/")) == [
        f"http://site.test/theme/{n}.css" for n in "ab"
    ]
    assert read_sheet("@import 'more.css';", SHEET).imports == ["http://cdn.test/css/more.css"]


@settings(max_examples=300, derandomize=True)
@given(
    st.lists(
        st.sampled_from([*"{}[]():,;'\"\\>+* ", ".tile", "background:", "url(", "url(a.jpg)"]), max_size=25
    )
)
def test_a_broken_sheet_does_no_harm(pieces):
    assert all(url.startswith("http://cdn.test/") for url, _ in backgrounds("".join(pieces)))
