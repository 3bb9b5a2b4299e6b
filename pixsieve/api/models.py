"""The shapes of the replies, for the OpenAPI document. The rows are those of the command line's reports."""

from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from store.codes import Basis, JobState, Outcome, Verdict

T = TypeVar("T")


class Reply(BaseModel):
    # A field that a report gains reaches the API too.
    model_config = ConfigDict(extra="allow")


class Error(Reply):
    detail: str


class Paged(Reply, Generic[T]):
    items: list[T]
    next: str | None = Field(description="Pass it as `after`. Only null ends the list: a page may be empty.")


class Worker(Reply):
    id: str
    started: str
    items: int
    rate: float = Field(description="Items a second.")
    draining: bool


class JobSummary(Reply):
    id: int
    state: JobState
    total: int
    done: int
    flagged: int
    clear: int
    skipped: int
    failed: int
    read: int = Field(description="Pages, sitemaps and listings.")
    priority: int
    created: str
    finished: str | None
    inputs: str


class Job(JobSummary):
    bad_lines: int
    rate: float
    seconds_left: int | None
    message: str | None
    waiting_for: str | None
    workers: list[Worker]


class SubmittedJob(Job):
    read_as: str | None = Field(description="Which column or format of an uploaded list was taken.")
    problems: list[str] = Field(description="The first lines of a list that were left out, and why.")


class Source(Reply):
    source: str
    kind: str
    verdict: Verdict
    images: int = Field(description="Distinct images: near-copies count once.")
    flagged: int
    lower: float = Field(description="The lower confidence bound on the flagged share.")
    upper: float
    last_seen: str
    review: bool
    reason: str
    visits: int = Field(
        description="Its look-ups or requests in the watched logs, on the days that are kept."
    )
    cause: str = Field(description="A code for the reason.")
    title: str = Field(description="Of its front page, as the site wrote it.")
    description: str


class ListedSource(Source):
    override: str | None = Field(description="`allow` or `block`, if an operator has ruled on this name.")
    blocked: bool = Field(description="Whether the list that filters get blocks it as a whole.")
    rule: str | None = Field(description="The name whose rule decides that. It may be a parent's.")
    list: str | None = Field(description="The subscribed list that has the rule.")


class DayOfVisits(Reply):
    day: str = Field(description="A date in UTC.")
    visits: int


class SourceDetail(Source):
    since: str | None
    signs: list[str]
    problem: str | None
    evidence_from: str | None = Field(description="The time of its newest evidence. A failed try is none.")
    visits_by_day: list[DayOfVisits]


class Watch(Reply):
    watch: str
    running: bool
    last_line: str | None
    lines: int
    unreadable: int
    problem: str | None


class Evidence(Reply):
    outcome: Outcome
    score: float
    label: str | None
    basis: Basis
    via: str
    url: str
    page: str | None
    final_url: str
    seen: str
    sha256: str
    frame_time: float | None
    pdf_page: int | None


class Image(Reply):
    url: str
    source: str | None
    outcome: Outcome
    reason: str | None
    score: float | None
    scores: dict[str, float]
    sha256: str | None
    skin: float | None
    detail: str | None
    seen: str | None
    frame_time: float | None
    pdf_page: int | None


class Step(Reply):
    start: str
    flagged: int
    clear: int
    skipped: int
    failed: int
    read: int


class Overview(Reply):
    verdicts: dict[str, int]
    step_seconds: int
    timeline: list[Step]
    failures: dict[str, int] = Field(description="By reason.")
