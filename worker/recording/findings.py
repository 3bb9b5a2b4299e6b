"""What outlives the job: scores, each URL's last result, and the evidence against each source."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from reports.verdicts.flags import known_images
from reports.verdicts.policy import flag_rules, rounded
from store.bulk import among, insert_rows, replacing
from store.codes import Basis, Kind, Outcome
from store.keys import key_of
from store.names.source_names import Source, SourceKind
from store.names.urls import parse_url
from store.schema.evidence import pictures, results, sightings, sources
from worker.outcomes import Failure
from worker.results import Document, ImageResult, Result
from worker.work import Item, Work

_RESULT_COLUMNS = (
    "url job_id outcome source is_image reason detail sha256 chain_id seen_at final_url etag last_modified"
)
_SIGHTING_COLUMNS = "crawl_id job_id page url final_url via sha256 chain_id seen_at"
# Once part of a fair sample, a URL stays so when it is listed again.
_BEST_BASIS = (
    f"basis = CASE WHEN sightings.basis = '{Basis.SAMPLE}' THEN sightings.basis ELSE excluded.basis END"
)
_LOCAL_KINDS = {Kind.FILE: SourceKind.folder, Kind.OBJECT: SourceKind.bucket}


class Ending(NamedTuple):
    outcome: Outcome
    source: str | None
    is_image: bool = True
    reason: str | None = None
    detail: str | None = None
    sha256: bytes | None = None


class Findings:
    def __init__(self, connection: Connection, work: Work, found: Iterable[Result], time: float) -> None:
        self._connection = connection
        self._work = work
        self.time = time
        self._results: dict[int, tuple[Any, ...]] = {}
        self._sightings: dict[tuple[str, int], tuple[Any, ...]] = {}
        self._changes: Counter[str] = Counter()
        self._kinds: dict[str, SourceKind] = {}
        self._problems: dict[str, str | None] = {}
        pictured: list[ImageResult] = []
        for result in found:
            pictured += (
                [result]
                if isinstance(result, ImageResult)
                else result.inline
                if isinstance(result, Document)
                else []
            )
        self._flagged = self._store_scores(pictured) if pictured else {}

    def has_scores(self, pictured: ImageResult) -> bool:
        return pictured.sha256 in self._flagged

    def picture(self, item: Item, pictured: ImageResult) -> Ending:
        """It counts against the site that shows it and the host that served it, never one that redirected."""
        context, final = item.context, pictured.final_url
        fair = Basis.SAMPLE if context.whole or self._work.options.representative else Basis.LISTED
        server = self._work.rules.namer.source_of(final) if final else None
        owner = self._owner(item) if context.source or server is None else server
        if item.crawl_id is None:
            self._sight(owner, fair, item, pictured, context.pages[0] if context.pages else None)
        else:
            for page in context.pages:
                self._sight(owner, Basis.CRAWL, item, pictured, page)
        if server and server.name != owner.name:
            self._sight(server, Basis.SERVED, item, pictured, context.pages[0])
        outcome = Outcome.FLAGGED if self._flagged[pictured.sha256] else Outcome.CLEAR
        return self.result(item.url, Ending(outcome, owner.name, sha256=pictured.sha256), pictured)

    def failure(self, item: Item, outcome: Outcome, failure: Failure) -> Ending:
        owner = self._owner(item)
        is_image = item.kind in (Kind.IMAGE, Kind.FILE, Kind.OBJECT)
        if item.kind in (Kind.LISTED, Kind.SITE):  # a guess, unless it is a site's front page
            is_image = parse_url(item.url, max_bytes=len(item.url)).path != "/"
        self.touch(owner)
        if item.crawl_id is None and owner.kind not in _LOCAL_KINDS.values():
            self._problems.setdefault(owner.name, f"{failure.reason}: {failure.detail}")
        ending = Ending(outcome, owner.name, is_image, failure.reason, failure.detail)
        return self.result(item.url, ending, stamp=failure.stamp)

    def result(
        self, url: str, ending: Ending, pictured: ImageResult | None = None, stamp: str | None = None
    ) -> Ending:
        work, key = self._work, key_of(url)
        validators: tuple[str | None, ...] = (None, stamp, None)
        if pictured:
            validators = (_redirected(url, pictured), pictured.etag, pictured.last_modified)
        chain_id = work.chain_id if pictured else None
        self._results[key] = (
            key,
            url,
            work.job_id,
            ending.outcome.value,
            *ending[1:],
            chain_id,
            self.time,
            *validators,
        )
        return ending

    def touch(self, source: Source) -> None:
        self._kinds[source.name] = source.kind
        self._changes[source.name] += 1

    def write(self) -> None:
        # In key order, so that two jobs that share rows wait for each other rather than deadlock.
        connection = self._connection
        rows = [row for _, row in sorted(self._results.items())]
        insert_rows(connection, results, f"key {_RESULT_COLUMNS}", rows, replacing(_RESULT_COLUMNS))
        rows = [row for _, row in sorted(self._sightings.items())]
        on_conflict = f"{_BEST_BASIS}, {replacing(_SIGHTING_COLUMNS)}"
        insert_rows(connection, sightings, f"source key basis {_SIGHTING_COLUMNS}", rows, on_conflict)
        rows = [
            (name, self._kinds[name].value, self.time, count, self._problems.get(name))
            for name, count in sorted(self._changes.items())
        ]
        on_conflict = f"changes = sources.changes + excluded.changes, {replacing('kind last_seen problem')}"
        insert_rows(connection, sources, "name kind last_seen changes problem", rows, on_conflict)

    def _owner(self, item: Item) -> Source:
        context = item.context
        if item.kind in _LOCAL_KINDS:
            return Source(str(context.source), _LOCAL_KINDS[item.kind])
        href = context.pages[0] if context.pages else item.url
        return self._work.rules.namer.source_of(parse_url(href, max_bytes=len(href)))

    def _sight(
        self, source: Source, basis: Basis, item: Item, pictured: ImageResult, page: str | None
    ) -> None:
        work = self._work
        crawl_id = item.crawl_id if basis is Basis.CRAWL else None
        key = key_of(f"{crawl_id} {page} {item.url}" if crawl_id else item.url)
        where = (page, item.url, _redirected(item.url, pictured), item.context.via)
        row = (
            source.name,
            key,
            basis.value,
            crawl_id,
            work.job_id,
            *where,
            pictured.sha256,
            work.chain_id,
            self.time,
        )
        self._sightings[source.name, key] = row
        self._problems[source.name] = None
        self.touch(source)

    def _store_scores(self, found: list[ImageResult]) -> dict[bytes, bool]:
        """Return whether each is flagged. Scores already there stand, so all URLs of a file agree."""
        connection, chain_id = self._connection, self._work.chain_id
        if new := {pictured.sha256: pictured.scored for pictured in found if pictured.scored}:
            rule, known = flag_rules(connection)[chain_id], known_images(connection, new)
            rows = []
            for sha256, scored in sorted(new.items()):
                scores = rounded(scored.scores)
                flagged = known.get(sha256, rule.is_flagged(scores))
                facts = (scored.phash, scored.width, scored.height, float(scored.skin), bool(scored.graphic))
                rows.append((sha256, chain_id, json.dumps(scores, separators=(",", ":")), *facts, flagged))
            columns = "sha256 chain_id scores phash width height skin graphic flagged"
            all_new = all(pictured.sha256 in new for pictured in found)
            if insert_rows(connection, pictures, columns, rows) == len(rows) and all_new:
                return {row[0]: row[-1] for row in rows}
        query = select(pictures.c.sha256, pictures.c.flagged).where(
            among(connection, pictures.c.sha256, {pictured.sha256 for pictured in found}),
            pictures.c.chain_id == chain_id,
        )
        return {row.sha256: row.flagged for row in connection.execute(query)}


def _redirected(url: str, pictured: ImageResult) -> str | None:
    return pictured.final_url.href if pictured.final_url and pictured.final_url.href != url else None
