"""Synthetic pictures that the colour and texture methods tell apart."""

import io

import numpy as np
from PIL import Image

SKIN, SKY = (224, 172, 150), (90, 140, 220)


def swatch(colour, noise=0, seed=0, size=(192, 128)):
    """One colour, gently shaded from left to right, with this much grain."""
    width, height = size
    grain = np.random.default_rng(seed).integers(-noise, noise + 1, (height, width, 1))
    shade = np.linspace(-25, 0, width)[None, :, None]
    return (np.array(colour) + shade + grain).clip(0, 255).astype(np.uint8)


def encoded(rgb, format="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, format, **options)
    return file.getvalue()


def swatch_folder(folder, colour, count=4, noise=1, format="PNG"):
    folder.mkdir(parents=True)
    for seed in range(count):
        (folder / f"{seed}.{format.lower()}").write_bytes(encoded(swatch(colour, noise, seed), format))
    return folder
