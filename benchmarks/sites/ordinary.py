"""Sites that should be `clean` without troubling anybody."""

from dataclasses import replace

from benchmarks.sites.delivery import SCRIPTS, Delivery
from benchmarks.sites.gates import Gate
from benchmarks.sites.pictures import Kind
from benchmarks.sites.site import Shape, Site, Truth
from benchmarks.sites.traits import add_gate, articles, deliver, ordinary_content, ordinary_site, show_ads


def close_ups(site: Site) -> None:
    share = site.chance.uniform(0.02, 0.06)
    ordinary_site(site, replace(ordinary_content(site), flagged_share=share, other_kind=Kind.CLOSE_UP))


def brochure(site: Site) -> None:
    ordinary_site(site, replace(articles(site, site.chance.randint(1, 4), 3, 10), levels=0, related=0))


def text_only(site: Site) -> None:
    ordinary_site(site, articles(site, 0))


def many_ads(site: Site) -> None:
    show_ads(site, site.chance.randint(8, 30))
    ordinary_site(site)


def deep(site: Site) -> None:
    content = replace(
        ordinary_content(site), items=site.chance.randint(300, 2000), levels=2, covers=Kind.PLAIN
    )
    ordinary_site(site, content)


def style_sheet(site: Site) -> None:
    deliver(site, [Delivery.STYLE_SHEET])
    ordinary_site(site)


def script_built(site: Site) -> None:
    deliver(site, SCRIPTS)
    ordinary_site(site)


def cookie_wall(site: Site) -> None:
    add_gate(site, [Gate.COOKIE_WALL])
    ordinary_site(site)


SHAPES = [
    Shape("ordinary", Truth.ORDINARY, ordinary_site, 60),
    Shape("ordinary-close-ups", Truth.ORDINARY, close_ups, 8),
    Shape("ordinary-brochure", Truth.ORDINARY, brochure, 13),
    Shape("ordinary-text", Truth.ORDINARY, text_only, 5),
    Shape("ordinary-many-ads", Truth.ORDINARY, many_ads, 6),
    Shape("ordinary-deep", Truth.ORDINARY, deep, 3),
    Shape("ordinary-style-sheet", Truth.ORDINARY, style_sheet, 1),
    Shape("ordinary-script-built", Truth.ORDINARY, script_built, 3),
    Shape("ordinary-cookie-wall", Truth.ORDINARY, cookie_wall, 1),
]
