"""The store's record of the forms that were sent, which all servers of one store share."""

from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import delete, insert, select, update

from store.database import Store, now, serialise
from store.schema.access import receipts

KEPT_SECONDS = 12 * 3600


@dataclass(frozen=True)
class Receipt:
    address: str
    """The page that shows it."""
    message: str = ""
    remarks: list[str] = field(default_factory=list)
    undo_at: str | None = None
    undo: dict[str, str] = field(default_factory=dict)
    """The form that takes it back, to be sent to `undo_at`."""
    details: dict[str, Any] = field(default_factory=dict)
    """For the page's own use."""
    sealed: str = ""
    """A secret that only the sender's session can read."""


def claim(store: Store, key: str, token_id: int) -> bool:
    """Whether this is the first time that the form arrives."""
    with store.transaction() as connection:
        serialise(connection, "receipts")
        time = now(connection)
        connection.execute(delete(receipts).where(receipts.c.at < time - KEPT_SECONDS))
        if connection.scalar(select(receipts.c.key).where(receipts.c.key == key)):
            return False
        connection.execute(insert(receipts).values(key=key, token_id=token_id, at=time))
        return True


def release(store: Store, key: str) -> None:
    """Nothing came of the form, so it may be sent again."""
    with store.transaction() as connection:
        connection.execute(delete(receipts).where(receipts.c.key == key))


def settle(store: Store, key: str, receipt: Receipt) -> None:
    with store.transaction() as connection:
        connection.execute(update(receipts).where(receipts.c.key == key).values(outcome=asdict(receipt)))


def find(store: Store, key: str, token_id: int) -> Receipt | None:
    query = select(receipts.c.outcome).where(receipts.c.key == key, receipts.c.token_id == token_id)
    with store.read() as connection:
        outcome = connection.scalar(query)
    return Receipt(**outcome) if outcome else None
