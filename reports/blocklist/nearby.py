"""The few rules that bear on one URL, taken from the store or from a whole list."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable
from itertools import accumulate
from urllib.parse import unquote

from sqlalchemy import ColumnElement, Connection, false, func, or_, select

from reports.blocklist.listing import Overrides, Verdicts, read_overrides, read_verdicts
from reports.blocklist.rules import Rules
from reports.blocklist.targets import Target, TargetKind, domains_around
from store.bulk import among
from store.keys import key_of
from store.names.urls import Url
from store.schema.blocklist import rulings
from store.schema.evidence import pictures, results, sightings, sources

TENANT_SEGMENTS = 8
"""No platform's tenants lie deeper in a path."""


class Nearby:
    def __init__(self, connection: Connection, url: Url, source: str) -> None:
        self._url = url
        self._names = {*domains_around(url.host), source}
        self._paths = [_plain_path(url.href)]

    def read(self, connection: Connection, trusted: ColumnElement[bool]) -> tuple[Verdicts, Overrides]:
        self._names.update(self._tenants(connection))
        hashes = self._flagged_images(connection)
        shown = among(connection, sightings.c.sha256, hashes) if hashes else false()
        verdicts = read_verdicts(
            connection, among(connection, sources.c.name, self._names) & trusted, shown & trusted
        )
        images = [Target(TargetKind.IMAGE, sha256.hex()).key for sha256 in hashes]
        theirs = among(connection, rulings.c.host, self._hosts(verdicts.urls))
        return verdicts, read_overrides(connection, theirs | among(connection, rulings.c.key, images))

    def rules(self, verdicts: Verdicts, overrides: Overrides, seen: Iterable[str]) -> Rules:
        def among_sorted(names: list[str]) -> list[str]:
            return [
                name
                for name in sorted(self._names)
                if name in names[(at := bisect_left(names, name)) : at + 1]
            ]

        def near_urls(urls: dict[str, list[str]]) -> dict[str, list[str]]:
            near = ((name, _near(hrefs, own_hosts, self._paths)) for name, hrefs in urls.items())
            return {name: hrefs for name, hrefs in near if hrefs} if self._url.path != "/" else {}

        own_hosts = self._hosts([])
        urls = near_urls(verdicts.urls)
        hosts, paths = self._hosts(urls), [*self._paths, *map(_plain_path, urls)]
        lists = {
            field: _near(one, hosts, paths) for field, one in vars(overrides).items() if isinstance(one, list)
        }
        return Rules(
            Verdicts(among_sorted(verdicts.adult), among_sorted(verdicts.clean), urls),
            Overrides(**lists, image_urls=near_urls(overrides.image_urls)),
            seen,
        )

    def last_image(self, connection: Connection) -> bytes | None:
        sha256: bytes | None = connection.scalar(
            select(results.c.sha256).where(results.c.key == key_of(self._url.href))
        )
        return sha256

    def _hosts(self, showing: Iterable[str]) -> set[str]:
        """Another site may show the image, and be allowed."""
        hosts = [self._url.host, *(source.partition("/")[0] for source in showing)]
        return {name for host in hosts for name in domains_around(host)}

    def _tenants(self, connection: Connection) -> list[str]:
        """Any that a filter may take the URL for: in another spelling, or named under an earlier policy."""
        [path], name, hosts = self._paths, sources.c.name, self._hosts([])
        if not path:
            return []
        starts = accumulate(path.split("/", TENANT_SEGMENTS)[:TENANT_SEGMENTS], "{}/{}".format)
        spellings = [f"{host}/{start}" for start in starts if start.isprintable() for host in hosts]
        # Not BETWEEN, in which PostgreSQL takes no COLLATE.
        on_a_host = or_(*((name > f"{host}/") & (name < f"{host}0") for host in hosts))
        alike = func.lower(name).in_(spellings) | name.contains("%", autoescape=True)
        return _near(connection.scalars(select(name).where(on_a_host, alike)), hosts, self._paths)

    def _flagged_images(self, connection: Connection) -> set[bytes]:
        if self._url.path == "/":
            return set()
        seen = sightings.c
        # Another spelling starts alike, or holds an escape. That rules most rows out before the join.
        start = re.split("[.%?]|//", self._url.path)[0]
        hrefs = seen.url, seen.final_url
        alike = or_(*(href.icontains(part, autoescape=True) for href in hrefs for part in (start, "%")))
        flagged = (
            select(seen.sha256, *hrefs)
            .join(pictures, (pictures.c.sha256 == seen.sha256) & (pictures.c.chain_id == seen.chain_id))
            .where(among(connection, seen.source, self._names), alike, pictures.c.flagged)
        )
        hosts = self._hosts([])
        hashes = {
            row.sha256
            for row in connection.execute(flagged)
            if _near([row.url, row.final_url or ""], hosts, self._paths)
        }
        last = self.last_image(connection)
        return hashes | {last} if last else hashes


def _near(names: Iterable[str], hosts: Collection[str], paths: Collection[str]) -> list[str]:
    """Of domains and URLs, all that any filter could match with these hosts and paths, and a few more."""
    endings = [host for host in hosts if "." in host or ":" in host] or list(hosts)
    on_a_host = re.compile("|".join(map(re.escape, endings))).search
    return [
        name
        for name in names
        if name in hosts
        or ("/" in name and on_a_host(name) and any(path.startswith(_plain_path(name)) for path in paths))
    ]


def _plain_path(name: str) -> str:
    """Without all that some filter disregards."""
    path = re.sub(r"^https?://", "", name).partition("/")[2]
    return re.sub("/+", "/", unquote(path).partition("?")[0].lower()).strip("/")
