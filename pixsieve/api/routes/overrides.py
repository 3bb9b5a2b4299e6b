"""Allowing and blocking, the trail that it leaves, and asking why something is blocked."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from pixsieve.api.context import ADMIN, PAGE_ROWS, READ, After, AfterId, Limit, Server, Text, Who
from pixsieve.api.models import Paged, Reply
from pixsieve.api.paging import page_by
from reports.audit import audit_trail
from reports.blocklist.brake import why_held
from reports.blocklist.check import check
from reports.blocklist.overrides import (
    Action,
    expire_overrides,
    list_overrides,
    remove_overrides,
    set_overrides,
)
from reports.blocklist.targets import parse_target
from reports.times import parse_time

MAX_TARGETS = 10_000

router = APIRouter(tags=["overrides"])

Part = Annotated[Text | None, Query(description="A part of the target.")]


class NewOverride(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action: Action
    targets: list[Text] = Field(
        min_length=1, max_length=MAX_TARGETS, description="Domains, URLs or SHA-256s."
    )
    note: Text = ""
    expires: Text | None = Field(None, description="A date, or a span from now such as `30d`.")
    force: bool = Field(False, description="Accept a shared host, or a whole top-level domain.")


class Override(Reply):
    target: str
    kind: str
    action: Action
    note: str
    author: str
    since: str
    expires: str | None


class Event(Reply):
    id: int
    at: str
    author: str
    action: str
    kind: str
    target: str
    note: str
    expires: str | None


class Answer(Reply):
    name: str
    blocked: bool
    why: str | None
    since: str | None
    held: str | None = Field(description="Set while the brake keeps an older list in the feeds.")


@router.get("/check", dependencies=READ, response_model=Answer)
def check_name(name: Text, server: Server) -> Any:
    """Whether a host, a URL or an image's SHA-256 is blocked, why, and since when."""
    expire_overrides(server.store)
    with server.store.snapshot() as connection:
        return {**check(connection, name), "held": why_held(connection)}


@router.get("/overrides", dependencies=READ, response_model=Paged[Override])
def get_overrides(
    server: Server,
    action: Action | None = None,
    name: Part = None,
    after: After = None,
    limit: Limit = PAGE_ROWS,
) -> Any:
    with server.store.read() as connection:
        rows = list_overrides(connection, action=action, name=name, after=after, limit=limit + 1)
        return page_by("target", rows, limit)


@router.post("/overrides", dependencies=ADMIN, response_model=list[Override])
def set_override(new: NewOverride, server: Server, caller: Who) -> Any:
    """All or none. The token's name is the author."""
    return set_overrides(
        server.store,
        new.action,
        list(map(parse_target, new.targets)),
        author=caller.name,
        note=new.note,
        expires_at=parse_time(new.expires, future=True) if new.expires else None,
        force=new.force,
    )


@router.delete("/overrides", dependencies=ADMIN, response_model=list[Override])
def remove_override(target: Text, server: Server, caller: Who, note: Text = "") -> Any:
    return remove_overrides(server.store, [parse_target(target)], author=caller.name, note=note)


@router.get("/audit", dependencies=READ, response_model=Paged[Event])
def get_audit(server: Server, name: Part = None, after: AfterId = None, limit: Limit = PAGE_ROWS) -> Any:
    """The newest first."""
    with server.store.read() as connection:
        return page_by("id", audit_trail(connection, name=name, before=after, limit=limit + 1), limit)
