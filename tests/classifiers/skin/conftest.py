import numpy as np
import pytest
from skimage.data import astronaut


@pytest.fixture(scope="session")
def portrait():
    """The astronaut's head and collar, 256x256. Her nose is at x = 124, y = 125."""
    return np.ascontiguousarray(astronaut()[:256, 100:356])
