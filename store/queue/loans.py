"""Hosts that a running batch borrows, for requests that cannot be queued: a page's scripts and style sheets.

The batch records a wish, and the scheduler answers it with terms. From then on the host goes to no new batch.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from store.keys import lane_key
from store.queue.clock import queue_time
from store.queue.jobs import get_job
from store.queue.lanes import OriginNews, new_lanes, note_news, pause_hosts, wake_lanes
from store.queue.leases import Terms, is_held
from store.schema.queue import lanes, loans


class Wish(NamedTuple):
    batch_id: int
    job_id: int
    origin: str
    host: str


class Loan(NamedTuple):
    id: int
    job_id: int
    origin: str
    host: str
    terms: Terms | None
    """None while it is only wished for."""


def wish_for(connection: Connection, wish: Wish) -> int | None:
    """The loan's id; None if the batch has lost its lease."""
    get_job(connection, wish.job_id, lock=True)
    if not is_held(connection, wish.batch_id):
        return None
    wake_lanes(connection, new_lanes(wish.job_id, [(wish.origin, wish.host)]))
    loan_id: int = connection.execute(insert(loans).returning(loans.c.id), wish._asdict()).scalar_one()
    return loan_id


def open_loans(connection: Connection) -> list[Loan]:
    """The oldest first."""
    rows = connection.execute(select(*loans.c[Loan._fields]).order_by(loans.c.id))
    return [Loan._make(row)._replace(terms=_terms(row.terms)) for row in rows]


def lend(connection: Connection, loan_id: int, terms: Terms) -> None:
    connection.execute(update(loans).where(loans.c.id == loan_id).values(terms=terms))


def granted(connection: Connection, loan_id: int, wish: Wish) -> tuple[Terms, str | None] | None:
    """The terms, and the robots.txt to go by if the job has one."""
    terms = _terms(connection.scalar(select(loans.c.terms).where(loans.c.id == loan_id)))
    robots = select(lanes.c.robots).where(lanes.c.id == lane_key(wish.job_id, wish.origin))
    return terms and (terms, connection.scalar(robots) if terms.knows_robots else None)


def give_back(
    connection: Connection, loan_id: int, wish: Wish, news: OriginNews | None, pause: float
) -> None:
    """With what the batch has learnt, and the seconds that must pass before anybody's next request."""
    get_job(connection, wish.job_id, lock=True)
    if connection.execute(delete(loans).where(loans.c.id == loan_id)).rowcount:
        note_news(connection, wish.job_id, {wish.origin: news} if news else {}, queue_time(connection))
        pause_hosts(connection, {wish.host: pause} if pause > 0 else {}, queue_time(connection))


def _terms(stored: Sequence[Any] | None) -> Terms | None:
    return Terms.from_json(stored) if stored else None
