"""What the store says should be listed: one half from the verdicts, one from the operator."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Connection, false, select, true

from reports.blocklist.targets import TargetKind, domains_around, url_of, without_www
from reports.verdicts.policy import find_policy
from store.bulk import among
from store.codes import Verdict
from store.names.source_names import SourceKind
from store.schema.blocklist import overrides
from store.schema.evidence import chains, pictures, sightings, sources

UNRELIABLE_CHAINS = ("park", "bytes")
"""They raise too many false alarms to list a site that no person has looked at."""
CHUNK_ROWS = 10_000

ON_THE_WEB = sources.c.kind.in_([SourceKind.host.value, SourceKind.tenant.value])
"""The sources that can be crawled and listed."""
_ALL = true()


@dataclass(frozen=True)
class Verdicts:
    adult: list[str] = field(default_factory=list)
    """Hosts, and tenants as `host/path`."""
    clean: list[str] = field(default_factory=list)
    """Only those below an adult host."""
    urls: dict[str, list[str]] = field(default_factory=dict)
    """Each mixed source's flagged URLs."""


@dataclass(frozen=True)
class Overrides:
    blocked: list[str] = field(default_factory=list)
    allowed: list[str] = field(default_factory=list)
    image_urls: dict[str, list[str]] = field(default_factory=dict)
    """Where each blocked image was seen."""


def approved_only_by_default(connection: Connection) -> bool:
    policy = find_policy(connection)
    return policy is not None and policy.chain.name in UNRELIABLE_CHAINS


def trusted_sources(connection: Connection) -> ColumnElement[bool] | None:
    """Whose verdicts are listed by default; None for all. An unreliable chain's outlast a change of chain."""
    chain_ids = connection.scalars(select(chains.c.id).where(chains.c.name.in_(UNRELIABLE_CHAINS))).all()
    if not chain_ids:
        return None
    if approved_only_by_default(connection):
        return false()
    seen, picture = sightings.alias().c, pictures.alias().c
    doubtful = select(seen.source).where(seen.source == sources.c.name, seen.chain_id.in_(chain_ids))
    return ~doubtful.where(
        picture.sha256 == seen.sha256, picture.chain_id == seen.chain_id, picture.flagged
    ).exists()


def read_verdicts(
    connection: Connection, of_sources: ColumnElement[bool] = _ALL, of_sightings: ColumnElement[bool] = _ALL
) -> Verdicts:
    def names(verdict: Verdict, which: ColumnElement[bool] = _ALL) -> list[str]:
        query = select(sources.c.name).where(
            sources.c.verdict == verdict.value, ON_THE_WEB, of_sources, which
        )
        return sorted(connection.scalars(query).all())

    adult = [name for name in names(Verdict.ADULT) if name != "localhost"]
    listed = set(adult)
    clean = [
        name
        for name in (names(Verdict.CLEAN, sources.c.fairly_clean) if listed else ())
        if not listed.isdisjoint(domains_around(name))
    ]
    urls: dict[str, set[str]] = defaultdict(set)
    for source, _, url in _flagged_urls(
        connection, (sources.c.verdict == Verdict.MIXED.value) & of_sightings
    ):
        urls[source].add(url)
    return Verdicts(adult, clean, _in_order(urls))


def read_overrides(connection: Connection, which: ColumnElement[bool] = _ALL) -> Overrides:
    query = select(overrides.c.kind, overrides.c.action, overrides.c.target).where(which)
    names: dict[str, list[str]] = {"block": [], "allow": []}
    images = []
    for kind, action, target in connection.execute(query).all():
        if kind != TargetKind.IMAGE:
            names[action].append(target)
        elif action == "block":
            images.append(bytes.fromhex(target))
    urls: dict[str, set[str]] = defaultdict(set)
    for start in range(0, len(images), CHUNK_ROWS):
        shown = among(connection, sightings.c.sha256, images[start : start + CHUNK_ROWS])
        for _, sha256, url in _flagged_urls(connection, shown):
            urls[sha256.hex()].add(url)
    return Overrides(sorted(names["block"]), sorted(names["allow"]), _in_order(urls))


def unlisted_hosts(connection: Connection, approved_only: bool) -> list[str]:
    """The other hosts that were seen. A format of exact names needs those below a blocked domain."""
    kinds = [SourceKind.host.value, SourceKind.shared.value]
    unlisted = _ALL if approved_only else sources.c.verdict != Verdict.ADULT.value
    query = select(sources.c.name).where(sources.c.kind.in_(kinds), unlisted)
    return list(connection.scalars(query).all())


def _flagged_urls(connection: Connection, which: ColumnElement[bool]) -> Iterator[tuple[str, bytes, str]]:
    seen = sightings.c
    query = (
        select(seen.source, seen.sha256, seen.url, seen.final_url)
        .join(sources, sources.c.name == seen.source)
        .join(pictures, (pictures.c.sha256 == seen.sha256) & (pictures.c.chain_id == seen.chain_id))
        .where(which, pictures.c.flagged, seen.via != "data")
        .where(sources.c.kind.not_in([SourceKind.folder.value, SourceKind.bucket.value]))
        .where(seen.crawl_id.is_(None) | (seen.crawl_id == sources.c.crawl_id))
    )
    for source, sha256, url, final_url in connection.execute(query).all():
        yield source, sha256, final_url or url
        # Nothing of a host that merely redirected is listed.
        if final_url and without_www(url_of(url).host) == source.partition("/")[0]:
            yield source, sha256, url


def _in_order(urls: dict[str, set[str]]) -> dict[str, list[str]]:
    return {name: sorted(urls[name]) for name in sorted(urls)}
