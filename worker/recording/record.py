"""Recording a report: each item ends or goes back in the queue, and the batch frees its hosts."""

from collections import Counter
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, bindparam, select, update

from reports.summaries.trends import note_endings
from reports.verdicts.policy import hold_policy
from store.bulk import insert_rows, update_rows
from store.codes import JobState, Kind, Outcome, Reason, State
from store.database import now
from store.keys import key_of, lane_key
from store.names.s3_urls import ObjectName, parse_s3
from store.names.urls import parse_url
from store.queue.items import Context, NewItem, add_items, wake_lanes
from store.queue.jobs import add_counts, get_job, set_job
from store.queue.leases import end_batches, is_held, take_back_job
from store.schema.queue import batches, items, tallies
from worker.outcomes import Failure, outcome_of
from worker.recording.crawls import CrawlNotes
from worker.recording.findings import Ending, Findings
from worker.recording.hosts import record_hosts
from worker.results import Document, ImageResult, JobFailure, Listing, Postponed, Report, Result
from worker.retries import back_off_seconds
from worker.work import Item, Work

_ENDING_COLUMNS = "outcome source is_image reason detail sha256 chain_id seen_at"
_HELD_ITEMS = select(items.c.id).where(items.c.batch_id == bindparam("batch"))


def record(connection: Connection, work: Work, report: Report) -> bool:
    """Return whether the batch still held its lease. If not, nothing changes."""
    hold_policy(connection)
    # Scores go in before the job's lock is taken: all of a job's batches queue for it.
    findings = Findings(connection, work, report.results.values(), now(connection))
    get_job(connection, work.job_id, lock=True)
    # A report is sent again when it is not known whether its commit arrived.
    held = set(connection.scalars(_HELD_ITEMS, {"batch": work.batch_id}))
    if not held and not is_held(connection, work.batch_id):
        connection.rollback()
        return False
    results = {id: result for id, result in sorted(report.results.items()) if id in held}
    recording = _Recording(connection, work, findings)
    for id, result in results.items():
        recording.add(work.items[id], result)
    recording.write()
    record_hosts(connection, work, report, recording.time)
    if report.load is None:
        end_batches(connection, [work.batch_id])
    else:
        connection.execute(update(batches).where(batches.c.id == work.batch_id).values(load=report.load))
    if recording.job_failure:
        take_back_job(connection, work.job_id)
        set_job(
            connection,
            work.job_id,
            state=JobState.FAILED,
            message=recording.job_failure,
            finished_at=recording.time,
        )
    return not recording.job_failure


