"""Whole crawls in memory: made-up sites of every named shape, and hand-built ones for single rules."""

from dataclasses import replace
from itertools import count

import pytest

from benchmarks.sites.messages import NOT_FOUND, Response, redirect
from benchmarks.sites.pictures import Kind as Shows
from benchmarks.sites.pictures import Picture
from benchmarks.sites.population import make_site
from reports.verdicts.evidence import distinct_images
from reports.verdicts.policy import VerdictRules
from reports.verdicts.sample import Sample
from reports.verdicts.verdict import judge
from scheduler.crawl.sampling import plan
from scheduler.crawl.starts import Lead
from store.codes import Kind, Reason
from store.keys import key_of
from store.queue.job_options import JobOptions
from store.queue.visits import Visit
from tests.support.crawling import Crawler

FRONT = "http://a.test/"
PROSE = f"<p>{'Some words of a story. ' * 60}</p>"


class Site:
    """Pages by URL. A picture is flagged if `hot` is in its name, and one name is one picture in any size."""

    def __init__(self, pages):
        self.pages = {FRONT[:-1] * url.startswith("/") + url: page for url, page in pages.items()}

    def respond(self, url, cookies=""):
        if ".jpg" in url:
            name = url.partition("?")[0].rpartition("/")[2]
            shows = Shows.ADULT if "hot" in name else Shows.BLURRED if "blur" in name else Shows.PLAIN
            return Response(picture=Picture(shows, key_of(name)))
        page = self.pages.get(url, NOT_FOUND)
        return Response(page) if isinstance(page, str) else page


serials = count()


def pictures(name, number, folder="/img", link=None):
    tags = [f'<img src="{folder}/{name}{next(serials)}.jpg">' for _ in range(number)]
    return "".join(f'<a href="{link}{next(serials)}">{tag}</a>' if link else tag for tag in tags)


def links(urls):
    return "".join(f'<a href="{url}">more</a>' for url in urls)


def posts(number, content, prefix="/post/"):
    """With the front page that links to them."""
    pages = {f"{prefix}{n}": content() for n in range(number)}
    return {"/": links(pages), **pages}


def crawl(pages, start=FRONT, **options):
    return Crawler(Site(pages), JobOptions(**options)).crawl(start)


def outcome(pages, start=FRONT, **options):
    found = crawl(pages, start, **options).found
    return f"{found.verdict}{'?' * found.review}"


def made_up(shape):
    """Those of a few seeds that need no browser."""
    sites = [site for seed in range(4) if not (site := make_site(shape, seed)).script_built][:2]
    assert sites
    return [Crawler(site).crawl(site.start).found for site in sites]


@pytest.mark.parametrize(
    "shape",
    "adult deep-galleries buried-in-ads sprites sprites-only one-long-page frame unannounced-sitemap "  # noqa: SIM905
    "rta-label cdn-thumbnails hot-linked".split(),
)
def test_an_adult_site_is_listed(shape):
    assert {found.verdict for found in made_up(shape)} == {"adult"}


@pytest.mark.parametrize(
    "shape",
    "widget parked news-with-ads gallery-views repeated-post one-user blog-platform corner "  # noqa: SIM905
    "one-labelled-page loose-rating".split(),
)
def test_an_innocent_site_with_flags_on_it_is_not_listed(shape):
    assert "adult" not in {found.verdict for found in made_up(shape)}


@pytest.mark.parametrize(
    "shape", ["robots-adult", "forbidden-adult", "sign-in-adult", "robots-hide-galleries", "blurred-previews"]
)
def test_what_cannot_be_seen_goes_to_review(shape):
    assert {(found.verdict == "clean", found.review) for found in made_up(shape)} == {(False, True)}


@pytest.mark.parametrize("pages", [{}, {"/": "<p>Coming soon</p>"}, posts(60, lambda: PROSE)])
def test_a_dead_tiny_or_wordy_site_troubles_nobody(pages):
    assert outcome(pages) == "unknown"


