"""Fitted tables on disk: one `<method>.npz` of plain arrays per method."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifiers.errors import ClassifierError

Tables = dict[str, NDArray[Any]]
Shapes = Mapping[str, tuple[int, ...]]

SHIPPED = Path(__file__).with_name("fitted")


def load_tables(method: str, folder: Path | None, shapes: Shapes) -> Tables:
    """The arrays named in `shapes`, as float32, from a folder, the file itself, or the shipped tables."""
    path = folder if folder and folder.is_file() else (folder or SHIPPED) / f"{method}.npz"
    remedy = f"Write it with: pixsieve train {method} --images DIR --masks DIR --out DIR"
    if not path.is_file():
        raise ClassifierError(f"{path} does not exist. {remedy}")
    try:
        with np.load(path, allow_pickle=False) as stored:
            tables = {name: stored[name].astype(np.float32) for name in shapes}
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ClassifierError(f"{path} does not hold tables for {method}. {remedy}") from error
    for name, shape in shapes.items():
        if tables[name].shape != shape or not np.isfinite(tables[name]).all():
            raise ClassifierError(f"{path}: {name} is not a finite array of shape {shape}. {remedy}")
    return tables


def save_tables(method: str, folder: Path, tables: Tables) -> Path:
    path = folder / f"{method}.npz"
    partial = path.with_suffix(".partial.npz")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(partial, allow_pickle=False, **tables)
        partial.replace(path)
    except OSError as error:
        raise ClassifierError(f"Cannot write {path}: {error.strerror}.") from error
    return path
