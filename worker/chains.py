"""Loading the chain that a policy or a job names."""

from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from classifiers.spec import ChainSpec
from reports.verdicts.policy import ChainChoice
from store.database import Store
from store.model_files import read_model
from store.queue.job_options import Limits

if TYPE_CHECKING:
    from classifiers.chain import Chain


@dataclass(frozen=True)
class Machine:
    cache_dir: Path | None
    precision: Literal["auto", "f32"] = "auto"
    threads: int = 1
    database_url: str | None = field(default=None, repr=False)
    """Where converted models come from."""


def load_choice(choice: ChainChoice, limits: Limits, machine: Machine) -> "Chain":
    return _load(choice.spec, limits.max_pixels, limits.min_side, machine)


def with_its_models(saved: str, machine: Machine) -> ChainSpec:
    """The saved chain, after copying from the store any converted model that the cache lacks."""
    spec = ChainSpec.from_json(saved)
    for pin in spec.converted_models:
        from classifiers.model.conversion import install, is_installed

        if machine.database_url and not is_installed(pin, machine.cache_dir):
            with closing(Store(machine.database_url)) as store:
                install(pin, read_model(store, pin.sha256), machine.cache_dir)
    return spec


@lru_cache(maxsize=2)
def _load(spec: str, max_pixels: int, min_side: int, machine: Machine) -> "Chain":
    from classifiers.chain import load_chain
    from classifiers.results import ImageLimits

    return load_chain(
        with_its_models(spec, machine),
        limits=ImageLimits(max_pixels, min_side),
        threads=machine.threads,
        cache_dir=machine.cache_dir,
        precision=machine.precision,
    )
