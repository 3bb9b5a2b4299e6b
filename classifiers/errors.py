"""The errors of this package."""

from classifiers.results import Refusal, Refused


class ClassifierError(Exception):
    """A chain, model or table cannot be used. The message is fit to show to a user."""


class RefusedImageError(ClassifierError):
    """One file cannot be scored."""

    def __init__(self, reason: Refusal, detail: str) -> None:
        super().__init__(detail)
        self.refused = Refused(reason, detail)
