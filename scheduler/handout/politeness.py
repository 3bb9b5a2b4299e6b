"""Sharing a host's allowance among batches. Pure decisions: scheduler.handout.turns applies them."""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from store.queue.job_options import DEFAULT_HOST_CONNECTIONS, DEFAULT_HOST_RATE, JobOptions
from store.queue.leases import START_WINDOW_SECONDS, Allowance

UNTHROTTLED_CONNECTIONS = 16
"""For each batch."""
PACE_MARGIN = 1.03
"""Requests do not arrive as evenly as they leave."""
RATE_PER_BATCH = 50
"""A host that allows less than twice this many requests a second is given to one batch at a time, which
spaces its requests exactly. A faster one would outrun a single process, so it is shared."""
MAX_SHARES = 16
_ROUNDING = 1e-6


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


def host_limits(options: JobOptions, *, ours: bool, crawl_delay: float | None = None) -> HostLimits:
    """`ours`: a bucket, or a host on a network that the operator opened. Only given options limit those."""
    rate = (inf if ours else DEFAULT_HOST_RATE) if options.host_rate is None else options.host_rate or inf
    connections = options.host_connections or (inf if ours else DEFAULT_HOST_CONNECTIONS)
    return HostLimits(min(rate, 1 / crawl_delay) if crawl_delay else rate, connections)


def allowance_for(limits: HostLimits, used: Usage, *, exclusive: bool = False) -> Allowance | None:
    """What one more batch may have, or None while the host is fully given out."""
    if not limits.throttled and not exclusive:
        return Allowance(UNTHROTTLED_CONNECTIONS)
    shares = (
        1 if exclusive else int(max(1, min(limits.rate / RATE_PER_BATCH, limits.connections, MAX_SHARES)))
    )
    each = UNTHROTTLED_CONNECTIONS if limits.connections == inf else limits.connections // shares
    connections = int(min(each, limits.connections - used.connections))
    if connections < 1 or used.share + 1 / shares > 1 + _ROUNDING:
        return None
    return Allowance(connections, PACE_MARGIN * shares / limits.rate, 1 / shares)


def items_within(allowance: Allowance, most: int) -> int:
    """As many as can start while the batch's window is open."""
    return max(1, min(most, int(START_WINDOW_SECONDS / allowance.interval))) if allowance.interval else most
