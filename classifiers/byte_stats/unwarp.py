"""A panorama from an omnidirectional camera's picture of a paraboloid mirror."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates


def unwarp(
    rgb: NDArray[np.uint8], centre: tuple[float, float], radius: int, flip: bool = False
) -> NDArray[np.uint8]:
    """(radius, 2 pi radius, 3), from the mirror's centre (x, y) and the radius of its horizon.

    The horizon is the top row, or the bottom row with `flip`. What lies outside the picture is black.
    """
    width = round(2 * np.pi * radius)
    angle = 2 * np.pi * np.arange(width) / width
    below_horizon = np.arange(radius)[:, None]
    distance = np.hypot(radius, below_horizon) - below_horizon
    where = np.stack([centre[1] + distance * np.sin(angle), centre[0] + distance * np.cos(angle)])
    planes = [
        map_coordinates(rgb[..., channel], where, order=1, mode="grid-constant") for channel in range(3)
    ]
    panorama: NDArray[np.uint8] = np.stack(planes, axis=-1)
    return panorama[::-1] if flip else panorama
