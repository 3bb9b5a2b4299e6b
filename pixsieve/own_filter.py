"""Whether the crawler sits behind the filter that it feeds, where every listed site looks dead or clean."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple

import httpx
from sqlalchemy import Connection, select

from pixsieve.jobs import job_options
from pixsieve.settings import Settings
from reports.blocklist.check import check
from reports.blocklist.rulings import Action, in_force
from reports.blocklist.targets import TargetKind, front_page, url_of, without_www
from store.codes import Verdict
from store.database import Store
from store.names.source_names import SourceKind
from store.names.urls import BadUrl, Url, parse_url
from store.queue.job_options import NetworkPolicy
from store.schema.blocklist import rulings
from store.schema.evidence import sources
from worker.fetch.web.failures import NETWORK_ERRORS
from worker.fetch.web.network import Connections
from worker.fetch.web.resolver import DnsCache
from worker.fetch.web.uplink import Uplink

LISTED_SITES = 12
OTHER_SITES = 4
SITES_FOR_A_SINKHOLE = 3
TIMEOUT_SECONDS = 10
_DENIED = (HTTPStatus.FORBIDDEN, HTTPStatus.UNAVAILABLE_FOR_LEGAL_REASONS)

Addresses = frozenset[str]
"""Empty for a site that is out of reach."""


class Probe(NamedTuple):
    listed: int
    hidden: int
    """Of the listed sites that were tried, those that are out of reach or lead to one same address."""
    others_work: bool
    """False if the sites that are not listed are out of reach too, so that the filter is not the cause."""


def probe_listed_sites(settings: Settings, store: Store) -> Probe:
    """Look a few names up as a job would. Only through a proxy is anything fetched: their robots.txt."""
    with store.read() as connection:
        listed = _sites(connection, Verdict.ADULT, blocked=True, count=LISTED_SITES) or _ordered(connection)
        others = _sites(connection, Verdict.CLEAN, blocked=False, count=OTHER_SITES) if listed else []
    uplink = Uplink(settings.proxy, settings.ca_file, settings.contact)
    found = asyncio.run(_reach_all([*listed, *others], job_options(settings).network, uplink))
    return weigh(found[: len(listed)], found[len(listed) :])


def weigh(listed: Sequence[Addresses], others: Sequence[Addresses]) -> Probe:
    hidden = listed.count(frozenset())
    for addresses, count in Counter(filter(None, listed)).most_common(1):
        if count >= SITES_FOR_A_SINKHOLE and any(others) and addresses not in others:
            hidden += count
    return Probe(len(listed), hidden, any(others) or not others)


def _sites(connection: Connection, verdict: Verdict, *, blocked: bool, count: int) -> list[Url]:
    """Those seen last, which are the least likely to have died since."""
    query = select(sources.c.name, sources.c.start_url).where(
        sources.c.verdict == verdict.value, sources.c.kind == SourceKind.host.value
    )
    rows = connection.execute(query.order_by(sources.c.evidence_at.desc().nulls_last()).limit(count)).all()
    return [
        url_of(start_url) if start_url else front_page(name)
        for name, start_url in rows
        if check(connection, name)["blocked"] == blocked
    ]


def _ordered(connection: Connection) -> list[Url]:
    query = select(rulings.c.target).where(
        rulings.c.kind == TargetKind.DOMAIN.value,
        rulings.c.action == Action.BLOCK.value,
        in_force(connection),
    )
    return list(map(front_page, connection.scalars(query.order_by(rulings.c.id.desc()).limit(LISTED_SITES))))


async def _reach_all(urls: Sequence[Url], policy: NetworkPolicy, uplink: Uplink) -> list[Addresses]:
    network, resolver = Connections(policy, uplink), DnsCache(policy)

    async def reach(url: Url) -> Addresses:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                await network.admit(url)
                if not (uplink.proxy and await _is_denied(network, url)):
                    return frozenset(await resolver.addresses(url.host))
        except (*NETWORK_ERRORS, BadUrl):
            pass
        return frozenset()

    try:
        return await asyncio.gather(*map(reach, urls))
    finally:
        await network.close()
        await resolver.close()


async def _is_denied(network: Connections, url: Url) -> bool:
    """A proxy refuses, or redirects to its block page."""
    request = httpx.Request("GET", f"{url.origin}/robots.txt", headers={"User-Agent": network.user_agent})
    response = await network.send(request, network.shared)
    await response.aclose()
    target = parse_url(response.headers.get("location", "/"), url.href)
    return response.status_code in _DENIED or without_www(target.host) != without_www(url.host)
