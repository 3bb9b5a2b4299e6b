"""Allowing and blocking, the trail that it leaves, and asking why something is blocked."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from pixsieve.api.context import ADMIN, PAGE_ROWS, READ, After, AfterId, Limit, Server, Text, Who
from pixsieve.api.models import Error, Paged, Reply
from pixsieve.api.paging import page_by
from reports.audit import audit_trail
from reports.blocklist.check import check, with_effects
from reports.blocklist.formats import Reader
from reports.blocklist.overrides import bring_up_to_date, remove_overrides, set_overrides
from reports.blocklist.reach import ReachesFurther
from reports.blocklist.rulings import Action, list_overrides
from reports.blocklist.targets import parse_target
from reports.queries.sources import find_source
from reports.times import parse_time
from reports.verdicts.reviews import leave_as_it_is, reopen

MAX_TARGETS = 10_000
CHANGES_SHOWN = 1000

router = APIRouter(tags=["overrides"])

Part = Annotated[Text | None, Query(description="A part of the target, or an address within it.")]
Anywhere = Annotated[Text | None, Query(description="As `name`, or a part of the author or the note.")]


class NewOverride(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action: Action
    targets: list[Text] = Field(
        min_length=1, max_length=MAX_TARGETS, description="Domains, URLs or SHA-256s."
    )
    note: Text = ""
    expires: Text | None = Field(None, description="A date, or a span from now such as `30d`.")
    force: bool = Field(False, description="Accept a shared host, or a whole top-level domain.")
    confirm: bool = Field(False, description="Go ahead even if other names change.")
    only: bool = Field(False, description="Leave the names below each target to their own verdicts.")
    from_file: bool = Field(False, description="The targets are a ready-made list: allows stay in force.")
    seen: int | None = Field(
        None, ge=0, le=2**53, description="An audit event's id: refuse if a target has changed since."
    )


class NewReview(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source: Text
    note: Text = ""


class Review(Reply):
    source: str
    note: str
    author: str
    since: str


class Override(Reply):
    target: str
    kind: str
    action: Action
    note: str
    author: str
    since: str
    expires: str | None


class FilterEffect(Reply):
    filter: str
    reader: Reader
    blocked: bool
    blocked_in_tunnel: bool = Field(description="Over HTTPS that is not intercepted.")


class Effects(Reply):
    partly: bool = Field(description="Some filters cannot do as the list says: see `filters`.")
    effect: str | None = Field(description="What DNS filters and proxies do, in words.")
    filters: list[FilterEffect]
    held: str | None = Field(description="Set while the brake keeps an older list in the feeds.")


class Ruled(Override, Effects):
    in_force: bool
    remarks: list[str]


class OtherName(Reply):
    name: str
    becomes: str
    why: str


class ReachesOtherNames(Error):
    changed: int
    changes: list[OtherName] = Field(description=f"The first {CHANGES_SHOWN}.")


class Event(Reply):
    id: int
    at: str
    author: str
    action: str
    kind: str
    target: str
    note: str
    expires: str | None


class Answer(Effects):
    name: str
    blocked: bool = Field(description="What the list that filters get says, after the brake.")
    why: str | None
    since: str | None
    waiting: list[Override] = Field(description="Rulings for this name that wait behind the one in force.")


@router.get("/check", dependencies=READ, response_model=Answer)
def check_name(name: Text, server: Server) -> Any:
    """Whether filters block a host, a URL or an image's SHA-256, why, and since when."""
    bring_up_to_date(server.store)
    with server.store.snapshot() as connection:
        return check(connection, name)


@router.get("/overrides", dependencies=READ, response_model=Paged[Override])
def get_overrides(
    server: Server,
    action: Action | None = None,
    name: Part = None,
    after: After = None,
    limit: Limit = PAGE_ROWS,
    search: Anywhere = None,
) -> Any:
    with server.store.read() as connection:
        rows = list_overrides(
            connection, action=action, name=name, search=search, after=after, limit=limit + 1
        )
        return page_by("target", rows, limit)


@router.post(
    "/overrides",
    dependencies=ADMIN,
    response_model=list[Ruled],
    responses={409: {"model": ReachesOtherNames | Error}},
)
def set_override(new: NewOverride, server: Server, caller: Who) -> Any:
    """All or none. The token's name is the author. If other names would change, it takes `confirm`."""
    try:
        return rule(new, server, caller)
    except ReachesFurther as error:
        or_spare = ', or "only": true to leave them as they are' * error.can_spare
        detail = f'{error} Send "confirm": true to go ahead{or_spare}.'
        changes = {"changed": len(error.changes), "changes": error.changes[:CHANGES_SHOWN]}
        return JSONResponse({"detail": detail, **changes}, 409)


def rule(new: NewOverride, server: Server, caller: Who) -> list[dict[str, Any]]:
    targets = list(map(parse_target, new.targets))
    made = set_overrides(
        server.store,
        new.action,
        [] if new.from_file else targets,
        from_file=targets if new.from_file else [],
        author=caller.name,
        note=new.note,
        expires_at=parse_time(new.expires, future=True) if new.expires else None,
        sparing=new.only,
        confirmed=new.confirm,
        force=new.force,
        seen=new.seen,
    )
    return with_effects(server.store, made)


@router.delete("/overrides", dependencies=ADMIN, response_model=list[Ruled])
def remove_override(
    target: Text, server: Server, caller: Who, note: Text = "", action: Action | None = None
) -> Any:
    """Without `action`, the sort that is in force. An earlier ruling of the other sort applies again."""
    removed = remove_overrides(
        server.store, [parse_target(target)], author=caller.name, note=note, action=action
    )
    return with_effects(server.store, removed)


@router.post("/reviews", dependencies=ADMIN, response_model=Review)
def mark_reviewed(new: NewReview, server: Server, caller: Who) -> Any:
    """Take a source out of the review queue until there is new evidence. No list changes."""
    with server.store.read() as connection:
        name = find_source(connection, new.source).name
    return leave_as_it_is(server.store, name, author=caller.name, note=new.note)


@router.delete("/reviews", dependencies=ADMIN, status_code=204)
def remove_review(source: Text, server: Server, caller: Who, note: Text = "") -> None:
    """Put a source back in the review queue."""
    with server.store.read() as connection:
        name = find_source(connection, source).name
    reopen(server.store, name, author=caller.name, note=note)


@router.get("/audit", dependencies=READ, response_model=Paged[Event])
def get_audit(
    server: Server,
    name: Part = None,
    after: AfterId = None,
    limit: Limit = PAGE_ROWS,
    search: Anywhere = None,
) -> Any:
    """The newest first."""
    with server.store.read() as connection:
        events = audit_trail(connection, name=name, search=search, before=after, limit=limit + 1)
        return page_by("id", events, limit)
