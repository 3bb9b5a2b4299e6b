"""Lists as files: replaced whole or not at all, and never past the brake."""

import os
import re
import shutil
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

from sqlalchemy import select

from reports.blocklist.brake import Tally
from reports.blocklist.formats import NO_ENTRIES, ListText, render
from reports.blocklist.formats.draft import MAIN
from reports.blocklist.listing import Overrides, Verdicts
from reports.blocklist.publishing import Blocklist
from reports.blocklist.rules import Rules
from store.bulk import insert_all, replacing
from store.database import Store
from store.errors import Conflict, UserError
from store.keys import key_of
from store.schema.blocklist import exports

_SERIAL = re.compile(r"(?<=\n@ SOA localhost\. hostmaster\.localhost\. )\d+")
_HEAD_CHARACTERS = 200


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
    old, new = read_files(format, path), found.text(format)
    # One key is noted before the writing and one after it, so the file is known wherever a kill falls.
    keys = [key_of(f"{machine}{path.resolve()}") for machine in ("", f"{socket.gethostname()}:")]
    changed = not _same(old, new.parts)
    if changed and old and not confirmed and not _is_ours(store, keys, _digest(old, approved_only)):
        _brake_foreign_file(format, path, old, new.parts)
    digest = _digest(new.parts, approved_only)
    _note_export(store, _Export(keys[0], digest))
    if changed:
        if (serial := _serial(old)) >= found.serial:
            new = replace(found, serial=serial + 1).text(format)
        # The exceptions first: a reload between two files must not block what is allowed.
        for part, target in reversed(paths_of(format, path).items()):
            if old.get(part) != new.parts[part]:
                replace_file(target, new.parts[part].encode())
    _note_export(store, _Export(keys[1], digest))
    return Written(new, changed)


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


def read_files(format: str, path: Path) -> dict[str, str]:
    texts = {}
    for part, source in paths_of(format, path).items():
        if source.is_file():
            texts[part] = source.read_text("utf-8", errors="replace")
        elif source.exists():
            raise UserError(
                f"{source} is not a regular file. Name a file, or leave -o out to print the list."
            )
    return texts


def differences(old: dict[str, str], new: dict[str, str]) -> Iterator[str]:
    """`-LINE` and `+LINE`, under the name of each part but the first."""
    for number, (part, text) in enumerate(new.items()):
        before, after = _lines(old.get(part, "")), _lines(text)
        if number and before.keys() != after.keys():
            yield f"@@ {part}"
        yield from (f"-{line}" for line in before if line not in after)
        yield from (f"+{line}" for line in after if line not in before)


def replace_file(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one. A link stays a link, and mode and owner stay too."""
    path = path.resolve()
    draft = path.with_name(f".pixsieve-{token_hex(6)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            file.write(content)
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


def _brake_foreign_file(format: str, path: Path, old: dict[str, str], new: dict[str, str]) -> None:
    """The store's own brake knows nothing of a file that another store, or other options, made."""
    before, after, frame = (
        {line for text in parts.values() for line in _lines(text)} for parts in (old, new, _empty(format))
    )
    tally = Tally(0, len(before - frame), len(after - before - frame), len(before - after - frame))
    if why := tally.objection(empties=after <= frame):
        raise Conflict(
            f"{path} was left as it is: this store did not write it with these options, and the export would "
            f"{why} lines. Add --diff to see the change; if it is right, add --confirm."
        )


def _empty(format: str) -> dict[str, str]:
    return render(format, Rules(Verdicts(), Overrides())).parts


def _is_ours(store: Store, keys: list[int], digest: str) -> bool:
    with store.read() as connection:
        return digest in connection.scalars(select(exports.c.digest).where(exports.c.key.in_(keys))).all()


def _note_export(store: Store, row: _Export) -> None:
    store.write(lambda connection: insert_all(connection, exports, [row], replacing("digest")))


def _digest(parts: dict[str, str], approved_only: bool | None) -> str:
    return sha256("\0".join([str(approved_only), *map(_without_serial, parts.values())]).encode()).hexdigest()


def _same(old: dict[str, str], new: dict[str, str]) -> bool:
    return old.keys() == new.keys() and all(
        _without_serial(old[part]) == _without_serial(new[part]) for part in new
    )


def _serial(parts: dict[str, str]) -> int:
    found = _SERIAL.search(parts.get(MAIN, "")[:_HEAD_CHARACTERS])
    return int(found[0]) if found else 0


def _without_serial(text: str) -> str:
    found = _SERIAL.search(text[:_HEAD_CHARACTERS])
    return text[: found.start()] + text[found.end() :] if found else text


def _lines(text: str) -> dict[str, None]:
    lines = dict.fromkeys(_without_serial(text).split("\n"))
    for no_entry in ("", f"# {NO_ENTRIES}", f"! {NO_ENTRIES}"):
        lines.pop(no_entry, None)
    return lines
