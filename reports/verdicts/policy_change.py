"""Changing the policy, with all that follows from it, in one transaction."""

from dataclasses import asdict

from sqlalchemy import true

from reports.audit import Event, record
from reports.verdicts.flags import reflag
from reports.verdicts.judging import Change, catch_up, catch_up_within
from reports.verdicts.policy import Policy, find_policy, lock_policy, save_policy
from reports.verdicts.sources import mark_behind
from store.database import Store, allow_pauses
from store.errors import Conflict
from store.schema.evidence import pictures


class NeedsConfirmation(Conflict):
    def __init__(self, changes: list[Change]) -> None:
        super().__init__(f"This would change {len(changes)} verdicts, so nothing was changed.")
        self.changes = changes


def change_policy(store: Store, new: Policy, *, confirmed: bool, author: str = "") -> list[Change]:
    """Return the verdicts that changed. Unless `confirmed`, any such change undoes the whole."""
    catch_up(store, everything=True)
    with store.transaction() as connection:
        allow_pauses(connection)
        lock_policy(connection)
        old = find_policy(connection)
        chain_id = save_policy(connection, new)
        if old is not None and (old.chain.version, old.rule) != (new.chain.version, new.rule):
            reflag(connection, pictures.c.chain_id == chain_id)
        if old is not None and old.verdicts != new.verdicts:
            mark_behind(connection, true())
        changes = catch_up_within(connection)
        if changes and not confirmed:
            raise NeedsConfirmation(changes)
        if old != new:
            note = f"{_difference(old, new)}; {len(changes)} verdicts changed"
            record(connection, [Event("set", "policy", new.chain.name, note)], author)
    return changes


def _difference(old: Policy | None, new: Policy) -> str:
    def values(policy: Policy) -> dict[str, object]:
        rule = {**asdict(policy.rule), "softmaxes": len(policy.rule.softmaxes)}
        return {"chain": policy.chain.version, **rule, **asdict(policy.verdicts)}

    def text(value: object) -> str:
        return f"[{', '.join(value)}]" if isinstance(value, tuple) else str(value)

    if old is None:
        return "the first policy"
    before = values(old)
    return "; ".join(
        f"{name}: {text(before[name])} -> {text(value)}"
        for name, value in values(new).items()
        if value != before[name]
    )
