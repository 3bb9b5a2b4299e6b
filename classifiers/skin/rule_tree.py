"""A complete binary decision tree held in three arrays. Node n has the children 2n + 1 and 2n + 2."""

import numpy as np

from classifiers.skin.pixels import Floats, Mask
from classifiers.skin.tables import Tables

DEPTH = 6
_SPLITS = 2**DEPTH - 1
SHAPES = {"feature": (_SPLITS,), "cut": (_SPLITS,), "leaf": (_SPLITS + 1,)}
_CANDIDATE_CUTS = np.linspace(0, 1, 34)[1:-1]
_MIN_LEAF_SAMPLES = 50


def predict(tree: Tables, features: Floats) -> Floats:
    """The share of skin in the leaf that each column of features (F, N) reaches."""
    feature = tree["feature"].astype(np.intp)
    columns = np.arange(features.shape[1])
    node = np.zeros_like(columns)
    for _ in range(DEPTH):
        right = features.take(feature.take(node) * len(columns) + columns, mode="clip") > tree["cut"].take(
            node
        )
        node = 2 * node + 1 + right
    return np.asarray(tree["leaf"].take(node - _SPLITS))


def grow(features: Floats, skin: Mask) -> Tables:
    """Split greedily by Gini impurity."""
    feature, cut = np.zeros(_SPLITS, np.int8), np.zeros(_SPLITS, np.float32)
    members = [np.arange(len(skin))]
    for node in range(_SPLITS):
        here = members[node]
        feature[node], cut[node] = _best_split(features[:, here], skin[here])
        right = features[feature[node], here] > cut[node]
        members += [here[~right], here[right]]
    leaf = np.array([skin[here].sum() / max(len(here), 1) for here in members[_SPLITS:]], np.float32)
    return {"feature": feature, "cut": cut, "leaf": leaf}


def _best_split(features: Floats, skin: Mask) -> tuple[int, float]:
    """The feature and cut; when no split leaves enough samples on both sides, one that sends all left."""
    best, best_purity = (0, float(np.finfo(np.float32).max)), 0.0
    if len(skin) < 2 * _MIN_LEAF_SAMPLES:
        return best
    for index, values in enumerate(features):
        cuts = np.quantile(values, _CANDIDATE_CUTS, method="lower")
        left, left_skin = (np.searchsorted(np.sort(v), cuts, side="right") for v in (values, values[skin]))
        right, right_skin = len(skin) - left, skin.sum() - left_skin
        purity = left_skin**2 / left.clip(1) + right_skin**2 / right.clip(1)
        purity[np.minimum(left, right) < _MIN_LEAF_SAMPLES] = 0
        if purity.max() > best_purity:
            best, best_purity = (index, float(cuts[purity.argmax()])), purity.max()
    return best
