"""The only writer of `samples`: for each crawled source, how the sample that counts was drawn."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from reports.verdicts.sample import Sample
from store.bulk import among, insert_all, replacing
from store.schema.evidence import samples


class _SampleRow(NamedTuple):
    source: str
    design: str


def save_sample(connection: Connection, source: str, sample: Sample) -> None:
    insert_all(connection, samples, [_SampleRow(source, sample.to_json())], replacing("design"))


def samples_of(connection: Connection, names: Collection[str]) -> dict[str, Sample]:
    rows = (
        connection.execute(select(samples).where(among(connection, samples.c.source, names))) if names else ()
    )
    return {row.source: Sample.from_json(row.design) for row in rows}


def forget_samples(connection: Connection, names: Collection[str]) -> None:
    connection.execute(delete(samples).where(among(connection, samples.c.source, names)))
