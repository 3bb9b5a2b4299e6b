"""The published lists that the feeds serve, and whether they can be built."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from math import inf

from reports.blocklist.formats import ListText
from reports.blocklist.live import LiveList
from reports.blocklist.publishing import rehearse
from store.database import Store
from store.errors import StoreError

REHEARSAL_SECONDS = 10
"""How long the outcome of a look at the feeds' health stands, however often probes ask."""

log = logging.getLogger(__name__)


class Feeds:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lists = {False: LiveList(store), True: LiveList(store, approved_only=True)}
        # Requests take turns. One that came during another's reading would get the list from before it,
        # which is a day old if filters poll daily.
        self._reader = ThreadPoolExecutor(1, "feeds")
        self._failing: set[tuple[str, bool]] = set()
        self._rehearsed_at, self._rehearsal_failed = -inf, False

    async def text(self, format: str, *, approved_only: bool) -> ListText:
        """Without `approved_only`, the policy's chain decides that."""
        return await asyncio.wrap_future(self._reader.submit(self._build, format, approved_only))

    def are_healthy(self) -> bool:
        """False while a feed fails or is stuck on an old list, and also before any filter has noticed."""
        if time.monotonic() - self._rehearsed_at > REHEARSAL_SECONDS:
            self._rehearsed_at = time.monotonic()
            retries = [self._reader.submit(self._build, *feed) for feed in set(self._failing)]
            try:
                for retry in retries:
                    retry.result()
                rehearse(self._store)
                self._rehearsal_failed = False
            except Exception as error:
                self._rehearsal_failed = True
                log.error("The feeds cannot be built: %s", error, exc_info=not isinstance(error, StoreError))
        return not (self._rehearsal_failed or self._failing)

    def _build(self, format: str, approved_only: bool) -> ListText:
        live, feed, is_fresh = self._lists[approved_only], (format, approved_only), False
        try:
            text, held = live.text(format)
            is_fresh = live.outage is None
        finally:
            (self._failing.discard if is_fresh else self._failing.add)(feed)
        if held:
            log.warning("%s", held)
        return text
