"""What a publication changes for people, as entries for the record of changes."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Row, select

from reports.blocklist.entries import LISTED, Entry, Part, State, as_halves, entries_named, read_entries
from reports.blocklist.listings import Listings
from reports.blocklist.rules import Decision, Ground, Rules, identity_of
from reports.blocklist.rulings import in_force
from reports.blocklist.subscribed import listings_near
from reports.blocklist.targets import names_around, url_of
from reports.changes.kinds import ChangeKind
from reports.changes.record import NewChange
from store.bulk import among
from store.codes import Cause, Verdict
from store.names.signed_urls import without_signature
from store.schema.blocklist import entries, rulings
from store.schema.evidence import sources


def news_of(connection: Connection, new: Mapping[Part, Mapping[str, Entry | None]]) -> Iterator[NewChange]:
    """Call it before these entries are published. A name is news if the default list treats it otherwise."""
    judged, ruled = (new.get(part, {}) for part in (Part.VERDICTS, Part.OVERRIDES))
    names = sorted({*judged, *ruled})
    around = {one for name in names for one in (name, *names_around(identity_of(name)))}
    hosts = {name for name in around if "/" not in name}
    old_verdicts = entries_named(connection, Part.VERDICTS, around, with_urls=False)
    near = read_entries(connection, Part.OVERRIDES, among(connection, entries.c.host, hosts), with_urls=False)
    old_overrides = dict(near) | entries_named(connection, Part.OVERRIDES, ruled, with_urls=False)
    listings = listings_near(connection, hosts)
    before = _View(old_verdicts, old_overrides, listings)
    after = _View({**old_verdicts, **judged}, {**old_overrides, **ruled}, listings)
    # A host that is merely known to lie below a blocked one follows that one's news.
    names = [name for name in names if name in ruled or _is_listed(old_verdicts.get(name), judged[name])]
    changed = [
        (name, old, now) for name in names if (old := before.of(name))[0] != (now := after.of(name))[0]
    ]
    # So does a mixed one, also if its own pictures change in the same moment.
    shut = {name for name, _, (rank, _) in changed if rank == 2}
    changed = [
        (name, old, now)
        for name, old, now in changed
        if name in ruled or now[1].name == name or now[1].name not in shut
    ]
    deciding = {one for name, _, (_, decision) in changed for one in (name, decision.name)}
    columns = sources.c["name", "verdict", "cause", "reason", "images", "flagged"]
    query = select(*columns).where(among(connection, sources.c.name, deciding))
    evidence = {row.name: row for row in connection.execute(query)}
    standing = select(rulings).where(among(connection, rulings.c.target, deciding), in_force(connection))
    people = {row.target: row for row in connection.execute(standing)}
    for name, (rank_before, _), (rank, decision) in changed:
        by_person = decision.by in (Ground.OVERRIDE, Ground.IMAGE)
        reasons = ["a person's ruling on it has ended"] * (name in ruled and not by_person)
        if by_person and (ruling := people.get(decision.name)):
            note = f" ({ruling.note})" if ruling.note else ""
            reasons.append(f"{ruling.author or 'an operator'} {ruling.action}ed it{note}")
        elif decision.by is Ground.LIST and decision.blocked:
            reasons.append(f"it is on the subscribed list {decision.list}")
        elif source := evidence.get(decision.name or name):
            reasons.append(_evidence(source))
        if rank == 1 and not by_person:
            reasons.append("only those pictures are blocked, not the site")
        elif rank == 1:
            reasons.append("it is a picture, and its addresses are blocked")
        kind = ChangeKind.LISTED if rank > rank_before else ChangeKind.RELEASED
        told = _as_told(name) if name in ruled else name
        yield NewChange(kind, told, "; ".join(reasons) or "nothing is known against it any more")


def _as_told(target: str) -> str:
    """News leaves the premises, so a URL goes without its scheme and without what gives access to it."""
    if "/" not in target:
        return target
    url = url_of(target)
    unsigned = without_signature(url)
    return url.origin.partition("://")[2] + (unsigned.path if unsigned else re.split("[?;]", url.path)[0])


class _View:
    def __init__(
        self, verdicts: Mapping[str, Entry | None], overrides: Mapping[str, Entry | None], listings: Listings
    ) -> None:
        self._verdicts, self._overrides = verdicts, overrides
        pairs = chain(verdicts.items(), overrides.items())
        judged, ruled, _ = as_halves((name, entry._replace(urls=())) for name, entry in pairs if entry)
        self._rules = Rules(judged, ruled, listings=listings)

    def of(self, name: str) -> tuple[int, Decision]:
        """2 if all of it is blocked, 1 if only pictures are, or else 0; and why."""
        if (ruled := self._overrides.get(name)) and ruled.state == State.IMAGE:
            return 1, Decision(True, Ground.IMAGE, name)
        decision, judged = self._rules.for_name(name), self._verdicts.get(name)
        if decision.blocked:
            return 2, decision
        if judged and judged.state == State.MIXED and not self._rules.is_allowed(name):
            return 1, Decision(True, Ground.VERDICT, name)
        return 0, decision


def _is_listed(*versions: Entry | None) -> bool:
    return any(entry and entry.state in LISTED for entry in versions)


def _evidence(source: Row[Any]) -> str:
    if source.cause == Cause.EXPIRED:
        return "the evidence against it is too old to count"
    if not source.images or (source.verdict == Verdict.ADULT and not source.flagged):
        return str(source.reason or f"it is judged {source.verdict}")
    return f"{source.flagged:,} of the {source.images:,} pictures that were looked at are flagged"
