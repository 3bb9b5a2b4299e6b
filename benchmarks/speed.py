"""`pixsieve scan` beside img2dataset followed by NudeNet, and beside our floor, as whole commands."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import median

from benchmarks.corpus import write_photos
from benchmarks.servers import WEB_OPTIONS, nginx
from benchmarks.timing import Run, Scratch, print_table, timed
from pixsieve.runners.cpus import usable_cpus

HERE = Path(__file__).resolve().parent
PEERS = HERE.parent / ".venv" / "peers"
QUIET = {"NO_ALBUMENTATIONS_UPDATE": "1", "WANDB_MODE": "disabled", "ORT_DISABLE_TELEMETRY": "1"}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
SLOWER = {
    "pixsieve scan without bf16": {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE_VNNI"},
    "pixsieve scan, all in f32": {"PIXSIEVE_PRECISION": "f32"},
}
WARM_UP_PHOTOS = 200
THEIRS = "img2dataset, then NudeNet"


def install_peers() -> None:
    if not (PEERS / "bin" / "img2dataset").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        subprocess.run([PEERS / "bin" / "pip", "install", "--quiet", "-r", HERE / "peers.txt"], check=True)


def run_peers(urls: Path, count: int) -> Run:
    out, cores = urls.with_name("downloaded"), usable_cpus()
    options = {
        "url_list": urls,
        "output_folder": out,
        "output_format": "files",
        "processes_count": cores,
        "thread_count": 16,
        "resize_mode": "no",
        "disable_all_reencoding": True,
        "number_sample_per_shard": -(-count // cores),
    }
    download = timed(
        [PEERS / "bin" / "img2dataset", *(f"--{name}={value}" for name, value in options.items())],
        QUIET | ONE_THREAD,
    )
    detect = timed(
        [PEERS / "bin" / "python", "-P", HERE / "stock_nudenet.py", out, cores], QUIET | ONE_THREAD
    )
    shutil.rmtree(out)
    if int(detect.stdout) != count:
        raise SystemExit(f"The peers judged {detect.stdout.strip()} of {count} photos.")
    return Run(download.seconds + detect.seconds, max(download.peak_megabytes, detect.peak_megabytes), "")


def run_scan(urls: Path, count: int, env: Mapping[str, str] | None = None) -> Run:
    scratch = Scratch(urls.parent, env)
    run = scratch.run("scan", urls, "--representative", *WEB_OPTIONS)
    job = scratch.json("jobs", "show", 1)
    if job["flagged"] + job["clear"] != count:
        raise SystemExit(f"pixsieve judged {job['flagged'] + job['clear']} of {count} photos.")
    return run


def run_floor(photos: Path) -> Run:
    floor = [sys.executable, "-m", "benchmarks.floor", photos, photos.with_name("cache"), usable_cpus()]
    return timed(floor, ONE_THREAD)


def compare(count: int | None, rounds: int, *, fresh: bool) -> None:
    runs: dict[str, list[Run]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as name, nginx(Path(name, "photos")) as port:
        folder = Path(name)
        names = write_photos(folder / "photos", count, fresh=fresh)
        urls = folder / "urls.txt"
        urls.write_text("".join(f"http://127.0.0.1:{port}/{name}\n" for name in names))
        runs["pixsieve scan, first run (compiles the model)"].append(run_scan(urls, len(names)))
        (warm_up := folder / "warm-up.txt").write_text("\n".join(urls.read_text().split()[:WARM_UP_PHOTOS]))
        for env in SLOWER.values():
            run_scan(warm_up, min(len(names), WARM_UP_PHOTOS), env)
        for _ in range(rounds):
            runs["pixsieve scan"].append(run_scan(urls, len(names)))
            runs["floor: our decoding and chain alone"].append(run_floor(folder / "photos"))
            runs[THEIRS].append(run_peers(urls, len(names)))
            for label, env in SLOWER.items():
                runs[label].append(run_scan(urls, len(names), env))
    seconds = {name: median(run.seconds for run in found) for name, found in runs.items()}
    print_table(
        [
            f"{len(names):,} {'new cuts' if fresh else 'public photos'}",
            "Seconds",
            "Images a second",
            "Times the peers",
            "Largest process, MB",
        ],
        (
            [
                name,
                f"{time:.1f}",
                f"{len(names) / time:.0f}",
                f"{seconds[THEIRS] / time:.2f}",
                f"{max(run.peak_megabytes for run in runs[name]):.0f}",
            ]
            for name, time in sorted(seconds.items(), key=lambda entry: -entry[1])
        ),
    )


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="on the public photos; the median counts")
    parser.add_argument(
        "--new-cuts", type=int, default=8000, help="photos in the second, longer run; 0 for none"
    )
    args = parser.parse_args(argv)
    install_peers()
    compare(None, args.rounds, fresh=False)
    if args.new_cuts:
        compare(args.new_cuts, 1, fresh=True)


if __name__ == "__main__":
    main()
