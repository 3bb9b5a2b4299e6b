"""The errors that a user is meant to read. Their messages name the cause and any cure."""


class UserError(Exception):
    """The command could not do its work."""


class BadValue(UserError):
    """The caller gave a value that can never work."""


class NotFound(UserError):
    pass


class Conflict(UserError):
    """The request does not fit the present state of things."""


class StoreError(UserError):
    """The store is missing, unreachable or of another version."""
