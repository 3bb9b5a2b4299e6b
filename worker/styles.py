"""Getting the style sheets that a page links to: from its crawl if that has them, else once for the batch."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple

import httpx

from store.names.urls import BadUrl, Url, parse_url
from worker.discovery.charsets import decode
from worker.discovery.sheets import (
    MAX_SHEET_BYTES,
    MAX_SHEETS,
    Rule,
    Sheet,
    dump_sheets,
    linked_sheets,
    load_sheets,
    read_sheet,
)
from worker.fetch.fetcher import FetchedDocument
from worker.fetch.web.client import REDIRECTS, Request
from worker.fetch.web.subrequests import Subrequests
from worker.outcomes import Failure
from worker.results import Postponed
from worker.work import Item, Work

MAX_REDIRECTS = 3


class Styles(NamedTuple):
    rules: list[Rule]
    fresh: str | None
    """The sheets that were fetched for this page, for its crawl to keep."""


class StyleSheets:
    def __init__(self, work: Work, subrequests: Subrequests) -> None:
        self._work = work
        self._subrequests = subrequests
        self._by_site: dict[tuple[int | None, str], dict[str, Sheet]] = {}
        self._locks = defaultdict[tuple[int | None, str], asyncio.Lock](asyncio.Lock)

    async def of(self, item: Item, page: FetchedDocument) -> Styles:
        if page.content != "page":
            return Styles([], None)
        wanted = await asyncio.to_thread(lambda: linked_sheets(decode(page.data, page.charset)[0], page.url))
        if not wanted:
            return Styles([], None)
        site = item.crawl_id, self._work.rules.namer.source_of(page.url).name
        if site not in self._by_site:
            self._by_site[site] = load_sheets(self._work.styles.get(item.crawl_id or 0))
        known, fresh = self._by_site[site], {}
        async with self._locks[site]:
            for href in wanted:
                # A busy host gets its chance with the next page.
                with suppress(Postponed):
                    if href not in known and len(known) < MAX_SHEETS:
                        known[href] = fresh[href] = await self._fetch(item, parse_url(href), page.url)
                wanted += [more for more in known.get(href, Sheet()).imports if more not in wanted]
        rules = [rule for href in wanted for rule in known.get(href, Sheet()).rules]
        return Styles(rules, dump_sheets(fresh) if fresh else None)

    async def _fetch(self, item: Item, url: Url, page: Url) -> Sheet:
        """One that cannot be had is empty, as it is to a browser."""
        with suppress(Failure, BadUrl):
            for _hop in range(MAX_REDIRECTS + 1):
                request = Request(url, {"Accept": "text/css,*/*;q=0.1", "Referer": page.href})
                status, headers, body = await self._subrequests.send(item, page, request)
                response = httpx.Response(status, headers=httpx.Headers(headers, "utf-8"))
                if status == HTTPStatus.OK:
                    text, _ = decode(body[:MAX_SHEET_BYTES], response.charset_encoding)
                    return await asyncio.to_thread(read_sheet, text, url.href)
                if status not in REDIRECTS:
                    break
                url = parse_url(response.headers.get("location", ""), url.href)
        return Sheet()
