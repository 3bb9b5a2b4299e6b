"""Which version a store's tables have, and bringing them up to date."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from store import schema
from store.errors import StoreError

if TYPE_CHECKING:
    from alembic.config import Config

_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_version.name):
        return None
    revision: str | None = connection.scalar(select(_version.c.version_num))
    return revision


def is_current(revision: str | None) -> bool:
    if revision is not None and revision > schema.REVISION:
        raise StoreError(
            f"The store has schema {revision}, but this pixsieve has only {schema.REVISION}. Upgrade it."
        )
    return revision == schema.REVISION


def upgrade(connection: Connection) -> None:
    revision = revision_of(connection)
    if is_current(revision):
        return
    if revision is None:
        if taken := set(inspect(connection).get_table_names()) & set(schema.metadata.tables):
            raise StoreError(f"This database belongs to something else: it has a table named {min(taken)}.")
        # Quicker than replaying the migrations; a test holds the two ways equal.
        schema.metadata.create_all(connection, checkfirst=False)
        _version.create(connection, checkfirst=True)
        connection.execute(_version.insert().values(version_num=schema.REVISION))
        return
    from alembic import command

    command.upgrade(alembic_config(connection), "head")


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config
