"""The record of changes."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field

from pixsieve.api.context import PAGE_ROWS, READ, Limit, Server
from pixsieve.api.models import Paged, Reply
from pixsieve.api.paging import page_by
from reports.changes.kinds import ChangeKind
from reports.changes.record import read_changes

router = APIRouter(tags=["changes"], dependencies=READ)


class RecordedChange(Reply):
    id: int
    at: str
    kind: ChangeKind
    name: str
    reason: str


class ChangesPage(Paged[RecordedChange]):
    cursor: int = Field(description="Keep it, and pass it as `after` to get what has changed since.")


@router.get("/changes", response_model=ChangesPage)
def get_changes(
    server: Server,
    after: Annotated[int, Query(ge=0, le=2**53, description="The `cursor` of the last reply.")] = 0,
    kind: Annotated[list[ChangeKind] | None, Query()] = None,
    limit: Limit = PAGE_ROWS,
) -> Any:
    """The oldest first. No change is ever passed over, or given twice."""
    with server.store.read() as connection:
        page = page_by("id", read_changes(connection, after=after, kinds=kind or (), limit=limit + 1), limit)
    return {**page, "cursor": page["items"][-1]["id"] if page["items"] else after}
