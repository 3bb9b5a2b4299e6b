"""The cluster beside `scan`, eight workers beside one, the store by itself, and a bucket beside a folder."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from benchmarks.corpus import public_photos, write_photos
from benchmarks.servers import WEB_OPTIONS
from benchmarks.services import (
    Cluster,
    cpu_seconds,
    endless_web,
    job_row,
    middle_rate,
    rate_over,
    write_urls,
)
from benchmarks.timing import PIXSIEVE, Scratch, print_table
from pixsieve.runners.cpus import usable_cpus
from reports.queries.jobs import list_jobs
from store.database import open_store
from store.queue.jobs import finished_items
from tests.support.minio import running_minio
from tests.support.programs import running, wait_until

HOSTS = 100
REPLY_SECONDS = 2.0
"""Slow enough that eight workers wait for replies, and not for the two cores that they may share."""
WARM_UP_SECONDS = 10
IDLE_WORKERS = 3


def scan_rate(scratch: Scratch, total: int, *args: object) -> float:
    scratch.run("migrate")
    store = open_store(scratch.env["PIXSIEVE_DATABASE_URL"])

    def newest_job() -> int:
        with store.read() as connection:
            return len(list_jobs(connection))

    job_id, quiet = newest_job() + 1, subprocess.DEVNULL
    with running([PIXSIEVE, "scan", *args], env=os.environ | scratch.env, stdout=quiet, stderr=quiet):
        wait_until(lambda: newest_job() == job_id)
        return middle_rate(store, job_id, total)


def beside_scan(folder: Path, args: argparse.Namespace) -> None:
    write_photos(folder / "photos", min(args.images, len(public_photos())))
    with endless_web(folder / "photos") as port:
        job = write_urls(folder / "urls.txt", args.images, HOSTS, port), *WEB_OPTIONS
        alone = scan_rate(Scratch(folder), args.images, *job)
        with Cluster(folder) as cluster:
            cluster.worker(usable_cpus())
            cluster.wait_for_workers(usable_cpus())
            together = middle_rate(cluster.store, cluster.submit(*job), args.images)
    args.process_rate = together / usable_cpus()
    print_table(
        [f"{args.images:,} photos on {usable_cpus()} cores", "Images a second", "Of `scan`"],
        [
            ["`scan`", f"{alone:.0f}", "100%"],
            ["PostgreSQL, Redis, scheduler and worker", f"{together:.0f}", f"{together / alone:.0%}"],
        ],
    )


def more_workers(folder: Path, args: argparse.Namespace) -> None:
    """Small pictures and the cheapest chain, so that eight workers fit on a small machine."""
    (folder / "small").mkdir()
    Image.radial_gradient("L").resize((64, 64)).save(folder / "small" / "0.jpg")
    rates: dict[int, float] = {}
    with endless_web(folder / "small", REPLY_SECONDS) as port, Cluster(folder, "--chain", "bytes") as cluster:
        job_id = cluster.submit(write_urls(folder / "urls.txt", 200_000, 1, port), *WEB_OPTIONS)
        for workers in (1, 8):
            for _ in range(workers - sum(rates)):
                cluster.worker()
            cluster.wait_for_workers(workers)
            time.sleep(WARM_UP_SECONDS)
            rates[workers] = rate_over(cluster.store, job_id, args.seconds)
    print_table(
        [f"Workers, with replies that take {REPLY_SECONDS:g} s", "Images a second", "Times one worker"],
        ([workers, f"{rate:.0f}", f"{rate / rates[1]:.1f}"] for workers, rate in rates.items()),
    )


def store_alone(folder: Path, args: argparse.Namespace) -> None:
    with Cluster(folder) as cluster:
        urls = write_urls(folder / "urls.txt", int(12_000 * (args.seconds + WARM_UP_SECONDS)), HOSTS)
        job_id = cluster.submit(urls)
        workers = [cluster.start(sys.executable, "-m", "benchmarks.idle_worker") for _ in range(IDLE_WORKERS)]
        cluster.wait_for_workers(IDLE_WORKERS)
        time.sleep(WARM_UP_SECONDS)
        parts = {
            "scheduler": [cluster.scheduler.pid],
            "PostgreSQL": [cluster.postgres.pid],
            "Redis": [cluster.broker.process.pid],
            "the workers' bookkeeping": [worker.pid for worker in workers],
        }
        before = {name: sum(map(cpu_seconds, pids)) for name, pids in parts.items()}
        done = finished_items(job_row(cluster.store, job_id))
        rate = rate_over(cluster.store, job_id, args.seconds)
        done = finished_items(job_row(cluster.store, job_id)) - done
        costs = {name: (sum(map(cpu_seconds, pids)) - before[name]) / done for name, pids in parts.items()}
    limits = {f"{name}, on one core": 1 / cost for name, cost in costs.items() if cost}
    limits[f"one job, with all four on {usable_cpus()} cores"] = rate
    print_table(
        [
            "No fetching or classifying",
            "Results a second",
            f"Processes fed, at {args.process_rate:.0f} images a second",
        ],
        ([name, f"{limit:,.0f}", f"{limit / args.process_rate:,.0f}"] for name, limit in limits.items()),
    )


def bucket_beside_folder(folder: Path, args: argparse.Namespace) -> None:
    photos = folder / "photos"
    names = write_photos(photos, args.images)
    with running_minio(folder) as minio:
        bucket = f"s3://{minio.new_bucket({name: (photos / name).read_bytes() for name in names})}"
        scratch = Scratch(folder, minio.env)
        rates = {
            "folder": scan_rate(Scratch(folder), len(names), photos),
            "bucket, with MinIO on the same cores": scan_rate(scratch, len(names), bucket),
            "bucket again, unchanged (the whole command)": len(names) / scratch.run("scan", bucket).seconds,
        }
    print_table(
        [f"`scan` of {len(names):,} photos", "Images a second", "Of the folder"],
        ([name, f"{rate:.0f}", f"{rate / rates['folder']:.0%}"] for name, rate in rates.items()),
    )


PARTS: dict[str, Callable[[Path, argparse.Namespace], None]] = {
    "scan": beside_scan,
    "workers": more_workers,
    "store": store_alone,
    "bucket": bucket_beside_folder,
}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--images", type=int, default=5000, help="in the parts `scan` and `bucket`")
    parser.add_argument("--seconds", type=float, default=20, help="of each rate in `workers` and `store`")
    parser.add_argument(
        "--process-rate", type=float, default=100, help="for `store`, unless `scan` measures it"
    )
    args = parser.parse_args(argv)
    for part in args.parts:
        with tempfile.TemporaryDirectory() as name:
            PARTS[part](Path(name), args)


if __name__ == "__main__":
    main()
