"""A worker process on the test's own event loop."""

import asyncio

import pytest

from pixsieve.jobs import input_reader
from pixsieve.runners.setups import setup_for
from pixsieve.settings import Settings
from scheduler.control import cancel_job, delete_job
from scheduler.handout.turns import hand_out
from scheduler.inputs.submission import NewJob, create_job, fill_job
from store.codes import CLUSTER_POOL
from store.queue.job_options import JobOptions
from store.queue.processes import Role, beat
from worker import process
from worker.results import Report
from worker.status import BatchEnded, BatchOutcome


def test_a_batch_whose_job_is_deleted_while_it_runs_is_no_error(store, database_url, monkeypatch, caplog):
    job_id, _ = create_job(store, NewJob(["-"], JobOptions()))
    fill_job(store, job_id, [input_reader(JobOptions(), print).remote_item("a.test")], pytest.fail)
    store.write(lambda connection: beat(connection, "one", Role.WORKER, CLUSTER_POOL))
    [assignment] = hand_out(store, CLUSTER_POOL)

    async def run_batch(work, tools, record):
        cancel_job(store, job_id)
        delete_job(store, job_id)
        await record(Report({}))

    async def outcome():
        setup, news = (
            setup_for(Settings().replacing(database_url=database_url), CLUSTER_POOL, 1),
            asyncio.Queue(),
        )
        worker = process.WorkerProcess("one", setup, pytest.fail, news.put_nowait)
        running = asyncio.create_task(worker.run())
        await news.get()
        worker.submit(assignment.batch_id)
        while not isinstance(status := await news.get(), BatchEnded):
            pass
        worker.stop()
        await running
        return status.outcome

    monkeypatch.setattr(process, "run_batch", run_batch)
    assert asyncio.run(outcome()) is BatchOutcome.PASSED_OVER
    assert not caplog.records
