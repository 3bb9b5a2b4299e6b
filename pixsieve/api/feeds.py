"""The published lists that the feeds serve."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

from reports.blocklist.formats import ListText
from reports.blocklist.live import LiveList
from store.database import Store

log = logging.getLogger(__name__)


class Feeds:
    def __init__(self, store: Store) -> None:
        self._lists = {False: LiveList(store), True: LiveList(store, approved_only=True)}
        # Requests take turns. One that came during another's reading would get the list from before it,
        # which is a day old if filters poll daily.
        self._reader = ThreadPoolExecutor(1, "feeds")

    async def text(self, format: str, *, approved_only: bool) -> ListText:
        """Without `approved_only`, the policy's chain decides that."""
        text, held = await asyncio.wrap_future(self._reader.submit(self._lists[approved_only].text, format))
        if held:
            log.warning("%s", held)
        return text
