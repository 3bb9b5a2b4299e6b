"""The review queue, the overrides and the audit trail."""

from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from pixsieve.api.context import ADMIN, READ, After, AfterId, Server, Text, Who
from pixsieve.api.routes import overrides as api
from pixsieve.dashboard.addresses import go_to, link
from pixsieve.dashboard.forms.sending import Interruption
from pixsieve.dashboard.rendering import render
from reports.blocklist.overrides import follow_clock
from reports.blocklist.reach import ReachesFurther
from reports.blocklist.rulings import Action
from reports.queries.orders import SourceOrder
from reports.queries.pages import sources_page
from reports.queries.sources import SourceFilter
from reports.verdicts.policy import verdict_rules
from store.codes import Verdict
from store.errors import BadValue

QUEUE_SHOWN = 20
ROWS_SHOWN = 50
WINDOWS_TRIED = 3
"""How far one request reads past a long run of sources that are already decided."""
_QUEUES = {"doubtful": SourceFilter(review=True), "adult": SourceFilter([Verdict.ADULT])}

router = APIRouter()

Field = Annotated[Text, Form()]


@router.get("/review", dependencies=READ)
def review(
    request: Request, server: Server, queue: Literal["doubtful", "adult"] = "doubtful", after: After = None
) -> Response:
    follow_clock(server.store)
    with server.store.snapshot() as connection:
        start = after
        for _ in range(WINDOWS_TRIED):
            page = sources_page(
                connection, _QUEUES[queue], SourceOrder.VISITS, start, QUEUE_SHOWN, undecided=True
            )
            if page.items or not (start := page.next):
                break
        rules = verdict_rules(connection)
    last = next(iter(api.get_audit(server, None, None, 1)["items"]), None)
    effect = last and last["action"] in list(Action) and api.check_name(last["target"], server)["effect"]
    shown = {"page": page, "queue": queue, "after": after, "rules": rules, "last": last, "effect": effect}
    return render(request, "review.html", **shown)


@router.get("/overrides", dependencies=READ)
def overrides(request: Request, server: Server, check: Text = "", after: After = None) -> Response:
    try:
        answer, error = api.check_name(check, server) if check.strip() else None, None
    except BadValue as refusal:
        answer, error = None, str(refusal)
    page = api.get_overrides(server, None, None, after, ROWS_SHOWN)
    return render(request, "overrides.html", page=page, after=after, check=check, answer=answer, error=error)


@router.post("/overrides", dependencies=ADMIN)
def decide(
    request: Request,
    server: Server,
    caller: Who,
    action: Annotated[Literal["allow", "block", "remove"], Form()],
    target: Field,
    note: Field = "",
    expires: Field = "",
    back: Field = "/overrides",
    reach: Annotated[Literal["all", "only"] | None, Form()] = None,
) -> Response:
    onward = go_to(back)
    back = onward.headers["location"]
    if action == "remove":
        [ruling] = api.remove_override(target, server, caller, note)
    else:
        form = {"action": action, "note": note, "expires": expires}
        choice = {"confirm": reach == "all", "only": reach == "only"}
        try:
            [ruling] = api.rule(
                api.NewOverride.model_validate({**form, **choice, "targets": [target]}), server, caller
            )
        except ReachesFurther as error:
            form |= {"target": target, "back": back}
            raise Interruption(
                render(request, "confirm.html", HTTPStatus.CONFLICT, error=error, form=form, shown=ROWS_SHOWN)
            ) from None
    # The review queue is worked by keyboard, so a ruling that does just what it says needs no page.
    if ruling["remarks"] or (ruling["partly"] and action != "remove"):
        return render(request, "ruled.html", ruling=ruling, removed=action == "remove", back=back)
    return go_to(link("/overrides", check=ruling["target"])) if back.startswith("/overrides") else onward


@router.get("/audit", dependencies=READ)
def audit(request: Request, server: Server, name: Text = "", after: AfterId = None) -> Response:
    page = api.get_audit(server, name.strip(), after, ROWS_SHOWN)
    return render(request, "audit.html", page=page, name=name, after=after)
