"""No host name or URL, however odd, breaks a format or blocks anything else."""

import random
import re
from contextlib import suppress
from urllib.parse import unquote

import dns.zone
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reports.blocklist.formats import FORMATS, render
from reports.blocklist.listing import Overrides, Verdicts
from reports.blocklist.overrides import Action, set_overrides
from reports.blocklist.rules import Rules
from reports.blocklist.targets import TargetKind, front_page, parse_target, url_of
from store.errors import BadValue
from tests.support.filters import Filters
from tests.support.verdicts import set_verdicts, store_of

NAME = r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}"
LINES = {
    "domains": NAME,
    "hosts": rf"(?:0\.0\.0\.0|::) {NAME}",
    "adblock": rf"! Title: pixsieve|(?:@@)?\|\|{NAME}\^",
    "adguard": rf"! Title: pixsieve|(?:@@)?\|\|{NAME}\^(?:\$denyallow={NAME}(?:\|{NAME})*)?",
    "dnsmasq": rf"local=/{NAME}/|server=/{NAME}/#",
    "unbound": rf'server:|local-zone: "{NAME}\." always_(?:nxdomain|transparent)',
    "rpz": rf"\$TTL 300|@ (?:SOA|NS) [\w. ]+|(?:\*\.)?{NAME} CNAME (?:rpz-passthru)?\.",
    "squid": rf"\.{NAME}|[\d.]+",
    "squid-urls": r"\^https\?://\S{1,1000}",
    "urls": r"https?://[!-~]+",
    "ut1": rf"{NAME}(?:/[^\x00-\x1f]*)?",
    "nftables": r"add table inet pixsieve|(?:add|flush) set [\w {};]+|add element [\w ]+\{ [0-9a-f:.]+ \}",
}
ODD_LABELS = [
    *["*", "", "a b", 'a"b', "a\nb", "a;b", "a#b", "a\\b", "$ORIGIN", "@", "a|b^", "faß", "\u202e", "%2a"],
    *["-a", "a-", "_a", "0", "0x1", "A", "xn--", "xn--bcher-kva", "rpz-ip", "x" * 63, "x" * 64, "y" * 60],
]
ODD_PIECES = [
    *"//?&=.*+()[]{}|^$\\'\"#;~abé",
    *["..", ".jpg"],
    *["%2F", "%3F", "%23", "%25", "%20", "%0A", "%00", "%FF", "%%", "%"],
    *[" ", "\n", "z" * 600],
]

plain_hosts = st.lists(st.sampled_from(["a", "b", "ab", "a-b"]), min_size=1, max_size=4).map(
    lambda labels: ".".join([*labels, "test"])
)
odd_hosts = st.one_of(
    st.lists(st.sampled_from([*ODD_LABELS, "a", "test"]), min_size=1, max_size=6).map(".".join),
    st.ip_addresses().map(str),
    st.text(max_size=12),
)
paths = st.lists(st.sampled_from(ODD_PIECES), min_size=1, max_size=6).map("".join)
urls = st.builds("http://{}/{}".format, st.sampled_from(["a.test", "b.test", "[2001:db8::1]"]), paths)


def targets(texts):
    found = []
    for text in texts:
        with suppress(BadValue):
            found.append(parse_target(text))
    return [target for target in found if target.kind is not TargetKind.IMAGE]


def names(texts):
    return sorted({target.name for target in targets(texts)})


def nearest(host, states):
    """The rule for a host, as the docs give it: the longest name at or above it."""
    above = [name for name in states if f".{host}".endswith(f".{name}")]
    return states[max(above, key=len)] if above else None


def blocked_by(format, parts, host):
    """What the format's reader makes of the text."""
    text, exceptions = next(iter(parts.values())), parts.get("allow") or parts.get("allowed/domains", "")
    if format in ("domains", "hosts"):
        return host in text.split()
    if format in ("dnsmasq", "unbound"):
        found = re.findall(rf'(?m)^(.*?[/"]({NAME})(?:/|\.").*)$', text)
        return bool(nearest(host, {name: "local=" in line or "nxdomain" in line for line, name in found}))
    if format == "rpz":
        rules = dict(re.findall(r"(\S+) CNAME (\S+)", text))
        name = host
        while name and not any(f".{owner}".endswith(f".{name}") for owner in rules):
            name = name.partition(".")[2]  # a wildcard counts only at the closest name that exists
        return rules.get(host if name == host else f"*.{name}") == "."
    if format == "adguard":
        rules = re.findall(rf"(?m)^(@@)?\|\|({NAME})\^(?:\$denyallow=(.*))?$", text)
        applying = {
            bool(opens)
            for opens, name, holes in rules
            if nearest(host, {name: True}) and not nearest(host, dict.fromkeys(holes.split("|"), True))
        }
        return applying == {False}
    listed, excepted = (
        dict.fromkeys(re.findall(rf"(?m)^(?:@@)?[|.]*({NAME})\^?$", lines), True)
        for lines in (re.sub("@@.*", "", text), exceptions)
    )
    return bool(nearest(host, listed) and not nearest(host, excepted))


