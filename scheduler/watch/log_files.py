"""Following a log file through rotation and truncation, also those that happened while nobody looked.

A file is known by its content, because a rotation may rename it, copy it or compress it. The position stays
in the old file until a newer one has a whole line, so there is always content to know it by.
"""

import gzip
import logging
import os
import re
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from store.keys import key_of

CHUNK_BYTES = 2 * 2**20
MARK_BYTES = 2048
_ROTATED = r"(?:[.-](?:(?P<number>\d{1,4})|\d[\dT._-]{4,}|old))?(?:\.gz)?"
_COARSEST_TIMES_SECONDS = 2

log = logging.getLogger(__name__)


class Position(NamedTuple):
    offset: int
    head: int
    """A hash of the file's first bytes."""
    tail: int
    """A hash of the last bytes that were read."""
    modified: float
    """When the file was last written; before the first line, when the watch began."""


class Chunk(NamedTuple):
    data: bytes
    """Whole lines."""
    is_last: bool
    """For the moment, nothing comes after it."""


def first_position() -> Position:
    """The start of the file as it is now. Those that were rotated away before are left alone."""
    return Position(0, _hash(b""), _hash(b""), time.time())


class _File:
    """One generation of the log, perhaps gzipped."""

    def __init__(self, path: Path) -> None:
        if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would wait for its writer
            raise OSError(None, "it is not a plain file")
        self._raw = path.open("rb")
        self._packed = gzip.GzipFile(fileobj=self._raw) if path.suffix == ".gz" else None
        self._start, self._block = 0, bytearray()

    @property
    def status(self) -> os.stat_result:
        return os.fstat(self._raw.fileno())

    def is_at(self, path: Path) -> bool:
        try:
            return os.path.samestat(self.status, path.stat())
        except FileNotFoundError:
            return False

    def read(self, start: int, size: int) -> bytes:
        if self._packed is None:
            return os.pread(self._raw.fileno(), size, start)
        # Reads overlap, and a step back in gzip data would begin again at the top.
        kept = self._block[start - self._start :] if start >= self._start else bytearray()
        self._start, self._block = start, kept
        try:
            self._packed.seek(start + len(kept))
            while (missing := size - len(self._block)) > 0 and (more := self._packed.read1(missing)):
                self._block += more
        except (EOFError, zlib.error, gzip.BadGzipFile):
            _warn(f"{self._raw.name} is damaged, so the rest of it is not counted")
        return bytes(self._block[:size])

    def head(self, position: Position) -> bytes:
        return self.read(0, min(position.offset, MARK_BYTES))

    def tail(self, position: Position) -> bytes:
        size = min(position.offset, MARK_BYTES)
        return self.read(position.offset - size, size)

    def close(self) -> None:
        self._raw.close()


