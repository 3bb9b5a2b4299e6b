"""The overrides and the audit trail."""

from fastapi import APIRouter, Request, Response

from pixsieve.api.context import READ, After, AfterId, Server, Text
from pixsieve.api.routes import overrides as api
from pixsieve.dashboard.rendering import render
from store.errors import BadValue

ROWS_SHOWN = 50

router = APIRouter(dependencies=READ)


@router.get("/overrides")
def overrides(
    request: Request, server: Server, check: Text = "", name: Text = "", after: After = None
) -> Response:
    try:
        answer, error = api.check_name(check, server) if check.strip() else None, None
    except BadValue as refusal:
        answer, error = None, str(refusal)
    page = api.get_overrides(server, after=after, limit=ROWS_SHOWN, search=name.strip())
    shown = {"page": page, "after": after, "name": name, "check": check, "answer": answer, "error": error}
    return render(request, "overrides.html", **shown)


@router.get("/audit")
def audit(request: Request, server: Server, name: Text = "", after: AfterId = None) -> Response:
    page = api.get_audit(server, after=after, limit=ROWS_SHOWN, search=name.strip())
    return render(request, "audit.html", page=page, name=name, after=after)
