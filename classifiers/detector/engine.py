"""OpenVINO: which arithmetic this CPU gets, and compiled models kept between runs."""

import contextlib
import ctypes
import hashlib
import io
import os
import platform
import sys
import tempfile
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from classifiers.stages import Runtime

# OpenVINO imports its model converter if it can, which is slow and is the part that holds its telemetry.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino as ov  # noqa: E402
import openvino.opset13 as op  # noqa: E402

__all__ = ["compile_model", "core", "float_type", "op", "ov", "release_freed_memory", "wants_int8"]

_CHECKSUM_BYTES = 4


@cache
def core() -> Any:
    return ov.Core()


def wants_int8(runtime: Runtime) -> bool:
    """Only on x86, where it has been measured."""
    return runtime.precision == "auto" and platform.machine().lower() in ("x86_64", "amd64")


def float_type(runtime: Runtime) -> str:
    # OpenVINO reports bf16 even when this variable has taken its instructions away, and then cannot compile.
    cap = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper()
    allowed = not cap.startswith(("SSE", "AVX")) or any(name in cap for name in ("16", "AMX", "AVX10"))
    present = "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return "bf16" if wants_int8(runtime) and allowed and present else "f32"


def compile_model(identity: str, build: Callable[[], Any], runtime: Runtime) -> Any:
    """The model that `build` makes, from the cache if it is there. `identity` must tell all models apart."""
    config = {
        "INFERENCE_PRECISION_HINT": float_type(runtime),
        "INFERENCE_NUM_THREADS": runtime.threads,
        "ENABLE_CPU_PINNING": False,  # Pinned, every process would choose the same core.
    }
    if runtime.cache_dir is None:
        return core().compile_model(build(), "CPU", config)
    cpu = core().get_property("CPU", "FULL_DEVICE_NAME"), os.environ.get("ONEDNN_MAX_CPU_ISA")
    key = repr((identity, config, ov.__version__, cpu))
    path = runtime.cache_dir / f"detector-{hashlib.sha256(key.encode()).hexdigest()[:24]}.blob"
    # The cache only saves time, so nothing that is wrong with it may stop a scan.
    with contextlib.suppress(OSError, RuntimeError):
        saved = path.read_bytes()
        if saved[:_CHECKSUM_BYTES] == _checksum(body := saved[_CHECKSUM_BYTES:]):
            return core().import_model(io.BytesIO(body), "CPU", config)
    compiled = core().compile_model(build(), "CPU", config)
    with contextlib.suppress(OSError):
        _save(path, compiled.export_model().getvalue())
    return compiled


def release_freed_memory() -> None:
    """Loading a model frees several copies of its weights, which glibc would keep."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES)


def _save(path: Path, body: bytes) -> None:
    """Renamed into place, so that other processes never see half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.write_bytes(_checksum(body) + body)
        draft.replace(path)
