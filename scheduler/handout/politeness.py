"""Every decision about how a host is treated: how fast, by how many batches, and when a job gives up on it.

These are pure functions. Workers report facts to a lane's row, and keep to the terms that come of them.
"""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from store.codes import Reason
from store.names.s3_urls import SCHEME
from store.queue.items import FILES
from store.queue.job_options import DEFAULT_HOST_CONNECTIONS, DEFAULT_HOST_RATE, JobOptions
from store.queue.lanes import LaneState
from store.queue.leases import Allowance, Closure, Terms

START_WINDOW_SECONDS = 3.0
MAX_PAUSE_SECONDS = 300
"""The longest Retry-After that a job sits out."""
MAX_CRAWL_DELAY_SECONDS = 60
ROBOTS_LIFETIME_SECONDS = 86400
FIRST_CONTACT_ITEMS = 8
PROBE_SECONDS = 2
"""Between two requests to a host that has stopped answering."""
FILE_READERS = 4
UNTHROTTLED_CONNECTIONS = 16
"""For each batch."""
PACE_MARGIN = 1.03
"""Requests do not arrive as evenly as they leave."""
RATE_PER_BATCH = 50
"""A host that allows less than twice this many requests a second is given to one batch at a time, which
spaces its requests exactly. A faster one would outrun a single process, so it is shared."""
MAX_SHARES = 16
_ROUNDING = 1e-6


class Patience(NamedTuple):
    failures: int
    seconds: float


# A host that has answered before is more likely restarting than gone.
FOR_A_STRANGER = Patience(8, 8)
FOR_A_KNOWN_HOST = Patience(32, 60)


class Offer(NamedTuple):
    terms: Terms
    most_items: int


class HostLimits(NamedTuple):
    rate: float
    """Requests a second; inf for no limit, as for connections."""
    connections: float

    @property
    def throttled(self) -> bool:
        return self.rate < inf or self.connections < inf


@dataclass
class Usage:
    """What the live batches hold of one host."""

    share: float = 0.0
    connections: int = 0

    def add(self, share: float, connections: int) -> None:
        self.share += share
        self.connections += connections


def offer_for(
    lane: LaneState, used: Usage, options: JobOptions, time: float, batch_items: int
) -> Offer | None:
    """What one more batch may have of the lane; None while its host is paused or fully given out."""
    if lane.origin == FILES:
        return Offer(Terms(_allowance(FILE_READERS)), batch_items)
    if closed := closure(lane, time):
        return Offer(Terms(None, closed), batch_items)
    if (lane.not_before or 0) > time:
        return None
    is_bucket = lane.origin.startswith(SCHEME)
    knows_robots = lane.robots_at is not None and time - lane.robots_at < ROBOTS_LIFETIME_SECONDS
    # Until robots.txt has been read, nobody knows how slowly the host wants to be crawled.
    stranger = not (is_bucket or knows_robots or options.ignore_robots)
    limits = host_limits(options, ours=is_bucket or lane.opened, crawl_delay=lane.crawl_delay)
    allowance = allowance_for(limits, used, exclusive=stranger or is_failing(lane))
    if allowance is None:
        return None
    most = 1 if is_failing(lane) else FIRST_CONTACT_ITEMS if stranger else batch_items
    if allowance.interval:  # as many as can start while the window is open
        most = max(1, min(most, int(allowance.window / allowance.interval)))
    return Offer(Terms(allowance, knows_robots=knows_robots), most)


def is_failing(lane: LaneState) -> bool:
    """It has been silent so often that only one request at a time goes out, to see whether it is back."""
    return lane.failures >= _patience(lane).failures


def closure(lane: LaneState, time: float) -> Closure | None:
    """Why the lane's remaining items end without a request, if they do."""
    if is_failing(lane) and time - (lane.down_since or time) >= _patience(lane).seconds:
        return Closure(str(lane.down_reason), f"the host gave no answer {lane.failures} times in a row")
    if (lane.not_before or 0) - time > MAX_PAUSE_SECONDS:
        return Closure(Reason.RATE_LIMITED, f"the host asked for a pause of over {MAX_PAUSE_SECONDS} s")
    if (lane.crawl_delay or 0) > MAX_CRAWL_DELAY_SECONDS:
        return Closure(
            Reason.ROBOTS, f"robots.txt asks for over {MAX_CRAWL_DELAY_SECONDS} s between requests"
        )
    return None


def host_limits(options: JobOptions, *, ours: bool, crawl_delay: float | None = None) -> HostLimits:
    """`ours`: a bucket, or a host on a network that the operator opened. Only given options limit those."""
    rate = (inf if ours else DEFAULT_HOST_RATE) if options.host_rate is None else options.host_rate or inf
    connections = options.host_connections or (inf if ours else DEFAULT_HOST_CONNECTIONS)
    return HostLimits(min(rate, 1 / crawl_delay) if crawl_delay else rate, connections)


def allowance_for(limits: HostLimits, used: Usage, *, exclusive: bool = False) -> Allowance | None:
    """What one more batch may have, or None while the host is fully given out."""
    if not limits.throttled and not exclusive:
        return _allowance(UNTHROTTLED_CONNECTIONS)
    shares = (
        1 if exclusive else int(max(1, min(limits.rate / RATE_PER_BATCH, limits.connections, MAX_SHARES)))
    )
    each = UNTHROTTLED_CONNECTIONS if limits.connections == inf else limits.connections // shares
    connections = int(min(each, limits.connections - used.connections))
    if connections < 1 or used.share + 1 / shares > 1 + _ROUNDING:
        return None
    return _allowance(connections, PACE_MARGIN * shares / limits.rate, 1 / shares)


def _allowance(connections: int, interval: float = 0.0, share: float = 0.0) -> Allowance:
    return Allowance(connections, interval, share, START_WINDOW_SECONDS, MAX_CRAWL_DELAY_SECONDS)


def _patience(lane: LaneState) -> Patience:
    return FOR_A_KNOWN_HOST if lane.answered else FOR_A_STRANGER
