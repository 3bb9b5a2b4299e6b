"""Whether a host, URL or image is blocked, why, and since when. It reads only the rows that bear on it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, false, or_, select, true

from reports.blocklist.listing import read_overrides, read_verdicts, trusted_sources
from reports.blocklist.overrides import key_for
from reports.blocklist.rules import Decision, Rules
from reports.blocklist.targets import (
    Target,
    TargetKind,
    domains_around,
    parse_target,
    place_of,
    scopes_around,
    url_of,
    without_www,
)
from reports.times import iso
from reports.verdicts.flags import override_key
from reports.verdicts.policy import DAY_SECONDS, verdict_rules
from store.bulk import among
from store.codes import Verdict
from store.keys import key_of
from store.names.urls import Url
from store.schema.blocklist import overrides
from store.schema.evidence import pictures, results, sightings, sources

COLUMNS = ("name", "blocked", "why", "since", "rule", "source", "verdict", "author", "note", "expires")
TRAFFIC_COLUMNS = ("host", "requests", "share", "rule", "by")


def check(connection: Connection, text: str, *, approved_only: bool | None = None) -> dict[str, Any]:
    """A row of COLUMNS. Call reports.blocklist.overrides.bring_up_to_date first."""
    target = parse_target(text)
    row: dict[str, Any] = {**dict.fromkeys(COLUMNS), "name": target.name, "blocked": False}
    if target.kind is TargetKind.IMAGE:
        return row | _of_image(connection, target)
    url = url_of(target.name) if target.kind is TargetKind.URL else None
    host = without_www(url.host) if url else target.name
    own_name = verdict_rules(connection).namer.source_of(url).name if url else host
    decision = everything = _decide(connection, host, own_name, url, true())
    trusted = false() if approved_only else trusted_sources(connection) if approved_only is None else None
    if trusted is not None:
        decision = _decide(connection, host, own_name, url, trusted)
    own = _source(connection, own_name)
    row |= {"blocked": decision.blocked, "rule": decision.name or None}
    if own is not None:
        row |= {"source": own.name, "verdict": own.verdict}
    if decision.by == "verdict":
        return row | _by_verdict(connection, decision)
    if decision.by:
        return row | _by_override(connection, parse_target(decision.name))
    if everything.blocked:
        return row | {"why": f"only approved entries are listed, and nobody has approved {everything.name}"}
    if url and (sha256 := _last_image_at(connection, url)):
        ordered = _by_override(connection, Target(TargetKind.IMAGE, sha256.hex()))
        if ordered and not ordered["blocked"]:
            return row | ordered
    if own is None:
        return row | {"why": "it has not been scanned"}
    only_urls = ", so only its flagged URLs are listed" if own.verdict == Verdict.MIXED else ""
    return row | {"why": f"{own.name} is {own.verdict}{only_urls}: {own.reason}", "since": iso(own.since)}


def blocked_traffic(rules: Rules, requests: Counter[str]) -> Iterator[dict[str, Any]]:
    """Rows of TRAFFIC_COLUMNS for the hosts that the list blocks, the busiest first."""
    total = requests.total()
    for host, count in sorted(requests.items(), key=lambda entry: (-entry[1], entry[0])):
        if (decision := rules.for_host(host)).blocked:
            values = host, count, round(count / total, 4), decision.name, decision.by
            yield dict(zip(TRAFFIC_COLUMNS, values, strict=True))


def _decide(
    connection: Connection, host: str, source: str, url: Url | None, trusted: ColumnElement[bool]
) -> Decision:
    names = list(domains_around(host))
    keys = [override_key(TargetKind.DOMAIN, name) for name in names]
    hashes = _images_at(connection, source, url) if url else set()
    if url:
        keys += [override_key(TargetKind.URL, scope) for scope in scopes_around(place_of(url))]
        keys += [override_key(TargetKind.IMAGE, sha256.hex()) for sha256 in hashes]
    shown = among(connection, sightings.c.sha256, hashes) if hashes else false()
    verdicts = read_verdicts(
        connection, among(connection, sources.c.name, [*names, source]) & trusted, shown & trusted
    )
    for name in verdicts.urls:  # another site may show the image, and be allowed
        keys += [override_key(TargetKind.DOMAIN, above) for above in domains_around(name.partition("/")[0])]
        keys.append(override_key(TargetKind.URL, name))
    rules = Rules(verdicts, read_overrides(connection, among(connection, overrides.c.key, keys)))
    return rules.for_url(url) if url else rules.for_host(host)


def _images_at(connection: Connection, source: str, url: Url) -> set[bytes]:
    seen, place = sightings.c, place_of(url)
    # Another spelling of the place ends alike, or holds an escape. That rules most rows out before the join.
    ending = url.path.rpartition("%")[2][2:]
    alike = or_(
        *(href.endswith(ending, autoescape=True) for href in (seen.url, seen.final_url)),
        *(href.contains("%", autoescape=True) for href in (seen.url, seen.final_url)),
    )
    flagged = (
        select(seen.sha256, seen.url, seen.final_url)
        .join(pictures, (pictures.c.sha256 == seen.sha256) & (pictures.c.chain_id == seen.chain_id))
        .where(seen.source == source, alike, pictures.c.flagged)
    )
    hashes = {
        sha256
        for sha256, *hrefs in connection.execute(flagged)
        if any(href and place_of(url_of(href)) == place for href in hrefs)
    }
    last = _last_image_at(connection, url)
    return hashes | {last} if last else hashes


def _last_image_at(connection: Connection, url: Url) -> bytes | None:
    sha256: bytes | None = connection.scalar(
        select(results.c.sha256).where(results.c.key == key_of(url.href))
    )
    return sha256


def _source(connection: Connection, name: str) -> Row[Any] | None:
    return connection.execute(select(sources).where(sources.c.name == name)).first()


def _by_verdict(connection: Connection, decision: Decision) -> dict[str, Any]:
    source = connection.execute(select(sources).where(sources.c.name == decision.name)).one()
    why = (
        f"{source.name} is {source.verdict}: {source.flagged} of {source.images} distinct images are flagged"
    )
    if source.verdict == Verdict.MIXED:
        why = f"this image is flagged, and {why}"
    elif not decision.blocked:
        why += ", so it is excepted from its blocked parent"
    elif not source.flagged:
        why = f"{source.name} is {source.verdict}: {source.reason}"
    expires = source.evidence_at and source.evidence_at + verdict_rules(connection).expiry_days * DAY_SECONDS
    return {"why": why, "since": iso(source.since), "expires": iso(expires), "note": source.problem}


def _by_override(connection: Connection, target: Target) -> dict[str, Any]:
    row = connection.execute(select(overrides).where(overrides.c.key == key_for(target))).first()
    if row is None:
        return {}
    return {
        "blocked": row.action == "block",
        "why": f"an operator {row.action}ed the {row.kind} {row.target}",
        "since": iso(row.created_at),
        "rule": row.target,
        "author": row.author,
        "note": row.note,
        "expires": iso(row.expires_at),
    }


def _of_image(connection: Connection, target: Target) -> dict[str, Any]:
    if ordered := _by_override(connection, target):
        return ordered
    query = select(pictures.c.flagged).where(pictures.c.sha256 == bytes.fromhex(target.name))
    flagged = connection.scalar(query.order_by(pictures.c.chain_id.desc()).limit(1))
    if flagged is None:
        return {"why": "it has not been scanned"}
    return {
        "why": "it is flagged; whether a URL of it is listed depends on the source"
        if flagged
        else "it is clear"
    }
