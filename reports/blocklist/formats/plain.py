"""Lists with no syntax for a subdomain or an exception: an excepted name is simply left out."""

from reports.blocklist.formats.draft import MAIN, Draft, Parts, with_exceptions
from reports.blocklist.rules import Rules, with_www
from store.names.signed_urls import without_signature
from store.names.urls import Url


def domains(rules: Rules) -> Draft:
    return with_exceptions(rules.exact_names, rules.domains)


def hosts(rules: Rules) -> Draft:
    return with_exceptions([_addresses(name) for name in rules.exact_names], rules.domains)


def hosts_lines(domains: list[str]) -> list[str]:
    return list(map(_addresses, with_www(domains)))


def urls(rules: Rules) -> Draft:
    blocked = [entry.href for entry in rules.urls if entry.blocked]
    return Draft({MAIN: list(dict.fromkeys(blocked))}, urls=len(blocked))


def domains_block(parts: Parts, url: Url) -> bool:
    return url.host in parts[MAIN]


def hosts_block(parts: Parts, url: Url) -> bool:
    return _addresses(url.host) in parts[MAIN]


def urls_block(parts: Parts, url: Url) -> bool:
    return (without_signature(url) or url).href in parts[MAIN]


def _addresses(name: str) -> str:
    # Without the second line, a client would still get the site's IPv6 address.
    return f"0.0.0.0 {name}\n:: {name}"
