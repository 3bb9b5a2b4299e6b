"""`check` drafts only the rules near a URL. That must give the answer of the whole list."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pixsieve.policies import with_verdict_rules
from reports.blocklist.check import check
from reports.blocklist.effects import effects_on
from reports.blocklist.listing import Overrides, Verdicts
from reports.blocklist.nearby import Nearby
from reports.blocklist.publishing import current_list
from reports.blocklist.rules import Rules
from reports.blocklist.targets import url_of
from reports.verdicts.policy import load_policy
from reports.verdicts.policy_change import change_policy
from tests.support.verdicts import set_verdicts

hosts = st.sampled_from(["a.test", "b.a.test", "c.b.a.test", "ba.test", "192.0.2.1"])
paths = st.sampled_from(
    [
        "/x",
        "/x/",
        "/x/y",
        "/X/y.jpg",
        "/x/y.jpg",
        "/x/y.jpg?w=1",
        "/x/y.jpg?token=1",
        "/%78/y.jpg",
        "/x//y.jpg",
        "/?q",
    ]
)
urls = st.builds("http://{}{}".format, hosts, paths)


def few(values):
    return st.lists(values, max_size=3, unique=True).map(sorted)


@settings(max_examples=400)
@given(
    st.builds(Verdicts, few(hosts), few(hosts), st.dictionaries(hosts, few(urls), max_size=2)),
    st.builds(
        Overrides,
        few(hosts | urls),
        few(hosts | urls),
        st.dictionaries(st.just("ab" * 32), few(urls)),
        few(hosts | urls),
        few(hosts),
    ),
    few(urls | hosts.map("http://{}/".format)),
)
def test_the_rules_near_a_url_decide_as_the_whole_list_does(verdicts, overrides, asked):
    whole = Rules(verdicts, overrides)
    flagged = [href for hrefs in verdicts.urls.values() for href in hrefs]
    for url in map(url_of, [*asked, *flagged, *overrides.blocked]):
        near = Nearby(None, url, url.host).rules(verdicts, overrides, ())
        assert effects_on(near, url) == effects_on(whole, url)


@pytest.mark.parametrize("shared_hosts", [("social.test /u/*",), ()])
def test_check_finds_a_tenant_in_any_spelling_and_under_any_policy(store, shared_hosts):
    with store.read() as connection:
        policy = with_verdict_rules(load_policy(connection), shared_hosts=shared_hosts)
    change_policy(store, policy, confirmed=True)
    set_verdicts(store, "adult", ["social.test/u/Dora", "social.test/u/%C3%89ve"])
    whole = current_list(store).rules
    for name in ("Dora", "dora", "%44ora", "/Dora", "%c3%89ve", "Doran", "%00"):
        for url in (url_of(f"{host}/u/{name}/a.jpg") for host in ("social.test", "web.social.test")):
            with store.snapshot() as connection:
                answer = check(connection, url.href)
            assert answer["filters"] == [effect._asdict() for effect in effects_on(whole, url)], url.href
            assert answer["blocked"] == whole.for_url(url).blocked
