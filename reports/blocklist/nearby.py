"""The few rules that bear on one URL, taken from the store or from a whole list."""

import re
from collections.abc import Collection, Iterable
from itertools import accumulate, chain

from sqlalchemy import Connection, func, select

from reports.blocklist.entries import (
    Entry,
    Part,
    State,
    as_halves,
    entries_named,
    read_entries,
    read_urls,
    waiting_entry,
)
from reports.blocklist.listing import Overrides, Verdicts
from reports.blocklist.listings import Listings
from reports.blocklist.rules import Rules
from reports.blocklist.subscribed import listings_near
from reports.blocklist.targets import domains_around, keys_near, plain_path, without_www
from store.bulk import among
from store.keys import key_of
from store.names.urls import Url
from store.schema.blocklist import entries, entry_urls, rulings, waiting_entries
from store.schema.evidence import results

TENANT_SEGMENTS = 8
"""No platform's tenants lie deeper in a path."""


class Nearby:
    def __init__(self, connection: Connection, url: Url, source: str) -> None:
        self._url = url
        self._names = {*domains_around(url.host), source}
        self._paths = [plain_path(url.href)]

    def read(self, connection: Connection, parts: Collection[Part], *, past_the_brake: bool = False) -> Rules:
        self._names.update(self._tenants(connection))
        found: list[dict[str, Entry]] = []
        showing: set[str] = set()
        keyed = among(connection, entry_urls.c.key, keys_near(self._url) if self._url.path != "/" else [])
        for part in parts:  # the verdicts first, because the sites that show an image may have overrides
            urls = read_urls(connection, part, keyed)
            if part is Part.OVERRIDES:
                hosts = self._hosts(showing)
                near = dict(read_entries(connection, part, among(connection, entries.c.host, hosts)))
                targets = select(rulings.c.target).where(among(connection, rulings.c.host, hosts))
                image = self.last_image(connection) if past_the_brake else None
                names = [*connection.scalars(targets), (image or b"").hex()] if past_the_brake else []
            else:
                near, names = entries_named(connection, part, self._names, with_urls=False), [*self._names]
                showing.update(urls)
            state = State.IMAGE if part is Part.OVERRIDES else State.MIXED
            near |= {name: Entry(state, urls=hrefs) for name, hrefs in urls.items()}
            found.append(_with_waiting(connection, part, near, [*names, *urls]) if past_the_brake else near)
        verdicts, overrides, seen = as_halves(chain(*(one.items() for one in found)))
        if len(parts) == 1:
            seen = list(
                entries_named(connection, Part.VERDICTS, [without_www(self._url.host)], with_urls=False)
            )
        listings = listings_near(connection, self._hosts([]), past_the_brake=past_the_brake)
        return self.rules(verdicts, overrides, seen, listings)

    def rules(
        self, verdicts: Verdicts, overrides: Overrides, seen: Iterable[str], listings: Listings | None = None
    ) -> Rules:
        def near_urls(urls: dict[str, list[str]]) -> dict[str, list[str]]:
            near = ((name, _near(hrefs, own_hosts, self._paths)) for name, hrefs in urls.items())
            return {name: hrefs for name, hrefs in near if hrefs} if self._url.path != "/" else {}

        own_hosts = self._hosts([])
        urls = near_urls(verdicts.urls)
        hosts, paths = self._hosts(urls), [*self._paths, *map(plain_path, urls)]
        lists = {
            field: _near(one, hosts, paths) for field, one in vars(overrides).items() if isinstance(one, list)
        }
        listed = {
            title: {name: one[name] for name in _near(one, own_hosts, self._paths)}
            for title, one in (listings or Listings()).entries.items()
        }
        adult, clean = (sorted(self._names.intersection(names)) for names in (verdicts.adult, verdicts.clean))
        return Rules(
            Verdicts(adult, clean, urls),
            Overrides(**lists, image_urls=near_urls(overrides.image_urls)),
            seen,
            Listings(listed),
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
        [path], name, hosts = self._paths, entries.c.name, self._hosts([])
        if not path:
            return []
        starts = accumulate(path.split("/", TENANT_SEGMENTS)[:TENANT_SEGMENTS], "{}/{}".format)
        spellings = [f"{host}/{start}" for start in starts if start.isprintable() for host in hosts]
        alike = func.lower(name).in_(spellings) | name.contains("%", autoescape=True)
        query = select(name).where(
            among(connection, entries.c.host, hosts), entries.c.state == State.ADULT, alike
        )
        return _near(connection.scalars(query), hosts, self._paths)


def _with_waiting(
    connection: Connection, part: Part, published: dict[str, Entry], names: Collection[str]
) -> dict[str, Entry]:
    query = select(waiting_entries).where(waiting_entries.c.part == part)
    rows = connection.execute(query.where(among(connection, waiting_entries.c.name, names)))
    newest = {**published, **{row.name: waiting_entry(row) for row in rows}}
    return {name: entry for name, entry in newest.items() if entry}


def _near(names: Iterable[str], hosts: Collection[str], paths: Collection[str]) -> list[str]:
    """Of domains and URLs, all that any filter could match with these hosts and paths, and a few more."""
    endings = [host for host in hosts if "." in host or ":" in host] or list(hosts)
    on_a_host = re.compile("|".join(map(re.escape, endings))).search
    return [
        name
        for name in names
        if name in hosts
        or ("/" in name and on_a_host(name) and any(path.startswith(plain_path(name)) for path in paths))
    ]
