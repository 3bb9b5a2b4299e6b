"""Recording a report: each item ends or goes back in the queue, and the batch frees its hosts."""

from dataclasses import replace

from sqlalchemy import Connection, bindparam, select

from reports.summaries.trends import note_endings
from reports.verdicts.policy import hold_policy
from reports.verdicts.sightings import keep_as_partial
from store.codes import GUESSED, Kind, Outcome, Reason
from store.database import now
from store.keys import crawl_key, lane_key
from store.names.s3_urls import ObjectName, parse_s3
from store.names.source_names import front_page
from store.names.urls import parse_url
from store.queue.clock import queue_time
from store.queue.endings import EndedItem, WaitingItem, add_inline_item, end_items, requeue_items
from store.queue.items import Context, NewItem, add_items
from store.queue.jobs import get_job
from store.queue.lanes import new_lanes, note_news, pause_hosts, wake_lanes
from store.queue.leases import carry_on, end_batches, fail_job, is_held
from store.queue.visits import Visit, hand_in
from store.schema.queue import items
from worker.outcomes import Failure, outcome_of
from worker.recording.findings import Findings, ItemEnding
from worker.recording.visits import document_visit, plain_visit
from worker.results import Document, ImageResult, JobFailure, Listing, Postponed, Report, Result
from worker.retries import back_off_seconds
from worker.work import Item, Work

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
    note_news(connection, work.job_id, report.news, queue_time(connection))
    pause_hosts(connection, report.pauses, queue_time(connection))
    if report.load is None:
        end_batches(connection, [work.batch_id])
    else:
        carry_on(connection, work.batch_id, report.load, report.released)
    if recording.job_failure:
        stop_job(connection, work.job_id, recording.job_failure)
    return not recording.job_failure


def stop_job(connection: Connection, job_id: int, message: str) -> None:
    """It has failed, and may never be resumed, so what its crawls have found must count now."""
    fail_job(connection, job_id, message)
    keep_as_partial(connection, job_id)


