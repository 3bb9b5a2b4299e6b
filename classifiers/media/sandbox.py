"""Video and PDF are decoded in child processes, so that a hostile file can kill or hang only its own."""

import os
import signal
import subprocess
import sys
import threading
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import asdict, dataclass

from classifiers.errors import RefusedImageError
from classifiers.media import wire
from classifiers.media.remote_file import Read
from classifiers.media.stills import Still, Stills
from classifiers.results import Gap, Place, Refusal

CPU_SECONDS = 10
MEMORY_BYTES = 512 * 2**20
STALL_SECONDS = 60
"""For a decoder that neither works nor answers. Waiting for the network does not count."""
VIDEO_FRAMES = 8
STILL_SIDE = 640
"""Twice what the detector sees, for its second looks and tiles."""
_MAX_STILL_BYTES = 160 * 2**20
_PYTHON_ERROR = 1
_KEPT_VARIABLES = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")

VIDEO_READER, PDF_READER = "classifiers.media.video", "classifiers.media.pdf"


@dataclass(frozen=True)
class Task:
    size: int
    max_pixels: int
    at_hand: bool
    """The file is small and in memory, so all of it may be read."""
    frames: int = VIDEO_FRAMES


_idle: dict[str, deque["subprocess.Popen[bytes]"]] = defaultdict(deque)
"""Starting a decoder costs more than a short clip does. Each ends when its pipe closes."""
os.register_at_fork(after_in_child=_idle.clear)


def extract(reader: str, task: Task, read: Read) -> Stills:
    """Blocks. Raises RefusedImageError if the file gives no still, and whatever `read` raises."""
    child = _take(reader)
    stills: list[Still] = []
    try:
        gap = _converse(child, task, read, stills)
    except _Died:
        with suppress(subprocess.TimeoutExpired):  # so that the status is its own
            child.wait(1)
        # A kill says nothing of the file, and a partial result would be kept under its SHA-256 for good.
        if child.returncode == -signal.SIGKILL:
            stills.clear()
        gap = _cause_of_death(_end(child))
    except BaseException:
        _end(child)
        raise
    else:
        if gap:  # A decoder that has met damage is not trusted with the next file.
            _end(child)
        else:
            _idle[reader].append(child)
    if not stills:
        what = "the PDF holds only text" if reader == PDF_READER else "the file holds only sound"
        raise RefusedImageError(*(gap or (Refusal.NO_PICTURES, what)))
    return Stills(stills, gap, document=reader == PDF_READER)


class _Died(Exception):
    """The decoder has gone, or talks nonsense."""


def _take(reader: str) -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        while (child := _idle[reader].pop()).poll() is not None:
            _end(child)
        return child
    # None of the worker's secrets are in its environment.
    environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    environment["OPENBLAS_NUM_THREADS"] = "1"
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "classifiers.media.child", reader],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
        start_new_session=True,  # Ctrl-C is for the parent
    )


def _converse(child: "subprocess.Popen[bytes]", task: Task, read: Read, stills: list[Still]) -> Gap | None:
    answer: tuple[dict[str, object], bytes] = asdict(task), b""
    while isinstance(wanted := _exchange(child, answer, stills), range):
        answer = {}, read(wanted.start, len(wanted))
    return wanted


def _exchange(
    child: "subprocess.Popen[bytes]", answer: tuple[dict[str, object], bytes], stills: list[Still]
) -> range | Gap | None:
    """Send this, and gather stills until the decoder wants more bytes or has finished."""
    assert child.stdin and child.stdout
    watchdog = threading.Timer(STALL_SECONDS, child.kill)
    watchdog.daemon = True
    watchdog.start()
    try:
        wire.send(child.stdin, *answer)
        while sum(len(still.blob) for still in stills) < _MAX_STILL_BYTES:
            match wire.receive(child.stdout):
                case {"read": [int(offset), int(count)]}, _ if min(offset, count) >= 0:
                    return range(offset, offset + count)
                case {"still": [None | float() as second, None | int() as page]}, blob:
                    stills.append(Still(blob, Place(second, page)))
                case {"end": [str(reason), str(detail)]}, _:
                    return Gap(Refusal(reason), detail)
                case {"end": None}, _:
                    return None
                case _:
                    break
    except (EOFError, OSError, ValueError):
        pass
    finally:
        watchdog.cancel()
    raise _Died


def _end(child: "subprocess.Popen[bytes]") -> int:
    child.kill()
    with suppress(BrokenPipeError), child:
        pass
    return child.wait()


def _cause_of_death(status: int) -> Gap:
    if status == -signal.SIGPROF:
        return Gap(Refusal.TOO_COSTLY, f"decoding it takes over {CPU_SECONDS} CPU seconds")
    if status == _PYTHON_ERROR:
        return Gap(
            Refusal.UNSUPPORTED_IMAGE, "its decoder ended: check that `av` and `pypdfium2` can be imported"
        )
    return Gap(
        Refusal.TOO_COSTLY,
        f"its decoder ended with status {status}: it crashed, or needs over {MEMORY_BYTES >> 20} MiB",
    )
