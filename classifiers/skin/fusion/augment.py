"""Random variations of an example: framing, scale, skin tone, light and camera."""

from collections.abc import Sequence

import cv2
import numpy as np

from classifiers.skin.examples import OTHER, SKIN, UNKNOWN, Example
from classifiers.skin.pixels import Floats, Rgb, resized

_CLOSEST_ZOOM = (2, 8)
"""At a zoom of 1 the picture's longer side fits the frame's shorter one."""
_ZOOM_SPAN = 6


def skin_tones(examples: Sequence[Example]) -> Floats:
    """The mean skin colour (N, 3) of each example that has any."""
    return np.array([e.rgb[e.labels == SKIN].mean(axis=0) for e in examples if SKIN in e.labels], np.float32)


def varied(example: Example, shape: tuple[int, int], tones: Floats, random: np.random.Generator) -> Example:
    framed = _reframed(example, shape, random)
    image = framed.rgb.astype(np.float32)
    skin = framed.labels == SKIN
    # Where much of the skin may be unlabelled, a new tone would paint patches on it.
    if skin.any() and np.mean(example.labels == UNKNOWN) < 0.1 * np.mean(example.labels == SKIN):
        coverage = cv2.GaussianBlur(skin.astype(np.float32), (0, 0), 1.5)[..., None]
        if random.random() < 0.35:
            gain = (random.choice(tones) + 1) / (image[skin].mean(axis=0) + 1)
            image *= 1 + coverage * (np.minimum(gain, 1.4) - 1)
        if random.random() < 0.25:  # Beige walls and clothes, which streets lack.
            tone = random.choice(tones) + 1
            image *= 1 + (1 - coverage) * ((tone / tone.max()) ** random.uniform(0.3, 0.9) - 1)
    return Example(_rephotographed(image, random), framed.labels)


def pasted(close_up: Example, scene: Example, random: np.random.Generator) -> Example:
    """The close-up, faded in at its rim, somewhere in a scene: skin seldom fills a whole photo."""
    scale = random.uniform(0.35, 0.9) * min(scene.labels.shape) / max(close_up.labels.shape)
    height, width = (max(round(side * scale), 1) for side in close_up.labels.shape)
    top, left = (random.integers(room + 1) for room in np.subtract(scene.labels.shape, (height, width)))
    window = np.s_[top : top + height, left : left + width]
    y, x = np.linspace(-1, 1, height)[:, None], np.linspace(-1, 1, width)
    opacity = ((1 - (x**4 + y**4) ** 0.25) / 0.08).clip(0, 1)
    inner = cv2.resize(close_up.labels.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    rgb, labels = scene.rgb.copy(), scene.labels.copy()
    rgb[window] = (
        opacity[..., None] * resized(close_up.rgb, height, width) + (1 - opacity[..., None]) * rgb[window]
    )
    labels[window] = np.where(opacity > 0.5, inner.astype(np.int8), labels[window])
    return Example(rgb, labels)


def _reframed(example: Example, shape: tuple[int, int], random: np.random.Generator) -> Example:
    height, width = example.labels.shape
    fitting = min(shape) / max(height, width)
    # The less of a picture is skin, the further it can be enlarged before skin fills the frame.
    closest = np.clip(2 * np.sqrt(1 / (np.mean(example.labels != OTHER) + 1e-3)), *_CLOSEST_ZOOM)
    zoom = np.exp(random.uniform(np.log(closest / _ZOOM_SPAN), np.log(closest)))
    scale = float(fitting * zoom) if SKIN in example.labels else fitting * random.uniform(0.9, 3)

    skin = np.flatnonzero(example.labels == SKIN)
    on_skin = len(skin) and random.random() < 0.8
    y, x = divmod(int(random.choice(skin) if on_skin else random.integers(height * width)), width)
    reach = np.array(shape[::-1]) / scale / 2
    margin = np.minimum(reach, (width / 2, height / 2))
    centre = np.clip((x, y) + random.uniform(-0.5, 0.5, 2) * reach, margin, (width, height) - margin)
    angle = random.normal(0, 10) if random.random() < 0.85 else random.uniform(-90, 90)
    transform = cv2.getRotationMatrix2D(tuple(centre), angle, scale)
    transform[:, 2] += np.array(shape[::-1]) / 2 - centre

    source = example.rgb if scale > 0.8 else cv2.GaussianBlur(example.rgb, (0, 0), 0.4 / scale)
    rgb, labels = (
        cv2.warpAffine(image, transform, shape[::-1], flags=how, borderMode=cv2.BORDER_REFLECT)
        for image, how in ((source, cv2.INTER_LINEAR), (example.labels.view(np.uint8), cv2.INTER_NEAREST))
    )
    direction = random.choice([-1, 1])
    return Example(rgb[:, ::direction].astype(np.uint8), labels[:, ::direction].astype(np.int8))


def _rephotographed(image: Floats, random: np.random.Generator) -> Rgb:
    warmth, tint, exposure, saturation, gamma = random.normal(0, (0.08, 0.025, 0.25, 0.25, 0.2))
    gains = np.exp(exposure + np.array([warmth + 0.02, tint, -warmth - 0.02]))
    mixing = np.exp(saturation) * np.eye(3) + (1 - np.exp(saturation)) / 3
    lit = cv2.transform(image, gains[:, None] * mixing).clip(0, 255).astype(np.uint8)
    rgb = cv2.LUT(lit, (255 * np.linspace(0, 1, 256) ** np.exp(gamma)).round().astype(np.uint8))
    if random.random() < 0.4:
        _, jpeg = cv2.imencode(
            ".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(40, 95))]
        )
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), dtype=np.uint8)
    return np.asarray(rgb, dtype=np.uint8)
