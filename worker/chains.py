"""Loading the chain that a policy or a job names."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from reports.verdicts.policy import ChainChoice
from store.queue.job_options import Limits

if TYPE_CHECKING:
    from classifiers.chain import Chain


@dataclass(frozen=True)
class Machine:
    cache_dir: Path | None
    precision: Literal["auto", "f32"] = "auto"
    threads: int = 1


def load_choice(choice: ChainChoice, limits: Limits, machine: Machine) -> "Chain":
    return _load(choice.spec, limits.max_pixels, limits.min_side, machine)


@lru_cache(maxsize=2)
def _load(spec: str, max_pixels: int, min_side: int, machine: Machine) -> "Chain":
    from classifiers.chain import load_chain
    from classifiers.results import ImageLimits
    from classifiers.spec import ChainSpec

    return load_chain(
        ChainSpec.from_json(spec),
        limits=ImageLimits(max_pixels, min_side),
        threads=machine.threads,
        cache_dir=machine.cache_dir,
        precision=machine.precision,
    )
