from math import inf

from hypothesis import given
from hypothesis import strategies as st

from scheduler.handout.politeness import HostLimits, Usage, allowance_for, host_limits
from store.queue.job_options import JobOptions


@given(st.floats(0.01, 5000) | st.just(inf), st.integers(1, 200), st.integers(0, 200))
def test_the_batches_together_stay_within_a_hosts_limits(rate, connections, lingering):
    limits, used, given_out = HostLimits(rate, connections), Usage(0, min(lingering, connections - 1)), []
    while allowance := allowance_for(limits, used):
        given_out.append(allowance)
        used = Usage(used.share + allowance.share, used.connections + allowance.connections)
    assert given_out
    assert used.connections <= connections
    assert rate == inf or sum(1 / allowance.interval for allowance in given_out) <= rate


def test_our_own_hosts_are_limited_only_by_what_was_asked_for():
    assert host_limits(JobOptions(), ours=False) == (10, 4)
    assert host_limits(JobOptions(host_rate=0), ours=False) == (inf, 4)
    assert host_limits(JobOptions(), ours=True) == (inf, inf)
    assert host_limits(JobOptions(host_rate=3), ours=True) == (3, inf)
    assert host_limits(JobOptions(), ours=True, crawl_delay=4) == (0.25, inf)
