"""What a token may do."""

from enum import StrEnum


class Scope(StrEnum):
    """Each includes those before it."""

    FEED = "feed"
    READ = "read"
    SUBMIT = "submit"
    ADMIN = "admin"

    def includes(self, other: "Scope") -> bool:
        return list(Scope).index(self) >= list(Scope).index(other)
