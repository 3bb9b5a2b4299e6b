"""Sources, their evidence, and images."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query

from pixsieve.api.context import PAGE_ROWS, READ, After, JobFilter, Limit, Server, Text
from pixsieve.api.models import Evidence, Image, ListedSource, Paged, SourceDetail
from reports.blocklist.overrides import bring_up_to_date
from reports.queries.images import ImageFilter
from reports.queries.orders import SourceOrder, usual_order
from reports.queries.pages import evidence_page, images_page, sources_page
from reports.queries.sources import SourceFilter, source_report
from reports.times import parse_time
from store.codes import Outcome, Verdict

router = APIRouter(tags=["reports"], dependencies=READ)

Time = Annotated[Text | None, Query(description="A date, a date and time, or a span such as `7d`.")]


async def _common_filters(
    job: JobFilter = None,
    name: Annotated[Text | None, Query(description="A part of the name or URL.")] = None,
    since: Time = None,
    until: Time = None,
) -> dict[str, Any]:
    times = {field: parse_time(text) for field, text in [("since", since), ("until", until)] if text}
    return {"job": job, "name": name, **times}


Filters = Annotated[dict[str, Any], Depends(_common_filters)]


@router.get("/sources", response_model=Paged[ListedSource])
def get_sources(
    server: Server,
    filters: Filters,
    verdict: Annotated[list[Verdict] | None, Query()] = None,
    review: Annotated[bool, Query(description="Only those that a person should look at.")] = False,
    sort: Annotated[
        SourceOrder | None, Query(description="`worst` at first; `visits` with `review`.")
    ] = None,
    after: After = None,
    limit: Limit = PAGE_ROWS,
) -> Any:
    which = SourceFilter(verdict or (), review=review, **filters)
    bring_up_to_date(server.store)
    with server.store.snapshot() as connection:
        return sources_page(connection, which, sort or usual_order(review=review), after, limit)._asdict()


@router.get("/sources/{name:path}", response_model=SourceDetail)
def get_source(name: Text, server: Server) -> Any:
    """By its name, or by a host or URL that belongs to it."""
    with server.store.read() as connection:
        report = source_report(connection, name, keys=[])
    return {field: value for field, value in report.items() if field != "evidence"}


@router.get("/evidence", response_model=Paged[Evidence])
def get_evidence(
    server: Server, source: Text, only_flagged: bool = False, after: After = None, limit: Limit = PAGE_ROWS
) -> Any:
    """The sightings that a source's verdict rests on."""
    with server.store.snapshot() as connection:
        return evidence_page(connection, source, after, limit, only_flagged=only_flagged)._asdict()


@router.get("/images", response_model=Paged[Image])
def get_images(
    server: Server,
    filters: Filters,
    source: Text | None = None,
    outcome: Annotated[list[Outcome] | None, Query()] = None,
    after: After = None,
    limit: Limit = PAGE_ROWS,
) -> Any:
    """Each image URL's last result, or its result in one job."""
    which = ImageFilter(source=source, outcomes=outcome or (), **filters)
    with server.store.snapshot() as connection:
        return images_page(connection, which, after, limit)._asdict()
