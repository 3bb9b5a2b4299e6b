"""The review queue."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from pixsieve.api.context import READ, After, Server
from pixsieve.dashboard.addresses import link
from pixsieve.dashboard.rendering import render
from reports.blocklist.overrides import follow_clock
from reports.queries.keyset import Page
from reports.queries.orders import SourceOrder
from reports.queries.pages import sources_page
from reports.queries.sources import SourceFilter
from reports.verdicts.policy import verdict_rules
from store.codes import Verdict

QUEUE_SHOWN = 20
WINDOWS_TRIED = 3
"""How far one request reads past a long run of sources that are already decided."""
_QUEUES = {"doubtful": SourceFilter(review=True), "adult": SourceFilter([Verdict.ADULT])}

router = APIRouter(dependencies=READ)


@router.get("/review")
def review(
    request: Request, server: Server, queue: Literal["doubtful", "adult"] = "doubtful", after: After = None
) -> Response:
    follow_clock(server.store)
    with server.store.snapshot() as connection:
        page = _undecided(connection, _QUEUES[queue], after)
        if after and not (page.items or page.next):  # the end is reached, but earlier pages may be full
            page, after = _undecided(connection, _QUEUES[queue], None), None
        rules = verdict_rules(connection)
    here = link("/review", queue=queue, after=after)
    return render(request, "review.html", page=page, queue=queue, after=after, rules=rules, here=here)


def _undecided(connection: Connection, which: SourceFilter, after: str | None) -> Page:
    for _ in range(WINDOWS_TRIED):
        page = sources_page(connection, which, SourceOrder.VISITS, after, QUEUE_SHOWN, undecided=True)
        if page.items or not (after := page.next):
            break
    return page
