"""The folder layout of the Toulouse (UT1) lists, which squidGuard and e2guardian read."""

from reports.blocklist.formats.draft import Draft, ipv4_addresses, outside_exceptions, two_lists
from reports.blocklist.rules import Rules, UrlEntry
from reports.blocklist.targets import url_of, without_www
from store.names.suffixes import is_image_name

MAX_LINE_LENGTH = 1000


def ut1(rules: Rules) -> Draft:
    (blocked, excepted), addresses = two_lists(rules), ipv4_addresses(rules)
    lines = [(entry.blocked, line) for entry in outside_exceptions(rules.urls) if (line := _line(entry))]
    urls = [line for is_blocked, line in lines if is_blocked]
    excepted_urls = [line for is_blocked, line in lines if not is_blocked]
    parts = {
        "adult/domains": [*blocked, *addresses],
        "adult/urls": list(dict.fromkeys(urls)),
        "allowed/domains": excepted,
        "allowed/urls": list(dict.fromkeys(excepted_urls)),
    }
    return Draft(parts, len(blocked), len(addresses), len(urls), len(excepted) + len(excepted_urls))


def _line(entry: UrlEntry) -> str | None:
    """Entries are raw prefixes: `?id=1` would block `?id=12`. Only a folder or an image file is safe."""
    url = url_of(entry.href)
    line = without_www(url.host) + url.path
    if ":" in url.host or len(line) > MAX_LINE_LENGTH:
        return None
    if is_image_name(url.path):
        return line
    if "." in url.path.rpartition("/")[2]:  # A page: with a slash added, it would match nothing.
        return None if entry.blocked else line
    return line.rstrip("/") + "/" if entry.prefix else None
