"""The list of sources, and one source's evidence."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from pixsieve.api.context import READ, After, JobFilter, Server, Text
from pixsieve.dashboard.charts import Chart, stacked_bars
from pixsieve.dashboard.explanation import explanation
from pixsieve.dashboard.pages.decisions import decisions_on
from pixsieve.dashboard.rendering import render
from pixsieve.dashboard.wording import KNOWN_IMAGE
from reports.blocklist.check import check
from reports.blocklist.overrides import bring_up_to_date
from reports.queries.orders import SourceOrder
from reports.queries.pages import UNLISTABLE_KINDS, evidence_page, sources_page
from reports.queries.pictures import Picture, pictures_of
from reports.queries.sources import SourceFilter, source_report
from reports.verdicts.bounds import lower_bound
from reports.verdicts.policy import load_policy
from reports.verdicts.tenants import load_splits
from store.codes import Outcome, Verdict

ROWS_SHOWN = 50
SCORE_BINS = 20
PAGES_SHOWN = 8
DAYS_SHOWN = 30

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
    bring_up_to_date(server.store)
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
    bring_up_to_date(server.store)
    with server.store.snapshot() as connection:
        found = source_report(connection, name, keys=[])
        name, show = found["source"], show or ("flagged" if found["flagged"] else "all")
        (pictures, is_sample), policy = pictures_of(connection, name), load_policy(connection)
        listing = None if found["kind"] in UNLISTABLE_KINDS else check(connection, name)
        values = {
            "is_tenant": load_splits(connection).is_tenant(name),
            "decided": None if found["kind"] in UNLISTABLE_KINDS else decisions_on(connection, name),
            "page": evidence_page(connection, name, after, ROWS_SHOWN, only_flagged=show == "flagged"),
        }
    flagged = [picture for picture in pictures if picture.flagged]
    return render(
        request,
        "source.html",
        **values,
        source=found,
        show=show,
        after=after,
        policy=policy,
        listing=listing,
        explanation=listing and explanation(found, listing),
        surely=lower_bound(found["flagged"], found["images"], policy.verdicts.adult_confidence),
        sampled=is_sample and len(pictures),
        histogram=_histogram(pictures),
        labels=Counter(picture.label or KNOWN_IMAGE for picture in flagged).most_common(),
        pages=Counter(page for one in flagged for page in sorted(one.pages)).most_common(PAGES_SHOWN),
        **_visits(found["visits_by_day"]),
    )


def _histogram(pictures: list[Picture]) -> Chart:
    counts = Counter((min(int(one.score * SCORE_BINS), SCORE_BINS - 1), one.flagged) for one in pictures)
    return stacked_bars(
        [
            (
                f"{step / SCORE_BINS:.2f} to {(step + 1) / SCORE_BINS:.2f}",
                {Outcome.FLAGGED.value: counts[step, True], Outcome.CLEAR.value: counts[step, False]},
            )
            for step in range(SCORE_BINS)
        ]
    )


def _visits(by_day: list[dict[str, Any]]) -> dict[str, Any]:
    counts, today = {row["day"]: row["visits"] for row in by_day}, datetime.now(UTC).date()
    days = [today - timedelta(back) for back in reversed(range(DAYS_SHOWN))]
    bars = [(f"{day:%d %b}", {"visits": counts.get(day.isoformat(), 0)}) for day in days]
    return {"visits_chart": stacked_bars(bars), "visits_ticks": [bars[0][0], bars[-1][0]]}
