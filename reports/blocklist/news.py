"""What a publication changes for people, as entries for the record of changes."""

from collections.abc import Iterator

from sqlalchemy import Connection, select

from reports.blocklist.listing import Overrides, Verdicts
from reports.blocklist.rules import Ground, Rules
from reports.blocklist.rulings import standing_rulings
from reports.blocklist.targets import parse_target
from reports.changes.kinds import ChangeKind
from reports.changes.record import NewChange
from store.codes import Cause, Verdict
from store.schema.evidence import sources


def news_between(connection: Connection, before: Rules, after: Rules, since: float) -> Iterator[NewChange]:
    """A block that dates from before `since` is no news."""
    for name in sorted({name for _, name in _entries(before) ^ _entries(after)}):
        was, is_now = _is_listed(before, name), _is_listed(after, name)
        if was != is_now:
            reason, time = _reason(connection, after, name, is_now)
            if not is_now or time >= since:
                yield NewChange(ChangeKind.LISTED if is_now else ChangeKind.RELEASED, name, reason)


def _entries(rules: Rules) -> set[tuple[str, str]]:
    overrides: Overrides = rules.overrides
    verdicts: Verdicts = rules.verdicts
    blocked = [*overrides.blocked, *overrides.blocked_by_file]
    sorts = {"adult": verdicts.adult, "blocked": blocked, "allowed": overrides.allowed}
    return {(sort, name) for sort, names in sorts.items() for name in names}


def _is_listed(rules: Rules, name: str) -> bool:
    return rules.for_name(name).blocked


def _reason(connection: Connection, rules: Rules, name: str, listed: bool) -> tuple[str, float]:
    decision = rules.for_name(name)
    if decision.by is Ground.OVERRIDE:
        for ruling, *_ in standing_rulings(connection, [parse_target(decision.name).key]).values():
            note = f" ({ruling.note})" if ruling.note else ""
            return f"{ruling.author or 'an operator'} {ruling.action}ed it{note}", ruling.created_at
    source = connection.execute(select(sources).where(sources.c.name == (decision.name or name))).first()
    if source is None:
        return "a person's ruling on it has ended", 0
    if source.cause == Cause.EXPIRED:
        return "the evidence against it is too old to count", source.since
    if source.verdict == Verdict.ADULT and not source.flagged:
        return source.reason, source.since
    return f"{source.flagged:,} of the {source.images:,} pictures looked at are flagged", source.since or 0
