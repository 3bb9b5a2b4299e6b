"""What a ruling does to names that nobody typed."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, false, or_, select, true

from reports.blocklist.listing import FAIRLY_CLEAN, read_overrides, read_verdicts, trusted_sources
from reports.blocklist.rules import Rules, identity_of
from reports.blocklist.rulings import Action, in_force
from reports.blocklist.targets import Ignored, Target, TargetKind, names_around
from store.bulk import among
from store.codes import Verdict
from store.errors import Conflict
from store.schema.blocklist import rulings
from store.schema.evidence import sources

FEW_HOSTS = 10
"""The database searches for names below so many. For more, all names are read."""
WIDER_THAN_TYPED = {
    Ignored.WWW: "lists do not tell `www.` from the site",
    Ignored.PORT: "lists do not tell ports apart",
    Ignored.FRAGMENT: "filters never see what follows a `#`",
}


class OtherName(NamedTuple):
    name: str
    why: str
    """What it is now, or why the ruling reaches it."""
    only_urls: bool = False
    """Its flagged URLs are listed, not the name."""
    ignored: Ignored | None = None
    """Set if it is the target itself, which is wider than what was typed."""


class ReachesFurther(Conflict):
    def __init__(self, action: Action, others: Sequence[OtherName], *, sparing: bool) -> None:
        count = f"{len(others):,} name{'s' * (len(others) > 1)}"
        super().__init__(f"This would also {action} {count} that you did not give, so nothing was changed.")
        self.changes = [{"name": one.name, "becomes": f"{action}ed", "why": one.why} for one in others]
        self.can_spare = not sparing and not any(one.ignored for one in others)
        """Whether a sparing ruling would leave these names alone."""


def names_in_reach(connection: Connection, action: Action, targets: Collection[Target]) -> list[OtherName]:
    """The names that these rulings cover without being typed, and that may stand the other way."""
    named = [target for target in targets if target.kind is not TargetKind.IMAGE]
    if not named:
        return []
    hosts, covered = {target.host for target in named}, {target.identity for target in named}

    def near(column: ColumnElement[str]) -> ColumnElement[bool]:
        if len(hosts) > FEW_HOSTS:
            return true()
        return or_(*(column.contains(host, autoescape=True) for host in hosts))

    listed = sources.c.verdict.in_([Verdict.ADULT.value, Verdict.MIXED.value]) & _trusted(connection)
    contrary = FAIRLY_CLEAN if action is Action.BLOCK else listed
    query = select(sources.c.name, sources.c.verdict).where(contrary, near(sources.c.name))
    found = [
        OtherName(name, f"it is {verdict}", only_urls=verdict == Verdict.MIXED)
        for name, verdict in connection.execute(query)
        if _lies_below(name, covered)
    ]
    if action is Action.ALLOW:
        filed = select(rulings.c.target).where(rulings.c.defers, near(rulings.c.host), in_force(connection))
        images = read_overrides(connection, rulings.c.host == "").image_urls.values()
        blocked = dict.fromkeys(connection.scalars(filed), "a file blocked it")
        blocked |= {href: "its image is blocked" for hrefs in images for href in hrefs}
        found += [OtherName(name, why) for name, why in blocked.items() if _lies_below(name, covered)]
    found += [
        OtherName(target.name, WIDER_THAN_TYPED[target.ignored], ignored=target.ignored)
        for target in named
        if target.ignored
    ]
    return sorted(found, key=lambda one: one.name)


def rules_for(connection: Connection, wanted: Collection[str]) -> Rules:
    """Just enough of the rules to decide on these hosts, tenants and URLs."""
    names = {name for one in wanted for name in (one, *names_around(identity_of(one)))}
    theirs = among(connection, sources.c.name, names) & _trusted(connection)
    images = [""] * any("/" in one for one in wanted)
    overrides = read_overrides(connection, among(connection, rulings.c.host, [*names, *images]))
    return Rules(read_verdicts(connection, theirs, false()), overrides)


def changed(action: Action, others: Sequence[OtherName], before: Rules, after: Rules) -> list[OtherName]:
    def has_changed(one: OtherName) -> bool:
        old, new = before.for_name(one.name), after.for_name(one.name)
        if old.blocked != new.blocked:
            # With or without `www.` it is one site, so it matters only if that overturns a rule.
            matters = old.by is not None or one.ignored is not Ignored.WWW
            return matters and new.blocked == (action is Action.BLOCK)
        return one.only_urls and after.is_allowed(one.name) and not before.is_allowed(one.name)

    return list({one.name: one for one in others if has_changed(one)}.values())


def _trusted(connection: Connection) -> ColumnElement[bool]:
    trusted = trusted_sources(connection)
    return true() if trusted is None else trusted


def _lies_below(name: str, covered: set[str]) -> bool:
    identity = identity_of(name)
    return identity not in covered and not covered.isdisjoint(names_around(identity))
