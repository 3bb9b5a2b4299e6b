"""From a list in any form to sorted blocks of names, in bounded memory."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO

from reports.blocklist.name_set import in_blocks, key_for, line_for, merged
from reports.blocklist.targets import Ignored, TargetKind, parse_target, url_of
from scheduler.inputs.lists import BadLine, Entry, Side
from scheduler.inputs.lists.entries import names_a_picture
from scheduler.inputs.lists.hosts import is_local, is_local_name
from store.errors import BadValue, UserError
from store.names.signed_urls import without_signature
from store.names.source_names import SourceNamer
from store.names.urls import is_address, is_host_name

RUN_LINES = 500_000
"""So many are sorted at once. Longer lists are merged from temporary files."""
MERGED_CHARACTERS = 1 << 18
MAX_ENTRIES = 20_000_000
MAX_SPECIAL_ENTRIES = 500_000
"""URLs, addresses and exceptions, each of which takes far more memory than a blocked domain."""
MAX_URL_LENGTH = 1000
REMARKS_KEPT = 20


class _LeftOut(Exception):
    """Why. It never quotes a bad line, which may hold a secret."""


class ListReader:
    def __init__(self, namer: SourceNamer, files: ExitStack) -> None:
        self.remarks: list[str] = []
        self.counts = Counter[str]()
        self._namer, self._files = namer, files
        self._lines: list[str] = []
        self._runs: list[IO[str]] = []

    def read(self, items: Iterable[Entry | BadLine]) -> None:
        lines, may_be_shared, exception = self._lines, self._namer.may_be_shared, Side.EXCEPTION
        for item in items:
            if isinstance(item, BadLine):
                self._leave_out(item.line, "bad", item.problem)
                continue
            number, text, side = item
            # Nearly every line of a long list is a plain domain, which must take only microseconds.
            if (
                side is not exception
                and side is not Side.UNCLEAR
                and is_host_name(text)
                and not (
                    text.startswith("www.") or "xn--" in text or is_local_name(text) or may_be_shared(text)
                )
            ):
                lines.append(key_for(text))
            else:
                try:
                    lines += self._careful_line(number, text, side)
                except _LeftOut as why:
                    self._leave_out(number, "bad", str(why))
            if len(lines) >= RUN_LINES:
                self._spill()

    def blocks(self) -> Iterator[str]:
        """Raises UserError for what looks like a failed download."""
        self._spill()
        if self.counts["taken"] <= self.counts["exceptions"]:
            raise UserError("it blocks nothing")
        if self.counts["bad"] > self.counts["taken"]:
            raise UserError(f"most of its lines cannot be used ({self.remarks[0]})")
        return in_blocks(merged([_read_run(file) for file in self._runs]))

    def _careful_line(self, number: int, text: str, side: Side | None) -> list[str]:
        if side is Side.UNCLEAR:
            raise _LeftOut("it says neither allow nor block, as the other rows do")
        try:
            target, blocked = parse_target(text), side is not Side.EXCEPTION
        except BadValue:
            raise _LeftOut("not a domain or a URL") from None
        host, url = target.host, ""
        if target.ignored in (Ignored.PORT, Ignored.FRAGMENT):
            raise _LeftOut("filters cannot tell a port or a #fragment from the rest of the site")
        if target.kind is TargetKind.IMAGE or (target.kind is TargetKind.DOMAIN and names_a_picture(host)):
            raise _LeftOut("not a domain or a URL")
        if is_local(host) if is_address(host) else is_local_name(host):
            raise _LeftOut("a local name or address, or a whole top-level domain")
        if target.kind is TargetKind.URL:
            unsigned = without_signature(url_of(target.name))
            if unsigned is None or len(unsigned.href) > MAX_URL_LENGTH or "/" not in target.identity:
                raise _LeftOut("a URL that no list can hold")
            url = unsigned.href
        elif blocked and self._namer.is_shared(host):
            self._leave_out(number, "shared", f"{host} is shared by many unrelated sites")
            return []
        if blocked and not url and not is_address(host):
            return [key_for(host)]
        self.counts.update(special=1, exceptions=not blocked)
        if self.counts["special"] > MAX_SPECIAL_ENTRIES:
            raise UserError(f"it has over {MAX_SPECIAL_ENTRIES:,} URLs, addresses and exceptions")
        return [line_for(host, blocked, url)]

    def _leave_out(self, number: int, sort: str, why: str) -> None:
        self.counts[sort] += 1
        if self.counts[sort] <= REMARKS_KEPT:
            self.remarks.append(f"line {number}: {why}")

    def _spill(self) -> None:
        if not self._lines:
            return
        self.counts["taken"] += len(self._lines)
        if self.counts["taken"] > MAX_ENTRIES:
            raise UserError(f"it has over {MAX_ENTRIES:,} entries")
        file = self._files.enter_context(TemporaryFile("w+", encoding="utf-8", newline="\n"))  # noqa: SIM115
        self._lines.sort()
        file.write("\n".join(dict.fromkeys(self._lines)) + "\n")
        self._runs.append(file)
        self._lines.clear()


def _read_run(file: IO[str]) -> Iterator[list[str]]:
    file.seek(0)
    while text := file.read(MERGED_CHARACTERS) + file.readline():
        yield text[:-1].split("\n")