class _Recording:
    def __init__(self, connection: Connection, work: Work, findings: Findings) -> None:
        self.job_failure: str | None = None
        self._connection = connection
        self._work = work
        self._findings = findings
        self._visits: list[tuple[int | None, Visit]] = []
        self._ended: list[EndedItem] = []
        self._waiting: list[WaitingItem] = []
        self._new: list[NewItem] = []
        self._places = {(lane.origin, lane.host) for lane in work.lanes.values()}

    def add(self, item: Item, result: Result) -> None:
        match result:
            case ImageResult() if self._findings.has_scores(result):
                ending = self._findings.picture(item, result)
                self._end(item, ending, may_fail=self._findings.has_gap(result))
                if item.crawl_id is not None:
                    unseen = Failure(ending.reason, ending.detail or "") if ending.reason else None
                    self._visits.append((item.crawl_id, plain_visit(item, self._work, unseen)))
            case ImageResult():  # its scores were pruned a moment ago
                self._queue(item, Postponed())
            case Document():
                self._document(item, result)
            case Listing([], None) if item.context.token is None:
                empty = Reason.NOT_FOUND, f"{item.url} holds no objects"
                self._end(item, ItemEnding(Outcome.FAILED, item.context.source, False, *empty))
            case Listing():
                self._new += _listed(item, result)
                self._end(item, ItemEnding(Outcome.READ, item.context.source, is_image=False))
            case Postponed():
                self._queue(item, result)
            case Failure() if result.retry and item.attempts + 1 < self._work.options.limits.max_attempts:
                self._retry(item)
            case Failure() if item.kind is not Kind.LISTING:
                unsorted = (item.kind is Kind.OBJECT or item.context.whole) and not item.has_image_name
                outcome = outcome_of(result.reason, unsorted=unsorted)
                guessed = item.context.via == GUESSED
                ending = self._findings.failure(item, Outcome.SKIPPED if guessed else outcome, result)
                if item.crawl_id is not None or self._is_whole_site(item):
                    self._visits.append((item.crawl_id, plain_visit(item, self._work, result)))
                self._end(item, ending)
            case _:
                self.job_failure = (
                    str(result) if isinstance(result, JobFailure) else f"Cannot list {item.url}: {result}"
                )
                self._queue(item, Postponed())

    def write(self) -> None:
        connection, job_id = self._connection, self._work.job_id
        counts = end_items(connection, job_id, self._ended)
        requeue_items(connection, self._waiting)
        hand_in(connection, job_id, self._visits)
        self._findings.write()
        if self._new:
            add_items(connection, job_id, self._new)
        wake_lanes(connection, new_lanes(job_id, self._places))
        note_endings(connection, job_id, self._findings.time, counts)

    def _document(self, item: Item, document: Document) -> None:
        namer, crawl_id = self._work.rules.namer, item.crawl_id
        site = item.context.source or namer.source_of(document.url).name
        scored = filter(self._findings.has_scores, document.inline)
        inline = {f"{document.url.href}#data-{image.sha256.hex()[:12]}": image for image in scored}
        self._visits.append((crawl_id, document_visit(item, self._work, document, site, list(inline))))
        if crawl_id is None:
            self._findings.touch(namer.source_of(document.url))
            if self._is_whole_site(item):
                self._findings.touch(namer.source_of(parse_url(item.url)))
                crawl_id = crawl_key(self._work.job_id, site)
        context = replace(item.context, source=site, pages=[document.url.href], via="data")
        shown_by = item._replace(kind=Kind.IMAGE, crawl_id=crawl_id, context=context)
        for url, image in inline.items():
            ending = self._findings.picture(shown_by._replace(url=url), image)
            lane_id = lane_key(self._work.job_id, item.lane.origin)
            if item_id := add_inline_item(self._connection, self._work.job_id, lane_id, url):
                self._ended.append(self._ended_item(item_id, 0, lane_id, None, ending))
        ending = ItemEnding(Outcome.READ, site, is_image=False)
        self._end(item, self._findings.result(item.url, ending))

    def _end(self, item: Item, ending: ItemEnding, *, may_fail: bool = False) -> None:
        """`may_fail`: a change of policy could turn it into a failure."""
        # Only an item that `jobs retry` may run again needs its context, with any credentials in it.
        context = (
            _from_the_start(item.context).to_json() if may_fail or ending.outcome is Outcome.FAILED else None
        )
        origin = (
            parse_url(item.url, max_bytes=len(item.url)).origin if item.context.target else item.lane.origin
        )
        lane_id = lane_key(self._work.job_id, origin)
        self._ended.append(self._ended_item(item.id, item.attempts + 1, lane_id, context, ending))

    def _is_whole_site(self, item: Item) -> bool:
        if item.kind not in (Kind.SITE, Kind.LISTED) or item.has_image_name:
            return False
        url = parse_url(item.url, max_bytes=len(item.url))
        return item.kind is Kind.SITE or url.href == front_page(url, self._work.rules.namer.source_of(url))

    def _ended_item(
        self, id: int, attempts: int, lane_id: int, context: str | None, ending: ItemEnding
    ) -> EndedItem:
        chain_id, time = self._work.chain_id if ending.sha256 else None, self._findings.time
        return EndedItem(id, attempts, lane_id, context, **ending._asdict(), chain_id=chain_id, seen_at=time)

    def _retry(self, item: Item) -> None:
        again = Postponed()
        if item.kind is Kind.SITE:  # HTTPS may work this time
            again = Postponed(parse_url(item.url), _from_the_start(item.context))
        self._queue(
            item, again, item.attempts + 1, queue_time(self._connection) + back_off_seconds(item.attempts)
        )

    def _queue(
        self, item: Item, where: Postponed, attempts: int | None = None, not_before: float = 0.0
    ) -> None:
        origin, host = (where.to.origin, where.to.host) if where.to else (item.lane.origin, item.lane.host)
        self._places.add((origin, host))
        context = (where.context or item.context).to_json()
        lane_id = lane_key(self._work.job_id, origin)
        self._waiting.append(WaitingItem(item.id, attempts or item.attempts, lane_id, context, not_before))


def _from_the_start(context: Context) -> Context:
    return replace(context, target=None, redirects=0, cookies=None, https_failure=None, playlist=None)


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
