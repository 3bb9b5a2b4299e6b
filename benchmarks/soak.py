"""A long job on two workers, one of which is killed and replaced again and again."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import func, select

from benchmarks.corpus import write_photos
from benchmarks.servers import WEB_OPTIONS
from benchmarks.services import POLL_SECONDS, Cluster, Service, endless_web, family, job_row, write_urls
from benchmarks.timing import print_table
from store.database import Store
from store.queue.jobs import finished_items
from store.schema.evidence import pictures, results
from store.schema.queue import items, tallies

HOSTS = 100
PHOTOS = 500


def megabytes(service: Service) -> str:
    return f"{max(process.memory_info().rss for process in family(service.pid)) / 1e6:.0f}"


def rounds(cluster: Cluster, job_id: int, seconds: float) -> Iterator[list[object]]:
    """One worker lives throughout, so that a leak would show."""
    survivor, victim, kills, done = cluster.worker(), cluster.worker(), 0, 0
    cluster.wait_for_workers(2)
    while True:
        started = time.monotonic()
        while (
            job := job_row(cluster.store, job_id)
        ).state == "running" and time.monotonic() < started + seconds:
            time.sleep(POLL_SECONDS)
        before, done = done, finished_items(job)
        rate = (done - before) / (time.monotonic() - started)
        yield [kills, f"{done:,}", f"{rate:.0f}", megabytes(survivor), megabytes(cluster.scheduler)]
        if job.state != "running":
            return
        victim.kill()
        victim, kills = cluster.worker(), kills + 1


def counts(store: Store) -> dict[str, int]:
    judged = items.c.outcome.in_(["flagged", "clear"])
    queries = {
        "items judged": select(func.count()).where(judged),
        "times an item was recorded": select(func.sum(tallies.c.number)),
        "results": select(func.count()).select_from(results),
        "pictures with scores": select(func.count()).select_from(pictures),
    }
    with store.read() as connection:
        return {name: int(connection.scalar(query) or 0) for name, query in queries.items()}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--kill-every", type=float, default=60, metavar="SECONDS")
    args = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_photos(folder / "photos", PHOTOS)
        with endless_web(folder / "photos") as port, Cluster(folder) as cluster:
            job_id = cluster.submit(write_urls(folder / "urls.txt", args.images, HOSTS, port), *WEB_OPTIONS)
            header = [
                "Kills so far",
                "Images done",
                "Images a second",
                "Surviving worker, MB",
                "Scheduler, MB",
            ]
            print_table(header, rounds(cluster, job_id, args.kill_every))
            found = counts(cluster.store)
    print_table([f"Of {args.images:,} URLs", "Count"], ([name, f"{n:,}"] for name, n in found.items()))
    if set(found.values()) != {args.images}:
        raise SystemExit("The counts are not exact.")


if __name__ == "__main__":
    main()
