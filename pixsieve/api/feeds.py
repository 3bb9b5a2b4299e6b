"""The published lists that the feeds serve."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from reports.formats import ListText
from reports.live import LiveList
from store.database import Store


class Feeds:
    def __init__(self, store: Store) -> None:
        self._lists = {False: LiveList(store), True: LiveList(store, approved_only=True)}
        # Requests take turns. One that came during another's reading would get the list from before it,
        # which is a day old if filters poll daily.
        self._reader = ThreadPoolExecutor(1, "feeds")

    async def text(self, format: str, *, approved_only: bool) -> ListText:
        """Without `approved_only`, the policy's chain decides that."""
        return await asyncio.wrap_future(self._reader.submit(self._lists[approved_only].text, format))