def shown(text):
    return text.parts, text.entries, text.left_out, text.digest, text.filled


@settings(max_examples=300)
@given(*[st.lists(plain_hosts, max_size=5)] * 4, st.lists(plain_hosts, min_size=5, max_size=10))
@example(["a.test"], [], [], ["b.b.a.test"], ["a.b.a.test", "b.a.test"])
def test_every_format_blocks_what_the_rules_say_and_never_more(adult, clean, blocked, allowed, others):
    judged = dict.fromkeys(clean, False) | dict.fromkeys(adult, True)
    ordered = dict.fromkeys(blocked, True) | dict.fromkeys(allowed, False)
    rules = Rules(Verdicts(adult, clean), Overrides(blocked, allowed), others)
    known = {*judged, *ordered, *others}
    without_clean = dict.fromkeys(adult, True)
    for format in ("rpz", "unbound", "dnsmasq", "squid", "adblock", "adguard", "ut1", "domains", "hosts"):
        text, lines = render(format, rules), FORMATS[format].draft(rules).parts
        has_scoped_exceptions = format in ("squid", "adguard", "domains", "hosts")
        for host in known | {f"new.{host}" for host in known}:
            ruled = nearest(host, ordered)
            assert rules.for_host(host).blocked == bool(nearest(host, judged) if ruled is None else ruled)
            verdicts = judged if has_scoped_exceptions else without_clean
            wanted = bool(nearest(host, verdicts) if ruled is None else ruled)
            below_an_exception = any(
                nearest(name.partition(".")[2], ordered) is False for name in blocked
            ) or (format == "squid" and text.left_out["domains"])
            lossy = format in ("squid", "adblock", "ut1") and below_an_exception
            whole = not lossy and (host in known or not FORMATS[format].exact_names)
            found = blocked_by(format, text.parts, host)
            assert found in ({wanted} if whole else {wanted, False}), format
            assert FORMATS[format].blocks(lines, front_page(host)) == found, format


def test_no_file_is_empty_if_its_format_has_comments():
    for format in set(FORMATS) - {"domains", "urls"}:
        assert all(render(format, Rules(Verdicts(), Overrides())).parts.values()), format


def test_only_a_persons_allow_becomes_an_exception_that_beats_other_lists():
    rules = Rules(Verdicts(["a.test"], ["clean.a.test"]), Overrides([], ["ok.clean.a.test"]))
    for format in ("rpz", "unbound", "dnsmasq", "adblock", "ut1"):
        text = "".join(render(format, rules).parts.values())
        assert "ok.clean.a.test" in text, format
        if format != "rpz":  # which must block the names between by name
            assert "clean" not in text.replace("ok.clean", ""), format
    assert "\nclean.a.test CNAME .\n" in render("rpz", rules).text
    assert "@@||clean" not in render("adguard", rules).text


@settings(max_examples=300)
@given(
    st.lists(odd_hosts, max_size=5), *[st.lists(odd_hosts | urls, max_size=4)] * 2, st.lists(urls, max_size=4)
)
def test_odd_names_give_only_lines_of_the_formats_own_grammar(stored, blocked, allowed, flagged):
    """Stored names are taken raw, as if every earlier check had failed."""
    verdicts = Verdicts([name for name in stored if "/" not in name], [], {"a.test": flagged})
    rules = Rules(verdicts, Overrides(names(blocked), names(allowed)))
    for format, grammar in LINES.items():
        parts = render(format, rules).parts
        for line in "".join(parts.values()).split("\n")[:-1]:
            assert re.fullmatch(f"{grammar}|[#!;] pixsieve: [a-z ]+", line), (format, line)
        assert not blocked_by(format, parts, "bystander.example")
    dns.zone.from_text(render("rpz", rules).text, "z" * 63)


