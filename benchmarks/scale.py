"""`submit` of ever longer lists, and the hand-out of batches while all of a list waits."""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.services import POSTGRES_SETTINGS, write_urls
from benchmarks.timing import Scratch, print_table
from scheduler.handout.turns import hand_out
from store.codes import CLUSTER_POOL
from store.database import Store
from store.queue.leases import take_back_job
from store.queue.processes import Role, beat
from tests.support.postgres import Postgres

ROUNDS = 25


def hand_out_seconds(store: Store, job_id: int) -> float:
    """The median time to fill one idle worker process."""
    times = []
    for _ in range(ROUNDS):
        store.write(lambda connection: beat(connection, "idle", Role.WORKER, CLUSTER_POOL))
        started = time.perf_counter()
        if not hand_out(store, CLUSTER_POOL):
            raise SystemExit("No batch was handed out.")
        times.append(time.perf_counter() - started)
        store.write(lambda connection: take_back_job(connection, job_id))
    return median(times)


def measure(scratch: Scratch, urls: Path, count: int) -> list[str]:
    scratch.run("migrate")
    run = scratch.run("submit", urls)
    if (total := scratch.json("jobs", "show", run.stdout.strip())["total"]) != count:
        raise SystemExit(f"The job has {total} of {count} URLs.")
    with closing(Store(scratch.env["PIXSIEVE_DATABASE_URL"])) as store:
        seconds = hand_out_seconds(store, int(run.stdout))
    return [f"{count:,}", f"{count / run.seconds:,.0f}", f"{run.peak_megabytes:.0f}", f"{seconds * 1000:.1f}"]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgresql", type=int, nargs="*", default=[10**4, 10**6, 10**7], metavar="URLS")
    parser.add_argument("--sqlite", type=int, nargs="*", default=[10**4, 10**6], metavar="URLS")
    parser.add_argument("--hosts", type=int, default=1000)
    args = parser.parse_args(argv)
    rows = []
    with tempfile.TemporaryDirectory() as name, Postgres(*POSTGRES_SETTINGS) as postgres:
        folder = Path(name)
        for store, counts in [("PostgreSQL", args.postgresql), ("SQLite", args.sqlite)]:
            for count in counts:
                env = {"PIXSIEVE_DATABASE_URL": postgres.new_database()} if store == "PostgreSQL" else {}
                urls = write_urls(folder / "urls.txt", count, args.hosts)
                rows.append([store, *measure(Scratch(folder, env), urls, count)])
    header = ["Store", f"URLs on {args.hosts:,} hosts", "`submit`, URLs a second", "Its memory, MB"]
    print_table([*header, "Hand-out to one process, ms"], rows)


if __name__ == "__main__":
    main()
