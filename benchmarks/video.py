"""Clips made of the public photos, against single pictures: false alarms, stand-in findings and CPU time.

python -m benchmarks.video [--data FOLDER] [--every N]
"""

import argparse
import random
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil
from PIL import Image, ImageOps

from benchmarks.photo_sets import photo_sets
from benchmarks.timing import print_table
from classifiers.chain import Chain, load_chain
from classifiers.media.files import classify_all, files_of, subject_of
from classifiers.media.stills import pooled
from classifiers.results import ImageLimits, Scored
from classifiers.spec import resolve_chain
from tests.support.clips import clip, title_card

THRESHOLD = 0.5
SIZE = (480, 360)
FRAMES = 8
DRAWS = 20_000
RUNS = 10

Rows = Iterator[Sequence[object]]


def frame_scores(chain: Chain, paths: Sequence[Path]) -> list[dict[str, float]]:
    """Of each photo, once it has been a key frame of an H.264 clip."""
    results = []
    for start in range(0, len(paths), FRAMES):
        scenes = [
            ImageOps.pad(Image.open(path).convert("RGB"), SIZE) for path in paths[start : start + FRAMES]
        ]
        taken = subject_of(clip(scenes, size=SIZE, rate=1, key_every=1), ImageLimits.max_pixels)
        results += chain.classify(files_of(taken))
    return [dict(result.scores) for result in results if isinstance(result, Scored)]


def flagged_shares(clips: Sequence[Sequence[dict[str, float]]], labels: Sequence[str]) -> list[str]:
    """By the highest frame, and as pixsieve pools them."""
    highest = sum(any(frame[label] >= THRESHOLD for frame in one for label in labels) for one in clips)
    ours = sum(
        any(pooled([frame[label] for frame in one], len(one)) >= THRESHOLD for label in labels)
        for one in clips
    )
    return [f"{count / len(clips):.2%}" for count in (highest, ours)]


def accuracy(frames: list[dict[str, float]], flags: Sequence[str]) -> Rows:
    chance = random.Random(0)
    faces = [frame for frame in frames if frame["face"] >= THRESHOLD]
    others = [frame for frame in frames if frame["face"] < THRESHOLD / 5]
    yield [
        f"False alarms: one picture ({len(frames):,} photos)",
        *flagged_shares([[one] for one in frames], flags),
    ]
    unrelated = [chance.sample(frames, FRAMES) for _ in range(DRAWS)]
    yield ["False alarms: eight unrelated pictures", *flagged_shares(unrelated, flags)]
    for count in (1, 2, 4):
        clips = [chance.sample(faces, count) + chance.sample(others, FRAMES - count) for _ in range(DRAWS)]
        yield [f"Found: a face in {count} of 8 frames", *flagged_shares(clips, ["face"])]


def cpu_seconds() -> float:
    decoders = (sum(child.cpu_times()[:2]) for child in psutil.Process().children())
    return time.process_time() + float(sum(decoders))


def speed(chain: Chain, paths: Sequence[Path]) -> Rows:
    """Ten seconds at 24 frames a second, with a key frame each second; the decoder's process is counted."""
    for size in ((640, 360), (1280, 720)):
        scenes = [title_card(size), *(Image.open(path).convert("RGB") for path in paths[:9])]
        row: list[object] = ["x".join(map(str, size))]
        for codec in ("h264", "hevc", "vp9", "av1"):
            blob = clip(scenes, "mp4", codec, size=size, rate=24, key_every=24)
            classify_all(chain, [subject_of(blob, ImageLimits.max_pixels)])
            started = cpu_seconds()
            for _ in range(RUNS):
                classify_all(chain, [subject_of(blob, ImageLimits.max_pixels)])
            row.append(round(1000 * (cpu_seconds() - started) / RUNS))
        yield row


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.video", description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use every Nth photo")
    options = parser.parse_args(arguments)
    sets = photo_sets(options.data)
    with tempfile.TemporaryDirectory() as cache:
        chain = load_chain(resolve_chain(), cache_dir=Path(cache))
        frames = frame_scores(chain, [path for paths in sets.values() for path in paths][:: options.every])
        print_table(["Flagged at 0.5", "Highest frame", "Pooled"], accuracy(frames, chain.spec.default_flags))
        print_table(["CPU ms for a clip", "H.264", "HEVC", "VP9", "AV1"], speed(chain, sets["scenes"]))


if __name__ == "__main__":
    main()
