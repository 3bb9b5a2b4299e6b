"""What a head teacher wants to know of a period: what was blocked, what waits, what could not be judged."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection

from reports.blocklist.brake import why_held
from reports.changes.kinds import ChangeKind
from reports.changes.record import read_changes
from reports.changes.wording import MAX_LINE_CHARACTERS, defanged
from reports.queries.orders import SourceOrder
from reports.queries.pages import sources_page
from reports.queries.sources import SourceFilter
from reports.summaries.trends import verdict_counts
from reports.times import iso
from store.codes import Verdict
from store.database import now

ENTRIES_SHOWN = 25
QUEUE_ROWS_COUNTED = 5000
_OPPOSITE = {ChangeKind.LISTED: ChangeKind.RELEASED, ChangeKind.RELEASED: ChangeKind.LISTED}


class DigestEntry(NamedTuple):
    name: str
    reason: str


class Section(NamedTuple):
    title: str
    about: str
    total: int
    entries: list[DigestEntry]
    """The first few, defanged."""
    is_cut: bool = False
    """There are more than were counted."""

    @property
    def number(self) -> str:
        return f"{'over ' * self.is_cut}{self.total:,}"


@dataclass(frozen=True)
class Digest:
    first_day: str
    last_day: str
    sections: list[Section]
    by_day: dict[str, Counter[str]]
    """Changes by kind, for each day that had any."""
    verdicts: dict[str, int]
    held: str | None

    @property
    def title(self) -> str:
        return f"Web filter report, {self.first_day} to {self.last_day}"

    def text(self) -> str:
        lines = [self.title]
        if self.held:
            lines += ["", f"Some changes wait for the administrator. {self.held}"]
        for section in self.sections:
            lines += ["", f"{section.title}: {section.number}"]
            lines += [section.about] * bool(section.entries)
            lines += [f"- {name}: {reason}" for name, reason in section.entries]
            if more := section.total - len(section.entries):
                lines.append(f"- and {more:,} more")
        known = ", ".join(f"{count:,} {verdict}" for verdict, count in self.verdicts.items())
        return "\n".join([*lines, "", f"Sources looked at so far: {known}.", ""])


def make_digest(connection: Connection, since: float) -> Digest:
    by_day: dict[str, Counter[str]] = {}
    latest: dict[ChangeKind, dict[str, str]] = {kind: {} for kind in ChangeKind}
    for change in read_changes(connection, since=since):
        kind, name = ChangeKind(change["kind"]), change["name"]
        by_day.setdefault(change["at"][:10], Counter())[kind] += 1
        # A site that was blocked and released again is reported as it stands.
        if kind in _OPPOSITE:
            latest[_OPPOSITE[kind]].pop(name, None)
        latest[kind][name] = change["reason"]
    waiting, unseen, is_cut = _review_queue(connection)
    sections = [
        _section("Newly blocked", "The filter now blocks these.", latest[ChangeKind.LISTED]),
        _section("No longer blocked", "These are open again.", latest[ChangeKind.RELEASED]),
        _section(
            "Waiting for a decision",
            "These show some flagged pictures, but too few to be blocked as a whole without a person's look.",
            waiting,
            is_cut,
        ),
        _section(
            "Could not be judged", "These could not be seen properly, and are not blocked.", unseen, is_cut
        ),
    ]
    if flagged := latest[ChangeKind.FLAGGED]:
        sections.append(
            _section("Newly flagged files", "These are in folders or buckets that are scanned.", flagged)
        )
    if updated := latest[ChangeKind.SUBSCRIPTION]:
        sections.append(_section("Subscribed lists that changed", "Each with its latest update.", updated))
    first_day, last_day = (str(iso(time))[:10] for time in (max(since, 0), now(connection)))
    held = why_held(connection)
    return Digest(first_day, last_day, sections, by_day, verdict_counts(connection), held and defanged(held))


def _review_queue(connection: Connection) -> tuple[dict[str, str], dict[str, str], bool]:
    """The undecided sources with a verdict and those without, by name, and whether there are more."""
    waiting: dict[str, str] = {}
    unseen: dict[str, str] = {}
    after = None
    while len(waiting) + len(unseen) < QUEUE_ROWS_COUNTED:
        page = sources_page(
            connection, SourceFilter(review=True), SourceOrder.VISITS, after, 1000, undecided=True
        )
        for row in page.items:
            (unseen if row["verdict"] == Verdict.UNKNOWN else waiting)[row["source"]] = row["reason"]
        if (after := page.next) is None:
            break
    return waiting, unseen, after is not None


def _section(title: str, about: str, reasons: dict[str, str], is_cut: bool = False) -> Section:
    shown = [
        DigestEntry(defanged(name[:MAX_LINE_CHARACTERS]), defanged(reason[:MAX_LINE_CHARACTERS]))
        for name, reason in islice(reasons.items(), ENTRIES_SHOWN)
    ]
    return Section(title, about, len(reasons), shown, is_cut)
