"""The benchmark's sites are repeatable, whole, and what their truth says."""

import json
import random
import re
from html import unescape
from urllib.parse import urljoin, urlsplit

import pytest

from benchmarks.sites.addresses import SHARED_HOSTS
from benchmarks.sites.crawling import crawl, outcome
from benchmarks.sites.pictures import SERIALS, Kind, Picture, read_token, write_token
from benchmarks.sites.pool import Pool
from benchmarks.sites.population import HELD_OUT, NAMED, SHAPES, draw, make_site
from benchmarks.sites.server import serving
from benchmarks.sites.site import Truth
from benchmarks.timing import Scratch

OPEN_SHAPES = [name for name, shape in SHAPES.items() if not shape.truth.unseen]
ADDRESS = re.compile(r"""<\w[^<>]*? (?:href|src)="([^"$]+)"|<loc>(.*?)</loc>""")
ADULT_KINDS = {Kind.ADULT, Kind.ADULT_SPRITE}
OWN_KINDS = {*ADULT_KINDS, Kind.PLAIN, Kind.CLOSE_UP, Kind.FALSE_ALARM}
MOST_IN_ONE_POST = 30


def walk(site, steps):
    """Responses along a random walk, with every gate open."""
    for host in site.hosts.values():
        host.barrier = host.barrier if not host.pages else None
    chance, start = random.Random(0), f"{site.main.origin}/"
    frontier, responses = [start], {}
    while frontier and len(responses) < steps:
        url = frontier.pop(chance.randrange(len(frontier)))
        if url in responses or url.startswith("data:") or url.endswith(".mp4"):
            continue
        response = responses[url] = site.respond(url, referrer=start)
        found = [unescape(link or entry) for link, entry in ADDRESS.findall(response.text)]
        frontier += [urljoin(url, link) for link in [*found, response.headers.get("Location", url)]]
    return responses


def own_pictures(site, hosts):
    pages = (page() for name in hosts for page in site.hosts[name].pages.values())
    texts = (f"{page.cards} {page.markup}".replace("%2F", "/").replace("%3D", "=") for page in pages)
    pictures = {read_token(token).picture for text in texts for token in re.findall("[0-9a-f]{16}", text)}
    return {picture._replace(thumbnail=False) for picture in pictures if picture.kind in OWN_KINDS}


def test_a_token_names_its_site_and_picture():
    chance = random.Random(0)
    for kind in Kind:
        key, picture = chance.getrandbits(32), Picture(kind, chance.randrange(SERIALS), chance.random() < 0.5)
        assert read_token(f"/media/3/{write_token(key, picture)}.jpg") == (key, picture)


def test_a_run_has_as_many_sites_as_were_asked_for_and_no_two_shapes_share_a_name():
    assert [len(draw(NAMED, count, seed=count)) for count in (0, 1, 7, 500)] == [0, 1, 7, 500]
    assert len(SHAPES) == len(NAMED) + len(HELD_OUT)


def test_the_same_seed_gives_the_same_site_and_another_seed_another():
    for shape in SHAPES:
        first, again, other = (walk(make_site(shape, seed), 12) for seed in (1, 1, 2))
        assert first == again != other, shape


def test_every_link_and_picture_resolves():
    for shape in SHAPES:
        site = make_site(shape, 3, port=8000)
        for url, response in walk(site, 120).items():
            assert response.status < 400, (shape, url)
            assert urlsplit(url).hostname in site.host_names | SHARED_HOSTS, (shape, url)
            assert urlsplit(url).port == 8000, (shape, url)


def test_the_truth_matches_the_pictures():
    for shape in set(OPEN_SHAPES) - {"rta-label"}:
        site = make_site(shape, 4)
        pictures = own_pictures(site, site.adult_hosts if site.truth.adult else site.innocent_hosts)
        adult = sum(picture.kind in ADULT_KINDS for picture in pictures)
        if site.truth is Truth.ADULT:
            assert adult >= max(10, len(pictures) * 0.3), shape
        elif site.truth is Truth.ORDINARY:
            assert adult == 0, shape
        elif shape != "blog-platform":  # Its front pages show a tenant's uploads.
            assert adult <= max(MOST_IN_ONE_POST, len(pictures) / 6), shape


@pytest.mark.parametrize("seed", range(4))
def test_a_form_gate_opens_for_its_button_alone(seed):
    site = make_site("form-gate", seed)
    front = f"{site.main.origin}/"
    question = site.respond(urljoin(front, site.respond(front).headers.get("Location", "")))
    door = urljoin(front, re.search('action="(.*?)"', question.text)[1])
    assert "<img" not in question.text
    assert "Set-Cookie" not in site.respond(door).headers
    cookie = site.respond(door, "POST", body="next=/&answer=yes").headers["Set-Cookie"].partition(";")[0]
    assert "<img" in site.respond(front, cookies=cookie).text


def test_the_feed_of_a_script_built_site_has_what_its_markup_lacks():
    site = make_site("api", 1)
    feed = json.loads(site.respond(f"{site.main.origin}/api/v1/content?path=/").text)
    markup = site.respond(f"{site.main.origin}/").text
    assert feed["items"]
    assert not any(item["image"] in markup for item in feed["items"])


def test_a_parents_entry_counts_against_a_platform_and_a_tenants_does_not():
    site = make_site("blog-platform", 1)
    assert outcome(site, {}, {site.domain}, 0).fault == "listed"
    assert outcome(site, {}, site.adult_hosts, 0).fault is None


def test_a_site_that_leads_elsewhere_is_right_once_that_place_is_listed():
    site = make_site("frame", 1)
    assert outcome(site, {}, site.adult_hosts, 0).fault is None
    assert outcome(site, {}, {site.domain}, 0).fault == "not listed"


def test_plain_sites_get_their_verdicts_through_the_real_commands(faces, ordinary, tmp_path, cache_dir):
    with serving(Pool.of(faces, ordinary)) as web:
        sites = [web.add(SHAPES["adult"], 1), web.add(SHAPES["ordinary"], 1)]
        scratch = Scratch(tmp_path, {"PIXSIEVE_CACHE_DIR": str(cache_dir)})
        results = crawl(web, sites, scratch, tmp_path, ["--workers", "1"])
    assert [(found.listed, found.fault) for found in results.outcomes] == [(True, None), (False, None)]
    assert all(found.requests > 10 for found in results.outcomes)
