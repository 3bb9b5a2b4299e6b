"""Which new names get a row and a crawl of their own. Pure functions.

A domain can make up names without end. So each further name of one domain on one day needs more visits than
the last, and a flood shuts out neither other domains nor those of its own sites that people come back to.
"""

from collections import Counter
from collections.abc import Mapping
from math import ceil

from store.names.machine_names import is_machine_name
from store.names.source_names import registrable_domain

LOOKUPS_PER_VISIT = 3
"""A browser asks for A, AAAA and HTTPS records at once."""
MACHINE_NAMES = 4
SITE_NAMES = 50
MOST_OF_A_DOMAIN = 2000
ALL_NAMES = 50_000
MOST_OF_ALL = 200_000
SITE_WEIGHT = 100
"""Programs ask far more often than people, and their names would otherwise all go first."""


def has_room(name: str, lookups: int, of_domain: int, of_all: int) -> bool:
    """`of_domain` and `of_all` count the names that came in before it that day."""
    visits = ceil(lookups / LOOKUPS_PER_VISIT)
    if of_all >= min(ALL_NAMES * visits, MOST_OF_ALL):
        return False
    if name == registrable_domain(name):
        return True
    each = MACHINE_NAMES if is_machine_name(name) else SITE_NAMES
    return of_domain < min(each * visits, MOST_OF_A_DOMAIN)


def admit(lookups: Mapping[str, int], by_domain: Mapping[str, int], of_all: int) -> list[str]:
    """Those of these names that have room, the most visited first. The other two count as in `has_room`."""
    admitted: list[str] = []
    taken = Counter(by_domain)
    for name in sorted(lookups, key=lambda name: -lookups[name]):
        domain = registrable_domain(name)
        if has_room(name, lookups[name], taken[domain], of_all + len(admitted)):
            admitted.append(name)
            taken[domain] += 1
    return admitted


def demand_of(lookups: Mapping[str, int]) -> Counter[str]:
    """How urgent each name is, and each of their domains."""
    return with_domains(
        {name: count * (1 if is_machine_name(name) else SITE_WEIGHT) for name, count in lookups.items()}
    )


def with_domains(lookups: Mapping[str, int]) -> Counter[str]:
    """A domain's own front page is as much in demand as the most visited name below it.

    Its verdict covers them all, and it is often the only one of them that is a site.
    """
    demand = Counter(lookups)
    for name, count in lookups.items():
        domain = registrable_domain(name)
        demand[domain] = max(demand[domain], count)
    return demand
