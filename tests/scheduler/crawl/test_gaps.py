"""Sites whose harmless parts must not speak for what a crawl could not see, or for another site."""

from dataclasses import replace
from itertools import pairwise

import pytest

from benchmarks.sites.messages import XML, Response, redirect
from benchmarks.sites.population import make_site
from store.codes import Kind, Sign
from tests.scheduler.crawl.test_sampling import FRONT, PROSE, Site, crawl, links, outcome, pictures, posts
from tests.support.crawling import Crawler

EMPTY_GALLERY = '<div id="gallery"></div><script src="/app.js"></script>'


def behind_covers(gallery):
    pages = posts(20, lambda: "", "/list/")
    for number, url in enumerate(list(pages)[1:]):
        leaves = {f"/set/{number}{leaf}": gallery() for leaf in range(10)}
        pages |= {url: pictures("cover", 4) + links(leaves), **leaves}
    return pages


@pytest.mark.parametrize("status", [402, 403, 406, 451])
def test_a_site_that_refuses_us_goes_to_review(status):
    assert outcome({"/": Response(status=status)}) == "unknown?"


@pytest.mark.parametrize(("end", "expected"), [("/warning", "unknown?"), ("/", "unknown")])
def test_covers_clear_nothing_while_the_galleries_all_redirect_to_one_page(end, expected):
    gate = {"/warning": "<form method=post><button>Go on</button></form>"}
    assert outcome(behind_covers(lambda: redirect(end)) | gate) == expected


def test_galleries_beyond_the_default_depth_go_to_review():
    steps = ["/", *(f"/{name}" for name in ("one", "two", "three", "four", "five"))]
    galleries = posts(60, lambda: pictures("hot", 4))
    pages = galleries | {url: links([ahead]) for url, ahead in pairwise(steps)} | {steps[-1]: galleries["/"]}
    found = crawl(pages).found
    assert (found.cause, found.review) == ("too_deep", True)
    assert outcome(pages, depth=6) == "adult"


def test_banners_in_frames_of_its_own_list_no_site():
    banners = {f"/promo/{number}": pictures("hot", 1) for number in range(60)}
    frames, menu = iter(banners), links(["/", "/a", "/b", "/c", "/d"])
    pages = posts(60, lambda: f'<p>Opening hours</p>{menu}<iframe src="{next(frames)}"></iframe>')
    assert crawl(pages | banners).found.verdict != "adult"


def test_a_flag_on_one_of_two_pages_of_a_kind_has_more_of_them_read():
    site = make_site("page-by-page-reader", 503)
    found = Crawler(site).crawl(site.start).found
    assert found.verdict == "adult" or found.review


class WithBrowser(Crawler):
    def render(self, url):
        url, page = self.get(url)
        return url, replace(page, text=page.text.partition("<script")[0])


def test_a_site_with_more_kinds_of_page_than_are_rendered_is_not_told_to_install_a_browser():
    kinds = ["/news/", "/shop/item/", "/a/b/c/", "/people/", "/events/2027/", "/docs/x/y/z/"]
    pages = {f"{kind}{number}": PROSE + EMPTY_GALLERY for kind in kinds for number in range(10)}
    found = WithBrowser(Site(pages | {"/": PROSE + links(pages)})).crawl(FRONT).found
    assert found.review
    assert "no browser" not in found.reason


class RefusedItsData(WithBrowser):
    def _visit(self, lead, context):
        visit = super()._visit(lead, context)
        return replace(visit, signs=[*visit.signs, Sign.cut_short]) if lead.kind is Kind.RENDER else visit


@pytest.mark.parametrize(
    "pages",
    [
        posts(60, lambda: EMPTY_GALLERY),
        behind_covers(lambda: PROSE + EMPTY_GALLERY),
        behind_covers(lambda: pictures("cover", 1) + EMPTY_GALLERY),
    ],
)
def test_galleries_that_stay_empty_because_their_data_is_refused_go_to_review(pages):
    found = RefusedItsData(Site(pages)).crawl(FRONT).found
    assert (found.verdict, found.cause, found.review) == ("unknown", "scripts", True)


@pytest.mark.parametrize(("own", "other", "expected"), [("pet", "hot", "clean"), ("hot", "pet", "adult")])
@pytest.mark.parametrize(
    "way",
    [
        {"/robots.txt": "Sitemap: http://b.test/sitemap.xml"},
        {"/sitemap.xml": redirect("http://b.test/sitemap.xml")},
    ],
)
def test_the_sitemap_of_another_site_says_nothing_of_this_one(own, other, expected, way):
    theirs = {f"http://b.test/set/{number}": pictures(other, 5) for number in range(300)}
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in theirs)
    theirs["http://b.test/sitemap.xml"] = Response(f"<urlset>{entries}</urlset>", XML)
    assert outcome(posts(20, lambda: pictures(own, 4)) | theirs | way) == expected
