"""Changing the policy, with all that follows from it, in one transaction."""

from sqlalchemy import update

from reports.flags import reflag
from reports.judging import Change, catch_up, catch_up_within
from reports.policy import Policy, find_policy, lock_policy, save_policy
from store.database import Store, allow_pauses
from store.errors import Conflict
from store.schema import pictures, sources


class NeedsConfirmation(Conflict):
    def __init__(self, changes: list[Change]) -> None:
        super().__init__(f"This would change {len(changes)} verdicts, so nothing was changed.")
        self.changes = changes


def change_policy(store: Store, new: Policy, *, confirmed: bool) -> list[Change]:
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
            connection.execute(update(sources).values(changes=sources.c.changes + 1))
        changes = catch_up_within(connection)
        if changes and not confirmed:
            raise NeedsConfirmation(changes)
    return changes
