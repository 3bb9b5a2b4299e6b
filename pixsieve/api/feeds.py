"""The published lists that the feeds serve."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

from reports.formats import ListText
from reports.live import LiveList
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
        return await asyncio.wrap_future(self._reader.submit(self._text, self._lists[approved_only], format))

    def _text(self, live: LiveList, format: str) -> ListText:
        text = live.text(format)
        if held := live.blocklist().held:
            log.warning("%s", held)
        return text
