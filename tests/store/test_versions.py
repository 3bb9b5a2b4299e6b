import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from store import schema, versions
from store.database import NoStore, Store, open_store
from store.errors import StoreError


def shape(connection):
    tables = inspect(connection)

    def plain(found):
        return sorted(
            repr({**one, "dialect_options": {k: str(v) for k, v in one.get("dialect_options", {}).items()}})
            for one in found
        )

    return {
        name: (
            plain(tables.get_columns(name)),
            plain(tables.get_indexes(name)),
            tables.get_pk_constraint(name)["constrained_columns"],
        )
        for name in schema.metadata.tables
    }


def test_the_migrations_build_what_a_new_store_gets(database_url):
    store = open_store(database_url, create=True)
    with store.transaction() as connection:
        direct = shape(connection)
        schema.metadata.drop_all(connection)
        connection.exec_driver_sql("DROP TABLE alembic_version")
        command.upgrade(versions.alembic_config(connection), "head")
        assert versions.revision_of(connection) == schema.REVISION
        assert shape(connection) == direct
        context = MigrationContext.configure(connection)
        assert [
            change for change in compare_metadata(context, schema.metadata) if "index" not in change[0]
        ] == []


def test_a_store_from_a_later_release_is_refused(store):
    with store.transaction() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="Upgrade"):
        open_store(store.url.render_as_string(hide_password=False))


def test_another_programs_tables_are_left_alone(database_url):
    with Store(database_url).transaction() as connection:
        connection.exec_driver_sql("CREATE TABLE jobs (title TEXT)")
    with pytest.raises(StoreError, match="belongs to something else"):
        open_store(database_url, create=True)


def test_reading_makes_no_store(database_url, tmp_path):
    for _ in range(2):
        with pytest.raises(NoStore):
            open_store(database_url)
    assert list(tmp_path.iterdir()) == []
