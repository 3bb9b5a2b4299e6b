import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from reports.verdicts.bounds import lower_bound, upper_bound
from reports.verdicts.evidence import Image, whole_page
from reports.verdicts.near_copies import group_of_each
from reports.verdicts.policy import VerdictRules
from reports.verdicts.verdict import judge

RULES = VerdictRules()


def crawled(flagged, clear, pages=10):
    return [Image(n < flagged, pages={f"/{n % pages}"}) for n in range(flagged + clear)]


@given(st.integers(0, 200), st.integers(1, 200))
def test_the_bounds_are_the_exact_binomial_ones(hits, misses):
    sides = (
        binomtest(hits, hits + misses, alternative=side).proportion_ci(0.99) for side in ("greater", "less")
    )
    ours = lower_bound(hits, hits + misses, 0.99), upper_bound(hits, hits + misses, 0.99)
    assert ours == pytest.approx((next(sides).low, next(sides).high), abs=1e-8)


@pytest.mark.parametrize(
    ("flagged", "clear", "verdict"),
    [
        *[(0, 0, "unknown"), (1, 0, "unknown"), (4, 0, "mixed"), (5, 0, "adult"), (0, 28, "unknown")],
        *[(0, 29, "clean"), (2, 98, "clean"), (10, 90, "mixed"), (27, 73, "mixed"), (28, 72, "adult")],
    ],
)
def test_the_verdicts_limits(flagged, clear, verdict):
    assert judge(crawled(flagged, clear), RULES).verdict == verdict


@given(st.integers(0, 500), st.integers(0, 100), st.integers(0, 2), st.integers(0, 500))
def test_no_single_page_convicts_a_site(pile, clear, false_alarms, served):
    images = crawled(false_alarms, clear) + [Image(True, pages={"/pile"})] * pile
    assert judge(images + [Image(True)] * served, RULES).verdict != "adult"


def test_a_representative_list_does_not_convict_a_site_that_our_crawl_finds_clean():
    listed = [Image(True, sampled=True, listed=True)] * 5
    assert [judge(listed + seen, RULES).verdict for seen in ([], crawled(0, 29))] == ["adult", "mixed"]


@given(st.integers(0, 200), st.integers(0, 200))
def test_a_shared_host_is_never_adult(flagged, clear):
    trusting = VerdictRules(trust_self_label=True)
    assert judge(crawled(flagged, clear), trusting, shared=True, signs=["self_label"]).verdict != "adult"


@pytest.mark.parametrize(
    "paths",
    [
        "/threads/name.7/ /threads/name.7/page-2",
        "/viewtopic.php?t=7 /viewtopic.php?t=7&start=20",
        "/index.php?topic=7.0 /index.php?topic=7.15 /index.php?topic=7.msg31",
        "/discussion/7/name /discussion/7/name/p2",
        "/t/name/7 /t/name/7/41",
        "/topic/7-name/ /topic/7-name/page/3/",
        "/showthread.php?tid=7&page=2 /showthread.php?tid=7&page=3",
    ],
)
def test_a_threads_pages_are_one_page_and_another_thread_is_not(paths):
    [name] = {whole_page(f"https://forum.test{path}") for path in paths.split()}
    assert name != whole_page(f"https://forum.test{paths.split()[1].replace('7', '8')}")


@given(st.randoms(use_true_random=False), st.sampled_from([3, 60]))
def test_hashes_a_few_bits_apart_are_one_group_in_any_order(chance, count):
    originals = [hash((n, 1)) for n in range(count)]
    flips = [sum(1 << bit for bit in chance.sample(range(63), 6)) for _ in originals]
    hashes = originals + [value ^ flip for value, flip in zip(originals, flips, strict=True)]
    groups = group_of_each(hashes)
    assert groups[:count] == groups[count:]
    assert len(set(groups)) == count
    assert group_of_each(hashes[::-1]) == groups[::-1]
