"""Rebuild the skin methods' shipped tables: python -m classifiers.skin.rebuild ../shared/data"""

import argparse
from pathlib import Path

import numpy as np

from classifiers.skin import adaptive, chroma, histogram, public_data
from classifiers.skin.fusion import fitting
from classifiers.skin.fusion.augment import pasted, skin_tones
from classifiers.skin.tables import SHIPPED, save_tables


def rebuild(data: Path) -> None:
    fashion = public_data.fashion(data, held_out=False)
    portraits, hands, swatches = (
        public_data.portraits(data),
        public_data.hands(data),
        public_data.swatches(data),
    )
    others = [
        rgb for name in public_data.SKIN_FREE for rgb in public_data.photos(data / name, held_out=False)
    ]
    empty = public_data.without_people(others)

    # A third of the portraits: they are mostly skin, and would otherwise drown the photos with real masks.
    colours = fashion + portraits[::3] + hands + empty[::3] + swatches
    print(save_tables("histogram", SHIPPED, histogram.fit(colours)))
    print(save_tables("chroma", SHIPPED, chroma.fit(colours)))

    # At full length, most faces are too small for the cascade.
    print(
        save_tables("adaptive", SHIPPED, adaptive.fit([public_data.head_and_shoulders(e) for e in fashion]))
    )

    # Last, because the histogram and the chart are among its cues.
    random = np.random.default_rng(0)
    close_ups = portraits + 2 * hands
    in_scenes = [pasted(close_up, empty[random.integers(len(empty))], random) for close_up in close_ups]
    mixture = 9 * fashion + close_ups + in_scenes + 2 * empty
    print(save_tables("best", SHIPPED, fitting.fit(mixture, skin_tones(portraits + swatches))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the public data folder")
    rebuild(parser.parse_args().data)
