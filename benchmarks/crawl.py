"""What stopping early saves and loses, and what a slow web costs."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sqlalchemy import func, select

from benchmarks.corpus import public_photos, write_photos
from benchmarks.servers import WEB_OPTIONS, free_port, listening, nginx
from benchmarks.timing import PIXSIEVE, Scratch, print_table
from store.database import open_store
from store.schema.queue import jobs

PAGES, IMAGES_PER_PAGE = 25, 20
SECTIONS = 5
ADULT_SITES = 0.3


def write_sites(root: Path, count: int, faces: list[str], others: list[str]) -> list[str]:
    """Sites whose flagged shares follow Beta(10,10) or Beta(1,99), with sections between front and albums."""
    chance, hosts = random.Random(0), [f"site{number}.test" for number in range(count)]
    for host in hosts:
        share = chance.betavariate(10, 10) if chance.random() < ADULT_SITES else chance.betavariate(1, 99)
        flagged = sum(chance.random() < share for _ in range(PAGES * IMAGES_PER_PAGE))
        shown = chance.sample(faces, flagged) + chance.sample(others, PAGES * IMAGES_PER_PAGE - flagged)
        chance.shuffle(shown)
        site = root / host
        site.mkdir(parents=True)
        (site / "photos").symlink_to(root / "photos")
        (site / "index.html").write_text(
            "".join(f'<a href="/section-{n}.html">more</a>' for n in range(SECTIONS))
        )
        for section in range(SECTIONS):
            links = (f'<a href="/album-{page}.html">more</a>' for page in range(section, PAGES, SECTIONS))
            (site / f"section-{section}.html").write_text("".join(links))
        for page in range(PAGES):
            (site / f"album-{page}.html").write_text(
                "".join(f'<img src="/photos/{name}">' for name in shown[page::PAGES])
            )
    return hosts


def early_stop(folder: Path, sites: int) -> None:
    root, log = folder / "web", folder / "access.log"
    write_photos(root / "photos")
    sorter = Scratch(folder)
    sorter.run("policy", "set", "--flag", "face")
    sorter.run("scan", root / "photos")
    scored = sorter.json("report", "images")
    faces, others = (
        [Path(row["url"]).name for row in scored if row["outcome"] == outcome]
        for outcome in ("flagged", "clear")
    )
    hosts, found, rows = write_sites(root, sites, faces, others), [], []
    with nginx(f"{root}/$host", log) as port:
        for label, options in [("stopping early", []), ("`--all-images`", ["--all-images"])]:
            log.write_text("")
            scratch = Scratch(folder)
            scratch.run("policy", "set", "--flag", "face")
            run = scratch.run("scan", *(f"http://{host}:{port}/" for host in hosts), *WEB_OPTIONS, *options)
            found.append({row["source"] for row in scratch.json("report", "sources", "--verdict", "adult")})
            requests = log.read_text()
            rows.append(
                [
                    label,
                    len(found[-1]),
                    requests.count("GET /photos/"),
                    requests.count("GET /"),
                    f"{run.seconds:.0f}",
                ]
            )
    print_table(
        [
            f"{sites} sites of {PAGES * IMAGES_PER_PAGE} images",
            "`adult`",
            "Images fetched",
            "All requests",
            "Seconds",
        ],
        rows,
    )
    print(f"Sites on which the two differ: {len(found[0] ^ found[1])}.\n")


def steady_rate(folder: Path, delay: float, one_in: int, seconds: float) -> float:
    """Images judged a second over 1,000 hosts, each under the limits that public hosts get."""
    port, urls, scratch = free_port(), folder / "urls.txt", Scratch(folder)
    urls.write_text(
        "".join(f"http://host{number % 1000}.test:{port}/{number}.jpg\n" for number in range(100_000))
    )
    server = [
        sys.executable,
        "-m",
        "benchmarks.slow_server",
        str(folder / "some"),
        str(port),
        str(delay),
        str(one_in),
    ]
    command = [PIXSIEVE, "scan", str(urls), *WEB_OPTIONS, "--host-rate", "10", "--host-connections", "4"]
    with (
        listening(server, port),
        subprocess.Popen(command, env=os.environ | scratch.env, stderr=subprocess.DEVNULL) as scan,
    ):
        marks = []
        # The first part is left out: it ends after the first hanging requests have timed out.
        for wait in (35 if one_in else 10, seconds):
            time.sleep(wait)
            with open_store(scratch.env["PIXSIEVE_DATABASE_URL"]).read() as connection:
                marks.append(connection.execute(select(func.sum(jobs.c.flagged + jobs.c.clear))).scalar_one())
        scan.terminate()
    return float(marks[1] - marks[0]) / seconds


def slow_web(folder: Path, seconds: float) -> None:
    write_photos(folder / "some", len(public_photos()) // 4)
    fast, slow = steady_rate(folder, 0, 0, seconds), steady_rate(folder, 0.2, 20, seconds)
    print_table(
        ["1,000 hosts", "Images a second", "Of the fast web"],
        [
            ["replies at once", f"{fast:.0f}", "100%"],
            ["200 ms a reply, one URL in twenty never", f"{slow:.0f}", f"{slow / fast:.0%}"],
        ],
    )


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=200, help="0 leaves this part out")
    parser.add_argument(
        "--seconds", type=float, default=30, help="of each steady rate; 0 leaves this part out"
    )
    args = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as name:
        if args.sites:
            early_stop(Path(name), args.sites)
        if args.seconds:
            slow_web(Path(name), args.seconds)


if __name__ == "__main__":
    main()
