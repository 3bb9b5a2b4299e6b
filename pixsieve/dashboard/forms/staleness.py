"""Telling a form from a page that is out of date. Each carries the newest audit event of its page's time."""

from typing import Annotated

from fastapi import Form, Request

from pixsieve.api.context import Server
from reports.audit import last_event_id

Seen = Annotated[int | None, Form(ge=0, le=2**53)]
"""For `reports.audit.refuse_if_changed`."""


def note_last_event(request: Request, server: Server) -> None:
    """Before the page reads anything, so that it shows at least all up to this event."""
    if request.method == "GET" and hasattr(request.state, "caller"):
        with server.store.read() as connection:
            request.state.seen = last_event_id(connection)
