"""The forms that allow, block, remove, leave as it is, and undo."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from pixsieve.api.context import ADMIN, Server, Service, Text, Who
from pixsieve.api.routes.overrides import MAX_TARGETS
from pixsieve.dashboard.forms import receipts
from pixsieve.dashboard.forms.questions import Answer, go_ahead_anyway, question
from pixsieve.dashboard.forms.refusals import about
from pixsieve.dashboard.forms.sending import Sending, Sent
from pixsieve.dashboard.wording import date_and_time
from pixsieve.name_files import read_typed_names
from reports.audit import MAX_NOTE_LENGTH, ChangedMeanwhile, last_event_by, last_event_id
from reports.blocklist.check import with_effects
from reports.blocklist.overrides import remove_overrides, restore_overrides, set_overrides
from reports.blocklist.reach import ReachesFurther
from reports.blocklist.rulings import Action, overrides_within, ruling_row, standing_ids, standing_rulings
from reports.blocklist.targets import Target, parse_target
from reports.queries.sources import find_source
from reports.times import parse_time
from reports.verdicts.reviews import leave_as_it_is, reopen, review_of
from scheduler.inputs.lists import Side
from store.errors import BadValue, NotFound

UNDO = "/overrides/undo"
NAMES_SHOWN = 20
PARTS_SHOWN = 50
EFFECTS_SHOWN = 3
_ANYWAY = {"leave": "Mark it as reviewed anyway", "reopen": "Put it back anyway"}

router = APIRouter(dependencies=ADMIN)


class Decision(BaseModel):
    action: Literal["allow", "block", "remove", "leave", "reopen"]
    target: Text = ""
    """One name, which the page gave."""
    names: str = ""
    """Or what a person typed."""
    within: Text = ""
    """The source of which the names must be parts."""
    note: Annotated[Text, Field(max_length=MAX_NOTE_LENGTH)] = ""
    expires: Text = ""
    back: Text = ""
    reach: Literal["all", "only"] | None = None
    seen: int | None = Field(None, ge=0, le=2**53)


@router.post("/overrides")
def decide(
    request: Request, server: Server, caller: Who, sent: Sent, decision: Annotated[Decision, Form()]
) -> Response:
    carry_out = _mark if decision.action in ("leave", "reopen") else _rule
    try:
        return carry_out(server, caller.name, sent, decision)
    except ChangedMeanwhile as stale:
        label = _ANYWAY.get(decision.action, f"{decision.action.capitalize()} anyway")
        raise go_ahead_anyway(request, stale, label) from None
    except ReachesFurther as error:
        verb = decision.action.capitalize()
        spare = [Answer(f"{verb} it, and leave these as they are", "reach", "only", "main")] * error.can_spare
        answers = [*spare, Answer(f"{verb} these too", "reach", "all", decision.action)]
        raise question(
            request, "Other names would change", str(error), answers, changes=error.changes
        ) from None


@router.post(UNDO)
def undo(server: Server, caller: Who, sent: Sent, receipt: Annotated[Text, Form()]) -> Response:
    """Put back just what stood before, which a removal would not: that takes all of a name's allows."""
    done = receipts.find(server.store, receipt, caller.token_id)
    if not (done and done.undo_at == UNDO):
        raise NotFound("It is too late to undo this. Allow, block or remove the name instead.")
    targets, earlier, seen = (done.details[field] for field in ("targets", "earlier", "seen"))
    restore_overrides(server.store, list(map(parse_target, targets)), earlier, author=caller.name, seen=seen)
    return sent.done(f"Undone: {done.message}", details={"returned": done.details["returned_by_undo"]})


def decisions_on(connection: Connection, source: str) -> dict[str, Any]:
    """For decide.html."""
    site = parse_target(source)
    own = standing_rulings(connection, [site.key]).get(site.key)
    within = list(islice(overrides_within(connection, site), PARTS_SHOWN + 1))
    return {
        "override": own and ruling_row(own[0]),
        "review": review_of(connection, source),
        "parts": within[:PARTS_SHOWN],
        "has_more": len(within) > PARTS_SHOWN,
    }


