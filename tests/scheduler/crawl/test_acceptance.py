import pytest
from hypothesis import given
from hypothesis import strategies as st

from reports.verdicts.verdict import Judgement
from scheduler.crawl.acceptance import Decision, Recheck, Standing, decide, doubtful, recheck_of
from store.codes import Cause, Verdict

ADULT, MIXED, CLEAN, UNKNOWN = Verdict


def found(verdict, flagged=0, images=30, review=False, settled=None):
    settled = verdict in (ADULT, CLEAN) if settled is None else settled
    return Judgement(verdict, Cause.TOO_FEW, "", images, flagged, 0, 1, review or verdict is MIXED, settled)


counts, truth, verdicts = st.integers(0, 40), st.booleans(), st.sampled_from(Verdict)
findings = st.builds(found, verdicts, counts, counts, truth, truth)


@given(findings, st.builds(Standing, st.just(ADULT), counts, counts, truth, truth, truth))
def test_only_a_clean_crawl_of_the_listed_server_releases_it(new, site):
    decision = decide(new, site)
    may = new.verdict is CLEAN and not site.changed and not site.elsewhere and not site.odd_port
    assert (decision is Decision.RELEASE) == may
    assert decision is not Decision.ACCEPT or new.verdict is ADULT


@given(findings, st.sampled_from([ADULT, CLEAN]))
def test_a_crawl_never_overturns_one_that_settled_the_site_while_it_ran(new, verdict):
    site = Standing(verdict, 30, 0, crawled=True, changed=True)
    assert decide(new, site) is Decision.OVERTAKEN
    assert recheck_of(new, site, Decision.OVERTAKEN) is None


@pytest.mark.parametrize(
    ("new", "site", "decision"),
    [
        (found(UNKNOWN, images=0), Standing(UNKNOWN), "accept"),
        (found(UNKNOWN, images=0), Standing(CLEAN, 30, crawled=True), "reject"),
        (found(UNKNOWN, review=True), Standing(CLEAN, 30, crawled=True), "accept"),
        (found(UNKNOWN, images=3), Standing(MIXED, 30, 9, crawled=True), "reject"),
        (found(CLEAN), Standing(MIXED, 30, 9, crawled=True), "accept"),
        (found(ADULT), Standing(MIXED, 30, 9, crawled=True, changed=True), "accept"),
        (found(CLEAN), Standing(UNKNOWN, 3, crawled=True, changed=True), "accept"),
    ],
)
def test_a_sample_is_replaced_only_by_one_that_says_more(new, site, decision):
    assert decide(new, site) == decision


def test_a_job_is_doubted_when_most_rechecks_fail_or_show_one_page():
    failed, confirmed = (Recheck.FAILED, None), (Recheck.CONFIRMED, 7)
    one, other = (Recheck.CLEANED, 1), (Recheck.CLEANED, 2)
    jobs = [[], [one], [one, failed], [one, failed, failed], [one, one, confirmed], [one, other, failed]]
    assert [doubtful(rechecks) for rechecks in jobs] == [0, 0, 0, 2, 2, 0]
