"""Lists as files: replaced whole or not at all, and never past the brake."""

import os
import re
import shutil
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

from sqlalchemy import select

from reports.blocklist.formats import NO_ENTRIES, ListText, render
from reports.blocklist.formats.draft import MAIN
from reports.blocklist.listing import Overrides, Verdicts
from reports.blocklist.publishing import Blocklist
from reports.blocklist.rules import Rules
from reports.blocklist.suspects import objection
from store.bulk import insert_all, replacing
from store.database import Store
from store.errors import Conflict, UserError
from store.keys import key_of
from store.schema.blocklist import exports

_SERIAL = re.compile(r"(?<=\n@ SOA localhost\. hostmaster\.localhost\. )\d+")
_HEAD_CHARACTERS = 200
_READ_CHARACTERS = 1 << 20
_WRITING = "being written"

Texts = dict[str, Callable[[], Iterable[str]]]
"""For each part, a way to read it in chunks that each end a line."""


class _Export(NamedTuple):
    key: int
    digest: str


class Written(NamedTuple):
    text: ListText
    changed: bool


def write_files(
    store: Store,
    format: str,
    path: Path,
    found: Blocklist,
    *,
    approved_only: bool | None = None,
    confirmed: bool = False,
) -> Written:
    """Bring the files up to a published list. Raises Conflict rather than wipe another store's file."""
    old, text = texts_in(format, path), found.text(format)
    stale = [part for part in text.names if part not in old or not _same(old[part](), text.chunks(part))]
    # Machines may each have a file of one name, and a container's name changes. Either key will do.
    keys = [key_of(f"{machine}{path.resolve()}") for machine in ("", f"{socket.gethostname()}:")]
    if stale:
        if old and not confirmed and not _is_ours(store, keys, _digest(old, approved_only)):
            _brake_foreign_file(format, path, old, texts_of(text))
        if (serial := _serial(old)) >= found.serial:
            text = render(format, found.rules, serial + 1)
        _note_exports(store, keys[1:], _WRITING)  # so that a kill leaves no file that seems foreign
        # The exceptions first: a reload between two files must not block what is allowed.
        for part in reversed(stale):
            replace_file(paths_of(format, path)[part], map(str.encode, text.chunks(part)))
    _note_exports(store, keys, _digest(texts_in(format, path), approved_only))
    return Written(text, bool(stale))


def file_states(format: str, path: Path) -> str:
    """It differs whenever one of the files has been replaced, changed or removed."""
    found = (one.stat() for one in paths_of(format, path).values() if os.access(one, os.F_OK))
    return " ".join(f"{one.st_ino}:{one.st_size}:{one.st_mtime_ns}" for one in found)


def paths_of(format: str, path: Path) -> dict[str, Path]:
    """PATH and, for a second list, PATH.allow; or the files in the folder PATH."""
    return {
        part: path if part == MAIN else path / part if "/" in part else Path(f"{path}.{part}")
        for part in _empty(format)
    }


def texts_in(format: str, path: Path) -> Texts:
    texts: Texts = {}
    for part, source in paths_of(format, path).items():
        if os.access(source, os.F_OK):
            if not source.is_file():
                raise UserError(
                    f"{source} is not a regular file. Name a file, or leave -o out to print the list."
                )
            texts[part] = partial(_read, source)
    return texts


def texts_of(text: ListText) -> Texts:
    return {part: partial(text.chunks, part) for part in text.names}


def differences(old: Texts, new: Texts) -> Iterator[str]:
    """`-LINE` and `+LINE`, under the name of each part but the first."""
    import numpy as np

    for number, part in enumerate(new):
        sides = old.get(part, list), new[part]
        # As sets, the lines of a long list would take gigabytes.
        hashes = [np.fromiter(map(hash, _lines(side())), np.int64) for side in sides]
        kept = [np.isin(one, other) for one, other in (hashes, hashes[::-1])]
        if number and not all(one.all() for one in kept):
            yield f"@@ {part}"
        for sign, side, stays in zip("-+", sides, kept, strict=True):
            yield from (sign + line for line, stay in zip(_lines(side()), stays, strict=False) if not stay)


def replace_file(path: Path, content: Iterable[bytes]) -> None:
    """A reader sees the old file or the new one. A link stays a link, and mode and owner stay too."""
    path = path.resolve()
    draft = path.with_name(f".pixsieve-{token_hex(6)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            file.writelines(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
            with suppress(PermissionError):
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        draft.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _brake_foreign_file(format: str, path: Path, old: Texts, new: Texts) -> None:
    """The store's own brake knows nothing of a file that another store, or other options, made."""
    frame = set(_lines(_empty(format).values()))
    before, after = (
        sum(line not in frame for read in texts.values() for line in _lines(read())) for texts in (old, new)
    )
    added = sum(line[0] == "+" and line[1:] not in frame for line in differences(old, new))
    if why := objection(before, added, before + added - after, empties=not after):
        raise Conflict(
            f"{path} was left as it is: this store did not write it with these options, and the export would "
            f"{why} lines. Run `pixsieve export {format} -o {path} --diff` to see the change; if it is "
            "right, put --confirm in place of --diff."
        )


def _empty(format: str) -> dict[str, str]:
    return render(format, Rules(Verdicts(), Overrides())).parts


def _is_ours(store: Store, keys: list[int], digest: str) -> bool:
    with store.read() as connection:
        noted = connection.scalars(select(exports.c.digest).where(exports.c.key.in_(keys))).all()
    return digest in noted or _WRITING in noted


def _note_exports(store: Store, keys: list[int], digest: str) -> None:
    rows = [_Export(key, digest) for key in keys]
    store.write(lambda connection: insert_all(connection, exports, rows, replacing("digest")))


def _read(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            while chunk := file.read(_READ_CHARACTERS) + file.readline():
                yield chunk
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def _digest(texts: Texts, approved_only: bool | None) -> str:
    digest = sha256(str(approved_only).encode())
    for read in texts.values():
        digest.update(b"\0")
        for chunk in _without_serial(read()):
            digest.update(chunk.encode())
    return digest.hexdigest()


def _same(old: Iterable[str], new: Iterable[str]) -> bool:
    """It stops at the first difference."""
    unread, at, chunks = "", 0, _without_serial(old)
    for chunk in _without_serial(new):
        while len(unread) - at < len(chunk) and (more := next(chunks, "")):
            unread, at = unread[at:] + more, 0
        if not unread.startswith(chunk, at):
            return False
        at += len(chunk)
    return at == len(unread) and not any(chunks)


def _serial(texts: Texts) -> int:
    found = _SERIAL.search(next(iter(texts.get(MAIN, list)()), ""), 0, _HEAD_CHARACTERS)
    return int(found[0]) if found else 0


def _without_serial(chunks: Iterable[str]) -> Iterator[str]:
    for number, chunk in enumerate(chunks):
        found = not number and _SERIAL.search(chunk, 0, _HEAD_CHARACTERS)
        yield chunk[: found.start()] + chunk[found.end() :] if found else chunk


def _lines(chunks: Iterable[str]) -> Iterator[str]:
    no_entries = {"", f"# {NO_ENTRIES}", f"! {NO_ENTRIES}"}
    return (line for chunk in _without_serial(chunks) for line in chunk.split("\n") if line not in no_entries)
