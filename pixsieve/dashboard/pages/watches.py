"""The watched logs, folders and buckets, and what people visit."""

from fastapi import APIRouter, Request, Response

from pixsieve.api.context import READ, Server
from pixsieve.dashboard.rendering import render
from reports.queries.orders import SourceOrder
from reports.queries.pages import sources_page
from reports.queries.sources import SourceFilter
from reports.queries.traffic import list_watches, waiting_hosts

SOURCES_SHOWN = 15

router = APIRouter(dependencies=READ)


@router.get("/watches")
def watches(request: Request, server: Server) -> Response:
    with server.store.snapshot() as connection:
        page = sources_page(connection, SourceFilter(), SourceOrder.VISITS, None, SOURCES_SHOWN)
        return render(
            request,
            "watches.html",
            watches=list_watches(connection),
            waiting=waiting_hosts(connection),
            visited=[source for source in page.items if source["visits"]],
        )
