from alembic import command
from sqlalchemy import column, select, table
from sqlalchemy.types import JSON

from pixsieve.jobs import refill
from pixsieve.policies import ready_store
from pixsieve.settings import Settings
from reports.queries.jobs import job_summary
from store import versions
from store.database import Store
from store.queue.jobs import get_job
from store.schema.queue import items
from tests.support.verdicts import set_verdicts

RELEASED_OPTIONS = {"network": {}, "limits": {}, "column": None}


def test_a_released_job_that_was_cut_short_reads_its_lists_and_its_rechecks_again(database_url, tmp_path):
    (listed := tmp_path / "sites.csv").write_text("id,domain\n1,listed.test\n")
    job = {"state": "running", "pool": "cluster", "priority": 0, "chain_id": 1, "created_at": 0}
    job |= {"inputs": [str(listed), "--mixed"], "options": RELEASED_OPTIONS}
    columns = [column(name, JSON if name in ("inputs", "options") else None) for name in job]
    with Store(database_url).transaction() as connection:
        command.upgrade(versions.alembic_config(connection), "0001")
        connection.execute(table("jobs", *columns).insert().values(job))
    settings = Settings().replacing(database_url=database_url)
    store, said = ready_store(settings), []
    set_verdicts(store, "mixed", ["mixed.test"])
    with store.read() as connection:
        job = get_job(connection, 1)
    refill(settings, store, job, said.append, said.append)
    with store.read() as connection:
        assert set(connection.scalars(select(items.c.url))) == {"https://listed.test/", "https://mixed.test/"}
        assert get_job(connection, 1).sealed
    assert job_summary(job)["inputs"] == f"{listed} --mixed"
    assert said == [f"Reading {listed} by its column 'domain'."]


def test_a_site_without_a_sitemap_gets_no_advice_about_it(pixsieve, web, ordinary):
    said = pixsieve.run("scan", web.site("a.test", ordinary[:8]), *web.options).stdout
    assert "/sitemap.xml" in web.paths("a.test")
    assert "not_found" not in said
