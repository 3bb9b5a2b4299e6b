"""The list of sources, and one source's evidence."""

from collections import Counter
from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from pixsieve.api.context import READ, After, JobFilter, Server, Text
from pixsieve.dashboard.charts import Chart, stacked_bars
from pixsieve.dashboard.pages.decisions import decisions_on
from pixsieve.dashboard.rendering import render
from pixsieve.dashboard.wording import label
from reports.blocklist.check import check
from reports.blocklist.overrides import follow_clock
from reports.queries.orders import SourceOrder
from reports.queries.pages import UNLISTABLE_KINDS, evidence_page, sources_page
from reports.queries.sources import SourceFilter, source_report
from reports.verdicts.policy import load_policy
from reports.verdicts.tenants import load_splits
from store.codes import Outcome, Verdict

ROWS_SHOWN = 50
SAMPLE_ROWS = 300
"""The sightings behind the histogram, the labels and the pages."""
SCORE_BINS = 20
PAGES_SHOWN = 8

router = APIRouter(dependencies=READ)


@router.get("/sources")
def sources(
    request: Request,
    server: Server,
    name: Text = "",
    verdict: Verdict | Literal[""] = "",
    job: JobFilter = None,
    sort: SourceOrder = SourceOrder.WORST,
    after: After = None,
) -> Response:
    which = SourceFilter([verdict] if verdict else (), name.strip().rstrip("/") or None, job)
    with server.store.snapshot() as connection:
        page = sources_page(connection, which, sort, after, ROWS_SHOWN)
        splits = load_splits(connection).patterns
    query = {"name": name, "verdict": verdict, "job": job, "sort": sort}
    return render(request, "sources.html", page=page, query=query, after=after, splits=splits)


@router.get("/source")
def source(
    request: Request,
    server: Server,
    name: Text,
    show: Literal["flagged", "all"] | None = None,
    after: After = None,
) -> Response:
    follow_clock(server.store)
    with server.store.snapshot() as connection:
        found = source_report(connection, name, keys=[])
        name, show = found["source"], show or ("flagged" if found["flagged"] else "all")
        sample = evidence_page(connection, name, None, SAMPLE_ROWS)
        values = {
            "is_tenant": load_splits(connection).is_tenant(name),
            "policy": load_policy(connection),
            "listing": None if found["kind"] in UNLISTABLE_KINDS else check(connection, name),
            "decided": None if found["kind"] in UNLISTABLE_KINDS else decisions_on(connection, name),
            "page": evidence_page(connection, name, after, ROWS_SHOWN, only_flagged=show == "flagged"),
        }
    flagged = [row for row in sample.items if row["outcome"] == Outcome.FLAGGED]
    return render(
        request,
        "source.html",
        **values,
        source=found,
        show=show,
        after=after,
        sample=sample,
        histogram=_histogram(sample.items),
        labels=Counter(map(label, flagged)).most_common(),
        pages=Counter(row["page"] for row in flagged if row["page"]).most_common(PAGES_SHOWN),
    )


def _histogram(evidence: list[dict[str, Any]]) -> Chart:
    files = {row["sha256"]: row for row in evidence}.values()
    counts = Counter((min(int(row["score"] * SCORE_BINS), SCORE_BINS - 1), row["outcome"]) for row in files)
    return stacked_bars(
        [
            (
                f"{step / SCORE_BINS:.2f} to {(step + 1) / SCORE_BINS:.2f}",
                {outcome.value: counts[step, outcome] for outcome in (Outcome.FLAGGED, Outcome.CLEAR)},
            )
            for step in range(SCORE_BINS)
        ]
    )
