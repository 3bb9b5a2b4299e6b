"""The decoder process. Once its libraries are loaded it can open no file and no socket."""

import importlib
import io
import os
import resource
import signal
import sys
from collections.abc import Iterator
from typing import IO, Protocol

from PIL import Image

from classifiers.errors import RefusedImageError
from classifiers.media import wire
from classifiers.media.remote_file import Ranges
from classifiers.media.sandbox import CPU_SECONDS, MEMORY_BYTES, Task
from classifiers.results import Gap, Place, Refusal


class StillsReader(Protocol):
    DAMAGED: Refusal

    def stills(self, file: Ranges, task: Task) -> Iterator[tuple[Image.Image, Place] | Gap]: ...


def main(module: str) -> None:
    reader: StillsReader = importlib.import_module(module)
    Image.preinit()  # Nothing can be imported later.
    pipe_in, pipe_out = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that what a library prints cannot pass for a message
    for limit in (resource.RLIMIT_CORE, resource.RLIMIT_FSIZE, resource.RLIMIT_NOFILE):
        resource.setrlimit(limit, (0, 0))
    if sys.platform == "linux":  # macOS does not enforce it
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    while True:
        task = Task(**wire.receive(pipe_in)[0])
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)  # its signal ends the process, also in native code
        _serve(reader, task, pipe_in, pipe_out)


def _serve(reader: StillsReader, task: Task, pipe_in: IO[bytes], pipe_out: IO[bytes]) -> None:
    def read(offset: int, count: int) -> bytes:
        wire.send(pipe_out, {"read": [offset, count]})
        return wire.receive(pipe_in)[1]

    file, gap = Ranges(task.size, read), None
    try:
        for found in reader.stills(file, task):
            if isinstance(found, Gap):
                gap = found
                continue
            image, place = found
            image.save(bitmap := io.BytesIO(), "BMP")
            wire.send(pipe_out, {"still": place}, bitmap.getvalue())
    except RefusedImageError as error:
        gap = Gap(error.refused.reason, error.refused.detail)
    except MemoryError:
        gap = Gap(Refusal.TOO_COSTLY, f"decoding it needs over {MEMORY_BYTES >> 20} MiB of memory")
    except Exception as error:  # The decoders raise nearly every built-in type on damaged input.
        gap = Gap(reader.DAMAGED, f"it cannot be read: {getattr(error, 'strerror', None) or error}")
    wire.send(pipe_out, {"end": gap})


if __name__ == "__main__":
    main(sys.argv[1])
