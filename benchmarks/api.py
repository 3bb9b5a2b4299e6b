"""How soon each page and query answers from a large store, while a job writes to it."""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.corpus import write_photos
from benchmarks.large_store import IMAGES_PER_SOURCE, LARGE_SOURCE, OLD_JOB, fill
from benchmarks.servers import free_port
from benchmarks.services import POSTGRES_SETTINGS, endless_web, write_urls
from benchmarks.timing import PIXSIEVE, Scratch, print_table
from store.database import Store
from tests.support.postgres import Postgres
from tests.support.programs import listening, running, wait_until

TARGET_MS = 200
PHOTOS = 50
HOSTS = 2000
API = "/api/v1"
FEED = "/feeds/adblock"
_SERVER = {
    "PIXSIEVE_ALLOW_NETWORK": "127.0.0.1/32",
    "PIXSIEVE_RESOLVE": "*.test=127.0.0.1",
    "PIXSIEVE_LOG_LEVEL": "warning",
}

# NAME and PART are another source's in each request, and JOB is the job that runs.
PAGES = [
    "/",
    "/?period=month",
    "/jobs",
    "/jobs/new",
    "/jobs/JOB",
    f"/jobs/{OLD_JOB}",
    "/sources",
    "/sources?sort=last_seen",
    "/sources?name=PART",
    "/sources?name=shop",
    "/sources?name=nothing-like-it",
    "/sources?name=ab",
    "/sources?name=shop&verdict=mixed&sort=images",
    "/source?name=NAME",
    f"/source?name={LARGE_SOURCE}",
    "/review",
    "/review?queue=adult",
    "/overrides?check=NAME",
    "/audit",
    "/audit?name=PART",
    "/subscribe",
]
QUERIES = [
    "/overview",
    "/workers",
    "/policy",
    "/jobs",
    "/jobs/JOB",
    "/sources",
    "/sources?verdict=clean&sort=source",
    "/sources?review=true",
    "/sources?since=1h",
    "/sources?job=JOB",
    f"/sources?job={OLD_JOB}",
    "/sources/NAME",
    "/evidence?source=NAME",
    f"/evidence?source={LARGE_SOURCE}&only_flagged=true",
    "/images",
    "/images?outcome=flagged",
    "/images?outcome=skipped",
    "/images?source=NAME",
    f"/images?source={LARGE_SOURCE}&outcome=flagged",
    "/images?name=PART",
    "/images?since=1h",
    "/images?job=JOB",
    f"/images?job={OLD_JOB}&outcome=failed",
    "/check?name=NAME",
    "/check?name=https://NAME/media/1.jpg",
    f"/check?name=https://{LARGE_SOURCE}/media/2027/200.jpg",
    "/overrides?name=PART",
    "/audit",
]
ADDRESSES = [*PAGES, *(API + query for query in QUERIES), "/metrics", "/health"]


class Caller:
    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def timed(self, method: str, address: str, **options: Any) -> tuple[httpx.Response, float]:
        """The reply, and its milliseconds."""
        started = time.perf_counter()
        reply = self._client.request(method, address, **options)
        if reply.status_code not in (200, 201, 304):
            raise SystemExit(f"{address} gave {reply.status_code}: {reply.text[:300]}")
        return reply, 1000 * (time.perf_counter() - started)

    def get(self, query: str) -> Any:
        return self.timed("GET", API + query)[0].json()


@contextmanager
def serving(scratch: Scratch) -> Iterator[Caller]:
    token = scratch.run("token", "create", f"benchmark {time.time()}", "--scope", "admin").stdout.strip()
    port, headers = free_port(), {"Authorization": f"Bearer {token}"}
    with (
        running([PIXSIEVE, "serve", "--port", port, "--workers", 1], env=os.environ | scratch.env | _SERVER),
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=600, trust_env=False
        ) as client,
    ):
        wait_until(lambda: listening(port))
        yield Caller(client)


