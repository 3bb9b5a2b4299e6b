"""How a local path is written in the store, which holds only valid Unicode."""

import os
from pathlib import Path
from urllib.parse import unquote_to_bytes

_SCHEME = "file://"


def name_of_path(path: str) -> str:
    """An absolute path as it is, or as a file: URL if its bytes are not UTF-8."""
    try:
        path.encode()
    except UnicodeEncodeError:
        return Path(path).as_uri()
    return path


def path_of_name(name: str) -> Path:
    return Path(
        os.fsdecode(unquote_to_bytes(name.removeprefix(_SCHEME))) if name.startswith(_SCHEME) else name
    )