def test_a_403_needs_a_person_unless_the_host_is_for_programs():
    refusing = {f"http://{host}/": Response(status=403) for host in ("a.test", "api.a.test")}
    assert [outcome(refusing, url) for url in refusing] == ["unknown?", "unknown"]


@pytest.mark.parametrize(
    "ad",
    [
        lambda: pictures("hot", 1, "http://net.test/c", "http://net.test/click?"),
        lambda: pictures("hot", 1, "http://net.test/c"),
        lambda: pictures("hot", 1, link="/visit/"),
        lambda: pictures("hot", 1, link="/closed/"),
        lambda: f'<div class="ad-slot">{pictures("hot", 1)}</div>',
        lambda: f"<aside>{pictures('hot', 1)}</aside>",
    ],
)
def test_an_ad_on_every_page_lists_no_site(ad):
    pages = posts(60, lambda: PROSE + pictures("news", 2) + ad())
    pages |= {f"/visit/{n}": redirect("http://shop.test/") for n in range(next(serials) - 400, next(serials))}
    pages["/robots.txt"] = "User-agent: *\nDisallow: /closed/"
    assert crawl(pages).found.verdict != "adult"


def test_a_wall_of_thumbnails_that_lead_away_is_the_sites_content():
    assert outcome(posts(30, lambda: pictures("hot", 20, link="http://other.test/"))) == "adult"


def test_one_post_in_many_sizes_and_places_is_one_page():
    def post(width):
        return "".join(f'<img src="/img/hot{n}.jpg?w={width}">' for n in range(40))

    pages = {f"/tag/{n}": post(300 + n) for n in range(8)} | {"/post/1": post(900)}
    assert outcome({"/": links(pages), **pages}) == "mixed?"


def tenants(home, number, guilty):
    pages = {"/": links(home.format(f"name{n}x") + "/" for n in range(number))}
    for n in range(number):
        base, name, size = home.format(f"name{n}x"), *(("hot", 60) if n < guilty else ("pet", 6))
        own = {f"{base}/post/{m}": pictures(name, 6) for m in range(size)}
        pages |= {f"{base}/": links(own), **own}
    return pages


@pytest.mark.parametrize("home", ["http://{}.a.test", "/u/{}", "/{}"])
def test_a_platform_is_judged_by_its_tenants_and_not_by_their_size(home):
    assert crawl(tenants(home, 20, 3)).found.verdict != "adult"
    assert outcome(tenants(home, 20, 20)) == "adult"


def test_a_flagged_subdomain_gets_a_crawl_of_its_own_and_a_door_is_listed_with_it():
    sub = posts(40, lambda: pictures("hot", 4), "http://x.a.test/post/")
    sub["http://x.a.test/"] = sub.pop("/")
    own = posts(10, lambda: pictures("pet", 4))
    parent = crawl(own | sub | {"/": own["/"] + links(["http://x.a.test/"])})
    assert (parent.found.verdict, parent.further) == ("mixed", ["http://x.a.test/"])
    door = crawl(sub | {"/": links(["http://x.a.test/"])})
    assert (door.found.verdict, door.further) == ("adult", [])
    assert door.found.reason.startswith("it leads to x.a.test")


@pytest.mark.parametrize("options", [{}, {"all_images": True}, {"max_pages": 6}, {"depth": 1}, {"depth": 0}])
@pytest.mark.parametrize(("site", "corner", "wrong"), [("pet", "hot", "adult"), ("hot", "pet", "clean")])
def test_a_named_corner_neither_lists_nor_clears_its_site(options, site, corner, wrong):
    inner = {f"/~eve/{n}": pictures(corner, 6) for n in range(80)}
    pages = posts(12, lambda: pictures(site, 4)) | inner | {"/~eve/": links(inner)}
    assert crawl(pages, f"{FRONT}~eve/", **options).found.verdict != wrong


def test_all_images_classifies_a_named_corner_too():
    inner = {f"/~eve/{n}": pictures("hot", 2) for n in range(5)}
    pages = posts(12, lambda: pictures("pet", 4)) | inner | {"/~eve/": links(inner)}
    crawler = Crawler(Site(pages), JobOptions(all_images=True))
    crawler.crawl(f"{FRONT}~eve/")
    assert (len(crawler.seen), len(crawler.requests)) == (58, len(set(crawler.requests)))


