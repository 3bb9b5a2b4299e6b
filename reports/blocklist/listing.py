"""What the store says should be listed: one half from the verdicts, one from the operator."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import Boolean, ColumnElement, Connection, false, literal_column, select, true

from reports.blocklist.rulings import Action, in_force
from reports.blocklist.targets import TargetKind, domains_around, url_of, without_www
from reports.verdicts.policy import find_policy
from store.bulk import among
from store.codes import Verdict
from store.names.source_names import SourceKind
from store.names.urls import BadUrl
from store.schema.blocklist import rulings
from store.schema.evidence import chains, pictures, sightings, sources

UNRELIABLE_CHAINS = ("park", "bytes")
"""They raise too many false alarms to list a site that no person has looked at."""
CHUNK_ROWS = 10_000

ON_THE_WEB = sources.c.kind.in_([SourceKind.host.value, SourceKind.tenant.value])
"""The sources that can be crawled and listed."""
FAIRLY_CLEAN = (sources.c.verdict == Verdict.CLEAN.value) & sources.c.fairly_clean
"""An exception needs the same fair sample as a block."""
_ALL = true()
_SPARING = literal_column("rulings.sparing", Boolean)  # as its index spells it


@dataclass(frozen=True)
class Verdicts:
    adult: list[str] = field(default_factory=list)
    """Hosts, and tenants as `host/path`."""
    clean: list[str] = field(default_factory=list)
    """Only those that a fair sample cleared, below an adult host or a sparing block."""
    urls: dict[str, list[str]] = field(default_factory=dict)
    """Each mixed source's flagged URLs."""


@dataclass(frozen=True)
class Overrides:
    blocked: list[str] = field(default_factory=list)
    allowed: list[str] = field(default_factory=list)
    image_urls: dict[str, list[str]] = field(default_factory=dict)
    """Where each blocked image was seen."""
    blocked_by_file: list[str] = field(default_factory=list)
    """These give way to an allow above them."""
    sparing: list[str] = field(default_factory=list)
    """Those of all these that leave the names below them to their own verdicts."""


def approved_only_by_default(connection: Connection) -> bool:
    policy = find_policy(connection)
    return policy is not None and policy.chain.name in UNRELIABLE_CHAINS


def basis_of_trust(connection: Connection) -> str:
    """It differs whenever `trusted_sources` does."""
    query = select(chains.c.id).where(chains.c.name.in_(UNRELIABLE_CHAINS)).order_by(chains.c.id)
    chain_ids = connection.scalars(query).all()
    return f"{chain_ids} {bool(chain_ids) and approved_only_by_default(connection)}"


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
    def names(which: ColumnElement[bool]) -> list[str]:
        query = select(sources.c.name).where(which, ON_THE_WEB, of_sources)
        return sorted(connection.scalars(query).all())

    adult = [name for name in names(sources.c.verdict == Verdict.ADULT.value) if name != "localhost"]
    sparing = select(rulings.c.target).where(_SPARING, rulings.c.action == Action.BLOCK.value)
    listed = {*adult, *connection.scalars(sparing.where(in_force(connection)))}
    clean = [
        name
        for name in (names(FAIRLY_CLEAN) if listed else ())
        if not listed.isdisjoint(domains_around(name))
    ]
    urls: dict[str, set[str]] = defaultdict(set)
    for source, _, url in _flagged_urls(
        connection, (sources.c.verdict == Verdict.MIXED.value) & of_sightings
    ):
        urls[source].add(url)
    return Verdicts(adult, clean, _in_order(urls))


def read_overrides(connection: Connection, which: ColumnElement[bool] = _ALL) -> Overrides:
    ruling = rulings.c
    query = select(ruling.kind, ruling.action, ruling.target, ruling.defers, ruling.sparing)
    found, images = Overrides(), []
    for row in connection.execute(query.where(which, in_force(connection)).order_by(ruling.target)).all():
        if row.kind == TargetKind.IMAGE:
            images += [bytes.fromhex(row.target)] * (row.action == Action.BLOCK)
            continue
        blocks = found.blocked_by_file if row.defers else found.blocked
        (blocks if row.action == Action.BLOCK else found.allowed).append(row.target)
        if row.sparing:
            found.sparing.append(row.target)
    urls: dict[str, set[str]] = defaultdict(set)
    for start in range(0, len(images), CHUNK_ROWS):
        shown = among(connection, sightings.c.sha256, images[start : start + CHUNK_ROWS])
        for _, sha256, url in _flagged_urls(connection, shown):
            urls[sha256.hex()].add(url)
    found.image_urls.update(_in_order(urls))
    return found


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
        with suppress(BadUrl):
            if final_url and without_www(url_of(url).host) == source.partition("/")[0]:
                yield source, sha256, url


def _in_order(urls: dict[str, set[str]]) -> dict[str, list[str]]:
    return {name: sorted(urls[name]) for name in sorted(urls)}
