"""Opening the store, and its transactions."""

import atexit
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from store import versions
from store.errors import StoreError
from store.keys import key_of

T = TypeVar("T")

SQLITE_WAIT_SECONDS = 60
# A frozen process must not keep its locks for longer than it keeps its leases.
POSTGRES_IDLE_TRANSACTION_SECONDS = 20
# Made anew in each transaction: behind a pooler such as PgBouncer, the next may run in another session.
_POSTGRES_SETTINGS = (
    "SELECT set_config('jit', 'off', true), "
    f"set_config('idle_in_transaction_session_timeout', '{POSTGRES_IDLE_TRANSACTION_SECONDS}s', true)"
)
CLOCK_SECONDS = 1.0
"""How long this machine's clock carries a reading of the database's forward."""
DEADLOCK_TRIES = 5
DEADLOCK_STATE = "40P01"


class NoStore(StoreError):
    pass


class Unavailable(StoreError):
    """The database did not answer. Trying again later may work."""


class Store:
    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgres_engine(self.url)

    @property
    def name(self) -> str:
        """Where it is, with no secrets."""
        return str(self.url.database) if self.is_sqlite else self.url.set(query={}).render_as_string()

    @property
    def is_missing_file(self) -> bool:
        """Connecting would make it."""
        return self.is_sqlite and not Path(self.name).exists()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._translated(), self.engine.connect() as connection:
            if not self.is_sqlite:
                # Holds no transaction open, however slowly the caller takes the rows.
                connection.execution_options(isolation_level="AUTOCOMMIT")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A read of many rows, or of several queries that must agree. It may stream and take its time."""
        with self._translated(), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
                connection.exec_driver_sql(_POSTGRES_SETTINGS)
                allow_pauses(connection)
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._translated(), self.engine.begin() as connection:
            if self.is_sqlite:
                # Taking the write lock first means waiting for it; taking it later could only fail.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql(_POSTGRES_SETTINGS)
            yield connection

    def write(self, change: Callable[[Connection], T]) -> T:
        """Run `change` in a transaction, and again if PostgreSQL chose it to end a deadlock."""
        for _ in range(DEADLOCK_TRIES - 1):
            try:
                with self.transaction() as connection:
                    return change(connection)
            except Unavailable as error:
                if getattr(error.__cause__, "sqlstate", None) != DEADLOCK_STATE:
                    raise
                time.sleep(random.random() / 10)
        with self.transaction() as connection:
            return change(connection)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except PoolTimeout as error:
            raise Unavailable(f"The store at {self.name} is too busy to answer.") from error
        except DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            if error.connection_invalidated or isinstance(error, OperationalError | InterfaceError):
                raise Unavailable(f"The store at {self.name} cannot be used: {cause}") from error.orig
            raise StoreError(f"The store at {self.name} gave an error: {cause}") from error


def open_store(url: str, *, create: bool = False) -> Store:
    """Open the store and bring its tables up to date. Without `create`, a missing store stays missing."""
    store = Store(url)
    missing = NoStore(f"There is no store at {store.name} yet. `pixsieve scan` or `submit` makes one.")
    if store.is_missing_file:
        if not create:
            raise missing
        try:
            Path(store.name).parent.mkdir(parents=True, exist_ok=True)
            Path(store.name).touch(mode=0o660)
        except OSError as error:
            raise StoreError(f"Cannot make a store at {store.name}: {error.strerror}") from error
    with store.read() as connection:
        revision = versions.revision_of(connection)
    if revision is None and not create:
        raise missing
    if not versions.is_current(revision):
        if store.is_sqlite:
            _switch_to_wal(store)
        with store.transaction() as connection:
            serialise(connection, "schema")
            allow_pauses(connection)
            versions.upgrade(connection)
    return store


def now(connection: Connection) -> float:
    """The database's clock, which all machines of a cluster share."""
    return (
        read_clock(connection)
        if connection.dialect.name == "sqlite"
        else carried_forward(connection, read_clock)
    )


def read_clock(connection: Connection) -> float:
    if connection.dialect.name == "sqlite":
        return time.time()
    return float(connection.exec_driver_sql("SELECT date_part('epoch', clock_timestamp())").scalar_one())


def carried_forward(connection: Connection, read: Callable[[Connection], float]) -> float:
    """A clock's time, without a query at every look."""
    reading, read_at = connection.info.get(read, (0.0, -inf))
    if time.monotonic() - read_at > CLOCK_SECONDS:
        connection.info[read] = reading, read_at = read(connection), time.monotonic()
    return float(reading + time.monotonic() - read_at)


def serialise(connection: Connection, name: str, *, shared: bool = False) -> None:
    """Until the transaction ends, others that ask for this name wait. SQLite has one writer anyway."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock{'_shared' * shared}({key_of(name)})")


def allow_pauses(connection: Connection) -> None:
    """For a transaction that may rightly spend long between two statements."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")


def _parse(text: str) -> URL:
    hint = "The database URL must look like sqlite:////path/to/store.db or postgresql://user@host/database."
    try:
        url = make_url(text)
    except (ArgumentError, ValueError) as error:
        raise StoreError(hint) from error
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise StoreError(hint)
    return url.set(database=str(Path(str(url.database)).expanduser().absolute()))


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(
        url, connect_args={"timeout": SQLITE_WAIT_SECONDS, "isolation_level": None}, max_overflow=-1
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA secure_delete = FAST")  # a waiting item may hold a password
        connection.execute("PRAGMA cache_size = -32768")  # KiB
        connection.execute("PRAGMA wal_autocheckpoint = 16384")  # pages

    # The last connection to close moves the log into the file, which is then the whole store.
    atexit.register(engine.dispose)
    return engine


def _switch_to_wal(store: Store) -> None:
    # SQLite does not wait for the lock that this needs, and two commands may make one store at once.
    deadline = time.monotonic() + SQLITE_WAIT_SECONDS
    while True:
        try:
            with store.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
            return
        except Unavailable as error:
            code = getattr(error.__cause__, "sqlite_errorname", "")
            if not code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")) or time.monotonic() > deadline:
                raise
            time.sleep(random.random() / 10)


def _postgres_engine(url: URL) -> Engine:
    defaults = {"connect_timeout": "10", "keepalives_idle": "20", "tcp_user_timeout": "30000"}
    engine = create_engine(
        url.set(query={**defaults, **url.query}),
        # A plan kept from when a table was empty would be ruinous once it has grown.
        connect_args={"prepare_threshold": None},
        pool_size=5,
        max_overflow=10,
    )

    @event.listens_for(engine, "do_execute")
    def with_settings(cursor: Any, statement: str, parameters: Any, _: object) -> bool:
        """A pipeline makes one transaction, and one round trip, of a lone statement and the settings."""
        if alone := bool(cursor.connection.autocommit):
            with cursor.connection.pipeline():
                cursor.connection.execute(_POSTGRES_SETTINGS)
                cursor.execute(statement, parameters)
        return alone

    return engine
