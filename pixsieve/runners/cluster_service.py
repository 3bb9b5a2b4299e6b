"""What the scheduler and the worker share as services: their store, their main loop and their health."""

import logging
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from pixsieve.health import Page, serve_pages
from pixsieve.policies import ready_store
from pixsieve.runners.cluster_broker import Broker
from pixsieve.settings import Settings
from store.database import Store, Unavailable
from store.errors import StoreError, UserError
from store.versions import is_current, revision_of

STUCK_SECONDS = 120
SCHEMA_CHECK_SECONDS = 5
STORE_RETRY_SECONDS = 1

log = logging.getLogger(__name__)


class ClusterService:
    def __init__(self, settings: Settings, broker: Broker) -> None:
        self._broker = broker
        self.stopping = False
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._ask_to_stop)
        self.store = _open(settings)
        self._stepped_at = time.monotonic()

    def listen(self, address: str | None, more: Mapping[str, Page]) -> None:
        if address:
            serve_pages(address, {"/health": self._health, "/ready": self._readiness, **more})

    def run(self, step: Callable[[], None]) -> None:
        """Until a signal comes, or the store moves to another schema. An outage of the store is sat out."""
        checked_at = time.monotonic()
        while not self.stopping:
            try:
                step()
                if time.monotonic() - checked_at > SCHEMA_CHECK_SECONDS:
                    checked_at = time.monotonic()
                    require_schema(self.store)
            except Unavailable as error:
                log.warning("%s", error)
                time.sleep(STORE_RETRY_SECONDS)
            self._stepped_at = time.monotonic()

    def _ask_to_stop(self, *_: object) -> None:
        self.stopping = True

    def _health(self) -> bytes:
        """Blind to the store and the broker: restarting this process would mend neither."""
        if not self.stopping and time.monotonic() - self._stepped_at > STUCK_SECONDS:
            raise UserError(f"The main loop has stood still for over {STUCK_SECONDS} s.")
        return b"ok\n"

    def _readiness(self) -> bytes:
        if self.stopping:
            raise UserError("Stopping.")
        with suppress(Unavailable):  # a connection from before a restart of the database fails once
            require_schema(self.store)
        require_schema(self.store)
        self._broker.check()
        return self._health()


def require_schema(store: Store) -> bool:
    """Return whether the store has any tables. Raise if they are of another release."""
    with store.read() as connection:
        revision = revision_of(connection)
    if revision is not None and not is_current(revision):
        raise StoreError(f"The store has the older schema {revision}. Run `pixsieve migrate` first.")
    return revision is not None


def _open(settings: Settings) -> Store:
    """A service makes a missing store, but never upgrades one under the feet of the others."""
    store = Store(settings.database_url)
    if not store.is_missing_file:
        require_schema(store)
    store.close()
    return ready_store(settings)
