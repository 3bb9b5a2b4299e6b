"""The published list, kept in memory by a long-running process: the feeds and the Squid helper."""

import logging
import threading
import time
from dataclasses import dataclass, field

from reports.audit import last_event_id
from reports.blocklist.formats import ListText
from reports.blocklist.overrides import bring_up_to_date
from reports.blocklist.publishing import Blocklist, publish, published_list
from reports.blocklist.serial import stamp_of
from store.database import Store
from store.errors import StoreError

REST_FACTOR = 5
"""After reading a list, wait this many times as long before looking for new verdicts."""
MAX_REST_SECONDS = 30
QUICK_SECONDS = 0.1
"""A list that is read in less needs no rest."""
HELD_SECONDS = 300
"""A held list is read again this often, because the brake's day ends with no change to the store."""

log = logging.getLogger(__name__)


@dataclass
class _Loaded:
    blocklist: Blocklist
    event_id: int
    stamp: str
    read_at: float
    rest_until: float = 0
    texts: dict[str, ListText] = field(default_factory=dict)


class LiveList:
    """Safe to share among threads. While no list can be built it gives the last good list, or raises."""

    def __init__(self, store: Store, *, approved_only: bool | None = None, with_seen: bool = True) -> None:
        self.outage: Exception | None = None
        self._store = store
        self._approved_only = approved_only
        self._with_seen = with_seen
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
                self._loaded, self.outage = self._load(self._loaded), None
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

    def _load(self, old: _Loaded | None) -> _Loaded:
        with self._store.read() as connection:
            event_id = last_event_id(connection)
        if old and old.event_id == event_id and time.monotonic() < old.rest_until:
            return old
        started = time.monotonic()
        bring_up_to_date(self._store)
        with self._store.read() as connection:
            event_id, stamp = last_event_id(connection), stamp_of(connection)
        if old is None or old.stamp != stamp or (old.blocklist.held and started > old.read_at + HELD_SECONDS):
            found = published_list(self._store, approved_only=self._approved_only, with_seen=self._with_seen)
            old = _Loaded(found, event_id, stamp, started)
        if (took := time.monotonic() - started) > QUICK_SECONDS:
            old.rest_until = time.monotonic() + min(REST_FACTOR * took, MAX_REST_SECONDS)
        return old


class Publishing:
    """For a service: publishes whenever the store has changed, so that the record of changes keeps up."""

    def __init__(self, store: Store) -> None:
        self._store, self._stamp, self._read_at = store, "", 0.0

    def run(self) -> None:
        started = time.monotonic()
        bring_up_to_date(self._store)
        with self._store.read() as connection:
            stamp = stamp_of(connection)
        if stamp != self._stamp or started > self._read_at + HELD_SECONDS:
            (_, self._stamp), self._read_at = publish(self._store), started
        time.sleep(min(REST_FACTOR * (time.monotonic() - started), MAX_REST_SECONDS))
