"""The `tables` option of a trainable stage: a small JSON file that `train` wrote."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from classifiers.errors import ClassifierError

Tables = Mapping[str, Any]


def read_tables(stage: str, option: object) -> Tables:
    """From a file, from `<stage>.json` in a folder, or as a saved chain already holds them.

    A chain keeps the numbers rather than the path, so workers need no copy of the file.
    """
    if isinstance(option, str | Path):
        path = Path(option).expanduser()
        path = path / f"{stage}.json" if path.is_dir() else path
        try:
            option = json.loads(path.read_bytes())
        except OSError as error:
            raise ClassifierError(f"The tables {path} cannot be read: {error.strerror}.") from error
        except ValueError as error:
            raise not_tables(stage, f"{path} is not JSON: {error}") from error
    if not isinstance(option, dict) or option.get("method") != stage:
        raise not_tables(stage, f'"method" is not "{stage}"')
    return option


def write_tables(stage: str, numbers: Tables, folder: Path) -> Path:
    path = folder / f"{stage}.json"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"method": stage, **numbers}) + "\n", encoding="utf-8")
    except OSError as error:
        raise ClassifierError(f"{path} cannot be written: {error.strerror}.") from error
    return path


def not_tables(stage: str, cause: str) -> ClassifierError:
    return ClassifierError(f"These are not tables as `pixsieve train {stage}` writes them: {cause}.")


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
