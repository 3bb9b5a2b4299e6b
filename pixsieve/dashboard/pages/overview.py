"""The front page."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from fastapi import APIRouter, Request, Response

from pixsieve.api.context import READ, Server
from pixsieve.dashboard.advice import advice_for
from pixsieve.dashboard.charts import Chart, stacked_bars
from pixsieve.dashboard.rendering import render
from reports.blocklist.brake import why_held
from reports.queries.jobs import list_jobs, list_workers
from reports.queries.traffic import list_watches
from reports.summaries.trends import Period, recent_activity, verdict_counts
from store.codes import Outcome

JOBS_SHOWN = 5
_SERIES = (Outcome.FLAGGED, Outcome.CLEAR, Outcome.READ, Outcome.SKIPPED, Outcome.FAILED)

router = APIRouter(dependencies=READ)


@router.get("/")
def overview(request: Request, server: Server, period: Period = Period.DAY) -> Response:
    with server.store.read() as connection:
        activity = recent_activity(connection, period)
        values = {
            "verdicts": verdict_counts(connection),
            "workers": list_workers(connection),
            "jobs": list_jobs(connection, limit=JOBS_SHOWN),
            "watches": list_watches(connection),
            "held": why_held(connection),
        }
    timeline = activity["timeline"]
    pattern = "%d %b" if period is Period.MONTH else "%H:%M"
    names = [datetime.fromisoformat(step["start"]).strftime(pattern) for step in timeline]
    return render(
        request,
        "overview.html",
        **values,
        period=period,
        failures=[
            (advice_for(reason).why.capitalize(), count) for reason, count in activity["failures"].items()
        ],
        runs_jobs=server.runner is not None,
        totals={outcome.value: sum(step[outcome] for step in timeline) for outcome in _SERIES},
        ticks=[names[0], names[len(names) // 2], f"{names[-1]} UTC"],
        flagged_chart=_chart(names, timeline, [Outcome.FLAGGED]),
        items_chart=_chart(names, timeline, _SERIES),
    )


def _chart(names: list[str], timeline: list[dict[str, Any]], series: Sequence[str]) -> Chart:
    steps = zip(names, timeline, strict=True)
    return stacked_bars([(name, {one: step[one] for one in series}) for name, step in steps])