class _Recording:
    def __init__(self, connection: Connection, work: Work, findings: Findings) -> None:
        self.time = findings.time
        self.job_failure: str | None = None
        self._connection = connection
        self._work = work
        self._findings = findings
        self._crawls = CrawlNotes(connection, work, self._findings)
        self._ended: list[tuple[Any, ...]] = []
        self._inline: list[tuple[Any, ...]] = []
        self._queued: list[tuple[Any, ...]] = []
        self._new: list[NewItem] = []
        self._places = {(lane.origin, lane.host) for lane in work.lanes.values()}
        self._counts: Counter[str] = Counter()
        self._tallies: Counter[tuple[str, str]] = Counter()

    def add(self, item: Item, result: Result) -> None:
        match result:
            case ImageResult() if self._findings.has_scores(result):
                self._end(item, self._findings.picture(item, result))
            case ImageResult():  # its scores were pruned a moment ago
                self._queue(item, Postponed())
            case Document():
                self._document(item, result)
            case Listing([], None) if item.context.token is None:
                empty = Reason.NOT_FOUND, f"{item.url} holds no objects"
                self._end(item, Ending(Outcome.FAILED, item.context.source, False, *empty))
            case Listing():
                self._new += _listed(item, result)
                self._end(item, Ending(Outcome.READ, item.context.source, is_image=False))
            case Postponed():
                self._queue(item, result)
            case Failure() if result.retry and item.attempts + 1 < self._work.options.limits.max_attempts:
                self._retry(item)
            case Failure() if item.kind is not Kind.LISTING:
                unsorted = (item.kind is Kind.OBJECT or item.context.whole) and not item.has_image_name
                ending = self._findings.failure(item, outcome_of(result.reason, unsorted=unsorted), result)
                self._crawls.failure(item, result)
                self._end(item, ending)
            case _:
                self.job_failure = (
                    str(result) if isinstance(result, JobFailure) else f"Cannot list {item.url}: {result}"
                )
                self._queue(item, Postponed())

    def write(self) -> None:
        connection, job_id = self._connection, self._work.job_id
        update_rows(connection, items, f"id batch_id attempts lane_id context {_ENDING_COLUMNS}", self._ended)
        update_rows(
            connection, items, "id batch_id outcome lane_id context attempts not_before", self._queued
        )
        for row in self._inline:
            added = insert_rows(connection, items, f"job_id key lane_id kind url {_ENDING_COLUMNS}", [row])
            self._counts.update({"total": added, row[5]: added})
            self._tallies[row[5], ""] += added
        self._new += self._crawls.write()
        self._findings.write()
        if self._new:
            add_items(connection, job_id, self._new)
        wake_lanes(connection, job_id, self._places)
        add_counts(connection, job_id, self._counts)
        rows = [(job_id, *labels, number) for labels, number in self._tallies.items()]
        adding = "number = tallies.number + excluded.number"
        insert_rows(connection, tallies, "job_id outcome reason number", rows, adding)
        note_endings(connection, job_id, self.time, self._tallies)

    def _document(self, item: Item, document: Document) -> None:
        shown_by = self._crawls.document(item, document)
        for pictured in filter(self._findings.has_scores, document.inline):
            url = f"{document.url.href}#data-{pictured.sha256.hex()[:12]}"
            ending = self._findings.picture(shown_by._replace(url=url), pictured)
            lane_id = lane_key(self._work.job_id, item.lane.origin)
            self._inline.append(
                (self._work.job_id, key_of(url), lane_id, Kind.IMAGE.value, url, *self._values(ending))
            )
        ending = Ending(Outcome.READ, shown_by.context.source, is_image=False)
        self._end(item, self._findings.result(item.url, ending))

    def _end(self, item: Item, ending: Ending) -> None:
        # Only an item that `jobs retry` may run again needs its context, with any credentials in it.
        context = _from_the_start(item.context).to_json() if ending.outcome is Outcome.FAILED else None
        origin = (
            parse_url(item.url, max_bytes=len(item.url)).origin if item.context.target else item.lane.origin
        )
        lane_id = lane_key(self._work.job_id, origin)
        self._ended.append((item.id, None, item.attempts + 1, lane_id, context, *self._values(ending)))
        self._counts[ending.outcome] += 1
        self._tallies[ending.outcome.value, ending.reason or ""] += 1
        self._crawls.ended(item)

    def _values(self, ending: Ending) -> tuple[Any, ...]:
        chain_id = self._work.chain_id if ending.sha256 else None
        return (ending.outcome.value, *ending[1:], chain_id, self.time)

    def _retry(self, item: Item) -> None:
        again = Postponed()
        if item.kind is Kind.SITE:  # HTTPS may work this time
            again = Postponed(parse_url(item.url), _from_the_start(item.context))
        self._queue(item, again, item.attempts + 1, self.time + back_off_seconds(item.attempts))

    def _queue(
        self, item: Item, where: Postponed, attempts: int | None = None, not_before: float = 0.0
    ) -> None:
        origin, host = (where.to.origin, where.to.host) if where.to else (item.lane.origin, item.lane.host)
        self._places.add((origin, host))
        context = (where.context or item.context).to_json()
        lane_id = lane_key(self._work.job_id, origin)
        self._queued.append(
            (item.id, None, State.WAITING.value, lane_id, context, attempts or item.attempts, not_before)
        )


def _from_the_start(context: Context) -> Context:
    return replace(context, target=None, redirects=0, cookies=None, https_failure=None)


def _listed(item: Item, listing: Listing) -> list[NewItem]:
    prefix, context = parse_s3(item.url), item.context
    origin = prefix.origin
    new = [
        NewItem(
            Kind.OBJECT,
            ObjectName(prefix.bucket, key).url,
            origin,
            origin,
            replace(context, token=None, etag=etag, size=size).to_json(),
        )
        for key, etag, size in listing.objects
    ]
    if listing.token:
        more = replace(context, token=listing.token).to_json()
        # Ahead of this page's objects, so that the next page is there before they run out.
        new.insert(
            0, NewItem(Kind.LISTING, item.url, origin, origin, more, scope=f"listing {listing.token} ")
        )
    return new
