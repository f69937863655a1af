"""Clusters of one column, for the discretizers."""

import math
from functools import partial
from typing import Self

import numpy as np

from cuprep.algorithms import kohonen_layer
from cuprep.algorithms.lloyd import MAX_ROUNDS, TOLERANCE, lloyd
from cuprep_kernels.moments import moments
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_host


def kmeans_centres(values: Array, starts: Array) -> np.ndarray:
    """Return the sorted centres that Lloyd's algorithm reaches. No value may be NaN."""
    line = _Line(values)
    centres = to_host(starts).astype(np.float64).reshape(-1, 1) / line.unit - line.middle
    tolerance = TOLERANCE * float(line.values.var())
    centres = lloyd(partial(_Intervals, line), centres, MAX_ROUNDS, tolerance)[0]
    return (np.sort(centres[:, 0]) + line.middle) * line.unit


def kohonen_weights(values: Array, n_units: int, key: int) -> np.ndarray:
    """Return the sorted weights of a trained Kohonen layer. No value may be NaN."""
    unit = _unit(float(values.min()), float(values.max()))
    X = Matrix.of((values if unit == 1 else values / unit)[:, None])
    return np.sort(kohonen_layer.trained(X, moments(X), n_units, key)[0][:, 0]) * unit


def _unit(low: float, high: float) -> float:
    """Return a power of two in which values can be squared: 1, for all but extreme float64."""
    exponent = math.frexp(max(-low, high))[1]
    return 1.0 if abs(exponent) < 200 else math.ldexp(0.5, exponent)


class _Line:
    """Sorted values about their median, in a unit that keeps their squares finite."""

    def __init__(self, values: Array) -> None:
        self.xp = xp = namespace(values)
        self.values, half = xp.sort(values).astype(np.float64, copy=False), len(values) // 2
        low, middle, high = self.at(self.values, np.array([0, half, len(values) - 1]))
        self.unit = _unit(low, high)
        self.middle = middle / self.unit
        self.values /= self.unit
        self.values -= self.middle
        # Running sums go outward from the median, so that no outlier blurs those of the rest.
        self.sums = xp.zeros(len(values) + 1)
        self.sums[half + 1 :] = xp.cumsum(self.values[half:])
        self.sums[:half] = -xp.cumsum(self.values[:half][::-1])[::-1]

    def at(self, array: Array, places: np.ndarray) -> np.ndarray:
        return to_host(array[self.xp.asarray(places)])


class _Intervals:
    """A grouping in which each centre has a stretch of the line, found by binary search."""

    def __init__(self, line: _Line, centres: np.ndarray) -> None:
        self._line, self._centres = line, centres[:, 0]
        ordered, owners = np.unique(self._centres, return_index=True)
        cuts = line.xp.asarray((ordered[:-1] + ordered[1:]) / 2)
        inner = to_host(line.xp.searchsorted(line.values, cuts, side="right"))
        borders = np.concatenate([[0], inner, [len(line.values)]])
        self._starts, self.counts = np.zeros((2, len(centres)), np.int64)
        self._starts[owners], self.counts[owners] = borders[:-1], np.diff(borders)
        self.anchors, self.sums = np.zeros((2, len(centres), 1))
        self.sums[owners, 0] = np.diff(line.at(line.sums, borders))

    def farthest(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The farthest values are among the first and the last few of the stretches."""
        groups, steps = np.nonzero(np.arange(count) < self.counts[:, None])
        ends = self._starts[groups] + [steps, self.counts[groups] - 1 - steps]
        places, first = np.unique(ends, return_index=True)
        groups, values = np.tile(groups, 2)[first], self._line.at(self._line.values, places)
        distances = np.abs(values - self._centres[groups])
        chosen = np.argsort(distances, kind="stable")[::-1][: count if distances.any() else 0]
        return values[chosen, None], groups[chosen]

    def has_same_groups(self, other: Self) -> bool:
        return bool(((self._starts == other._starts) & (self.counts == other.counts)).all())
