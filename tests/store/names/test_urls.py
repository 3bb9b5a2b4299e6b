import json

import ada_url
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from store.names.urls import BadUrl, Url, is_address, is_host_name, parse_url, redact


def test_a_url_is_split_into_canonical_parts():
    assert parse_url(" HTTP://Bob:pw@Faß.Example.:8080/a/../b c?q=1#top") == Url(
        href="http://xn--fa-hia.example.:8080/b%20c?q=1",
        scheme="http",
        host="xn--fa-hia.example",
        port=8080,
        origin="http://xn--fa-hia.example.:8080",
        path="/b%20c?q=1",
        userinfo="Bob:pw",
    )


@pytest.mark.parametrize(
    ("text", "host", "port"),
    [
        ("https://a.test:443/", "a.test", 443),
        ("http://[0:0::1]/", "::1", 80),
        ("http://[::1]:81/", "::1", 81),
        ("http://0x7f.1/", "127.0.0.1", 80),
        ("http://2130706433/a", "127.0.0.1", 80),
        ("http://my_blog-.a.test/", "my_blog-.a.test", 80),
    ],
)
def test_host_and_port_are_those_that_a_browser_connects_to(text, host, port):
    url = parse_url(text)
    assert (url.host, url.port) == (host, port)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "a.test",
            "ftp://a.test/",
            "file:///a",
            "s3://b/k",
            "blob:http://a.test/x",
            "http://a.test/\ud800",
        ),
        *("http://*.example/", 'http://a"b.example/', "http://a..test/", "http://a.test../", "http://./"),
        *(
            "http://a.test:99999/",
            "http://1.2.3.4.5/",
            f"http://{'a' * 64}.test/",
            f"http://{'a.' * 130}test/",
        ),
    ],
)
def test_other_schemes_and_odd_hosts_are_refused(text):
    with pytest.raises(BadUrl):
        parse_url(text)


@pytest.mark.parametrize("path", ["a" * 100, "é" * 20])
def test_the_length_limit_holds_before_and_after_escaping(path):
    with pytest.raises(BadUrl, match="limit of 100 bytes"):
        parse_url(f"http://a.test/{path}", max_bytes=100)


@pytest.mark.parametrize(
    "text",
    [
        "ftp://bob:secret@a.test/",
        "http://bob:secret@*.test/",
        "http://bob:my secret/#@a.test",
        "bob:secret@a",
    ],
)
def test_an_error_never_holds_credentials(text):
    with pytest.raises(BadUrl) as caught:
        parse_url(text)
    assert "secret" not in str(caught.value)
    assert "bob" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see http://bob:pw@a.test/x and s3://key:se/cr+et@b/k", "see http://a.test/x and s3://b/k"),
        ("redis://:pw@a.test:6379/0", "redis://a.test:6379/0"),
        ("'https://token@a.test'", "'https://a.test'"),
        ("http://bob:p@ss@a.test/", "http://a.test/"),
        ("http://bob:p#ss@a.test/", "http://a.test/"),
        ("http:bob:pw@a.test", "http:a.test"),
        ("line 3: bob:pw@a.test/x", "line 3: a.test/x"),
        ("http://a.test/?to=http://bob:pw@b.test/", "http://a.test/?to=http://b.test/"),
        ("https://a.test:8443/@bob/logo@2x.png from bob@a.test", None),
    ],
)
def test_redact_removes_credentials_and_nothing_else(text, expected):
    assert redact(text) == (expected or text)


@pytest.mark.parametrize("piece", ["http:", ":\\\\", "://a:", "a:,", "a,"])
def test_redact_finishes_on_long_repetitive_text(piece):
    assert redact("@ " + piece * 100_000).endswith(piece)


def test_host_names_and_addresses_are_told_apart_strictly():
    names = ["a.test", "xn--fa-hia.example", "localhost", "1a.test"]
    addresses = ["192.0.2.1", "2001:db8::a"]
    neither = [
        "",
        "A.test",
        "a.test.",
        "a.test\n",
        "é.test",
        "*.test",
        "-i",
        "a.1",
        "a.0x1",
        "[::1]",
        "fe80::1%1",
    ]
    texts = names + addresses + neither
    assert list(filter(is_host_name, texts)) == names
    assert list(filter(is_address, texts)) == addresses


PIECES = [*"/.?#%@:\\'^|{`[ \ta0A&=;~é", "..", "%2e", "%2E", "xn--", "0x", ":80", ".test"]


@settings(max_examples=1000)
@given(st.sampled_from(["http://", "https://a.test/"]), st.lists(st.sampled_from(PIECES), max_size=8))
def test_the_fast_path_agrees_with_ada_and_parsing_again_changes_nothing(start, pieces):
    text = start + "".join(pieces)
    try:
        url = parse_url(text)
    except BadUrl:
        return
    expected = ada_url.URL(text)
    expected.username = expected.password = ""
    assert url.href == expected.href.partition("#")[0] == url.origin + url.path
    assert parse_url(url.href) == url._replace(userinfo="")


def test_the_web_platform_cases_pass_except_for_hosts_that_dns_cannot_hold(data):
    cases = json.loads((data / "crawl/urls/urltestdata.json").read_text())
    parsed, refused = 0, set()
    for case in filter(lambda case: isinstance(case, dict), cases):
        valid = not case.get("failure") and case["protocol"] in ("http:", "https:")
        try:
            url = parse_url(case["input"], case["base"])
        except BadUrl:
            if valid:
                refused.add(case["hostname"])
            continue
        assert valid, case
        assert url.origin == f"{case['protocol']}//{case['host']}", case
        assert url.path.removesuffix("?") == (case["pathname"] + case["search"]).removesuffix("?"), case
        parsed += 1
    assert parsed > 200
    assert refused == {".", "..", "foo.09..", "!\"$&'()*+,-.;=_`{}~"}