class LogFile:
    def __init__(self, path: Path, position: Position) -> None:
        self.position = position
        self._path = path
        self._file: _File | None = None

    def context(self) -> bytes:
        """The first lines and those just before the position, which say how the next are to be read."""
        if (file := self._current()) is None:
            return b""
        head = file.head(self.position)
        return head[: head.rfind(b"\n") + 1] + file.tail(self.position).partition(b"\n")[2]

    def read(self) -> Chunk:
        """The next lines, from this file or a later one. Raises OSError if the log itself cannot be read."""
        file = self._current()
        if file and file.is_at(self._path):
            return self._read_on(file, self.position.offset, ended=False)
        # Its writer has left the old file only once the next has a line, so look for that first.
        if (following := self._following()) is None:
            if file and (data := self._read_on(file, self.position.offset, ended=False).data):
                return Chunk(data, False)
            self._path.stat()  # a log that is not there is a problem to report
            return Chunk(b"", True)
        try:
            if file and (rest := self._read_on(file, self.position.offset, ended=True)) != Chunk(b"", True):
                return Chunk(rest.data, False)
            if data := self._read_on(following, 0, ended=not following.is_at(self._path)).data:
                self._file, following = following, file
            return Chunk(data, False)
        finally:
            if following:
                following.close()

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _read_on(self, file: _File, offset: int, *, ended: bool) -> Chunk:
        """Once the file has `ended`, half a line is a line."""
        start = max(0, offset - MARK_BYTES)
        # One read takes both, so that no truncation can come between the check and the lines.
        block = file.read(start, offset - start + CHUNK_BYTES)
        before, data = block[: offset - start], block[offset - start :]
        if offset and _hash(before) != self.position.tail:
            return Chunk(b"", False)
        full = len(data) == CHUNK_BYTES
        if full or not ended:
            data = data[: data.rfind(b"\n") + 1] or (data if full else b"")
        if data:
            head = self.position.head if start else _hash((before + data)[:MARK_BYTES])
            tail = _hash((before + data[-MARK_BYTES:])[-MARK_BYTES:])
            self.position = Position(offset + len(data), head, tail, file.status.st_mtime)
        return Chunk(data, not full)

    def _current(self) -> _File | None:
        """The file that the position is in, wherever it has gone."""
        if not self.position.offset or (self._file and self._holds_position(self._file)):
            return self._file
        self.close()
        for path in reversed(self._generations()):
            with suppress(FileNotFoundError):
                self._file = _File(path)
                if self._starts_alike(self._file) and self._holds_position(self._file):
                    break
                self.close()
        return self._file

    def _following(self) -> _File | None:
        """The first file after the one that the position is in, if it has a line."""
        paths, alike = self._generations(), []
        for place, path in enumerate(paths[:-1] if self.position.offset else ()):
            with suppress(FileNotFoundError), closing(_File(path)) as file:
                alike += [place] * self._starts_alike(file)
        own = [place for place in alike if self._file and self._file.is_at(paths[place])] or alike
        for path in paths[own[-1] + 1 :] if own else paths:
            with suppress(FileNotFoundError):
                if not own and path != self._path and path.stat().st_mtime <= self.position.modified:
                    continue
                start = (file := _File(path)).read(0, CHUNK_BYTES)
                if b"\n" in start or len(start) == CHUNK_BYTES or (start and path != self._path):
                    return file
                file.close()
        return None

    def _starts_alike(self, file: _File) -> bool:
        return _hash(file.head(self.position)) == self.position.head

    def _holds_position(self, file: _File) -> bool:
        return _hash(file.tail(self.position)) == self.position.tail

    def _generations(self) -> list[Path]:
        """The rotated files that may hold unread lines, the oldest first, and then the log itself."""
        recent = self.position.modified - _COARSEST_TIMES_SECONDS
        found = sorted(one for one in _rotated(self._path.resolve()) if one.modified >= recent)
        # While a file is being compressed, both are there.
        whole = [
            one.path for one in found if one.path.suffix != ".gz" or not one.path.with_suffix("").exists()
        ]
        return [*filter(_may_read, whole), self._path]


class _Rotated(NamedTuple):
    rank: int
    modified: float
    path: Path


def _rotated(log: Path) -> Iterator[_Rotated]:
    pattern = re.compile(re.escape(log.name) + _ROTATED)
    # A folder may let a log be read and not be listed.
    with suppress(FileNotFoundError, PermissionError), os.scandir(log.parent) as entries:
        for entry in entries:
            if entry.name != log.name and (found := pattern.fullmatch(entry.name)):
                with suppress(FileNotFoundError):
                    yield _Rotated(-int(found["number"] or 0), entry.stat().st_mtime, Path(entry.path))


def _may_read(rotated: Path) -> bool:
    """An old file must never keep today's lines from being read."""
    if not (readable := os.access(rotated, os.R_OK) and rotated.is_file()):
        _warn(f"{rotated} cannot be read, so what is left in it is not counted")
    return readable


@lru_cache(maxsize=64)  # once, however often the file is met
def _warn(text: str) -> None:
    log.warning("%s", text)


def _hash(data: bytes) -> int:
    return key_of(data.hex())
