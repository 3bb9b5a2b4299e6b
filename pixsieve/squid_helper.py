"""Squid's external ACL protocol: `[ID] HOST URI` in, and `[ID] OK` (blocked) or `[ID] ERR` out.

It never answers BH, at which Squid would refuse every request.
"""

import json
import os
import sys
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pixsieve.settings import Settings
from reports.blocklist.list_files import replace_file
from reports.blocklist.listing import Overrides, Verdicts
from reports.blocklist.listings import Version
from reports.blocklist.live import LiveList
from reports.blocklist.name_set import NameSet
from reports.blocklist.publishing import whole_rules
from reports.blocklist.rules import Rules
from store.database import open_store
from store.errors import UserError
from store.names.urls import MAX_HOST_LENGTH, BadUrl, parse_url

REFRESH_SECONDS = 5
READ_BYTES = 1 << 16
MAX_LINE_BYTES = 1 << 18
"""Above the longest URL that Squid takes, however it is escaped."""


def serve(settings: Settings, approved_only: bool | None, say: Callable[[str], None]) -> None:
    """Until stdin ends."""
    keeper = _Keeper(settings, approved_only, say)
    keeper.refresh()
    threading.Thread(target=keeper.keep_fresh, daemon=True).start()
    rest = b""
    while chunk := os.read(sys.stdin.fileno(), READ_BYTES):
        *lines, rest = (rest[:MAX_LINE_BYTES] + chunk).split(b"\n")
        _reply(keeper.rules, lines)
    _reply(keeper.rules, [rest] if rest else [])


def answer(rules: Rules, line: str) -> str:
    words = line.split()
    channel = f"{words.pop(0)} " if words and words[0].isdecimal() else ""
    return channel + ("OK" if words and _is_blocked(rules, words) else "ERR")


def _is_blocked(rules: Rules, words: list[str]) -> bool:
    host, uri = words[0].lower().rstrip("."), words[1] if len(words) > 1 else ""
    try:
        if "://" in host:  # `%URI` alone
            uri = words[0]
            host = parse_url(uri, max_bytes=MAX_LINE_BYTES).host
        elif ":" in host or "%" in host or host[-1:].isdigit() or not host.isascii():
            host = parse_url(f"http://{_unescaped(host)}").host
    except BadUrl:
        return False
    # Of an HTTPS request Squid sees only `host:port`.
    if "://" in uri and rules.has_urls_on(host):
        with suppress(BadUrl):
            return rules.for_url(parse_url(_unescaped(uri), max_bytes=MAX_LINE_BYTES)).blocked
    return rules.for_host(host[-MAX_HOST_LENGTH - 1 :]).blocked


def _unescaped(text: str) -> str:
    """Squid escapes the brackets of an IPv6 address, and leaves a URL's own escapes as they are."""
    return text.replace("%5B", "[").replace("%5b", "[").replace("%5D", "]").replace("%5d", "]")


def _reply(rules: Rules, lines: list[bytes]) -> None:
    sys.stdout.write("".join(answer(rules, line.decode(errors="replace")) + "\n" for line in lines))
    sys.stdout.flush()


class _Keeper:
    """Holds the newest list, and a copy on disk for a start while the store is down."""

    def __init__(self, settings: Settings, approved_only: bool | None, say: Callable[[str], None]) -> None:
        self.rules = self._nothing = Rules(Verdicts(), Overrides())
        self._url, self._approved_only, self._say = settings.database_url, approved_only, say
        name = sha256(f"{self._url} {approved_only}".encode()).hexdigest()[:16]
        self._copy = settings.cache_dir / f"list-{name}.json.z"
        self._live: LiveList | None = None
        self._warning: str | None = None

    def keep_fresh(self) -> None:
        saved = self._nothing
        while True:
            if self._live is not None and self.rules is not saved:
                saved = self.rules
                self._save(saved)
            time.sleep(REFRESH_SECONDS)
            self.refresh()

    def refresh(self) -> None:
        try:
            live = self._live or LiveList(open_store(self._url), approved_only=self._approved_only)
            found = live.blocklist()
            self.rules, self._live = found.rules, live
            warning = f"{live.outage} The last list stays in force." if live.outage else found.held
        except Exception as error:  # whatever it is, look-ups must go on, and so must the tries
            if self.rules is self._nothing:
                self._restore()
            known = self.rules is not self._nothing
            warning = f"{error} " + (
                "The last list stays in force." if known else "Nothing is blocked meanwhile."
            )
        if warning != self._warning:
            self._warning = warning
            self._say(f"pixsieve: {warning or 'The list is up to date again.'}")

    def _save(self, rules: Rules) -> None:
        lists = rules.listings.whole
        try:
            for version in lists.values():
                if not (path := self._copy_of(version.id)).exists():
                    replace_file(path, (f"{json.dumps(block)}\n".encode() for block in version.names.blocks))
            ids = {name: version.id for name, version in lists.items()}
            own = json.dumps([vars(rules.verdicts), vars(rules.overrides), ids])
            replace_file(self._copy, [zlib.compress(own.encode(), 1)])
        except UserError as error:
            self._say(f"pixsieve: {error} Set PIXSIEVE_CACHE_DIR, or a start during an outage has no list.")
            return
        for path in set(self._copy.parent.glob(self._copy_of("*").name)) - set(
            map(self._copy_of, ids.values())
        ):
            with suppress(OSError):
                path.unlink()

    def _restore(self) -> None:
        with suppress(OSError, ValueError, TypeError, zlib.error):
            verdicts, overrides, *ids = json.loads(zlib.decompress(self._copy.read_bytes()))
            lists = {}
            for name, id in dict(*ids).items():
                with self._copy_of(id).open(encoding="utf-8") as blocks:
                    lists[name] = Version(id, NameSet(list(map(json.loads, blocks))))
            self.rules = whole_rules(Verdicts(**verdicts), Overrides(**overrides), [], lists)

    def _copy_of(self, version: object) -> Path:
        """A subscribed list has a file of its own, because it is long and seldom changes."""
        return self._copy.with_suffix(f".{version}.jsonl")
