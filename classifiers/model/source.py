"""Find a model's files, and pin them so that every worker runs the same ones."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from classifiers.errors import ClassifierError

CONFIG, PREPROCESSOR = "config.json", "preprocessor_config.json"
NETWORK, SAFETENSORS = "model.onnx", "model.safetensors"
_USUAL_NETWORKS = (NETWORK, "onnx/model.onnx")
_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>.+))?", re.ASCII)


@dataclass(frozen=True)
class Pin:
    origin: str
    """An absolute folder, or a hub repository."""
    commit: str | None
    """None for a folder."""
    files: Sequence[str]
    """The network first, then its weights and config files."""
    sha256: str
    converted: bool = False
    """Then `files` and `sha256` are those of the ONNX model that was made from the origin."""


def pin_model(name: str, network: str | None, cache_dir: Path | None) -> Pin:
    """Pin a folder, an ONNX file beside its config files, or `OWNER/NAME[@REVISION]` on the hub."""
    path = Path(name).expanduser().absolute()
    commit = None
    if path.is_file() and path.name == SAFETENSORS:
        path = path.parent
    if path.is_file():
        origin, files = str(path.parent), _choose(name, _listing(path.parent), path.name)
    elif path.is_dir():
        origin, files = str(path), _choose(name, _listing(path), network)
    elif hub := _HUB_NAME.fullmatch(name):
        origin = hub["repository"]
        commit, listing = _hub_listing(origin, hub["revision"])
        files = _choose(name, listing, network)
    else:
        raise ClassifierError(f"The model {name!r} is neither a folder nor a hub name such as OWNER/NAME.")
    return Pin(origin, commit, files, digest(_folder(origin, commit, files, cache_dir), files))


def model_folder(pin: Pin, cache_dir: Path | None) -> Path:
    """Where the pinned files are, after downloading any that the hub's cache lacks."""
    if pin.converted:
        folder = converted_folder(pin.sha256, cache_dir)
    else:
        folder = _folder(pin.origin, pin.commit, pin.files, cache_dir)
    if digest(folder, pin.files) != pin.sha256:
        raise ClassifierError(
            f"The model {pin.origin} has changed since it was chosen. Put its files back, "
            "or adopt the new ones with `pixsieve policy set --model`."
        )
    return folder


def converted_folder(name: str, cache_dir: Path | None) -> Path:
    if cache_dir is None:
        raise ClassifierError("A converted model needs a cache folder.")
    return cache_dir.absolute() / "models" / name


def _listing(folder: Path) -> set[str]:
    paths = [*folder.glob("*"), *folder.glob("onnx/*")]
    return {path.relative_to(folder).as_posix() for path in paths if path.is_file()}


def _choose(name: str, listing: Collection[str], network: str | None) -> list[str]:
    networks = sorted(file for file in listing if file.endswith(".onnx"))
    if not networks and network is None:
        if SAFETENSORS not in listing:
            raise ClassifierError(
                f"The model {name} has no .onnx file and no {SAFETENSORS}. Weights in a pickle (.bin, .pt "
                "or .pth) are never loaded, because they can run code."
            )
        networks = [SAFETENSORS]
    if network is None:
        network = next((file for file in _USUAL_NETWORKS if file in networks), None)
        network = networks[0] if len(networks) == 1 else network
    if network is None or network not in networks:
        raise ClassifierError(
            f'Choose one ONNX file of the model {name}, with file = "..." in a chain file: '
            f"{', '.join(networks)}."
        )
    if CONFIG not in listing:
        raise ClassifierError(f"The model {name} has no {CONFIG} to name its labels.")
    # Large networks keep their weights beside them, as model.onnx.data or model.onnx_data.
    weights = sorted(file for file in listing if file.startswith((f"{network}.data", f"{network}_data")))
    return [network, *weights, *(file for file in (CONFIG, PREPROCESSOR) if file in listing)]


def digest(folder: Path, files: Sequence[str]) -> str:
    whole = hashlib.sha256()
    for file in files:
        try:
            with (folder / file).open("rb") as content:
                whole.update(hashlib.file_digest(content, "sha256").digest())
        except OSError as error:
            raise ClassifierError(
                f"The model file {folder / file} cannot be read: {error.strerror}. "
                "Every worker needs a model's folder at the same path."
            ) from error
    return whole.hexdigest()


def _hub_listing(repository: str, revision: str | None) -> tuple[str | None, list[str]]:
    from huggingface_hub import model_info

    with _hub_errors(repository):
        info = model_info(repository, revision=revision, timeout=30, token=_token())
    if not info.sha:
        raise ClassifierError(f"The hub names no commit for the model {repository}.")
    return info.sha, [file.rfilename for file in info.siblings or ()]


def _folder(origin: str, commit: str | None, files: Sequence[str], cache_dir: Path | None) -> Path:
    if commit is None:
        return Path(origin)
    from huggingface_hub import hf_hub_download

    # The client's own choice is the home folder, which a service cannot write to.
    hub_cache = None
    if cache_dir and not any(map(os.environ.get, ("HF_HOME", "HF_HUB_CACHE"))):
        hub_cache = cache_dir.absolute() / "hub"
        os.environ.setdefault("HF_XET_CACHE", str(hub_cache / "xet"))
    with _hub_errors(origin):
        paths = [
            Path(hf_hub_download(origin, file, revision=commit, cache_dir=hub_cache, token=_token()))
            for file in files
        ]
    return paths[0].parents[len(PurePosixPath(files[0]).parts) - 1]


def _token() -> bool | None:
    """None lets the client find the user's token. It fails on a home folder that it may not look into."""
    from huggingface_hub.constants import HF_TOKEN_PATH

    return None if os.environ.get("HF_TOKEN") or os.access(HF_TOKEN_PATH, os.R_OK) else False


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client lets its HTTP library's own errors through.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ClassifierError(
            f"The model {repository} is not a folder, and the Hugging Face hub did not supply it: {cause}"
        ) from error
