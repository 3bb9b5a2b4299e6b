"""Crawl made-up sites of known truth through the real commands, and count the wrong verdicts."""

import argparse
import json
import resource
import shlex
import tempfile
import threading
from contextlib import suppress
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from benchmarks.sites.crawling import adopt_orphans, crawl
from benchmarks.sites.pool import CACHE, public_pool
from benchmarks.sites.population import HELD_OUT, NAMED, SHAPES, draw
from benchmarks.sites.server import serving
from benchmarks.sites.site import Shape, Truth
from benchmarks.sites.tables import print_request_ratios, print_results
from benchmarks.timing import Scratch

_COUNTS = {
    "ordinary": (1400, [Truth.ORDINARY]),
    "innocent": (600, [Truth.INNOCENT]),
    "adult": (300, [Truth.ADULT]),
    "unseen": (60, [Truth.UNSEEN_ADULT, Truth.UNSEEN_INNOCENT]),
}


def _labelled_site(label: str) -> tuple[Shape, int]:
    name, _, seed = label.partition(":")
    if name not in SHAPES or not seed.isdigit():
        raise argparse.ArgumentTypeError(f"{label!r} is not SHAPE:SEED, such as parked:7")
    return SHAPES[name], int(seed)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sites", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0)
    for name, (count, _) in _COUNTS.items():
        add(f"--{name}", type=int, default=count, metavar="N", help=f"sites of this kind; {count} by default")
    add("--each", type=int, metavar="N", help="so many sites of every shape, in place of those counts")
    add("--shapes", nargs="+", default=["*"], metavar="PATTERN", help="only these, such as 'corner*'")
    add("--site", nargs="+", type=_labelled_site, metavar="SHAPE:SEED", help="only these sites")
    add(
        "--held-out", action="store_true", help="the shapes that no rule was tuned to, in place of the others"
    )
    add("--server-rendered", action="store_true", help="leave out the sites that need scripts")
    add("--code", type=Path, metavar="FOLDER", help="run the pixsieve of another checkout")
    add("--scan-options", type=shlex.split, default=[], metavar="TEXT", help="as in ='--workers 1'")
    add("--keep", type=Path, metavar="FOLDER", help="leave the store there, with outcomes.json")
    add("--baseline", type=Path, metavar="FOLDER", help="compare requests with a run that was kept there")
    add("--serve", action="store_true", help="only serve the sites, until Ctrl-C")
    return parser


def _chosen(args: argparse.Namespace) -> list[tuple[Shape, int]]:
    offered = HELD_OUT if args.held_out else NAMED
    shapes = [shape for shape in offered if any(fnmatch(shape.name, pattern) for pattern in args.shapes)]
    if args.each:
        return [site for shape in shapes for site in draw([shape], args.each, args.seed)]
    return [
        site
        for name, (_, truths) in _COUNTS.items()
        for site in draw([shape for shape in shapes if shape.truth in truths], getattr(args, name), args.seed)
    ]


def main(argv: list[str] | None = None) -> None:
    parser = _parser()
    args = parser.parse_args(argv)
    if not (chosen := args.site or _chosen(args)):
        parser.error(f"that leaves no site; the shapes are {', '.join(shape.name for shape in NAMED)}")
    if args.code and not (args.code / "pixsieve").is_dir():
        parser.error(f"{args.code} is no checkout of pixsieve")
    # The crawler keeps connections to thousands of hosts open, and all of them end here.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65_536), most_files))
    adopt_orphans()
    with serving(public_pool()) as web, tempfile.TemporaryDirectory() as temporary:
        sites = [web.add(shape, seed) for shape, seed in chosen]
        sites = [site for site in sites if not (args.server_rendered and site.script_built)]
        if args.serve:
            print(*(f"{site.label} {site.start}" for site in sites), sep="\n")
            print("Scan them with", *web.scan_options, flush=True)
            with suppress(KeyboardInterrupt):
                threading.Event().wait()
            return
        folder = (args.keep or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        code = {"PYTHONPATH": str(args.code.resolve())} if args.code else {}
        scratch = Scratch(folder, {"PIXSIEVE_CACHE_DIR": str(CACHE.parent), **code})
        results = crawl(web, sites, scratch, folder, args.scan_options)
        print_results(results)
        if args.baseline:
            earlier = json.loads((args.baseline / "outcomes.json").read_text())
            print_request_ratios(results.outcomes, {row["label"]: row["requests"] for row in earlier})
        if args.keep:
            rows = [asdict(found) | {"truth": found.truth.value} for found in results.outcomes]
            (folder / "outcomes.json").write_text(json.dumps(rows, indent=1))
            print(f"PIXSIEVE_DATABASE_URL={scratch.env['PIXSIEVE_DATABASE_URL']}")


if __name__ == "__main__":
    main()
