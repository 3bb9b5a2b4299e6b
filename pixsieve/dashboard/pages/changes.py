"""The record of changes, and the digest."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from pixsieve.api.context import READ, AfterId, Server
from pixsieve.api.paging import page_by
from pixsieve.dashboard.rendering import render
from pixsieve.digest import changes_over_time, digest_page
from reports.blocklist.overrides import bring_up_to_date
from reports.changes.digest import make_digest
from reports.changes.kinds import ChangeKind
from reports.changes.wording import HEADINGS
from reports.queries.changes import newest_changes
from reports.verdicts.policy import DAY_SECONDS
from store.database import now

ROWS_SHOWN = 50

router = APIRouter(dependencies=READ)


@router.get("/changes")
def changes(
    request: Request, server: Server, kind: ChangeKind | None = None, after: AfterId = None
) -> Response:
    bring_up_to_date(server.store)
    with server.store.read() as connection:
        page = page_by("id", newest_changes(connection, kind, after, ROWS_SHOWN + 1), ROWS_SHOWN)
    return render(request, "changes.html", page=page, kind=kind, after=after, headings=HEADINGS)


@router.get("/changes/digest")
def digest(
    request: Request, server: Server, days: Annotated[int, Query(ge=1, le=366)] = 7, download: bool = False
) -> Response:
    bring_up_to_date(server.store)
    with server.store.snapshot() as connection:
        found = make_digest(connection, now(connection) - days * DAY_SECONDS)
    if download:  # It has a style sheet of its own, which the security policy would not let a page use.
        saved_as = f'attachment; filename="web-filter-report-{found.last_day}.html"'
        return HTMLResponse(digest_page(found), headers={"Content-Disposition": saved_as})
    return render(request, "digest.html", digest=found, days=days, **changes_over_time(found))
