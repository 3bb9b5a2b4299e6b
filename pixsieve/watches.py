"""From the `watch` setting to chores."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from pixsieve.jobs import job_options
from pixsieve.object_watches import object_watch
from pixsieve.settings import Settings
from reports.verdicts.policy import DAY_SECONDS
from scheduler.inputs.lists.entries import is_url
from scheduler.inputs.reader import STDIN
from scheduler.upkeep.chores import Chore
from scheduler.upkeep.pruning import confirmed_time
from scheduler.watch.frontier import advance_frontier
from scheduler.watch.health import all_read_until, forget_watches
from scheduler.watch.log_streams import SYSLOG, from_stdin, from_syslog
from scheduler.watch.log_watches import FileWatch, StreamWatch
from scheduler.watch.objects.watcher import forget_unwatched
from scheduler.watch.own_lookups import CONTACT_SECONDS
from scheduler.watch.standing_jobs import seal_old_jobs
from scheduler.watch.traffic import prune_traffic
from store.database import Store
from store.errors import BadValue
from store.names.urls import redact
from store.queue.contacts import forget_contacts

READING_SECONDS = 0.1
LOOKING_SECONDS = 0.2
TIDYING_SECONDS = 60.0
PRUNING_SECONDS = 6 * 3600.0


def watch_chores(settings: Settings, store: Store) -> Iterator[Chore]:
    """Each kind of watch takes its own targets. Whatever is left is a log."""
    logs = []
    for target in dict.fromkeys(settings.watch):
        if watch := object_watch(target, settings, store):
            yield Chore(f"watching {watch.name}", LOOKING_SECONDS, watch.run)
        else:
            logs.append(target)
    yield from _log_chores(logs, settings, store)
    # These run with no watch too, to clear away what an earlier one left.
    yield Chore("tidying the watches", TIDYING_SECONDS, partial(store.write, _tidy))
    yield Chore("pruning the traffic", PRUNING_SECONDS, partial(_prune, store, settings.traffic_days))


def _log_chores(targets: list[str], settings: Settings, store: Store) -> Iterator[Chore]:
    for target in targets:
        watch = _log_watch(target, store)
        yield Chore(f"watching {watch.name}", READING_SECONDS, watch.run)
    if targets:
        yield Chore("new hosts", READING_SECONDS, partial(advance_frontier, store, job_options(settings)))


def _log_watch(target: str, store: Store) -> FileWatch | StreamWatch:
    if target == STDIN:
        return StreamWatch(store, from_stdin())
    if target.startswith(SYSLOG):
        return StreamWatch(store, from_syslog(target))
    path = Path(target).expanduser().absolute()
    if is_url(target) or not target.isprintable() or (path.exists() and not path.is_file()):
        raise BadValue(
            "--watch takes a log file, a folder, s3://BUCKET/PREFIX, syslog://HOST:PORT, or - for a pipe, "
            f"not {redact(target)!r}."
        )
    return FileWatch(store, path)


def _tidy(connection: Connection) -> None:
    seal_old_jobs(connection)
    forget_contacts(connection, all_read_until(connection) - CONTACT_SECONDS)


def _prune(store: Store, days: int) -> None:
    time = confirmed_time(store)
    prune_traffic(store, time - days * DAY_SECONDS)
    store.write(lambda connection: forget_watches(connection, time - days * DAY_SECONDS))
    store.write(forget_unwatched)
