"""Lists with no syntax for a subdomain or an exception: an excepted name is simply left out."""

from reports.blocklist.formats.draft import MAIN, Draft, with_exceptions
from reports.blocklist.rules import Rules


def domains(rules: Rules) -> Draft:
    return with_exceptions(rules.exact_names, rules.domains)


def hosts(rules: Rules) -> Draft:
    # Without the second line, a client would still get the site's IPv6 address.
    return with_exceptions([f"0.0.0.0 {name}\n:: {name}" for name in rules.exact_names], rules.domains)


def urls(rules: Rules) -> Draft:
    blocked = [entry.href for entry in rules.urls if entry.blocked]
    return Draft({MAIN: blocked}, urls=len(blocked))
