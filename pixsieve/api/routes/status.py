"""How the installation is doing."""

from typing import Any

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import PlainTextResponse

from pixsieve.api.context import READ, Server
from pixsieve.api.models import Error, Overview, Watch, Worker
from pixsieve.metrics import CONTENT_TYPE, render_metrics
from reports.queries.jobs import list_workers
from reports.queries.traffic import list_watches
from reports.summaries.trends import Period, recent_activity, verdict_counts
from reports.verdicts.policy import current_chain_id

router = APIRouter(tags=["status"], dependencies=READ)
unversioned = APIRouter(tags=["status"])


@router.get("/workers", response_model=list[Worker])
def get_workers(server: Server) -> Any:
    with server.store.read() as connection:
        return list_workers(connection)


@router.get("/watches", response_model=list[Watch])
def get_watches(server: Server) -> Any:
    with server.store.read() as connection:
        return list_watches(connection)


@router.get("/overview", response_model=Overview)
def get_overview(server: Server, period: Period = Period.DAY) -> Any:
    """Sources by verdict, and the items that ended in the last hour, day or month."""
    with server.store.read() as connection:
        return {"verdicts": verdict_counts(connection), **recent_activity(connection, period)}


@unversioned.get("/health", responses={503: {"model": Error}})
def get_health(server: Server) -> dict[str, str]:
    """Needs no token."""
    with server.store.read() as connection:
        current_chain_id(connection)
    if server.runner and server.runner.is_broken:
        raise HTTPException(503, "Jobs are not running. The server's log says why.")
    if not server.feeds.are_healthy():
        raise HTTPException(503, "The feeds cannot be built. The server's log says why.")
    return {"status": "ok"}


@unversioned.get("/metrics", dependencies=READ, response_class=PlainTextResponse)
def get_metrics(server: Server) -> Response:
    """For Prometheus."""
    return Response(render_metrics(server.store), media_type=CONTENT_TYPE)
