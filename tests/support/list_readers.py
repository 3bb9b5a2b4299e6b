"""What each filter does with a list's text, by the filter's own rules. It shares no code with the formats."""

import re
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

import dns.name
import dns.zone


def filters_of(lists):
    """`lists` has each format's files. Return a function from URL to blocked, for each filter of `check`."""
    names, patterns = lists["squid"], lists["squid-urls"]
    domain, allowed_domain = _dstdomain(names["block"]), _dstdomain(names["allow"])
    pattern, allowed_pattern = _url_regex(patterns["block"]), _url_regex(patterns["allow"])
    resolvers = {
        "domains": set(_lines(lists["domains"]["block"])).__contains__,
        "hosts": _hosts(lists["hosts"]["block"]),
        "adblock": pi_hole(lists["adblock"]),
        "adguard": adguard(lists["adguard"]["block"]),
        "dnsmasq": _longest_match(lists["dnsmasq"]["block"], r"local=/(.+)/", r"server=/(.+)/#"),
        "unbound": _longest_match(
            lists["unbound"]["block"].replace("server:\n", ""),
            r'local-zone: "(.+)\." always_nxdomain',
            r'local-zone: "(.+)\." always_transparent',
        ),
        "rpz": _rpz(lists["rpz"]["block"]),
    }
    addresses = re.findall(
        r"(?m)^add element inet pixsieve blocked_v[46] \{ (\S+) \}$", lists["nftables"]["block"]
    )
    return {name: _in_dns(blocks) for name, blocks in resolvers.items()} | {
        "urls": lambda url: url.partition("?token=")[0] in _lines(lists["urls"]["block"]),
        "nftables": lambda url: _host(url) in addresses,
        "squid": lambda url: domain(url) and not allowed_domain(url),
        "squid-urls": lambda url: pattern(url) and not allowed_pattern(url),
        "squid+squid-urls": lambda url: (
            (pattern(url) or (domain(url) and not allowed_domain(url))) and not allowed_pattern(url)
        ),
        "ut1": _ut1(lists["ut1"], "urls", _squidguard_has),
        "ut1+e2guardian": _ut1(lists["ut1"], "urls.e2guardian", _e2guardian_has),
    }


def is_within(host, domain):
    return f".{host}".endswith(f".{domain}")


def _host(url):
    return urlsplit(url).hostname


def _lines(text, comment="#"):
    return [line for line in text.splitlines() if line and not line.startswith(comment)]


def _in_dns(blocks):
    def blocked(url):
        try:
            ip_address(_host(url))
        except ValueError:
            return blocks(_host(url))
        return False  # nobody looks an address up

    return blocked


def _hosts(text):
    records = {tuple(line.split()) for line in _lines(text)}
    return lambda host: {("0.0.0.0", host), ("::", host)} <= records


def pi_hole(parts):
    """It takes blocks from one list and exceptions from another, and drops any other line."""
    blocked = re.findall(r"(?m)^\|\|([\w.-]+)\^$", parts["block"])
    allowed = re.findall(r"(?m)^@@\|\|([\w.-]+)\^$", parts["allow"])
    return lambda host: _any_holds(blocked, host) and not _any_holds(allowed, host)


def adguard(text):
    rules = [
        re.fullmatch(r"(@@)?\|\|([\w.-]+)\^(?:\$denyallow=(.+))?", line).groups("")
        for line in _lines(text, "!")
    ]

    def blocks(host):
        marks = [
            mark
            for mark, name, but in rules
            if is_within(host, name) and not _any_holds(but.split("|"), host)
        ]
        return bool(marks) and "@@" not in marks

    return blocks


def _longest_match(text, block, exception):
    zones = {}
    for line in _lines(text):
        blocked = re.fullmatch(block, line)
        name = (blocked or re.fullmatch(exception, line))[1]
        assert name not in zones, f"{name} is there twice"
        zones[name] = bool(blocked)
    return lambda host: zones.get(
        max((name for name in zones if is_within(host, name)), key=len, default=""), False
    )


def _rpz(text):
    """RFC 4592: a wildcard answers only directly below the closest name that exists, records or not."""
    zone = dns.zone.from_text(text, "pixsieve.rpz.")
    actions = {str(name): data.target == dns.name.root for name, _, data in zone.iterate_rdatas("CNAME")}

    def blocks(host):
        closest = host
        while closest and not any(is_within(owner, closest) for owner in actions):
            closest = closest.partition(".")[2]
        return actions.get(host if closest == host else f"*.{closest}", False)

    return blocks


def _dstdomain(text):
    lines = _lines(text)
    domains = [line[1:] for line in lines if line.startswith(".")]
    nested = [one for one in domains if sum(is_within(one, other) for other in domains) > 1]
    assert not nested, f"Squid does not start with {nested} beside their parents"
    return lambda url: _host(url) in lines or _any_holds(domains, _host(url))


def _url_regex(text):
    patterns = [
        re.compile(word.replace("[[:blank:]]", r"[ \t]")) for line in _lines(text) for word in line.split()
    ]
    return lambda url: any(pattern.search(unquote(url)) for pattern in patterns)


def _ut1(parts, url_file, has_url):
    def is_in(category, url):
        split, lines = urlsplit(url), _lines(parts[f"{category}/{url_file}"])
        path = unquote(split.path + "?" * bool(split.query) + split.query).lower()
        domains = _lines(parts[f"{category}/domains"])
        return _any_holds(domains, split.hostname) or any(
            has_url(line, split.hostname, path) for line in lines
        )

    return lambda url: is_in("adult", url) and not is_in("allowed", url)


def _squidguard_has(line, host, path):
    """A raw prefix, which ends at the line's first space."""
    return (re.sub(r"^(www|web|ftp)\d*\.", "", host) + path.replace(" ", "%20")).startswith(line.split()[0])


def _e2guardian_has(line, host, path):
    """It tries each domain above the host too, and a match must end where a part of the URL does."""
    domain, _, start = line.partition("/")
    return is_within(host, domain) and bool(re.match(re.escape(f"/{start}".rstrip("/")) + "([/?&=]|$)", path))


def _any_holds(domains, host):
    return any(is_within(host, domain) for domain in domains)
