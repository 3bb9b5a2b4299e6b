"""Why an item got no scores, and whether that makes it skipped or failed."""

from classifiers.results import Refusal
from store.codes import Outcome, Reason
from store.names.urls import redact
from store.queue.job_options import Limits

MAX_DETAIL_CHARACTERS = 300
# Nothing went wrong with these: there was just nothing for us to judge.
SKIPS = frozenset[str](
    {
        *(Reason.ROBOTS, Reason.OFF_SITE, Reason.NOT_A_PAGE, Reason.ARCHIVED, Reason.VANISHED),
        Reason.NO_BROWSER,
        *(Refusal.TOO_SMALL, Refusal.BLANK, Refusal.SVG, Refusal.VIDEO),
        *(Refusal.ARCHIVE, Refusal.NO_PICTURES),
    }
)


class Failure(Exception):
    """The item got no scores. With `retry`, another attempt may do better."""

    def __init__(self, reason: str, detail: str, *, retry: bool = False) -> None:
        self.reason = str(reason)
        self.detail = storable(detail)
        super().__init__(self.detail)
        self.retry = retry
        self.stamp: str | None = None
        """Set when an object's content is the cause: worker.work.Work.stamp."""


def storable(detail: str) -> str:
    """Details quote the web, and the store takes neither NUL nor lone surrogates."""
    detail = redact(detail[: 2 * MAX_DETAIL_CHARACTERS])[:MAX_DETAIL_CHARACTERS]
    return detail.replace("\0", " ").encode(errors="replace").decode()


def too_large(content: str, limits: Limits) -> Failure:
    setting = f"max_{content}_bytes"
    return Failure(Reason.TOO_LARGE, f"larger than the limit of {getattr(limits, setting)} bytes ({setting})")


def archive() -> Failure:
    return Failure(Refusal.ARCHIVE, "archives are not opened")


def outcome_of(reason: str, *, unsorted: bool = False) -> Outcome:
    """`unsorted`: the file came with its whole folder or bucket, where other kinds of file are at home."""
    skipped = reason in SKIPS or (unsorted and reason == Reason.NOT_AN_IMAGE)
    return Outcome.SKIPPED if skipped else Outcome.FAILED
