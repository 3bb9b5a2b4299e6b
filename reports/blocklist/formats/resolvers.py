"""Configuration for dnsmasq and Unbound. In both, the longest matching name decides."""

from reports.blocklist.formats.draft import Draft, with_exceptions
from reports.blocklist.rules import Rules


def dnsmasq(rules: Rules) -> Draft:
    lines = [f"local=/{name}/" if blocked else f"server=/{name}/#" for name, blocked in rules.domains.items()]
    return with_exceptions(lines, rules.domains)


def unbound(rules: Rules) -> Draft:
    lines = [
        f'local-zone: "{name}." {"always_nxdomain" if blocked else "always_transparent"}'
        for name, blocked in rules.domains.items()
    ]
    return with_exceptions(["server:", *lines], rules.domains)
