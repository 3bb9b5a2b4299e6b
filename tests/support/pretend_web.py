"""A few sites that need no server, and the answers that a worker would bring back from them.

A picture is only a name, which gives its score: `hot` is flagged, `warm` is at the default threshold, and
`mild` never is.
"""

import hashlib
import re
from enum import StrEnum

from classifiers.results import Scored
from store.codes import Kind, Reason
from store.keys import key_of
from store.names.urls import parse_url
from worker.discovery.page import read_page
from worker.outcomes import Failure
from worker.results import Document, ImageResult

SHARED_HOSTS = ("social.test /u/*", "blogs.test subdomain")
SITES = (
    *("cams.test", "help.cams.test", "a.img.cams.test", "shop.test"),
    *("social.test/u/dora", "social.test/u/doran", "ann.blogs.test", "192.0.2.7"),
)
NEVER_CRAWLED = "cdn.cams.test"
SECRET = "S3cr3tS3cr3tS3cr3t"
SCORES = {"hot": 0.9, "warm": 0.6, "mild": 0.0}
PAGES = ("", "about", "gallery", "news")
PICTURES_PER_PAGE = 9
_ENDINGS = {1: "%20caf%C3%A9.jpg", 2: f".jpg?token={SECRET}"}
_GATE = '<div class="age-gate">You must be 18 to enter. <button>I am 18 or older</button></div>'


class Mood(StrEnum):
    ADULT = "adult"
    CLEAN = "clean"
    BORDERLINE = "borderline"
    """Adult or clean, as the threshold has it."""
    ONE_BAD_PAGE = "one bad page"
    GATED = "gated"
    HOTLINKING = "hotlinking"
    DOWN = "down"


def picture_url(site, heat, number):
    return f"https://{site}/pics/{heat}-{number}{_ENDINGS.get(number, '.jpg')}"


def sha256_of(url):
    return hashlib.sha256(url.encode()).digest()


def score_of(url):
    return SCORES[re.findall(r"/(hot|warm|mild)-\d", url)[-1]]


def site_of(url):
    place = url.partition("://")[2].removeprefix("www.") + "/"
    return next((site for site in SITES if place.startswith(f"{site}/")), None)


def answer(item, moods, labels):
    """What a worker makes of the item, with each site in its mood."""
    url, site = item.url, site_of(item.url)
    if item.lane.closure:
        return Failure(*item.lane.closure)
    if moods.get(site) is Mood.DOWN:
        return Failure(Reason.TIMEOUT, "no answer", retry=True)
    if ".jpg" in url:
        scored = Scored(dict.fromkeys(labels, score_of(url)), key_of(url), 100, 100, 0.0)
        return ImageResult(sha256_of(url), scored, None if item.kind is Kind.FILE else parse_url(url))
    page = url.partition(str(site))[2].strip("/")
    if site is None or page not in PAGES:
        return Failure(Reason.NOT_FOUND, "404")
    html = _html(site, PAGES.index(page), moods[site])
    return Document(parse_url(url), read_page(html.encode(), url, "utf-8", {}), key_of(html))


def _html(site, page, mood):
    heats = {Mood.ADULT: "hot", Mood.BORDERLINE: "warm", Mood.ONE_BAD_PAGE: "hot" if page == 0 else "mild"}
    server = NEVER_CRAWLED if mood is Mood.HOTLINKING else site
    numbers = range(page * PICTURES_PER_PAGE, (page + 1) * PICTURES_PER_PAGE)
    pictures = [f'<img src="{picture_url(server, heats.get(mood, "mild"), number)}">' for number in numbers]
    links = [f'<a href="https://{site}/{other}">{other or "home"}</a>' for other in PAGES]
    return f"<title>{site}</title>{_GATE * (mood is Mood.GATED)}{''.join(links)}{''.join(pictures)}"
