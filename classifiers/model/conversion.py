"""Converted models. Each is a folder in the cache, named by the digest of its files."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from classifiers.errors import ClassifierError
from classifiers.model.config import read_preprocessing
from classifiers.model.source import NETWORK, PREPROCESSOR, Pin, converted_folder, digest, model_folder

REVISION = 1
"""Raise this with any change to export.py that should make `policy set` convert a model again."""
_EXTRA = ("torch", "timm", "transformers", "onnxscript")


def convert(source: Pin, cache_dir: Path | None) -> Pin:
    """The pin of the ONNX model that these safetensors become. They are converted only once."""
    earlier = converted_folder(f"from-{REVISION}-{source.sha256}", cache_dir)
    if earlier.is_dir() and (pin := _pin(source, earlier)).sha256 == earlier.resolve().name:
        return pin
    if not all(map(find_spec, _EXTRA)):
        raise ClassifierError(
            f"The model {source.origin} is published as safetensors. To convert it, install pixsieve with "
            "its extra on this machine: pip install '.[convert]'. Workers do not need the extra."
        )
    original = model_folder(source, cache_dir)
    read_preprocessing(original)  # fails at once, where the converter would take a minute
    with _scratch(earlier.parent) as inputs, _scratch(earlier.parent) as draft:
        # Links to the pinned files alone, so that no library can come upon a pickle or a script.
        for file in source.files:
            (inputs / file).symlink_to(original / file)
        _export(source.origin, inputs, draft)
        if PREPROCESSOR in source.files:
            shutil.copyfile(original / PREPROCESSOR, draft / PREPROCESSOR)
        pin = _pin(source, draft)
        _put_in_place(draft, pin, cache_dir)
        (inputs / "link").symlink_to(pin.sha256)
        (inputs / "link").replace(earlier)
    return pin


def is_installed(pin: Pin, cache_dir: Path | None) -> bool:
    with suppress(ClassifierError):
        return bool(model_folder(pin, cache_dir))
    return False


def install(pin: Pin, parts: Iterable[tuple[str, bytes]], cache_dir: Path | None) -> None:
    """Put a model that was converted elsewhere into this cache, from its files' parts in order."""
    with _scratch(converted_folder(pin.sha256, cache_dir).parent) as draft:
        for file, part in parts:
            with (draft / Path(file).name).open("ab") as written:
                written.write(part)
        if _pin(pin, draft).sha256 != pin.sha256:
            raise ClassifierError(
                f"The store has no whole copy of the converted model {pin.origin}. "
                "Choose it again with `pixsieve policy set --model`."
            )
        _put_in_place(draft, pin, cache_dir)


def _export(name: str, source: Path, target: Path) -> None:
    # A config can name kernels for transformers to load from the hub, or from its cache.
    no_hub = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(source / "hub"), "HF_HUB_CACHE": str(source / "hub")}
    done = subprocess.run(
        [sys.executable, "-P", "-m", "classifiers.model.export", source, target],
        env=os.environ | no_hub,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        said = done.stderr.strip().rpartition("\n")[2]
        cause = said if done.returncode > 0 else "the converter was killed, perhaps for want of memory"
        raise ClassifierError(f"The model {name} cannot be converted: {cause}")


def _pin(source: Pin, folder: Path) -> Pin:
    files = sorted((path.name for path in folder.iterdir()), key=lambda file: (file != NETWORK, file))
    return replace(source, files=files, sha256=digest(folder, files), converted=True)


def _put_in_place(draft: Path, pin: Pin, cache_dir: Path | None) -> None:
    """File by file, since other processes may be doing the same, or a damaged copy may be there."""
    folder = converted_folder(pin.sha256, cache_dir)
    folder.mkdir(exist_ok=True)
    for file in pin.files:
        (draft / file).replace(folder / file)


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            yield Path(folder)
    except OSError as error:
        raise ClassifierError(
            f"A model cannot be kept in {parent}: {error.strerror}. Set PIXSIEVE_CACHE_DIR."
        ) from error
