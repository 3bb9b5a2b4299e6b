"""Keeping the stored verdicts up with the evidence."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, select, true

from reports.blocklist.unpublished import Origin, note_unpublished
from reports.changes.kinds import ChangeKind
from reports.changes.record import NewChange, note_changes
from reports.summaries.name_search import note_names
from reports.summaries.trends import note_verdicts
from reports.verdicts.evidence import distinct_images, sightings_of
from reports.verdicts.policy import DAY_SECONDS, verdict_rules
from reports.verdicts.reviews import reopen_on_new_evidence
from reports.verdicts.samples import samples_of
from reports.verdicts.sources import BEHIND, JudgedSource, copy_visits, mark_behind, save_verdicts
from reports.verdicts.verdict import judge
from store.bulk import among
from store.codes import Cause, Verdict
from store.database import Store, now
from store.names.source_names import SourceKind
from store.schema.evidence import sources

CHUNK_SOURCES = 500
SMALL_SOURCE_IMAGES = 1000
QUIET_SECONDS = 30


class Change(NamedTuple):
    source: str
    old: str
    new: str


def catch_up(store: Store, *, everything: bool = False) -> None:
    """Judge the sources whose evidence has changed or expired.

    Judging reads all of a source's evidence. So, unless `everything` is asked for, a large source that is
    still growing waits until it has grown by a quarter, which keeps the total work linear.
    """
    with store.read() as connection:
        time = now(connection)
        # Age is a matter of the clock, which may be put back: evidence that has expired can count again.
        outdated = (sources.c.expires_at <= time) | (sources.c.valid_from > time)
        any_outdated = connection.scalar(select(sources.c.name).where(outdated).limit(1))
    if any_outdated:
        store.write(lambda connection: mark_behind(connection, outdated, expires_at=None, valid_from=None))
    due = (
        (sources.c.images < SMALL_SOURCE_IMAGES)
        | ((sources.c.changes - sources.c.judged) * 4 >= sources.c.images)
        | ~sources.c.last_seen.between(time - QUIET_SECONDS, time + QUIET_SECONDS)
    )
    with store.read() as reader:
        _judge(store, reader, true() if everything else due)


def catch_up_on(store: Store, names: Collection[str]) -> None:
    """Judge these sources now, whatever else is behind."""
    with store.read() as reader:
        _judge(store, reader, among(reader, sources.c.name, names))


def _judge(store: Store, reader: Connection, which: ColumnElement[bool]) -> None:
    for rows in _chunks(reader, which):
        findings = examine(reader, rows)
        store.write(lambda connection: _save(connection, findings))  # noqa: B023 (called at once)


def catch_up_within(connection: Connection) -> list[Change]:
    """The same for every source, inside the caller's transaction."""
    return [
        change
        for rows in _chunks(connection, true())
        for change in _save(connection, examine(connection, rows))
    ]


def _chunks(connection: Connection, condition: ColumnElement[bool]) -> Iterator[Sequence[Row[Any]]]:
    query = select(sources).where(BEHIND, condition).order_by(sources.c.name).limit(CHUNK_SOURCES)
    after = ""
    while rows := connection.execute(query.where(sources.c.name > after)).all():
        yield rows
        after = rows[-1].name


def examine(connection: Connection, rows: Sequence[Row[Any]]) -> list[JudgedSource]:
    rules = verdict_rules(connection)
    lifetime = rules.expiry_days * DAY_SECONDS
    oldest = now(connection) - lifetime
    all_seen = sightings_of(connection, [row.name for row in rows])
    samples = samples_of(connection, [row.name for row in rows if row.crawl_id is not None])
    findings = []
    for row in rows:
        counted = [one for one in all_seen[row.name] if one.crawl_id in (None, row.crawl_id)]
        fresh = [one for one in counted if one.seen_at > oldest]
        crawled = bool(row.signs) or row.name in samples
        all_dates = [one.seen_at for one in counted] + [row.crawled_at] * crawled
        dates = [date for date in all_dates if date > oldest]
        crawl_counts = crawled and row.crawled_at > oldest
        images = distinct_images(fresh)
        new = judge(
            images,
            rules,
            shared=row.kind == SourceKind.shared
            or (row.kind == SourceKind.host and rules.namer.is_shared(row.name)),
            sample=samples.get(row.name) if crawl_counts else None,
            signs=row.signs.split() if crawl_counts else (),
            problem=row.problem,
        )
        if (counted or row.signs) and not dates:
            stale = f"stale: its evidence is over {rules.expiry_days:g} days old"
            new = replace(new, cause=Cause.EXPIRED, reason=stale)
        # Evidence drops out a day's worth at a time, so a large source is not judged at every step.
        expires_at = min(max(dates), min(dates) + DAY_SECONDS) + lifetime if dates else None
        valid_from = max((date + lifetime for date in all_dates if date <= oldest), default=None)
        counts = new.images, new.flagged, new.lower, new.upper, new.review or row.doubted, new.fairly_clean
        times = max(dates, default=None), valid_from, expires_at
        findings.append(
            JudgedSource(
                row.name, row.changes, new.verdict.value, new.cause.value, new.reason, *counts, *times
            )
        )
    return findings


def _save(connection: Connection, findings: Sequence[JudgedSource]) -> list[Change]:
    query = select(sources.c.name, sources.c.verdict, sources.c.since, sources.c.judged)
    query = query.add_columns(sources.c.review, sources.c.kind)
    query = query.where(among(connection, sources.c.name, [finding.name for finding in findings]))
    before = {row.name: row for row in connection.execute(query.order_by(sources.c.name).with_for_update())}
    time = now(connection)
    rows, changes, first, moves = [], [], [], Counter[str]()
    news: list[NewChange] = []
    for new in findings:
        old = before.get(new.name)
        if old is None or old.judged >= new.judged:
            continue  # somebody else has judged newer evidence meanwhile
        if changed := old.verdict != new.verdict:
            changes.append(Change(new.name, old.verdict, new.verdict))
        rows.append(new._replace(since=time if changed or old.since is None else old.since))
        moves[new.verdict] += 1
        # No list can hold a folder or a bucket, so only a person can act on its verdict.
        unlistable = old.kind in (SourceKind.folder, SourceKind.bucket)
        if (new.review and not old.review) or (unlistable and changed and new.verdict == Verdict.ADULT):
            news.append(NewChange(ChangeKind.REVIEW, new.name, f"it is {new.verdict}: {new.reason}"))
        if old.since is None:
            first.append(new.name)
        else:
            moves[old.verdict] -= 1
    save_verdicts(connection, rows)
    note_unpublished(connection, Origin.SOURCE, [row.name for row in rows])
    reopened = reopen_on_new_evidence(connection, [row.name for row in rows])
    news += [
        NewChange(
            ChangeKind.REVIEW, row.name, f"there is new evidence, and it is {row.verdict}: {row.reason}"
        )
        for row in rows
        if row.name in reopened and row.review and before[row.name].review
    ]
    note_verdicts(connection, moves)
    note_names(connection, first)
    copy_visits(connection, first)
    note_changes(connection, news)
    return changes
