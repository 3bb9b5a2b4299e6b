"""The published list, kept in memory by a long-running process: the feeds and the Squid helper."""

import logging
import threading
import time
from dataclasses import dataclass, field

from reports.audit import last_event_id
from reports.blocklist.formats import ListText
from reports.blocklist.list_state import load_publisher
from reports.blocklist.publishing import Blocklist, publish_for_filter, read_list
from store.database import Store
from store.errors import StoreError

REST_FACTOR = 3
"""After reading a list, wait this many times as long before reading new verdicts."""
MAX_REST_SECONDS = 30
QUICK_SECONDS = 1
"""A list that is read in less needs no rest."""

log = logging.getLogger(__name__)


@dataclass
class _Loaded:
    blocklist: Blocklist
    event_id: int
    rest_until: float = 0
    texts: dict[str, ListText] = field(default_factory=dict)


class LiveList:
    """Safe to share among threads. While no list can be built it gives the last good list, or raises."""

    def __init__(self, store: Store, *, approved_only: bool | None = None) -> None:
        self.outage: Exception | None = None
        self._store = store
        self._approved_only = approved_only
        self._loaded: _Loaded | None = None
        self._lock = threading.Lock()

    def blocklist(self) -> Blocklist:
        return self._refreshed().blocklist

    def text(self, format: str) -> tuple[ListText, str | None]:
        """A format's text, and why a newer one is held back, if it is."""
        loaded = self._refreshed()
        if format not in loaded.texts:
            loaded.texts[format] = loaded.blocklist.text(format)
        return loaded.texts[format], loaded.blocklist.held

    def _refreshed(self) -> _Loaded:
        # Nobody waits for another thread's reading, unless there is no list yet.
        if self._lock.acquire(blocking=self._loaded is None):
            try:
                self.outage, self._loaded = self._publish(), self._load(self._loaded)
            except Exception as error:  # whatever it is, the last good list is better than none
                if not isinstance(error, StoreError) and repr(error) != repr(self.outage):
                    log.exception("The list cannot be built.")
                self.outage = error
                if self._loaded is None:
                    raise
            finally:
                self._lock.release()
        assert self._loaded is not None
        return self._loaded

    def _publish(self) -> StoreError | None:
        """A reader that may not write still gets what others have published."""
        try:
            publish_for_filter(self._store, self._approved_only)
        except StoreError as error:
            return error
        return None

    def _load(self, old: _Loaded | None) -> _Loaded:
        started = time.monotonic()
        with self._store.snapshot() as connection:
            event_id, revision = last_event_id(connection), load_publisher(connection).revision
            if old and (
                old.blocklist.serial == revision or (old.event_id == event_id and started < old.rest_until)
            ):
                return old
            new = _Loaded(read_list(connection, self._approved_only), event_id)
        if (took := time.monotonic() - started) > QUICK_SECONDS:
            new.rest_until = time.monotonic() + min(REST_FACTOR * took, MAX_REST_SECONDS)
        return new
