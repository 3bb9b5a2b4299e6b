"""Which sites a run is made of."""

import random
from collections.abc import Sequence

from benchmarks.sites import adult, held_out_adult, held_out_innocent, innocent, ordinary, unseen
from benchmarks.sites.site import Shape, Site

NAMED = [*ordinary.SHAPES, *innocent.SHAPES, *adult.SHAPES, *unseen.SHAPES]
HELD_OUT = [*held_out_innocent.SHAPES, *held_out_adult.SHAPES]
"""Written without sight of the rules. A shape that a rule was tuned to belongs among the named ones."""
SHAPES = {shape.name: shape for shape in [*NAMED, *HELD_OUT]}


def make_site(shape: str, seed: int, port: int | None = None) -> Site:
    return Site(SHAPES[shape], seed, port)


def draw(shapes: Sequence[Shape], count: int, seed: int) -> list[tuple[Shape, int]]:
    """So many shapes, each with a seed, in proportion to their weights and as evenly as the count allows."""
    if not shapes:
        return []
    chance, total = random.Random(f"{seed} {shapes[0].name}"), sum(shape.weight for shape in shapes)
    drawn, due = list[tuple[Shape, int]](), chance.random()
    for shape in shapes:
        due += count * shape.weight / total
        drawn += [(shape, number) for number in chance.sample(range(10**7), int(due) - len(drawn))]
    return drawn
