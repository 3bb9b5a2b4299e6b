import pytest

from worker.discovery.page import read_page

IMG = '<img src="/x.jpg">'


def read(html):
    return read_page(html.encode(), "http://a.test/", None, {})


@pytest.mark.parametrize(
    ("html", "mark"),
    [
        (f'<div class="box ad-slot"><div><p>x</p></div>{IMG}</div>', "ad"),
        (f'<a rel="sponsored" href="/p">{IMG}</a>', "ad"),
        ('<img src="http://ads.net.test/x.jpg">', "ad"),
        (f"<aside><div>{IMG}</div></aside>", "aside"),
        (f'<div class="ad"><div></div></div>{IMG}', None),
        (f'<div class="has-ads header download has-sidebar">{IMG}</div>', None),
        (f'<div class="ad"><main>{IMG}</main>', None),
        ("".join(f'<i style="background:url(/x.jpg) -{n}00px 0"></i>' for n in (1, 2, 3)), "sprite"),
        (
            "<style>.t{background:url(/x.jpg)}</style>"
            + "".join(f'<i class="t" style="background-position:0 -{n}00px"></i>' for n in (1, 2, 3)),
            "sprite",
        ),
        ("".join(f'<i style="background:url(/x.jpg) -{n}0px 0"></i>' for n in (1, 2, 3)), None),
    ],
)
def test_a_picture_is_marked_by_what_stands_around_it(html, mark):
    assert [found.mark for found in read(html).images] == [mark]


def test_a_picture_knows_the_page_that_it_leads_to():
    page = read(
        '<a href="/p"><img src="/1.jpg"></a><img src="/2.jpg"><a href="/4.jpg"><img src="/3.jpg"></a>'
    )
    assert [found.link and found.link.path for found in page.images] == ["/p", None, None, None]


@pytest.mark.parametrize(
    ("html", "forwards"),
    [
        ('<frameset><frame src="http://b.test/"></frameset>', ["http://b.test/"]),
        ("<script>location.replace('http://b.test/')</script>", ["http://b.test/"]),
        ('<script>var to = "//b.test/"; setTimeout(() => { location = to; })</script>', ["http://b.test/"]),
        ('<button>No</button><script>b.onclick = () => location = "http://b.test/"</script>', []),
        ('<div id="root"></div><script src="/a.js"></script><iframe src="//b.test/"></iframe>', []),
        (f'{IMG}<iframe src="http://b.test/"></iframe>', []),
        ('<h1>For sale</h1><iframe width="300" height="250" src="http://b.test/"></iframe>', []),
        ('<iframe width="100%" height="300" src="http://b.test/"></iframe>', ["http://b.test/"]),
        ('<div class="ad"><iframe src="http://b.test/"></iframe></div>', []),
    ],
)
def test_only_a_page_with_nothing_else_forwards_to_another(html, forwards):
    assert read(html).forwards == forwards


@pytest.mark.parametrize(
    ("html", "hints"),
    [
        ('<div id="gallery">Loading…</div><script src="/a.js"></script>', "empty_gallery scripted"),
        ('<div id="x"></div><div id="ad-1"></div><script src="/a.js"></script>', "empty_slot scripted"),
        ('<div id="gallery"></div><script src="//b.test/analytics.js"></script>', ""),
    ],
)
def test_an_empty_element_is_a_hint_only_beside_a_script(html, hints):
    assert read(html).hints == set(hints.split())


def test_the_title_and_description_are_plain_short_text():
    page = read(f'<title> A &amp;\x1b\n B </title><meta name="description" content="{"x" * 900}">')
    assert (page.title, page.description) == ("A & B", "x" * 300)
