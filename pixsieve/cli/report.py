"""`report`: what the store knows."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

from pixsieve.cli.output import Format, FormatOption, print_images, print_record, print_rows, say
from reports.queries.orders import SourceOrder, usual_order
from reports.times import parse_time
from store.codes import Outcome, Verdict

EVIDENCE_IN_A_TABLE = 50

Limit = Annotated[int | None, Option(min=0, max=2**31, help="Print at most this many rows.")]
Source = Annotated[str | None, Option(help="Only this source.")]


class ImageOutcome(StrEnum):
    FLAGGED = "flagged"
    CLEAR = "clear"
    SKIPPED = "skipped"
    FAILED = "failed"


@dataclass(frozen=True)
class Filters:
    job: Annotated[int | None, Option(help="Only what this job saw.")] = None
    name: Annotated[str | None, Option(metavar="PART", help="Only names or URLs that contain this.")] = None
    since: Annotated[str | None, Option(metavar="TIME", help="Seen since a date, or a span such as 7d.")] = (
        None
    )
    until: Annotated[str | None, Option(metavar="TIME", help="Last seen before then.")] = None

    def values(self) -> dict[str, Any]:
        times = {
            name: parse_time(text) for name, text in [("since", self.since), ("until", self.until)] if text
        }
        return {"job": self.job, "name": self.name, **times}


def sources(
    verdict: Annotated[list[Verdict] | None, Option(help="Only this verdict. Repeatable.")] = None,
    review: Annotated[bool, Option("--review", help="Only those that a person should look at.")] = False,
    *,
    filters: Filters,
    sort: Annotated[SourceOrder | None, Option(help="worst at first; visits with --review.")] = None,
    limit: Limit = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """A row for each source: its verdict, its distinct images and the bounds on their flagged share."""
    from pixsieve.stores import current_view
    from reports.queries.sources import COLUMNS, SourceFilter, list_sources

    sort = sort or usual_order(review=review)
    which = SourceFilter(verdict or (), review=review, **filters.values())
    with current_view() as connection:
        unshown = ("cause",) if review else ("cause", "title", "description")
        columns = [name for name in COLUMNS if format is not Format.TABLE or name not in unshown]
        rows = ({name: row[name] for name in columns} for row in list_sources(connection, which, sort, limit))
        _note_if_empty(print_rows(rows, format, columns), format)


def images(
    source: Source = None,
    outcome: Annotated[list[ImageOutcome] | None, Option(help="Only this outcome. Repeatable.")] = None,
    *,
    filters: Filters,
    limit: Limit = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """A row for each image URL."""
    from pixsieve.stores import current_view
    from reports.queries.images import ImageFilter, list_images

    which = ImageFilter(source=source, outcomes=tuple(map(Outcome, outcome or ())), **filters.values())
    with current_view() as connection:
        _note_if_empty(print_images(list_images(connection, which, limit), format), format)


def source(
    name: Annotated[str, Argument(help="A source, or a host or URL that belongs to it.")],
    limit: Limit = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """One source's verdict, and the evidence for it."""
    from pixsieve.stores import current_view
    from reports.queries.sources import source_report

    short = format is Format.TABLE and limit is None
    with current_view() as connection:
        report = source_report(connection, name, EVIDENCE_IN_A_TABLE if short else limit)
    if format is Format.CSV:
        print_rows(report["evidence"], format)
        return
    if format is Format.TABLE:
        shown = ("outcome", "score", "label", "basis", "via", "url", "page")
        report["evidence"] = [{name: row[name] for name in shown} for row in report["evidence"]]
    print_record(report, format)
    if short and len(report["evidence"]) == EVIDENCE_IN_A_TABLE:
        say(f"These are the first {EVIDENCE_IN_A_TABLE}; --limit or --format gives more.")


def failures(
    source: Source = None,
    skipped: Annotated[bool, Option("--skipped", help="Also what was skipped.")] = False,
    *,
    filters: Filters,
    limit: Limit = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """What failed, by reason and host."""
    from pixsieve.stores import current_view
    from reports.queries.images import FAILURE_COLUMNS, ImageFilter, list_failures

    which = ImageFilter(
        source=source, outcomes=[Outcome.FAILED, *[Outcome.SKIPPED] * skipped], **filters.values()
    )
    with current_view() as connection:
        _note_if_empty(print_rows(list_failures(connection, which, limit), format, FAILURE_COLUMNS), format)


def _note_if_empty(count: int, format: Format) -> None:
    if not count and format is Format.TABLE:
        say("Nothing to report.")
