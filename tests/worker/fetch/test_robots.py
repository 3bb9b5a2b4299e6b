import ast
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from worker.fetch.web.robots import Robots


def allows(text, path):
    return Robots.parse(text).allows(f"http://a.test{path}")


@pytest.mark.parametrize("agent", ["pixsieve", "PixSieve/1.0", "pixsieve # us"])
def test_our_own_group_replaces_the_general_one(agent):
    text = f"User-agent: *\nDisallow: /\n\nUser-agent: {agent}\nDisallow: /private"
    assert allows(text, "/a")
    assert not allows(text, "/private/a")


@pytest.mark.parametrize("agent", ["pix", "pixsieve-news", "sieve", ""])
def test_a_group_for_a_similar_name_is_not_ours(agent):
    assert allows(f"User-agent: {agent}\nDisallow: /", "/a")


def test_an_empty_group_of_our_own_allows_everything():
    assert allows("User-agent: *\nDisallow: /\nUser-agent: pixsieve\nDisallow:", "/a")


def test_a_byte_order_mark_does_not_hide_the_first_group():
    assert not allows("\ufeffUser-agent: *\rDisallow: /", "/a")


def test_an_undecodable_rule_does_not_spoil_the_others():
    assert not allows("User-agent: *\nDisallow: /\udce9\nDisallow: /a", "/a")


def test_other_records_do_not_split_a_group():
    assert not allows("User-agent: pixsieve\nNoindex: /x\nUser-agent: other\nDisallow: /", "/a")


@pytest.mark.parametrize(
    ("value", "delay"), [("2.5", 2.5), ("-1", None), ("nan", None), ("inf", None), ("x", None)]
)
def test_crawl_delay_comes_from_our_group_and_is_a_sane_number(value, delay):
    text = f"User-agent: other\nCrawl-delay: 99\nUser-agent: *\nCrawl-delay: {value}"
    assert Robots.parse(text).crawl_delay == delay


@pytest.mark.parametrize(
    ("lines", "delay"),
    [
        ("User-agent: *|Crawl-delay: 1||User-agent: other|Crawl-delay: 99|Disallow: /x", 1),
        ("User-agent: *|Crawl-delay: 1|User-agent: pixsieve|Crawl-delay: 2|User-agent: b|Crawl-delay: 9", 2),
        ("User-agent: *|User-agent: other|Disallow: /x|Crawl-delay: 3", 3),
    ],
)
def test_a_delay_belongs_to_the_agents_right_above_it(lines, delay):
    assert Robots.parse(lines.replace("|", "\n")).crawl_delay == delay


def test_sitemaps_are_web_urls_each_once():
    text = "Sitemap: HTTP://A.test/s.xml\nsitemap:http://a.test/s.xml\nSitemap: file:///s.xml"
    assert Robots.parse(text).sitemaps == ["http://a.test/s.xml"]


def test_thousands_of_agents_sharing_thousands_of_rules_are_read():
    agents = "".join(f"User-agent: a{n}\n" for n in range(12_000))
    rules = "".join(f"Disallow: /{n}/\n" for n in range(12_000))
    assert not allows(f"{agents}User-agent: *\n{rules}", "/11999/a")


@given(
    st.lists(
        st.sampled_from(["User-agent:", "*", "Disallow:", "Allow ", "/", "\n", "$", "%", "é", "#", "\x85"])
    )
)
def test_any_text_parses_and_robots_txt_itself_is_always_allowed(pieces):
    assert allows("".join(pieces), "/robots.txt")


def standard_cases(folder):
    field = re.compile(r'(\w+):\s*((?:"(?:[^"\\]|\\.)*"\s*)+|\w+)')
    for file in sorted(folder.glob("*.textproto")):
        case = {}
        for name, value in field.findall(file.read_text()):
            case[name] = ast.literal_eval(f"({value})") if value[0] == '"' else value
            if name == "expected_outcome":
                yield file.stem, dict(case)


def test_the_standard_cases_pass_apart_from_the_documented_ones(data):
    cases = list(standard_cases(data / "crawl/robots"))
    different = {
        (name, case["useragent"], case["testurl"])
        for name, case in cases
        if Robots.parse(case["robotstxt"], case["useragent"]).allows(case["testurl"])
        != (case["expected_outcome"] == "ALLOWED")
    }
    assert len(cases) > 60
    # RFC 9309, 2.2.2 has both sides normalised before they are compared; Google leaves that to its caller.
    assert different == {
        ("non-ascii-paths", "FooBot", "http://foo.bar/foo/bar/baz"),
        ("non-ascii-paths", "FooBot", "http://foo.bar/foo/bar/ツ"),
    }
