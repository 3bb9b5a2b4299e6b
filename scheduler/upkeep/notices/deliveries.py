"""The only writer of `deliveries`: how far each recipient has been told, and when to try again."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from sqlalchemy import ColumnElement, Connection, Row, select, update

from store.bulk import insert_all
from store.database import Store
from store.errors import UserError
from store.keys import key_of
from store.queue.clock import queue_time
from store.schema.changes import deliveries

TURN_SECONDS = 45
"""For this long a sender has the recipient to itself. If it dies, another sends the same again."""
FIRST_RETRY_SECONDS = 1
LONGEST_RETRY_SECONDS = 300


class Undelivered(UserError):
    """The message names the cause, and none of the recipient's secrets."""


class Recipient(Protocol):
    @property
    def identity(self) -> str:
        """It may hold secrets, so only its hash is stored."""

    @property
    def name(self) -> str: ...


class _NewDelivery(NamedTuple):
    key: int
    position: int


def enrol(connection: Connection, recipient: Recipient, position: int) -> None:
    """A recipient that the store has not seen before starts here, and is not sent the past."""
    insert_all(connection, deliveries, [_NewDelivery(key_of(recipient.identity), position)])


def deliver(
    store: Store, recipient: Recipient, newest: int, send: Callable[[int], int], rest_seconds: float = 0
) -> bool:
    """If the recipient is behind `newest`, call `send` with its position. Return whether it is still behind.

    `send` returns the position that it has reached, or raises Undelivered.
    """
    mine = deliveries.c.key == key_of(recipient.identity)

    def due(connection: Connection) -> ColumnElement[bool]:
        return mine & (deliveries.c.position < newest) & (deliveries.c.not_before <= queue_time(connection))

    def take_turn(connection: Connection) -> Row[int, int] | None:
        turn = (
            update(deliveries).where(due(connection)).values(not_before=queue_time(connection) + TURN_SECONDS)
        )
        return connection.execute(turn.returning(deliveries.c.position, deliveries.c.failures)).first()

    def end_turn(wait: float, **values: Any) -> None:
        def write(connection: Connection) -> None:
            connection.execute(
                update(deliveries).where(mine).values(**values, not_before=queue_time(connection) + wait)
            )

        store.write(write)

    with store.read() as connection:
        if connection.scalar(select(deliveries.c.key).where(due(connection))) is None:
            return False
    if (turn := store.write(take_turn)) is None:
        return False
    try:
        position = send(turn.position)
    except Undelivered as error:
        wait = min(FIRST_RETRY_SECONDS * 2 ** min(turn.failures, 16), LONGEST_RETRY_SECONDS)
        end_turn(wait, failures=turn.failures + 1, problem=str(error))
        raise Undelivered(f"{recipient.name} was not told, and will be tried again: {error}") from None
    end_turn(rest_seconds, position=position, failures=0, problem=None)
    return position < newest


def delivery_problem(connection: Connection, recipient: Recipient) -> str | None:
    """Why the last try failed, if it did."""
    query = select(deliveries.c.problem).where(deliveries.c.key == key_of(recipient.identity))
    problem: str | None = connection.scalar(query)
    return problem