@settings(max_examples=400)
@given(urls, st.lists(urls, max_size=4), paths, st.booleans())
def test_a_url_pattern_matches_its_url_and_no_other(text, others, suffix, ordered):
    hrefs = [url_of(name).href for name in names([text]) if "/" in name]
    rules = Rules(Verdicts(urls={"a.test": hrefs * (not ordered)}), Overrides(hrefs * ordered))
    patterns = [
        line.replace("[[:blank:]]", " ") for line in FORMATS["squid-urls"].draft(rules).parts["block"]
    ]
    for name in names([text, text + suffix, f"http://c.test/?{text}", *others]):
        if "/" in name:
            url = url_of(name)
            seen = unquote(url.href, errors="surrogateescape")
            matches = any(re.search(pattern.replace("$)", r"\Z)"), seen) for pattern in patterns)
            assert matches == (bool(patterns) and rules.for_url(url).blocked) or seen.endswith("\n")


def test_the_order_of_the_rules_does_not_change_a_list():
    hosts, hrefs = ["b.test", "a.test", "c.a.test"], ["http://m.test/2.jpg", "http://m.test/1.jpg"]
    one, other = (
        Rules(Verdicts(hosts[::step], [], {"m.test": hrefs[::step]}), Overrides()) for step in (1, -1)
    )
    assert [shown(render(format, one)) for format in FORMATS] == [
        shown(render(format, other)) for format in FORMATS
    ]


@pytest.fixture(scope="module")
def odd(new_pixsieve):
    """A store with hundreds of the oddest names that pixsieve accepts, and some that it never would."""
    chance, pixsieve = random.Random(0), new_pixsieve()
    labels = [*ODD_LABELS, "a", "b", "a-b"]
    hosts = [".".join([*chance.choices(labels, k=chance.randint(1, 3)), "example"]) for _ in range(900)]
    hosts += [".".join([*["w" * 60] * 3, "w" * length, "example"]) for length in (1, 58, 62, 63)]
    hrefs = [f"http://urls.test/{n}{''.join(chance.choices(ODD_PIECES, k=3))}" for n in range(100, 400)]
    meant = re.compile(r"[^/]+\.example|http://urls\.test/\d.*")
    usable = [target for target in dict.fromkeys(targets(hosts + hrefs)) if meant.fullmatch(target.name)]
    store = store_of(pixsieve)
    set_verdicts(store, "adult", [f"{label}.raw.test" for label in ODD_LABELS])
    allowed = [target for target in usable if target.kind is TargetKind.DOMAIN][::5]
    set_overrides(store, Action.BLOCK, usable, author="test", force=True)
    set_overrides(store, Action.ALLOW, allowed, author="test", force=True)
    states = {target.name: target not in allowed for target in usable if target.kind is TargetKind.DOMAIN}
    return pixsieve, states, [target.name for target in usable if target.kind is TargetKind.URL]


@pytest.mark.parametrize("recipe", ["Unbound with RPZ", "Unbound with local zones", "dnsmasq"])
def test_real_resolvers_load_the_oddest_names(odd, recipe):
    pixsieve, states, _ = odd
    hosts = [name for name in states if "RPZ" not in recipe or len(name) <= 187]
    assert len(hosts) > 40
    with Filters(pixsieve) as filters:
        resolver = filters.resolver(recipe)
        assert {host: resolver.blocks(host) for host in hosts} == {host: states[host] for host in hosts}
        assert not any(map(resolver.blocks, ["bystander.example", "bystander.raw.test", "raw.test"]))


@pytest.mark.parametrize("recipe", ["Squid with lists", "Squid with the helper"])
def test_real_squid_loads_the_oddest_names_and_urls(odd, web, recipe):
    pixsieve, states, hrefs = odd
    with Filters(pixsieve) as filters:
        proxy = filters.squid(filters.follow(recipe), web)
        passed = [href for href in hrefs if not proxy.blocks(href)]
        written = (filters.folder / "pixsieve-urls").read_text() if "lists" in recipe else "urls.test/"
        assert not [href for href in passed if "helper" in recipe or href[12:20] in written]
        assert len(passed) < len(hrefs) / 2
        neighbours = [
            href.replace("urls.test", host) for href in hrefs[::4] for host in ("urls.test/x", "urlsxtest")
        ]
        bystanders = [f"http://{name}/" for name, blocked in states.items() if not blocked]
        assert not list(filter(proxy.blocks, ["http://urls.test/", *neighbours, *bystanders]))
