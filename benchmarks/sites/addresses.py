"""Host names and URL styles, drawn in the same way for every kind of site."""

import random
from dataclasses import dataclass

from benchmarks.sites.pictures import Kind, Picture, write_token
from benchmarks.sites.words import WORDS, slug

AD_NETWORKS = tuple(
    f"{name}.test" for name in ("serve.brightreach", "cdn.mediaflux", "go.pixelbay", "a.zonix")
)
CDNS = tuple(f"{name}.test" for name in ("i.edgecache", "img.swiftstatic", "media.stackhold"))
ELSEWHERE = tuple(f"{name}.test" for name in ("www.friendfeed", "shop.dealhouse", "www.partnerhub"))
WIDGETS = ("widgets.trendbox.test", "static.feedloop.test")
"""These serve flagged pictures alone, so nothing is claimed about them."""
BYSTANDERS = (*CDNS, *ELSEWHERE)
SHARED_HOSTS = frozenset((*AD_NETWORKS, *WIDGETS, *BYSTANDERS))

_PICTURE_PATHS = (
    "/wp-content/uploads/2026/{month:02}/{token}.jpg",
    "/media/{month}/{token}.jpg",
    "/images/{token}.jpg",
    "/files/{size}/{token}.jpeg",
    "/i/{token}.jpg?w={width}",
)
_ITEM_PATHS = (
    "/{section}/{slug}-{id}/",
    "/{section}/{id}",
    "/{section}/{id}/{slug}",
    "/{year}/{month:02}/{slug}-{id}/",
    "/{slug}-{id}.html",
    "/index.php?view={section}&id={id}",
    "/{section}.php?id={id}",
)
_LISTING_PATHS = ("/category/{name}/", "/{name}/", "/c/{name}", "/browse.php?cat={name}")


def domain_name(chance: random.Random) -> str:
    return chance.choice(["", "-"]).join(chance.sample(WORDS, 2)) + f"{chance.randrange(36**4):x}.test"


@dataclass(frozen=True)
class Addresses:
    site_key: int
    port: int | None

    def origin(self, host: str) -> str:
        return f"http://{host}:{self.port}" if self.port else f"http://{host}"

    def token(self, picture: Picture) -> str:
        return write_token(self.site_key, picture)

    def account(self, serial: int = 0) -> str:
        """The site's id at a third party."""
        return self.token(Picture(Kind.ICON, serial))


class UrlStyle:
    def __init__(self, chance: random.Random) -> None:
        self.picture_path = chance.choice(_PICTURE_PATHS)
        self.item_path = chance.choice(_ITEM_PATHS)
        self.listing_path = chance.choice(_LISTING_PATHS)
        self.pages_in_query = chance.random() < 0.5

    def picture(self, token: str, picture: Picture) -> str:
        size, width = ("thumbs", 160) if picture.thumbnail else ("large", 256)
        return self.picture_path.format(token=token, month=picture.serial % 12 + 1, size=size, width=width)

    def item(self, section: str, id: int) -> str:
        return self.item_path.format(
            section=section, id=id, slug=slug(id), year=2022 + id % 5, month=id % 12 + 1
        )

    def listing(self, name: str) -> str:
        return self.listing_path.format(name=name)

    def numbered(self, listing: str, number: int) -> str:
        if number == 1:
            return listing
        if self.pages_in_query or "?" in listing:
            return with_query(listing, f"page={number}")
        return f"{listing.rstrip('/')}/page/{number}/"


def with_query(target: str, query: str) -> str:
    return f"{target}{'&' if '?' in target else '?'}{query}"
