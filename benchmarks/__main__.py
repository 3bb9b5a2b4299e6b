"""Run the benchmarks and print the tables of docs/performance.md. Each also runs alone, with options."""

import argparse
import platform
from importlib import import_module
from importlib.metadata import version

import psutil

from classifiers.detector.engine import core, float_type
from classifiers.stages import Runtime
from pixsieve.runners.cpus import usable_cpus

PARTS = ("speed", "features", "crawl", "cluster", "scale", "soak", "lists", "api", "watch")


def hardware() -> str:
    cpu = core().get_property("CPU", "FULL_DEVICE_NAME").strip()
    return (
        f"{usable_cpus()} cores of {cpu} ({float_type(Runtime())}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}, OpenVINO {version('openvino')}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    print(f"Hardware: {hardware()}.\n")
    for part in parts:
        module = import_module(f"benchmarks.{part}")
        print(f"## {part}\n\n{module.__doc__}\n", flush=True)
        module.main([])


if __name__ == "__main__":
    main()
