"""What outlives the job: scores, each URL's last result, and the evidence against each source."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import Connection, select

from classifiers.results import Refusal
from reports.blocklist.rulings import known_images
from reports.changes.record import note_flagged
from reports.verdicts.flags import NewPicture, add_pictures, judged
from reports.verdicts.policy import flag_rules, rounded
from reports.verdicts.results import NewResult, save_results
from reports.verdicts.sightings import NewSighting, add_sightings, forget_sightings
from reports.verdicts.sources import Attempt, note_attempts
from reports.verdicts.tenants import load_splits
from store.bulk import among
from store.codes import Basis, Kind, Outcome, Reason
from store.keys import key_of
from store.names.extents import Splits
from store.names.source_names import Source, SourceKind
from store.names.urls import parse_url
from store.queue.jobs import newest_job_id
from store.schema.evidence import pictures, sightings
from worker.outcomes import Failure, storable
from worker.results import Document, ImageResult, Result
from worker.work import Item, Work

_LOCAL_KINDS = {Kind.FILE: SourceKind.folder, Kind.OBJECT: SourceKind.bucket}
_NO_PICTURE = {Reason.VANISHED, Reason.NOT_AN_IMAGE, Refusal.TOO_SMALL, Refusal.BLANK, Refusal.NO_PICTURES}
"""A file or an object that ends so was seen not to hold what it held before."""


class ItemEnding(NamedTuple):
    outcome: Outcome
    source: str | None
    is_image: bool = True
    reason: str | None = None
    detail: str | None = None
    sha256: bytes | None = None


class _Stored(NamedTuple):
    flagged: bool
    gap_reason: str | None
    gap_detail: str | None


class Findings:
    def __init__(self, connection: Connection, work: Work, found: Iterable[Result], time: float) -> None:
        self._connection = connection
        self._work = work
        self.time = time
        self._newest_job_id = newest_job_id(connection)
        self._results: dict[int, NewResult] = {}
        self._sightings: dict[tuple[str, int], NewSighting] = {}
        self._replaced: dict[str, list[int]] = defaultdict(list)
        self._changes: Counter[str] = Counter()
        self._kinds: dict[str, SourceKind] = {}
        self._problems: dict[str, str | None] = {}
        images: list[ImageResult] = []
        for result in found:
            if isinstance(result, ImageResult):
                images.append(result)
            elif isinstance(result, Document):
                images += result.inline
        self._stored = self._store_scores(images) if images else {}

    def has_scores(self, image: ImageResult) -> bool:
        return image.sha256 in self._stored

    def has_gap(self, image: ImageResult) -> bool:
        return self._stored[image.sha256].gap_reason is not None

    def picture(self, item: Item, image: ImageResult) -> ItemEnding:
        """It counts against the site that shows it and the host that served it, never one that redirected."""
        context, final = item.context, image.final_url
        server = self._work.rules.namer.source_of(final) if final else None
        owner = self._owner(item) if context.source or server is None else server
        is_fair = context.shows_whole(owner.name) or self._work.options.representative
        basis = Basis.CRAWL if item.crawl_id is not None else Basis.SAMPLE if is_fair else Basis.LISTED
        self._sight(owner, basis, item, image, context.pages[0] if context.pages else None)
        if server and server.name != owner.name:
            self._sight(server, Basis.SERVED, item, image, context.pages[0])
        outcome, reason, detail = judged(*self._stored[image.sha256])
        if reason and item.crawl_id is None and owner.kind not in _LOCAL_KINDS.values():
            self._problems[owner.name] = f"{reason}: {detail}"
        return self.result(
            item.url, ItemEnding(outcome, owner.name, True, reason, detail, image.sha256), image
        )

    def failure(self, item: Item, outcome: Outcome, failure: Failure) -> ItemEnding:
        owner = self._owner(item)
        is_image = item.kind in (Kind.IMAGE, Kind.FILE, Kind.OBJECT)
        if item.kind in (Kind.LISTED, Kind.SITE):  # a guess, unless it is a site's front page
            is_image = parse_url(item.url, max_bytes=len(item.url)).path != "/"
        self.touch(owner)
        if item.crawl_id is None and owner.kind not in _LOCAL_KINDS.values():
            self._problems.setdefault(owner.name, f"{failure.reason}: {failure.detail}")
        if item.kind in _LOCAL_KINDS and failure.reason in _NO_PICTURE:
            self._replaced[owner.name].append(key_of(item.url))
        ending = ItemEnding(outcome, owner.name, is_image, failure.reason, failure.detail)
        return self.result(item.url, ending, stamp=failure.stamp)

    def result(
        self, url: str, ending: ItemEnding, image: ImageResult | None = None, stamp: str | None = None
    ) -> ItemEnding:
        key = key_of(url)
        self._results[key] = NewResult(
            key,
            url,
            self._work.job_id,
            self._newest_job_id,
            **ending._asdict(),
            chain_id=self._work.chain_id if image else None,
            seen_at=self.time,
            final_url=_redirected(url, image) if image else None,
            etag=image.etag if image else stamp,
            last_modified=image.last_modified if image else None,
        )
        return ending

    def touch(self, source: Source) -> None:
        self._kinds[source.name] = source.kind
        self._changes[source.name] += 1

    def write(self) -> None:
        save_results(self._connection, self._results.values())
        add_sightings(self._connection, self._sightings.values())
        for name, keys in sorted(self._replaced.items()):
            gone = (sightings.c.source == name) & among(self._connection, sightings.c.key, keys)
            forget_sightings(self._connection, gone)
        attempts = [
            Attempt(name, self._kinds[name], self.time, count, self._problems.get(name))
            for name, count in self._changes.items()
        ]
        note_attempts(self._connection, attempts)
        flagged = (row for row in self._results.values() if row.outcome == Outcome.FLAGGED)
        note_flagged(self._connection, ((row.url, row.sha256) for row in flagged if row.sha256))

    @cached_property
    def _splits(self) -> Splits:
        return load_splits(self._connection)

    def _owner(self, item: Item) -> Source:
        context = item.context
        if item.kind in _LOCAL_KINDS:
            return Source(self._splits.tenant_of(item.url) or str(context.source), _LOCAL_KINDS[item.kind])
        namer = self._work.rules.namer
        if name := context.source:  # A site's crawl also reads its subdomains, and what it only frames.
            kind = SourceKind.shared if namer.is_shared(name.partition("/")[0]) else SourceKind.host
            return Source(name, SourceKind.tenant if "/" in name else kind)
        return namer.source_of(parse_url(item.url, max_bytes=len(item.url)))

    def _sight(self, source: Source, basis: Basis, item: Item, image: ImageResult, page: str | None) -> None:
        work = self._work
        crawl_id = item.crawl_id if basis is Basis.CRAWL else None
        key = key_of(f"{crawl_id} {page} {item.url}" if crawl_id else item.url)
        self._sightings[source.name, key] = NewSighting(
            source=source.name,
            key=key,
            basis=basis,
            crawl_id=crawl_id,
            job_id=work.job_id,
            newest_job_id=self._newest_job_id,
            page=page,
            url=item.url,
            final_url=_redirected(item.url, image),
            via=item.context.via,
            sha256=image.sha256,
            chain_id=work.chain_id,
            seen_at=self.time,
        )
        self._problems[source.name] = None
        self.touch(source)

    def _store_scores(self, found: list[ImageResult]) -> dict[bytes, _Stored]:
        connection, chain_id = self._connection, self._work.chain_id
        if new := {image.sha256: image.scored for image in found if image.scored}:
            rule, known = flag_rules(connection)[chain_id], known_images(connection, new)
            rows = []
            for sha256, scored in sorted(new.items()):
                scores = rounded(scored.scores)
                flagged = known.get(sha256, rule.is_flagged(scores))
                facts = (scored.phash, scored.width, scored.height, float(scored.skin), bool(scored.graphic))
                text = json.dumps(scores, separators=(",", ":"))
                row = NewPicture(sha256, chain_id, text, flagged, *facts, bool(scored.blurred))
                if scored.gap:
                    row = row._replace(
                        gap_reason=scored.gap.reason.value, gap_detail=storable(scored.gap.detail)
                    )
                rows.append(row._replace(places=json.dumps(scored.places)) if scored.places else row)
            all_new = all(image.sha256 in new for image in found)
            if add_pictures(connection, rows) == len(rows) and all_new:
                return {row.sha256: _Stored(row.flagged, row.gap_reason, row.gap_detail) for row in rows}
        query = select(*pictures.c["sha256", "flagged", "gap_reason", "gap_detail"]).where(
            among(connection, pictures.c.sha256, {image.sha256 for image in found}),
            pictures.c.chain_id == chain_id,
        )
        return {
            one.sha256: _Stored(one.flagged, one.gap_reason, one.gap_detail)
            for one in connection.execute(query)
        }


def _redirected(url: str, image: ImageResult) -> str | None:
    return image.final_url.href if image.final_url and image.final_url.href != url else None
