"""Converted models, kept in the store so that a worker needs neither the converter nor the hub."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, delete, exists, insert, select

from store.database import Store, allow_pauses, serialise
from store.schema.evidence import chains, model_files, policy
from store.schema.queue import jobs

PART_BYTES = 4 * 2**20


def save_model(connection: Connection, sha256: str, paths: Sequence[Path]) -> None:
    serialise(connection, "models")
    allow_pauses(connection)
    connection.execute(delete(model_files).where(model_files.c.sha256 == sha256))
    for path in paths:
        with path.open("rb") as file:
            for number, data in enumerate(iter(partial(file.read, PART_BYTES), b"")):
                row = {"sha256": sha256, "file": path.name, "part": number, "data": data}
                connection.execute(insert(model_files), row)


def read_model(store: Store, sha256: str) -> Iterator[tuple[str, bytes]]:
    """Each file's name with each of its parts, in order."""
    query = select(model_files.c.file, model_files.c.data).where(model_files.c.sha256 == sha256)
    with store.snapshot() as connection:
        ordered = query.order_by(model_files.c.file, model_files.c.part)
        rows = connection.execute(ordered, execution_options={"yield_per": 1})
        yield from ((row.file, row.data) for row in rows)


def forget_unused_models(connection: Connection) -> None:
    """A job keeps the chain that it began with, and may be resumed or retried."""
    in_use = chains.c.id.in_(select(policy.c.chain_id)) | chains.c.id.in_(select(jobs.c.chain_id))
    named = exists().where(in_use, chains.c.spec.contains(model_files.c.sha256))
    connection.execute(delete(model_files).where(~named))
