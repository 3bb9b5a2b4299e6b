"""A large list: whole `export` commands in each format, and the Squid helper's look-ups."""

import argparse
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.timing import PIXSIEVE, Scratch, print_table
from reports.blocklist.list_formats import ListFormat
from reports.blocklist.staging import note_everything
from store.database import open_store
from store.schema.evidence import sources
from tests.support.rows import insert_rows

OVERRIDES = 1000


def fill(scratch: Scratch, folder: Path, count: int) -> list[str]:
    """Adult sites, a tenth as many clean ones, allowed children and blocked URLs. Return the adult names."""
    chance = random.Random(0)
    names = [f"{chance.getrandbits(48):x}-{number}.example" for number in range(count + count // 10)]
    adult = names[:count]
    (folder / "allowed").write_text("\n".join(f"ok.{name}" for name in adult[:OVERRIDES]))
    (folder / "blocked").write_text("\n".join(f"http://{name}/a.jpg" for name in names[count:][:OVERRIDES]))
    scratch.run("allow", "--file", folder / "allowed")
    scratch.run("block", "--file", folder / "blocked")
    seen = time.time()
    rows = sorted(
        (name, "host", "adult" if n < count else "clean", seen, seen) for n, name in enumerate(names)
    )
    store = open_store(scratch.env["PIXSIEVE_DATABASE_URL"])
    store.write(
        lambda connection: insert_rows(connection, sources, "name kind verdict since last_seen", rows)
    )
    store.write(note_everything)
    store.close()
    return adult


def look_ups(scratch: Scratch, adult: list[str], count: int) -> list[object]:
    """Half of the requests are for listed sites. They go through a pipe, as Squid's do."""
    chance = random.Random(1)
    hosts = [f"img.{chance.choice(adult)}" if n % 2 else f"www.site{n}.example" for n in range(count)]
    requests = "".join(f"{n % 100} {host} http://{host}/page/{n} -\n" for n, host in enumerate(hosts))
    started, pipe = time.perf_counter(), subprocess.PIPE
    with subprocess.Popen(
        [PIXSIEVE, "squid-helper"], env=os.environ | scratch.env, stdin=pipe, stdout=pipe
    ) as helper:
        assert helper.stdin and helper.stdout
        os.write(helper.stdin.fileno(), b"0 first.example -\n")
        helper.stdout.readline()
        ready, megabytes = time.perf_counter(), psutil.Process(helper.pid).memory_info().rss / 1e6
        answers, _ = helper.communicate(requests.encode())
    rate = count / (time.perf_counter() - ready)
    if (answers.count(b" OK\n"), answers.count(b"\n")) != (count // 2, count):
        raise SystemExit("The helper gave wrong answers.")
    return [f"{count:,}", f"{rate:,.0f}", f"{ready - started:.1f}", f"{megabytes:.0f}"]


def subscribed(folder: Path, count: int) -> None:
    """A hosts file of made-up names in no order, one in ten a subdomain."""
    folder.mkdir()
    chance, scratch = random.Random(2), Scratch(folder)
    with (folder / "list").open("w") as file:
        for number in range(count):
            name = f"{'img.' * (number % 10 == 0)}{chance.getrandbits(48):x}.example"
            file.write(f"0.0.0.0 {name}\n")
    commands = {
        "load": ["subscriptions", "add", "vendor", str(folder / "list")],
        **{f"export `{one}`": ["export", one, "-o", str(folder / one)] for one in ("dnsmasq", "rpz")},
    }
    runs = {label: scratch.run(*command) for label, command in commands.items()}
    print_table(
        [f"A subscribed list of {count:,} names", "Seconds", "Peak MB"],
        [[label, f"{run.seconds:.1f}", f"{run.peak_megabytes:.0f}"] for label, run in runs.items()],
    )


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--domains", type=int, default=1_000_000)
    parser.add_argument("--look-ups", type=int, default=1_000_000)
    parser.add_argument("--subscribed", type=int, default=5_000_000)
    args = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        scratch = Scratch(folder)
        adult = fill(scratch, folder, args.domains)

        def export(label: str, format: str) -> list[object]:
            run = scratch.run("export", format, "-o", folder / format)
            return [label, f"{run.seconds:.1f}", f"{run.peak_megabytes:.0f}"]

        rows = [export("`hosts`, the store's first", ListFormat.HOSTS)]
        rows += [export(f"`{format}`", format) for format in ListFormat if format != ListFormat.HOSTS]
        scratch.run("block", "one-more.example")
        rows.append(export("`rpz`, replacing its file", ListFormat.RPZ))
        print_table([f"Export of {args.domains:,} domains", "Seconds", "Peak MB"], rows)
        print_table(
            ["Helper's look-ups", "A second", "Seconds to start", "MB"],
            [look_ups(scratch, adult, args.look_ups)],
        )
        subscribed(folder / "subscribed", args.subscribed)


if __name__ == "__main__":
    main()