def time_pages(caller: Caller, job: int, rounds: int) -> None:
    """One request at a time, in rounds through all addresses. A list of the API is followed page by page."""
    names = [row["source"] for row in caller.get("/sources?sort=last_seen&limit=1000")["items"]]
    chance, following = random.Random(0), dict.fromkeys(ADDRESSES, "")
    times: dict[str, list[float]] = {address: [] for address in ADDRESSES}
    wait_until(lambda: caller.get(f"/jobs/{job}")["clear"], 300)
    before, started = caller.get(f"/jobs/{job}"), time.perf_counter()
    for _ in range(rounds):
        for address in ADDRESSES:
            name = chance.choice(names)
            url = httpx.URL(address.replace("NAME", name).replace("PART", name[1:7]).replace("JOB", str(job)))
            reply, took = caller.timed(
                "GET", str(url.copy_add_param("after", after) if (after := following[address]) else url)
            )
            times[address].append(took)
            if reply.text.startswith('{"items"') and "NAME" not in address and "PART" not in address:
                following[address] = reply.json()["next"]
    status = caller.get(f"/jobs/{job}")
    if status["state"] != "running":
        raise SystemExit("The job ended before the requests did. Give it more --urls.")
    print_table(
        ["Address", "Median, ms", "95th percentile, ms"],
        ([f"`{address}`", *_spread(took)] for address, took in times.items()),
    )
    slow = sum(np.percentile(took, 95) > TARGET_MS for took in times.values())
    rate = (status["done"] - before["done"]) / (time.perf_counter() - started)
    print(f"Over {TARGET_MS} ms: {slow} of {len(times)}, at {rounds} requests each.")
    print(f"The job recorded {rate:.0f} images a second.\n")


def time_feed(caller: Caller, rounds: int) -> None:
    reply, first = caller.timed("GET", FEED)
    known = {"If-None-Match": reply.headers["ETag"]}
    rows = [
        ["building it", f"{first:.0f}", ""],
        ["once it is built", *_repeated(rounds, lambda _: caller.timed("GET", FEED))],
        ["unchanged (304)", *_repeated(rounds, lambda _: caller.timed("GET", FEED, headers=known))],
    ]
    print_table(
        [f"A feed of {len(reply.text.splitlines()):,} lines", "Median, ms", "95th percentile, ms"], rows
    )


def time_uploads(caller: Caller, photos: list[Path], port: int, rounds: int) -> None:
    def classify(number: int) -> tuple[httpx.Response, float]:
        return caller.timed(
            "POST", f"{API}/classify", files={"file": photos[number % len(photos)].read_bytes()}
        )

    def submit(number: int) -> tuple[httpx.Response, float]:
        return caller.timed("POST", f"{API}/jobs", json={"inputs": [f"http://one.test:{port}/{number}.jpg"]})

    for number in range(len(photos)):  # each shape of picture is compiled once
        classify(number)
    rows = [["classify a photo", *_repeated(rounds, classify)], ["submit a URL", *_repeated(rounds, submit)]]
    print_table(["With no job running", "Median, ms", "95th percentile, ms"], rows)


def measure(scratch: Scratch, folder: Path, urls: int, rounds: int) -> None:
    photos = [folder / "photos" / name for name in write_photos(folder / "photos", PHOTOS)]
    with endless_web(folder / "photos") as port, serving(scratch) as caller:
        listed = write_urls(folder / "urls.txt", urls, HOSTS, port).read_bytes()
        reply, took = caller.timed("POST", f"{API}/jobs/upload", files={"file": listed})
        print(f"A list of {urls:,} URLs was uploaded and queued in {took / 1000:.1f} s.\n")
        job = reply.json()["id"]
        time_pages(caller, job, rounds)
        time_feed(caller, rounds)
        caller.timed("POST", f"{API}/jobs/{job}/cancel")
        time_uploads(caller, photos, port, rounds)


def _repeated(rounds: int, request: Callable[[int], tuple[httpx.Response, float]]) -> list[str]:
    return _spread([request(number)[1] for number in range(rounds)])


def _spread(times: list[float]) -> list[str]:
    return [f"{value:.0f}" for value in np.percentile(times, [50, 95])]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=int, default=10**6, help=f"each brings {IMAGES_PER_SOURCE} images")
    parser.add_argument("--urls", type=int, default=100_000, help="of the job that runs meanwhile")
    parser.add_argument("--rounds", type=int, default=40, help="requests to each address")
    args = parser.parse_args(argv)
    with (
        tempfile.TemporaryDirectory() as name,
        Postgres(*POSTGRES_SETTINGS, "wal_level=minimal", "max_wal_senders=0") as postgres,
    ):
        url, started = postgres.new_database(), time.perf_counter()
        scratch = Scratch(Path(name), {"PIXSIEVE_DATABASE_URL": url})
        scratch.run("migrate")
        fill(store := Store(url), args.sources)
        with store.read() as connection:
            connection.exec_driver_sql("CHECKPOINT")
        size = f"{args.sources:,} sources and {IMAGES_PER_SOURCE * args.sources:,} images"
        print(f"{size}, filled in {time.perf_counter() - started:.0f} s.\n", flush=True)
        measure(scratch, Path(name), args.urls, args.rounds)


if __name__ == "__main__":
    main()
