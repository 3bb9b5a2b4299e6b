"""The public photos, the altered copies that shortcuts are checked on, and slow reference scores for them."""

import hashlib
import io
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from classifiers.detector.calibrate import calibration_photos
from classifiers.detector.labels import CLASSES, LABELS
from classifiers.detector.weights import WEIGHTS_DIGEST, weights_path

Scores = NDArray[np.float64]
"""A row per photo and a column per entry of `LABELS`."""

VARIANTS = ("colour", "grey", "tint", "small", "close")
_TINT = (0.55, 0.8, 1.0)
"""Gains of red, green and blue: enough to move skin out of every colour rule."""


def photo_sets(data: Path) -> dict[str, list[Path]]:
    """Without the photos that the int8 table was calibrated on."""
    used = set(calibration_photos(data))
    folders = {name: data / "photos" / name for name in ("objects", "scenes", "food", "hands")}
    folders["fashion"] = data / "skin" / "fashion" / "images"
    folders |= {
        f"portraits/{group.name}": group for group in sorted((data / "faces" / "portraits").iterdir())
    }
    return {
        name: sorted(path for path in folder.rglob("*") if path.is_file() and path not in used)
        for name, folder in folders.items()
    }


def altered(path: Path, variant: str) -> bytes:
    """The photo as it is, in grey, under a blue tint, halved on a plain ground, or cut to a close-up."""
    if variant == "colour":
        return path.read_bytes()
    image = Image.open(path).convert("RGB")
    if variant == "grey":
        image = image.convert("L").convert("RGB")
    elif variant == "tint":
        image = image.point([round(level * gain) for gain in _TINT for level in range(256)])
    elif variant == "close":
        width, height = image.size
        image = image.crop((0.3 * width, 0.15 * height, 0.7 * width, 0.15 * height + 0.4 * min(image.size)))
    else:
        ground = Image.new("RGB", image.size, (120, 130, 125))
        ground.paste(image.reduce(2), (image.width // 3, image.height // 5))
        image = ground
    return as_jpeg(image)


def sheet(paths: Sequence[Path], columns: int) -> bytes:
    """The photos side by side, in rows of so many."""
    cell = (360, 480)
    page = Image.new("RGB", (cell[0] * columns, cell[1] * (len(paths) // columns)), "white")
    for index, path in enumerate(paths):
        photo = ImageOps.fit(Image.open(path).convert("RGB"), (cell[0] - 8, cell[1] - 8))
        page.paste(photo, (index % columns * cell[0] + 4, index // columns * cell[1] + 4))
    return as_jpeg(page)


def as_jpeg(image: Image.Image) -> bytes:
    saved = io.BytesIO()
    image.save(saved, "JPEG", quality=90)
    return saved.getvalue()


def stock_scores(blobs: Sequence[bytes], cache: Path) -> Scores:
    """NudeNet as its makers ship it."""
    return _cached("stock", blobs, cache, stock_nudenet)


def reference_scores(blobs: Sequence[bytes], cache: Path) -> Scores:
    """The full-size f32 detector: NudeNet's decoding, padding and runtime, fed RGB, with no shortcut."""
    return _cached("reference", blobs, cache, _full_size_detector)


def stock_nudenet() -> Callable[[bytes], list[float]]:
    from nudenet import NudeDetector

    detector = NudeDetector()
    detector.onnx_session = onnx_session()

    def score(blob: bytes) -> list[float]:
        found = [(hit["class"].lower(), hit["score"]) for hit in detector.detect(_read_bgr(blob))]
        return [max((s for name, s in found if name.startswith(label)), default=0.0) for label in LABELS]

    return score


def _full_size_detector() -> Callable[[bytes], list[float]]:
    from nudenet.nudenet import _read_image

    session = onnx_session()

    def score(blob: bytes) -> list[float]:
        tensor = np.ascontiguousarray(_read_image(_read_bgr(blob))[0][:, ::-1])
        best = session.run(None, {"images": tensor})[0][0, 4:].max(axis=1)
        return [float(best[np.equal(CLASSES, label)].max()) for label in LABELS]

    return score


def _read_bgr(blob: bytes) -> Any:
    return cv2.imdecode(np.frombuffer(blob, np.uint8), cv2.IMREAD_COLOR)


def onnx_session() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(weights_path()), options)


def _cached(
    name: str, blobs: Sequence[bytes], cache: Path, load: Callable[[], Callable[[bytes], list[float]]]
) -> Scores:
    path = cache / f"{name}-{WEIGHTS_DIGEST}.json"
    known = json.loads(path.read_text()) if path.exists() else {}
    digests = [hashlib.sha256(blob).hexdigest() for blob in blobs]
    if missing := {digest: blob for digest, blob in zip(digests, blobs, strict=True) if digest not in known}:
        known.update(zip(missing, map(load(), missing.values()), strict=True))
        cache.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(known))
    return np.array([known[digest] for digest in digests])
