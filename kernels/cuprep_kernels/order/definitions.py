"""Where a quantile lies among sorted values: Hyndman and Fan (1996), under NumPy's names."""

from collections.abc import Callable
from typing import Literal

import numpy as np

Position = Callable[[np.ndarray, np.ndarray], np.ndarray]
Method = Literal[
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
    "lower",
    "higher",
    "midpoint",
    "nearest",
]


def _continuous(alpha: float, beta: float) -> Position:
    return lambda n, share: n * share + (alpha + share * (1 - alpha - beta)) - 1


def _middle(position: np.ndarray) -> np.ndarray:
    return (np.floor(position) + np.ceil(position)) / 2


# The 0-based position of a share among `n` values. A fraction lies between two of them.
METHODS: dict[str, Position] = {
    "inverted_cdf": lambda n, share: np.ceil(n * share - 1),
    "averaged_inverted_cdf": lambda n, share: _middle(n * share) - 0.5,
    "closest_observation": lambda n, share: np.rint(n * share) - 1,
    "interpolated_inverted_cdf": _continuous(0, 1),
    "hazen": _continuous(1 / 2, 1 / 2),
    "weibull": _continuous(0, 0),
    "linear": lambda n, share: (n - 1) * share,
    "median_unbiased": _continuous(1 / 3, 1 / 3),
    "normal_unbiased": _continuous(3 / 8, 3 / 8),
    "lower": lambda n, share: np.floor((n - 1) * share),
    "higher": lambda n, share: np.ceil((n - 1) * share),
    "midpoint": lambda n, share: _middle((n - 1) * share),
    "nearest": lambda n, share: np.rint((n - 1) * share),
}


def neighbouring_ranks(
    n_values: np.ndarray, shares: np.ndarray, method: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the ranks on either side of each quantile, and the weight of the upper one."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    position = np.clip(METHODS[method](n_values, shares), 0, np.maximum(n_values - 1, 0))
    lower = np.floor(position)
    return lower.astype(np.int64), np.ceil(position).astype(np.int64), position - lower


def interpolate(lower: np.ndarray, upper: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Interpolate from the nearer end, so that both ends and ties are exact."""
    gap = upper - lower
    return np.where(weight < 0.5, lower + gap * weight, upper - gap * (1 - weight))
