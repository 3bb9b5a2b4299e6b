"""One watched bucket or folder: queue what is new or changed, and forget what is gone.

All that is lost with the process is its place in a round, and it begins with a full one. So what arrived
meanwhile is found, and what was queued before is not queued again.
"""

import secrets
import time
from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import inf

from sqlalchemy import Connection, select

from reports.verdicts.tenants import split
from scheduler.watch.health import TURN_SECONDS, Reading, note_reading, take_turn
from scheduler.watch.objects import events, inventory
from scheduler.watch.objects.listers import Found, Lister
from scheduler.watch.standing_jobs import standing_job
from store.database import Store
from store.errors import UserError
from store.keys import key_of
from store.queue.job_options import JobOptions
from store.schema.watching import watches

RUN_SECONDS = 0.5
"""How long a round goes on before events get their turn."""
LOOKED_UP_AT_ONCE = 200
FEW_FILES = 100
NEW_PRIORITY, BACKLOG_PRIORITY = 10, -10
"""A page with few new files goes ahead of the jobs that people submit, and a backlog behind them."""


@dataclass
class _Round:
    is_full: bool
    seen: "array[int]" = field(default_factory=lambda: array("q"))
    missing: list[str] | None = None
    """Once all is listed: what was known and was not seen, and has yet to be looked up."""
    seconds: float = 0.0


class ObjectWatch:
    def __init__(self, store: Store, lister: Lister, options: JobOptions) -> None:
        self.name = lister.extent.text
        self._store = store
        self._lister = lister
        self._options = options
        self._key = key_of(self.name)
        self._holder = secrets.token_hex(8)
        self._turn_taken_at = -inf
        self._has_turn = False
        self._round: _Round | None = None
        self._full_at, self._quick_at = -inf, inf
        self._postponed: set[str] = set()
        self._kept: set[str] = set()
        """Missing, but perhaps only unmounted."""
        self._error: str | None = None

    def run(self) -> None:
        if time.monotonic() - self._turn_taken_at > TURN_SECONDS / 3:
            self._take_turn()
        if not self._has_turn:
            return
        try:
            deadline = time.monotonic() + RUN_SECONDS
            while self._follow_events() and time.monotonic() < deadline:
                pass
            self._look_up(list(self._postponed)[:LOOKED_UP_AT_ONCE])
            deadline = time.monotonic() + RUN_SECONDS
            while self._advance_round() and time.monotonic() < deadline:
                pass
        except UserError as error:
            self._error = str(error)
            self._take_turn()
            raise
        self._error = None

    def _take_turn(self) -> None:
        def take(connection: Connection) -> bool:
            if is_ours := take_turn(connection, self.name, self._holder) is not None:
                note_reading(connection, self.name, Reading(problem=self._problem()))
            return is_ours

        if self._turn_taken_at == -inf and self._lister.extent.is_pattern:
            split(self._store, self._lister.extent)
        self._has_turn, self._turn_taken_at = self._store.write(take), time.monotonic()

    def _problem(self) -> str | None:
        if self._kept and not self._error:
            return (
                f"{len(self._kept)} files are missing, such as {min(self._kept)}, and their disk may not be "
                "mounted, so their evidence is kept. If they are gone for good, scan the folder once it "
                "holds a file."
            )
        return self._error or self._lister.problem

    def _follow_events(self) -> bool:
        with self._store.read() as connection:
            urls = events.oldest_events(connection, self._key, LOOKED_UP_AT_ONCE)
        if urls:
            self._look_up(set(urls.values()), urgent=True)
            self._store.write(lambda connection: events.forget_events(connection, urls))
        return bool(urls)

    def _advance_round(self) -> bool:
        """Return whether it has more to do."""
        started = time.monotonic()
        if self._round is None:
            if started < min(self._full_at, self._quick_at):
                return False
            self._round = _Round(is_full=started >= self._full_at)
            self._lister.begin(full=self._round.is_full)
        round = self._round
        if round.missing is not None:
            self._look_up(round.missing[-LOOKED_UP_AT_ONCE:])
            del round.missing[-LOOKED_UP_AT_ONCE:]
        elif (page := self._lister.next_page()) is not None:
            self._queue(page)
            round.seen.extend(key_of(found.url) for found in page)
        else:
            round.missing = self._missing(round)
        round.seconds += time.monotonic() - started
        if round.missing == []:
            self._rest_after(round)
        return self._round is not None

    def _rest_after(self, round: _Round) -> None:
        self._round = None
        due_at = time.monotonic() + self._lister.rest_seconds(round.seconds, full=round.is_full)
        if round.is_full:
            self._full_at = due_at
        if self._lister.has_quick_rounds:
            self._quick_at = time.monotonic() if round.is_full else due_at

    def _missing(self, round: _Round) -> list[str]:
        extent, folders = self._lister.extent, self._lister.folders_listed()
        if not (round.is_full or folders):
            return []
        import numpy as np

        seen, missing = np.sort(np.asarray(round.seen)), set[str]()
        with self._store.snapshot() as connection:
            for rows in (
                inventory.all_known(connection, self._key, extent)
                if round.is_full
                else inventory.known_in_folders(connection, self._key, folders)
            ):
                keys = np.array([row.key for row in rows])
                unseen = np.flatnonzero(seen.searchsorted(keys, "left") == seen.searchsorted(keys, "right"))
                missing.update(filter(extent.covers, (rows[index].url for index in unseen.tolist())))
        if round.is_full:
            self._kept &= missing
        return sorted(missing)

    def _look_up(self, urls: Collection[str], *, urgent: bool = False) -> None:
        """That a listing lacks a file proves nothing, since it may have come meanwhile: each is asked for."""
        if not urls:
            return
        answers = self._lister.look_up(urls)
        self._postponed.difference_update(urls)
        self._queue([found for found in answers.values() if found], urgent=urgent)
        if gone := {url for url, found in answers.items() if found is None}:
            with self._store.read() as connection:
                mounts = inventory.mounts_of_evidence(connection, self._key, gone)
            is_empty = bool(mounts) and self._lister.looks_unmounted()
            kept = {
                url for url, old in mounts.items() if is_empty or old not in (None, self._lister.mount(url))
            }
            self._kept = (self._kept - gone) | kept
            if gone - kept:
                self._store.write(partial(self._forget, gone - kept))

    def _forget(self, urls: set[str], connection: Connection) -> None:
        self._postponed |= (held := inventory.being_read(connection, self._key, urls))
        inventory.forget(connection, self._key, self._lister.extent, urls - held)

    def _queue(self, found: Sequence[Found], *, urgent: bool = False) -> None:
        def add(connection: Connection) -> None:
            job = standing_job(connection, f"{kind} files", self._options, priority)
            held = inventory.being_read(connection, self._key, [one.found.url for one in due])
            self._postponed |= held
            free = [one for one in due if one.found.url not in held]
            inventory.queue(connection, self._key, job.id, free, self._lister)
            note_reading(connection, self.name, Reading(len(free), problem=self._problem()))

        if not found:
            return
        self._kept.difference_update(one.url for one in found)
        with self._store.read() as connection:
            due = inventory.due_among(connection, self._key, found)
        kind, priority = (
            ("new", NEW_PRIORITY) if urgent or len(due) < FEW_FILES else ("old", BACKLOG_PRIORITY)
        )
        if due:
            self._store.write(add)


def forget_unwatched(connection: Connection) -> None:
    """The rows of watches that are themselves forgotten. The evidence stays."""
    keys = [key_of(name) for name in connection.scalars(select(watches.c.name))]
    inventory.forget_other_watches(connection, keys)
    events.forget_other_events(connection, keys)