def _rule(server: Service, author: str, sent: Sending, decision: Decision) -> Response:
    store, note = server.store, decision.note
    with about("expires"):
        expires_at = parse_time(decision.expires, future=True) if decision.expires else None
    with about("target" if decision.target else "names"):
        targets = _targets(decision)
        with store.read() as connection:
            seen = last_event_id(connection) if decision.seen is None else decision.seen
            earlier = sorted(standing_ids(connection, targets))
        if decision.action == "remove":
            rows = remove_overrides(store, targets, author=author, note=note, seen=seen)
        else:
            reach = {"sparing": decision.reach == "only", "confirmed": decision.reach == "all"}
            terms: dict[str, Any] = {"note": note, "expires_at": expires_at, "seen": seen, **reach}
            rows = set_overrides(store, Action(decision.action), targets, author=author, **terms)
    with store.read() as connection:
        before = {"earlier": earlier, "seen": last_event_by(connection, author)}
    return sent.done(
        _what_was_done(decision, rows),
        decision.back,
        remarks=_consequences(with_effects(store, rows)),
        undo_at=UNDO,
        undo={"receipt": sent.key},
        details={**before, "targets": [one.name for one in targets], "returned_by_undo": decision.target},
    )


def _mark(server: Service, author: str, sent: Sending, decision: Decision) -> Response:
    with server.store.read() as connection:
        name = find_source(connection, decision.target).name
        earlier = review_of(connection, name)
    leaving = decision.action == "leave"
    (leave_as_it_is if leaving else reopen)(
        server.store, name, author=author, note=decision.note, seen=decision.seen
    )
    with server.store.read() as connection:
        undo = {"target": name, "seen": str(last_event_by(connection, author))}
    undo |= {"action": "leave", "note": earlier["note"]} if earlier else {"action": "reopen"}
    return sent.done(
        f"{name} is reviewed, and left as it is." if leaving else f"{name} is back in the review queue.",
        decision.back,
        remarks=["No list has changed. It returns to the queue if there is new evidence."] * leaving,
        undo_at="/overrides",
        undo=undo,
        details={"returned": "" if leaving else name},
    )


def _targets(decision: Decision) -> list[Target]:
    if decision.target:
        return [parse_target(decision.target)]
    targets = read_typed_names(decision.names, Side.BLOCK if decision.action == "block" else Side.EXCEPTION)
    if len(targets) > MAX_TARGETS:
        raise BadValue(f"Give at most {MAX_TARGETS:,} names at a time.")
    for target in targets if decision.within else ():
        if not target.lies_in(site := parse_target(decision.within)):
            raise BadValue(
                f"{target.name} is not a part of {site.name}. Give an address such as {site.name}/forum/."
            )
    return targets


def _what_was_done(decision: Decision, rows: Sequence[dict[str, Any]]) -> str:
    which = rows[0]["target"] if len(rows) == 1 else f"{len(rows):,} names"
    if decision.action == "remove":
        return f"Removed the {rows[0]['action']} of {which}."
    until = f" until {date_and_time(end)}" if (end := rows[0]["expires"]) else ""
    return f"{decision.action.capitalize()}ed {which}{until}."


def _consequences(rows: Sequence[dict[str, Any]]) -> list[str]:
    said = [remark for row in rows for remark in row["remarks"]]
    if len(rows) == 1:
        said.append(rows[0]["effect"])
    else:
        more = f" and {len(rows) - NAMES_SHOWN:,} more" if len(rows) > NAMES_SHOWN else ""
        said.insert(0, ", ".join(row["target"] for row in rows[:NAMES_SHOWN]) + more)
        said += [f"{row['target']}: {row['effect']}" for row in rows if row["partly"]][:EFFECTS_SHOWN]
        if any(row["kind"] == "url" and not row["effect"] for row in rows):
            said.append("Only a proxy that sees whole URLs can follow the URLs among them.")
    held = {row["held"] for row in rows if row["held"]}
    unsaid = [f"And {len(said) - NAMES_SHOWN:,} more remarks."] * (len(said) > NAMES_SHOWN)
    return [*held, *said[:NAMES_SHOWN], *unsaid]
