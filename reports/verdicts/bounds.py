"""Exact one-sided binomial (Clopper-Pearson) bounds on a share."""

from functools import lru_cache


@lru_cache(maxsize=1 << 17)
def lower_bound(hits: float, trials: float, confidence: float) -> float:
    if hits <= 0:
        return 0.0
    if hits >= trials:
        return float((1 - confidence) ** (1 / trials))
    from scipy.special import betaincinv

    return float(betaincinv(hits, trials - hits + 1, 1 - confidence))


def upper_bound(hits: float, trials: float, confidence: float) -> float:
    return 1 - lower_bound(trials - hits, trials, confidence)
