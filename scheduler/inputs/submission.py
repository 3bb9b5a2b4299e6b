"""Making a job and filling it, a chunk at a time, so that work begins while the inputs are read."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TypeVar

from sqlalchemy import Connection, select

from reports.verdicts.policy import current_chain_id
from reports.verdicts.tenants import split
from scheduler.inputs.arrivals import arrivals
from scheduler.inputs.reader import Problem
from store.codes import CLUSTER_POOL, JobState
from store.database import Store, Unavailable, serialise
from store.errors import UserError
from store.names.extents import Extent
from store.queue.items import ItemRows, NewItem
from store.queue.job_options import JobOptions
from store.queue.jobs import add_counts, add_job, get_job, set_job
from store.schema.queue import jobs

FIRST_CHUNK_ITEMS = 256
MAX_CHUNK_ITEMS = 10_000
OUTAGE_SECONDS = 300

T = TypeVar("T")
Entries = Iterable[NewItem | Problem]


class NothingToScan(UserError):
    def __init__(self, bad_lines: int) -> None:
        super().__init__("The inputs hold nothing to scan.")
        self.bad_lines = bad_lines


@dataclass(frozen=True)
class NewJob:
    inputs: Sequence[str]
    """As InputReader.check returns them."""
    options: JobOptions
    pool: str = CLUSTER_POOL
    priority: int = 0
    idempotency_key: str | None = None


def with_something_to_do(entries: Entries, on_problem: Callable[[Problem], None]) -> tuple[Entries, int]:
    """Read as far as the first item, so that unusable inputs make no job. Count the problems before it."""
    remaining, problems = iter(entries), 0
    for entry in remaining:
        if isinstance(entry, NewItem):
            return chain([entry], remaining), problems
        on_problem(entry)
        problems += 1
    raise NothingToScan(problems)


def create_job(store: Store, new: NewJob, bad_lines: int = 0) -> tuple[int, bool]:
    """The job's id, and whether it is new: an idempotency key that was used before gives that job."""
    for extent in filter(None, map(Extent.of_input, new.inputs)):
        if extent.is_pattern:
            split(store, extent)

    def create(connection: Connection) -> tuple[int, bool]:
        if new.idempotency_key is not None:
            serialise(connection, f"job {new.idempotency_key}")
            if old := connection.scalar(
                select(jobs.c.id).where(jobs.c.idempotency_key == new.idempotency_key)
            ):
                return old, False
        job_id = add_job(
            connection,
            pool=new.pool,
            priority=new.priority,
            inputs=list(new.inputs),
            options=new.options.to_json(),
            chain_id=current_chain_id(connection),
            idempotency_key=new.idempotency_key,
            bad_lines=bad_lines,
        )
        return job_id, True

    return store.write(create)


def fill_job(
    store: Store,
    job_id: int,
    entries: Entries,
    on_problem: Callable[[Problem], None],
    *,
    from_pipe: bool = False,
) -> None:
    """Add the items and seal the job. If an input breaks off, what was read still runs."""
    cut_off: list[str] = []
    additions = (
        partial(_add, job_id, ItemRows(job_id, chunk), problems)
        for chunk, problems in _chunks(_with_pauses(entries) if from_pipe else entries, on_problem, cut_off)
    )
    # SQLite's one lock must be free now and then, or the workers could never record.
    if not all(map(store.write, additions) if store.is_sqlite else _written_ahead(store, additions)):
        return
    seal(store, job_id, cut_off[0] if cut_off else None)
    if cut_off:
        raise UserError(cut_off[0])


def seal(store: Store, job_id: int, message: str | None = None) -> None:
    values = {"message": message} if message else {}
    _patiently(store, lambda connection: set_job(connection, job_id, sealed=True, **values))


def _patiently(store: Store, change: Callable[[Connection], T]) -> T:
    """Sit out a restart of the database: a pipe cannot be read again, and an item added twice counts once."""
    deadline = time.monotonic() + (0 if store.is_sqlite else OUTAGE_SECONDS)
    while True:
        try:
            return store.write(change)
        except Unavailable:
            if time.monotonic() >= deadline:
                raise
            time.sleep(1)


def _written_ahead(store: Store, changes: Iterator[Callable[[Connection], T]]) -> Iterator[T]:
    """The database works on one change while the next is made."""
    with ThreadPoolExecutor(1, "submit") as writer:
        change = next(changes, None)
        while change:
            written, following = writer.submit(store.write, change), next(changes, None)
            yield _patiently(store, change) if written.exception() else written.result()
            change = following


def _add(job_id: int, rows: ItemRows, problems: int, connection: Connection) -> bool:
    if get_job(connection, job_id, lock=True).state == JobState.CANCELLED:
        return False
    rows.add(connection)
    add_counts(connection, job_id, {"bad_lines": problems})
    return True


def _with_pauses(entries: Entries) -> Iterator[NewItem | Problem | None]:
    """None comes whenever what has been read should wait no longer."""
    for group in arrivals(entries, MAX_CHUNK_ITEMS):
        yield from group
        yield None


def _chunks(
    entries: Iterable[NewItem | Problem | None], on_problem: Callable[[Problem], None], cut_off: list[str]
) -> Iterator[tuple[list[NewItem], int]]:
    chunk: list[NewItem] = []
    size, problems = FIRST_CHUNK_ITEMS, 0
    try:
        for entry in entries:
            if isinstance(entry, Problem):
                problems += 1
                on_problem(entry)
                continue
            if entry is not None:
                chunk.append(entry)
            if len(chunk) >= size or (entry is None and chunk):
                yield chunk, problems
                chunk, problems, size = [], 0, min(4 * size, MAX_CHUNK_ITEMS)
    except (UserError, OSError) as error:
        cut_off.append(f"Not all inputs were read. {error}")
    yield chunk, problems
