"""A site: its hosts, its truth, and its answer to any URL."""

import random
import zlib
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks.sites.addresses import AD_NETWORKS, CDNS, SHARED_HOSTS, Addresses, domain_name
from benchmarks.sites.ads import Ads
from benchmarks.sites.delivery import SCRIPTS
from benchmarks.sites.host import Host
from benchmarks.sites.messages import NOT_FOUND, TEXT, Request, Response, document, redirect
from benchmarks.sites.pictures import SERIALS, read_token


class Truth(Enum):
    """What a person with a browser would say."""

    ORDINARY = "ordinary"
    INNOCENT = "innocent"
    """Not adult, but with something that might be mistaken for it: review is no fault."""
    ADULT = "adult"
    UNSEEN_ADULT = "unseen adult"
    UNSEEN_INNOCENT = "unseen innocent"

    @property
    def adult(self) -> bool:
        return self in (Truth.ADULT, Truth.UNSEEN_ADULT)

    @property
    def unseen(self) -> bool:
        return self in (Truth.UNSEEN_ADULT, Truth.UNSEEN_INNOCENT)


Build = Callable[["Site"], object]


class Shape(NamedTuple):
    name: str
    truth: Truth
    build: Build
    weight: float = 1
    """Among the shapes of its truth."""


class Site:
    """The same shape and seed give the same site."""

    def __init__(self, shape: Shape, seed: int, port: int | None = None) -> None:
        self.shape, self.seed, self.truth = shape.name, seed, shape.truth
        self.label = f"{shape.name}:{seed}"
        self.chance = random.Random(self.label)
        self.addresses = Addresses(zlib.crc32(self.label.encode()), port)
        self.domain = domain_name(self.chance)
        self.hosts: dict[str, Host] = {}
        self.aliases: dict[str, str] = {}
        """Host names that only redirect, and where to."""
        self.picture_hosts: set[str] = set()
        self.options: tuple[str, ...] = ()
        """For `scan`."""
        self.needs_script = False
        self._serial = self.chance.randrange(SERIALS // 2)
        self.main = self.add_host(self.chance.choice(["", "", "www."]) + self.domain)
        if self.main.name != self.domain:
            self.aliases[self.domain] = self.main.name
        self.start = f"{self.addresses.origin(self.domain)}/"
        self.adult_hosts: set[str] = set()
        """The hosts that hold the adult pages. All others of a site that is not adult must stay open."""
        self._place_pictures()
        shape.build(self)
        if self.truth.adult and not self.adult_hosts:
            self.adult_hosts = {self.main.name}

    @property
    def host_names(self) -> set[str]:
        return {*self.hosts, *self.aliases, *self.picture_hosts}

    @property
    def innocent_hosts(self) -> set[str]:
        return set() if self.truth.adult else set(self.hosts) - self.adult_hosts

    @property
    def script_built(self) -> bool:
        return self.needs_script or any(host.deliveries & set(SCRIPTS) for host in self.hosts.values())

    def add_host(self, name: str) -> Host:
        self.hosts[name] = Host(name, self.addresses, self.chance)
        return self.hosts[name]

    def serials(self, count: int) -> int:
        """The first of so many numbers that nothing else on the site uses, for pictures and pages."""
        self._serial += count
        return self._serial - count

    def serve_pictures_from(self, name: str) -> None:
        if name not in SHARED_HOSTS:
            self.picture_hosts.add(name)
        self.main.picture_origin = self.addresses.origin(name)

    def _place_pictures(self) -> None:
        subdomain = f"{self.chance.choice(['cdn', 'img', 'static'])}.{self.domain}"
        own_cdn = f"i.{domain_name(self.chance)}"
        if name := self.chance.choices(["", subdomain, own_cdn, self.chance.choice(CDNS)], [6, 2, 1, 1])[0]:
            self.serve_pictures_from(name)

    def respond(
        self, url: str, method: str = "GET", cookies: str = "", body: str = "", referrer: str = ""
    ) -> Response:
        """Also answers for the third parties on the site's pages. Ads change from one view to the next."""
        parts = urlsplit(url)
        name = parts.hostname or ""
        request = Request(
            (parts.path or "/") + (parts.query and f"?{parts.query}"), method, cookies, body, referrer
        )
        host, token = self.hosts.get(name), read_token(request.path)
        if token and request.path.endswith((".jpg", ".jpeg", ".png")):
            content_type = "image/png" if request.path.endswith(".png") else "image/jpeg"
            return Response(content_type=content_type, picture=token.picture)
        if host:
            return host.respond(request)
        if name in self.aliases:
            return redirect(self.addresses.origin(self.aliases[name]) + request.target, 301)
        if name in AD_NETWORKS and read_token(request.target) and (ads := self._ads(name)):
            return ads.respond(self.addresses, request)
        return third_party_response(request) if name in SHARED_HOSTS else NOT_FOUND

    def _ads(self, network: str) -> Ads | None:
        return next((h.ads for h in self.hosts.values() if h.ads and h.ads.network == network), None)


def third_party_response(request: Request) -> Response:
    if request.path == "/robots.txt":
        return Response("User-agent: *\nDisallow: /click\n", TEXT)
    return Response(document("Welcome", "<h1>Welcome</h1><p>Products and services for your business.</p>"))
