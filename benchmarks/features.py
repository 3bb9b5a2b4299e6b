"""`scan` on each kind of image and on many hosts, and how soon short commands answer."""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from PIL import Image

from benchmarks.corpus import new_cut, public_photos, write_photos
from benchmarks.servers import WEB_OPTIONS, nginx
from benchmarks.speed import run_floor, run_scan
from benchmarks.timing import Scratch, print_table

FRAMES = 12


class Kind(NamedTuple):
    name: str
    files: int
    suffix: str
    prepare: Callable[[Image.Image], Image.Image] = lambda photo: photo
    options: dict[str, Any] | None = None
    animated: bool = False


KINDS = [
    Kind("JPEG thumbnails, 150 px", 2000, "jpg", lambda photo: photo.resize((150, 112))),
    Kind(
        "JPEG, 24 megapixels", 150, "jpg", lambda photo: photo.resize((6000, 4000), Image.Resampling.BILINEAR)
    ),
    Kind("PNG", 800, "png", options={"compress_level": 1}),
    Kind("WebP", 800, "webp", options={"method": 0}),
    Kind("AVIF", 400, "avif", options={"speed": 10}),
    Kind(
        f"GIF, {FRAMES} frames",
        150,
        "gif",
        lambda photo: photo.resize((400, 300)).quantize(method=2),
        animated=True,
    ),
]


def write_kind(folder: Path, kind: Kind, count: int) -> list[str]:
    originals = public_photos()

    def write(number: int) -> str:
        picture, options = (
            kind.prepare(new_cut(originals[number % len(originals)], number)),
            kind.options or {},
        )
        if kind.animated:
            options = {
                "save_all": True,
                "append_images": [picture.rotate(2 * turn) for turn in range(1, FRAMES)],
            }
        picture.save(folder / f"{number}.{kind.suffix}", **options)
        return f"{number}.{kind.suffix}"

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(write, range(count)))


def kinds(folder: Path, scale: float) -> None:
    photos, urls, rows = folder / "photos", folder / "urls.txt", []
    with nginx(photos) as port:
        for kind in KINDS:
            photos.mkdir()
            names = write_kind(photos, kind, max(2, round(kind.files * scale)))
            urls.write_text("".join(f"http://127.0.0.1:{port}/{name}\n" for name in names))
            scan, floor = run_scan(urls, len(names)), run_floor(photos)
            rates = [f"{len(names) / run.seconds:.0f}" for run in (scan, floor)]
            rows.append([kind.name, len(names), *rates, f"{scan.peak_megabytes:.0f}"])
            shutil.rmtree(photos)
    print_table(["Kind", "Files", "`scan`, images a second", "Floor", "Largest process, MB"], rows)


def hosts(folder: Path, count: int) -> None:
    photos, urls, rows = folder / "photos", folder / "urls.txt", []
    names = write_photos(photos, count)
    with nginx(photos) as port:
        for number in (1, count):
            urls.write_text(
                "".join(f"http://h{n % number}.test:{port}/{name}\n" for n, name in enumerate(names))
            )
            rows.append((f"{number:,} host{'s' * (number > 1)}", run_scan(urls, count).seconds))
    rows.append(("a folder", Scratch(folder).run("scan", photos).seconds))
    print_table(
        [f"{count:,} photos from", "Images a second"],
        ([name, f"{count / seconds:.0f}"] for name, seconds in rows),
    )
    shutil.rmtree(photos)


def short_commands(folder: Path) -> None:
    scratch, photo = Scratch(folder), public_photos()[0]
    with nginx(photo.parent) as port:
        url = f"http://shop.test:{port}/{photo.name}"
        commands: dict[str, list[object]] = {
            "`--help`": ["--help"],
            "`scan` of one URL": ["scan", url, *WEB_OPTIONS],
            "`check`": ["check", "shop.test"],
            "`classify` of one file": ["classify", photo],
            "`report sources`": ["report", "sources"],
            "`export rpz`": ["export", "rpz"],
            "`skin` of one file": ["skin", photo, "--out", folder / "masks"],
        }
        rows = [
            [name, f"{median(scratch.run(*args).seconds for _ in range(5)):.2f}"]
            for name, args in commands.items()
        ]
    print_table(["Command", "Seconds, median of 5"], rows)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--scale", type=float, default=1, help="of the number of files of each kind; 0 for none"
    )
    parser.add_argument("--hosts", type=int, default=10_000, help="0 leaves this part out")
    args = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        short_commands(folder)
        write_photos(folder / "warm-up", 100)
        run_floor(folder / "warm-up")
        if args.scale:
            kinds(folder, args.scale)
        if args.hosts:
            hosts(folder, args.hosts)


if __name__ == "__main__":
    main()
