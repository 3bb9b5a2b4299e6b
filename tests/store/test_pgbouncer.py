"""The store behind a real PgBouncer in transaction mode."""

import pytest
from sqlalchemy import func, select

from store.database import open_store
from store.errors import StoreError

NAMES = ("jit", "idle_in_transaction_session_timeout")


@pytest.fixture
def pooled_url(postgres, postgres_url):
    with postgres.pgbouncer(postgres_url) as url:
        yield url


@pytest.fixture(params=["postgres_url", "pooled_url"])
def opened(request):
    store = open_store(request.getfixturevalue(request.param), create=True)
    yield store
    store.close()


def test_every_kind_of_access_has_its_settings_and_leaves_none_behind(opened):
    for access, idle in [(opened.transaction, "20s"), (opened.read, "20s"), (opened.snapshot, "0")] * 2:
        with access() as connection:
            assert connection.execute(select(*map(func.current_setting, NAMES))).one() == ("off", idle)
            assert connection.exec_driver_sql("SHOW jit").scalar() == "off"
    with opened.engine.connect() as connection:
        assert connection.execute(select(*map(func.current_setting, NAMES))).one() == ("on", "0")


def test_a_read_that_fails_says_why_and_spoils_no_other(opened):
    with pytest.raises(StoreError, match="absent"), opened.read() as connection:
        connection.exec_driver_sql("SELECT * FROM absent")
    with opened.read() as connection:
        assert connection.scalar(select(1)) == 1


def test_a_scan_and_its_reports_run_through_the_pooler(new_pixsieve, pooled_url, web, ordinary):
    pixsieve = new_pixsieve(pooled_url)
    pixsieve.run("policy", "set", "--chain", "bytes")
    pixsieve.run("scan", web.site("a.test", ordinary[:8]), "--all-images", "--workers", 1, *web.options)
    assert [row["reason"] for row in pixsieve.images().values()] == [None] * 8
