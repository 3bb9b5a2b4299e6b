"""The review queue, the overrides and the audit trail."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from pixsieve.api.context import ADMIN, READ, After, AfterId, Server, Text, Who
from pixsieve.api.routes import overrides as api
from pixsieve.dashboard.rendering import go_to, render
from reports.blocklist.overrides import Action, expire_overrides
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
    expire_overrides(server.store)
    with server.store.snapshot() as connection:
        start = after
        for _ in range(WINDOWS_TRIED):
            page = sources_page(
                connection, _QUEUES[queue], SourceOrder.WORST, start, QUEUE_SHOWN, undecided=True
            )
            if page.items or not (start := page.next):
                break
        rules = verdict_rules(connection)
    last = next(iter(api.get_audit(server, None, None, 1)["items"]), None)
    return render(request, "review.html", page=page, queue=queue, after=after, rules=rules, last=last)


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
    server: Server,
    caller: Who,
    action: Annotated[Literal["allow", "block", "remove"], Form()],
    target: Field,
    note: Field = "",
    expires: Field = "",
    back: Field = "/overrides",
) -> Response:
    if action == "remove":
        api.remove_override(target, server, caller, note)
    else:
        new = api.NewOverride(
            action=Action(action), targets=[target], note=note, expires=expires, force=False
        )
        api.set_override(new, server, caller)
    return go_to(back)


@router.get("/audit", dependencies=READ)
def audit(request: Request, server: Server, name: Text = "", after: AfterId = None) -> Response:
    page = api.get_audit(server, name.strip(), after, ROWS_SHOWN)
    return render(request, "audit.html", page=page, name=name, after=after)
