"""The kinds of change, apart from their code, so that --help need not load it."""

from enum import StrEnum


class ChangeKind(StrEnum):
    LISTED = "listed"
    RELEASED = "released"
    REVIEW = "review"
    """A source needs a person's look."""
    FLAGGED = "flagged"
    """A file or a bucket's object is flagged for the first time."""
    BRAKE = "brake"
    SUBSCRIPTION = "subscription"
    """A subscribed list has changed. Its names are not told one by one."""
