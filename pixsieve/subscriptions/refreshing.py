"""Bringing subscribed lists up to date: by hand, and as a service's chore."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, cast
from urllib.parse import urlsplit

from sqlalchemy import Row

from pixsieve.name_files import parts_of
from pixsieve.settings import Settings
from pixsieve.subscriptions.reading import ListReader
from reports.blocklist.subscriptions import (
    Reading,
    Subscription,
    all_subscriptions,
    find_subscription,
    note_check,
    replace_names,
    subscribe,
    take_turn,
    unsubscribe,
)
from reports.verdicts.policy import verdict_rules
from scheduler.inputs.lists import ListError, read_list
from store.database import Store
from store.errors import StoreError, UserError
from store.keys import key_of

BY_SETTINGS = "settings"


def subscriptions_in(settings: Settings) -> list[Subscription]:
    """Raises BadValue for one that can never work."""
    return [
        Subscription(name, one.location, BY_SETTINGS, one.hours, one.column)
        for name, one in settings.subscriptions.items()
    ]


def follow_settings(store: Store, wanted: list[Subscription]) -> None:
    """Only for the service that runs the chores: another command may have other settings."""
    for one in wanted:
        subscribe(store, one, BY_SETTINGS)
    with store.read() as connection:
        rows = all_subscriptions(connection)
    for row in rows:
        if row.made_by == BY_SETTINGS and not row.ending and row.name not in [one.name for one in wanted]:
            unsubscribe(store, row.name, BY_SETTINGS)


def refresh_due(store: Store, settings: Settings) -> None:
    with store.read() as connection:
        names = [row.name for row in all_subscriptions(connection)]
    for name in names:
        if take_turn(store, name):
            refresh(store, settings, name, "")


def refresh(store: Store, settings: Settings, name: str, author: str, *, confirmed: bool = False) -> None:
    """Raises UserError if the list cannot be had, or seems broken. Its last version then stays."""
    with store.read() as connection:
        row, rules = find_subscription(connection, name), verdict_rules(connection)
    # Other shared hosts make another list of the same file.
    terms = {"shared hosts": str(key_of(repr(rules.shared_hosts)))}
    known = row.validators if terms.items() <= row.validators.items() and not (confirmed and row.held) else {}
    try:
        with ExitStack() as files:
            streams, validators = _opened(row, known, settings, files)
            if validators is not None:
                reader = ListReader(rules.namer, files)
                for file_name, stream in streams.items():
                    reader.read(read_list(stream, file_name, row.column))
                left_out = reader.counts["bad"] + reader.counts["shared"]
                reading = Reading(validators | terms, left_out, reader.remarks)
                replace_names(store, row, reader.blocks(), reading, author, confirmed=confirmed)
    except StoreError:
        raise
    except (UserError, ListError, OSError) as error:
        cause = str(error.strerror if isinstance(error, OSError) else error).rstrip(".")
        note_check(store, row, cause)
        stays = " Its last version stays in force." * bool(row.version)
        raise UserError(f"The list {name} could not be refreshed: {cause}.{stays}") from None
    note_check(store, row)


def _opened(
    row: Row[Any], known: dict[str, str], settings: Settings, files: ExitStack
) -> tuple[dict[str, BinaryIO], dict[str, str] | None]:
    """The list's files by name, and their validators unless nothing has changed."""
    if row.location.startswith("/"):
        paths = list(map(Path, parts_of(row.location)))
        if any(path.exists() and not path.is_file() for path in paths):
            raise UserError("it is neither a regular file nor a folder in UT1's layout")
        states = repr([(one.st_ino, one.st_size, one.st_mtime_ns) for one in map(Path.stat, paths)])
        streams: dict[str, BinaryIO] = {str(path): files.enter_context(path.open("rb")) for path in paths}
        return streams, None if known.get("files") == states else {"files": states}
    from pixsieve.subscriptions.download import Route, download

    file = files.enter_context(TemporaryFile())  # noqa: SIM115
    validators = download(row.location, known, file, Route(settings, trusted=row.made_by != "api"))
    file.seek(0)
    # A name helps to tell the format, and shows in messages. Only its ending is sure to be no secret.
    endings = [one for one in Path(urlsplit(row.location).path).suffixes if one in (".csv", ".tsv", ".gz")]
    return {"".join(["the download", *endings]): cast("BinaryIO", file)}, validators
