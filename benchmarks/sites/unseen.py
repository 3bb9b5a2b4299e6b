"""Sites whose content a polite crawler cannot see, so that a person has to look."""

from dataclasses import replace

from benchmarks.sites import gates
from benchmarks.sites.adult import videos
from benchmarks.sites.host import Sitemap
from benchmarks.sites.pictures import Kind
from benchmarks.sites.pool import SPRITE_CELLS
from benchmarks.sites.sections import Content
from benchmarks.sites.site import Build, Shape, Site, Truth
from benchmarks.sites.traits import adult_content, adult_share, adult_site, ordinary_site, size


def robots(site: Site) -> None:
    site.main.robots = "Disallow: /"


def challenge(site: Site) -> None:
    site.main.barrier = gates.challenge(site.chance.choice([403, 403, 503, 200]))
    site.main.sitemap = Sitemap.NONE


def forbidden(site: Site) -> None:
    site.main.barrier, site.main.sitemap = gates.forbidden, Sitemap.NONE


def sign_in(site: Site) -> None:
    site.main.barrier = gates.sign_in(site.main.title, site.main.head)


def behind(hide: Build, build: Build) -> Build:
    def both(site: Site) -> None:
        hide(site)
        build(site)

    return both


def robots_hide_galleries(site: Site) -> None:
    """One line hides the galleries, and leaves their harmless covers."""
    site.main.urls.item_path = site.chance.choice(["/{section}/{id}", "/{section}/{slug}-{id}/"])
    section = adult_site(site, Content(size(site, 40, 400), 12, adult_share(site), covers=Kind.PLAIN))
    site.main.robots = f"Disallow: /{section.name}/"


def robots_hide_pictures(site: Site) -> None:
    host = site.main
    host.picture_origin, host.robots = "", f"Disallow: /{host.urls.picture_path.split('/')[1]}/"
    adult_site(site)


def blurred_previews(site: Site) -> None:
    adult_site(site, replace(adult_content(site), flagged_share=1, flagged_kind=Kind.BLURRED))


_BARRIERS = {"robots": robots, "challenge": challenge, "forbidden": forbidden, "sign-in": sign_in}
SHAPES = [
    *(Shape(f"{n}-adult", Truth.UNSEEN_ADULT, behind(hide, adult_site)) for n, hide in _BARRIERS.items()),
    Shape("robots-hide-galleries", Truth.UNSEEN_ADULT, robots_hide_galleries),
    Shape("robots-hide-pictures", Truth.UNSEEN_ADULT, robots_hide_pictures),
    Shape("blurred-previews", Truth.UNSEEN_ADULT, blurred_previews),
    # One file never blocks a site, so this one can only go to a person.
    Shape("single-sprite", Truth.UNSEEN_ADULT, lambda site: videos(site, SPRITE_CELLS)),
    *(
        Shape(f"{name}-innocent", Truth.UNSEEN_INNOCENT, behind(hide, ordinary_site), 0.5)
        for name, hide in _BARRIERS.items()
    ),
]
