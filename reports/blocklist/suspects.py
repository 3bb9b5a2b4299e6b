"""Which changes of the list are suspect, and wait for a person. docs/filters.md gives the rules.

A change has traits, such as its job or a picture that it rests on. Changes that share a trait count together
for a day, so a mass change cannot pass in steps, and holding it back holds nothing else.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from reports.verdicts.policy import DAY_SECONDS

FREE_REMOVALS = 10
FREE_ADDITIONS = 50
FREE_UNRELATED_ADDITIONS = 500
"""A young list grows by many sites a day that have nothing to do with each other."""
MAX_REMOVED_SHARE = 0.25
MAX_ADDED_SHARE = 0.5
TRAITS_COUNTED = 5000
HOW_TO_CONFIRM = "See it with `pixsieve export --diff`; if it is right, run `pixsieve export --confirm`."


class Kinship(StrEnum):
    """What changes may have in common, the most telling first."""

    UPGRADE = "upgrade"
    POLICY = "policy"
    EXPIRY = "expiry"
    PICTURE = "picture"
    PARENT = "parent"
    JOB = "job"
    MOMENT = "moment"
    DAY = "day"
    EMPTYING = "emptying"


_SUBJECTS = {
    Kinship.UPGRADE: "Changes from before the upgrade",
    Kinship.POLICY: "A change of policy",
    Kinship.EXPIRY: "Evidence that has expired",
    Kinship.PICTURE: "Sites that show the same pictures",
    Kinship.PARENT: "Sites below {}",
    Kinship.JOB: "The verdicts of job {}",
    Kinship.MOMENT: "Changes that came at once",
    Kinship.DAY: "One day's changes, beyond those that have passed,",
    Kinship.EMPTYING: "The latest changes",
}
_RANKS = {kinship.value: rank for rank, kinship in enumerate(Kinship)}


class Bunch(NamedTuple):
    """Changes that the brake cannot tell apart."""

    traits: str
    """Made by `trait`, and joined by blanks."""
    adds: bool
    number: int
    growth: int
    """Of the list's size. A site whose block narrows to its URLs stays on the list."""
    cleared: bool
    """A recheck found them clean."""


@dataclass(frozen=True)
class Tally:
    """The changes that have passed since a moment, at which the list had `size` entries."""

    start: float = 0
    size: int = 0
    passed: dict[str, int] = field(default_factory=dict)
    """By trait."""

    def at(self, time: float, size: int) -> "Tally":
        return self if self.size and abs(time - self.start) < DAY_SECONDS else Tally(time, size)


def trait(adds: bool, kinship: Kinship, which: object = "") -> str:
    return f"{'+' if adds else '-'}{kinship}:{which}"


EMPTYING = trait(False, Kinship.EMPTYING)


def weigh(
    bunches: Sequence[Bunch], tally: Tally, size: int, held: Collection[str]
) -> tuple[dict[Bunch, str], Tally]:
    """The bunches that must wait, each with the trait that it waits for; and the tally after the others."""
    if not tally.size:
        return {}, tally
    members: dict[str, list[Bunch]] = {}
    for bunch in bunches:
        for one in (*bunch.traits.split(), trait(bunch.adds, Kinship.DAY, int(tally.start))):
            members.setdefault(one, []).append(bunch)
    waiting: dict[Bunch, str] = {}

    def free(one: str) -> list[Bunch]:
        return [bunch for bunch in members[one] if bunch not in waiting]

    passed = Counter(tally.passed)
    for one in sorted(members, key=lambda one: (_RANKS[kinship_of(one)], -len(members[one]), one)):
        total = passed[one] + sum(bunch.number for bunch in free(one))
        is_day = kinship_of(one) is Kinship.DAY
        if total > _limit(one[0] == "+", tally.size, unrelated=is_day) or (one in held and not is_day):
            waiting.update(dict.fromkeys(free(one), one))
    passing = [bunch for bunch in bunches if bunch not in waiting]
    if size and size + sum(bunch.growth for bunch in passing) <= 0:
        removals = [bunch for bunch in passing if not bunch.adds]
        if size > FREE_REMOVALS or not all(bunch.cleared for bunch in removals):
            waiting.update(dict.fromkeys(removals, EMPTYING))
    passed.update({one: sum(bunch.number for bunch in free(one)) for one in members})
    return waiting, Tally(tally.start, tally.size, dict((+passed).most_common(TRAITS_COUNTED)))


def objection(size: int, added: int, removed: int, *, empties: bool = False) -> str | None:
    """To a list that is replaced as a whole."""
    if not size:
        return None
    if empties and removed:
        return f"empty a list of {size:,}"
    for adds, number in [(False, removed), (True, added)]:
        if number > _limit(adds, size):
            return _effect(adds, number, size)
    return None


def in_words(held_for: str, number: int, size: int, *, of_overrides: bool) -> str:
    kinship = kinship_of(held_for)
    subject = "Overrides" if of_overrides else _SUBJECTS[kinship].format(held_for.partition(":")[2])
    empties = held_for[0] == "-" and number >= size > 0
    effect = f"empty a list of {size:,}" if empties else _effect(held_for[0] == "+", number, size)
    return f"{subject} would {effect}."


def kinship_of(one: str) -> Kinship:
    return Kinship(one[1:].partition(":")[0])


def _limit(adds: bool, size: int, *, unrelated: bool = False) -> float:
    if adds:
        return max(FREE_UNRELATED_ADDITIONS if unrelated else FREE_ADDITIONS, MAX_ADDED_SHARE * size)
    return max(FREE_REMOVALS, MAX_REMOVED_SHARE * size)


def _effect(adds: bool, number: int, size: int) -> str:
    return f"add {number:,} to a list of {size:,}" if adds else f"take {number:,} off a list of {size:,}"
