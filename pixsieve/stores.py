"""Opening the store for a command that reads."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from pixsieve.settings import Settings, load_settings
from reports.blocklist.overrides import bring_up_to_date
from store.database import NoStore, Store, open_store


def existing_store() -> Store:
    return open_store(load_settings().database_url)


def store_if_any(settings: Settings) -> Store | None:
    try:
        return open_store(settings.database_url)
    except NoStore:
        return None


@contextmanager
def current_view() -> Iterator[Connection]:
    """One consistent view, with verdicts that have caught up with the evidence and the clock."""
    store = existing_store()
    bring_up_to_date(store)
    with store.snapshot() as connection:
        yield connection