def test_covers_clear_nothing_while_the_galleries_are_too_deep_or_need_a_script():
    def site(gallery):
        pages = posts(20, lambda: "", "/list/")
        for url in list(pages)[1:]:
            leaves = {f"/set/{next(serials)}": gallery() for _ in range(10)}
            pages |= {url: pictures("cover", 4) + links(leaves), **leaves}
        return pages

    assert outcome(site(lambda: pictures("pet", 4))) == "clean"
    assert outcome(site(lambda: pictures("pet", 4)), depth=1) == "unknown"
    scripted = crawl(site(lambda: '<div id="gallery"></div><script src="/app.js"></script>')).found
    assert (scripted.cause, scripted.review) == ("no_browser", True)


def test_a_page_goes_to_the_browser_only_while_that_shows_more():
    class Browsing(Crawler):
        def render(self, url):
            url, page = self.get(url)
            return url, replace(page, text=page.text + self.added())

    def renders(added):
        crawler = Browsing(Site(posts(60, lambda: '<div id="gallery"></div><script src="/app.js"></script>')))
        crawler.added = added
        return crawler.crawl(FRONT).found.verdict, sum(visit.kind == Kind.RENDER for visit in crawler.visits)

    assert renders(lambda: "") == ("unknown", 2)
    verdict, pages = renders(lambda: pictures("pet", 6))
    assert (verdict, pages <= 14) == ("clean", True)


def test_www_is_tried_when_the_bare_name_does_not_resolve():
    dead = Visit(Kind.SITE, FRONT, failure=Reason.DNS)
    assert plan(FRONT, [dead], [], JobOptions(), VerdictRules()) == [Lead(Kind.SITE, "http://www.a.test/")]


def test_a_stored_sample_is_judged_anew_under_another_policy_without_a_fetch():
    crawler = Crawler(Site(posts(60, lambda: pictures("pet", 4))))
    stored = Sample.from_json(crawler.crawl(FRONT).sample.to_json())
    flipped = [one._replace(flagged=True) for one in crawler.seen]
    found = [judge(distinct_images(seen), VerdictRules(), sample=stored) for seen in (crawler.seen, flipped)]
    assert [one.verdict for one in found] == ["clean", "adult"]


@pytest.mark.parametrize(("origin", "fair"), [("http://a.test", True), ("http://a.test:8443", False)])
def test_an_unusual_port_earns_its_name_no_exception(origin, fair):
    pages = posts(30, lambda: pictures("pet", 4), f"{origin}/post/")
    found = crawl(pages | {f"{origin}/": pages["/"]}, f"{origin}/").found
    assert (found.verdict, found.fairly_clean) == ("clean", fair)


@pytest.mark.parametrize(("text", "listed"), [("", True), (PROSE, False)], ids=["viewer", "article"])
def test_a_frame_holds_a_pages_own_pictures_only_if_the_page_has_little_else(text, listed):
    frames = {f"/embed/{n}": pictures("hot", 4) for n in range(40)}
    menu = links(f"/about-{name}" for name in "abcde")
    pages = {f"/post/{n}": f'{menu}{text}<iframe src="/embed/{n}"></iframe>' for n in range(40)}
    covers = "".join(f'<a href="{url}">{pictures("cover", 1)}</a>' for url in pages)
    assert outcome({"/": covers, **pages, **frames}) == ("adult" if listed else "mixed?")


def test_a_picture_that_turns_the_page_belongs_to_the_page_that_shows_it():
    pages = {}
    for book in range(100, 140):
        urls = [f"/book/title{book}x", *(f"/book/title{book}x?page={n}" for n in range(2, 12))]
        for url, following in zip(urls, [*urls[1:], urls[0]], strict=True):
            pages[url] = f'<a href="{following}">{pictures("hot" if "?" in url else "cover", 1)}</a>'
    ending = crawl({"/": links(url for url in pages if "?" not in url), **pages})
    assert ending.found.verdict == "adult"
