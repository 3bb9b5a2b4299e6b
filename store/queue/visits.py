"""The only writer of `visits`. Workers hand in what each URL showed, and the scheduler plans from that."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, select, update

from store.bulk import among, insert_all
from store.codes import Kind
from store.schema.crawls import visits

UNREAD_AT_ONCE = 2000


class Shown(NamedTuple):
    """A picture on a page."""

    url: str
    via: str
    link: str | None = None
    """The page of the site that it leads to, or that a sitemap gives it for."""
    exit: bool = False
    """It leads to another site."""
    mark: str | None = None
    """A store.codes.Mark."""


@dataclass(frozen=True)
class Visit:
    """How one URL ended. A picture's scores are not here: they are evidence, and outlive the crawl."""

    kind: str
    url: str
    round: int = 0
    depth: int = 0
    """Of a start: 1 if another crawl led here."""
    ignore_robots: bool = False
    failure: str | None = None
    """A store.codes.Reason, or a classifier's refusal."""
    detail: str = ""
    skipped: bool = False
    """The failure says only that there was nothing to judge."""
    final_url: str | None = None
    """Set for every document that was read."""
    is_sitemap: bool = False
    links: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """To pages of the site, by the shape of their URLs."""
    link_scale: float = 1
    """How many links each stands for, where there were too many to keep."""
    forwards: Sequence[str] = ()
    """Where a page that is only a frame or a redirect leads, on any site."""
    sitemaps: Sequence[str] = ()
    pictures: Sequence[Shown] = ()
    signs: Sequence[str] = ()
    text: int = 0
    """Its characters, outside links."""
    title: str = ""
    description: str = ""
    fingerprint: int | None = None
    cookies: str | None = None
    styles: str | None = None

    @property
    def is_start(self) -> bool:
        return self.kind in (Kind.SITE, Kind.LISTED)

    @property
    def is_page(self) -> bool:
        return self.final_url is not None and not self.is_sitemap

    @property
    def problem(self) -> str:
        return f"{self.failure}: {self.detail}"


class _VisitRow(NamedTuple):
    job_id: int
    crawl_id: int | None
    unread: bool
    report: str


def hand_in(
    connection: Connection, job_id: int, new: Iterable[tuple[int | None, Visit]], *, unread: bool = True
) -> None:
    """Each comes with its crawl, if it has one yet. The caller holds the job's lock."""
    rows = [_VisitRow(job_id, crawl_id, unread, _to_json(visit)) for crawl_id, visit in new]
    insert_all(connection, visits, rows)


def take_unread(connection: Connection, job_id: int) -> tuple[Counter[int], list[Visit]]:
    """How many of each crawl's items have ended, and the visits that have no crawl, which are taken out."""
    unread = select(visits.c.id).where(visits.c.job_id == job_id, visits.c.unread).order_by(visits.c.id)
    these = among(connection, visits.c.id, connection.scalars(unread.limit(UNREAD_AT_ONCE)).all())
    listed = delete(visits).where(these, visits.c.crawl_id.is_(None)).returning(visits.c.id, visits.c.report)
    found = [_from_json(row.report) for row in sorted(connection.execute(listed))]
    ended = connection.scalars(update(visits).where(these).values(unread=False).returning(visits.c.crawl_id))
    return Counter(ended), found


def visits_of(connection: Connection, crawl_ids: Collection[int]) -> dict[int, list[Visit]]:
    """The last visit to each URL, in an order that does not depend on which server was quicker."""
    query = select(visits.c.crawl_id, visits.c.report).where(among(connection, visits.c.crawl_id, crawl_ids))
    last: dict[int, dict[tuple[int, str, str], Visit]] = defaultdict(dict)
    for crawl_id, report in connection.execute(query.order_by(visits.c.id)):
        visit = _from_json(report)
        last[crawl_id][visit.round, visit.url, visit.kind] = visit
    return {crawl_id: [last[crawl_id][key] for key in sorted(last[crawl_id])] for crawl_id in crawl_ids}


def forget_visits(connection: Connection, which: ColumnElement[bool]) -> None:
    connection.execute(delete(visits).where(which))


_BLANK = vars(Visit(Kind.PAGE, "")) | {"kind": None}


def _to_json(visit: Visit) -> str:
    changed = {name: value for name, value in vars(visit).items() if value != _BLANK[name]}
    return json.dumps(changed, separators=(",", ":"))


def _from_json(report: str) -> Visit:
    values = json.loads(report)
    return Visit(**values | {"pictures": [Shown(*shown) for shown in values.get("pictures", ())]})
