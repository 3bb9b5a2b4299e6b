"""Reading a log as it grows: each piece is counted in the transaction that moves the position on."""

import time
from collections import Counter
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row

from scheduler.inputs.lists.entries import BadLine, Line
from scheduler.inputs.lists.hosts import is_local
from scheduler.inputs.lists.logs.reader import LogReader
from scheduler.inputs.lists.logs.requests import Asked
from scheduler.watch.health import Reading, give_up_turn, note_reading, take_turn, watch_row
from scheduler.watch.log_files import Chunk, LogFile, Position, first_position
from scheduler.watch.log_streams import Inbox
from scheduler.watch.own_lookups import CONTACT_SECONDS, OwnLookups
from scheduler.watch.traffic import TrafficCounter
from store.database import Store
from store.errors import UserError
from store.queue.clock import queue_time
from store.queue.contacts import contacted
from store.queue.processes import HEARTBEAT_SECONDS, Role, live_processes, machine_of, new_process_id

RUN_SECONDS = 1.0
"""A long backlog is read in runs of this length, so that the service can stop."""
UNREADABLE_IN_A_ROW = 20


class _Parsed(NamedTuple):
    asked: Counter[Asked]
    lines: int
    unreadable: int
    read_at: float | None
    """By this machine's clock, if nothing came after it."""


class _LineTally:
    """What the watches of files and of streams have in common."""

    def __init__(self, name: str) -> None:
        self.reader = LogReader()
        self._name = name
        self._own, self._traffic = OwnLookups(), TrafficCounter()
        self._unreadable_in_a_row = 0
        self._noted_at = -inf

    @property
    def problem(self) -> str | None:
        if self._unreadable_in_a_row < UNREADABLE_IN_A_ROW:
            return None
        return "Its latest lines are of no proxy or DNS log that pixsieve reads."

    @property
    def heartbeat_is_due(self) -> bool:
        return time.monotonic() - self._noted_at >= HEARTBEAT_SECONDS

    def parse(self, chunk: Chunk) -> _Parsed:
        read_at = time.monotonic() if chunk.is_last else None
        lines = _lines_of(chunk.data)
        found = Counter(
            entry if isinstance(entry, BadLine) else entry[1] for entry in self.reader.asked(lines)
        )
        unreadable = sum(isinstance(entry, BadLine) for entry in found)
        self._unreadable_in_a_row = self._unreadable_in_a_row + unreadable if unreadable == len(lines) else 0
        asked = Counter[Asked]()
        for one, count in found.items():
            if isinstance(one, Asked) and not is_local(one.host):
                asked[Asked(one.host.strip("[]"), one.asker)] = count
        return _Parsed(asked, len(lines), unreadable, read_at)

    def save(
        self,
        connection: Connection,
        watch: Row[Any],
        parsed: _Parsed,
        problem: str | None,
        position: Position | None = None,
    ) -> None:
        if parsed.asked:
            hosts = {one.host for one in parsed.asked}
            ours = contacted(connection, hosts, watch.caught_up_at - CONTACT_SECONDS)
            machines = {machine_of(process.id) for process in live_processes(connection, Role.WORKER)}
            self._traffic.count(connection, self._own.visits(parsed.asked, ours, max(1, len(machines))))
        caught_up_at = parsed.read_at and queue_time(connection) - (time.monotonic() - parsed.read_at)
        reading = Reading(parsed.lines, parsed.unreadable, problem or self.problem, position, caught_up_at)
        note_reading(connection, self._name, reading)
        self._noted_at = time.monotonic()


class FileWatch:
    def __init__(self, store: Store, path: Path) -> None:
        self.name = str(path)
        self._store, self._path = store, path
        self._holder = new_process_id()
        self._tally = _LineTally(self.name)
        self._file: LogFile | None = None
        self._next_try = -inf

    def run(self) -> None:
        """Read what is new. After any error it goes on from the position in the store."""
        deadline = time.monotonic() + RUN_SECONDS
        try:
            while (file := self._file or self._open()) and self._read(file) and time.monotonic() < deadline:
                pass
        except OSError as error:
            self.close()
            problem = f"Cannot read it: {error.strerror}."
            self._store.write(lambda connection: self._stand_back(connection, problem))
            raise UserError(problem) from error
        except Exception:
            self.close()
            raise

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _open(self) -> LogFile | None:
        def begin(connection: Connection) -> Position | None:
            if (watch := take_turn(connection, self.name, self._holder)) is None:
                return None
            position = Position(*watch.position) if watch.position else first_position()
            note_reading(connection, self.name, Reading(problem=watch.problem, position=position))
            return position

        if time.monotonic() < self._next_try:
            return None
        if (position := self._store.write(begin)) is None:
            self._next_try = time.monotonic() + RUN_SECONDS
            return None
        self._file, self._tally.reader = LogFile(self._path, position), LogReader()
        list(self._tally.reader.asked(_lines_of(self._file.context())))
        return self._file

    def _read(self, file: LogFile) -> bool:
        """Return whether more is waiting."""
        start, chunk = file.position, file.read()
        if not chunk.data and not self._tally.heartbeat_is_due:
            return not chunk.is_last
        parsed = self._tally.parse(chunk)

        def save(connection: Connection) -> bool:
            watch = take_turn(connection, self.name, self._holder)
            if watch is None or Position(*watch.position) != start:
                return False  # another scheduler has read on meanwhile
            self._tally.save(connection, watch, parsed, None, file.position)
            return True

        if not self._store.write(save):
            self.close()
        return not chunk.is_last

    def _stand_back(self, connection: Connection, problem: str) -> None:
        """A scheduler on another machine may be able to read it."""
        if take_turn(connection, self.name, self._holder):
            note_reading(connection, self.name, Reading(problem=problem))
            give_up_turn(connection, self.name)


class StreamWatch:
    """Each scheduler counts what is sent to it."""

    def __init__(self, store: Store, inbox: Inbox) -> None:
        self.name = inbox.name
        self._store, self._inbox = store, inbox
        self._tally = _LineTally(self.name)
        self._unsaved: _Parsed | None = None

    def run(self) -> None:
        """What the store could not take is kept for the next run."""
        deadline, more = time.monotonic() + RUN_SECONDS, True
        while more and time.monotonic() < deadline:
            parsed = self._unsaved = self._unsaved or self._tally.parse(self._inbox.read())
            if parsed.lines or self._tally.heartbeat_is_due:
                self._store.write(self._save)
            self._unsaved, more = None, parsed.read_at is None

    def _save(self, connection: Connection) -> None:
        assert self._unsaved is not None
        self._tally.save(connection, watch_row(connection, self.name), self._unsaved, self._inbox.problem)


def _lines_of(data: bytes) -> list[Line]:
    text = data.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n")
    return list(map(Line._make, enumerate(text.split("\n"), 1))) if data else []
