"""Clusters within each column, for the discretizers."""

import math
from functools import partial
from typing import Self

import numpy as np

from cuprep.algorithms import kohonen_layer
from cuprep.algorithms.bins import by_column
from cuprep.algorithms.clusters import Clusters
from cuprep.algorithms.lloyd import MAX_ROUNDS, TOLERANCE, FarRows, lloyd, rounds
from cuprep_kernels.moments import moments
from cuprep_kernels.order.rows import search_rows
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.together import to_host_together
from cuprep_kernels.runtime.transfer import to_host

_NO_PROBES = np.empty(0)


def kmeans_centres(
    ordered: Array, n_values: np.ndarray, starts: dict[int, np.ndarray]
) -> dict[int, np.ndarray]:
    """Return the sorted centres that Lloyd's algorithm reaches in each row that has starts.

    The rows are sorted, with NaN after their `n_values`, and are used up. They go in step.
    """
    lines, found = _Lines(ordered, n_values), {}
    units, middles, tolerances = lines.units, lines.middles, TOLERANCE * lines.variances
    runs = {
        c: rounds(
            (own.astype(np.float64) / units[c] - middles[c])[:, None], MAX_ROUNDS, tolerances[c]
        )
        for c, own in starts.items()
    }
    asked = {c: next(run) for c, run in runs.items()}
    while asked:
        for c, grouping in lines.grouped(asked).items():
            try:
                asked[c] = runs[c].send(grouping)
            except StopIteration as end:
                found[c] = (np.sort(end.value[0][:, 0]) + middles[c]) * units[c]
                del asked[c]
    return found


def weighted_kmeans_centres(values: Array, weights: Array, starts: np.ndarray) -> np.ndarray:
    """Return the sorted centres that Lloyd's algorithm reaches. No value may be NaN."""
    unit = _unit(float(values.min()), float(values.max()))
    X = Matrix.of((values if unit == 1 else values / unit)[:, None])
    summary = moments(X, weights)
    tolerance = TOLERANCE * float(summary.squares[0] / summary.n_values[0])
    group = partial(Clusters, X, weights=weights)
    return np.sort(lloyd(group, starts[:, None] / unit, MAX_ROUNDS, tolerance)[0][:, 0]) * unit


def kohonen_weights(values: Array, n_units: int, key: int) -> np.ndarray:
    """Return the sorted weights of a trained Kohonen layer. No value may be NaN."""
    unit = _unit(float(values.min()), float(values.max()))
    X = Matrix.of((values if unit == 1 else values / unit)[:, None])
    return np.sort(kohonen_layer.trained(X, moments(X), n_units, key)[0][:, 0]) * unit


def _unit(low: float, high: float) -> float:
    """Return a power of two in which values can be squared: 1, for all but extreme float64."""
    exponent = math.frexp(max(-low, high))[1]
    return 1.0 if abs(exponent) < 200 else math.ldexp(0.5, exponent)


class _Lines:
    """Rows of sorted values, each about its median and in a unit that keeps its squares finite."""

    def __init__(self, ordered: Array, n_values: np.ndarray) -> None:
        xp, (width, length), halves = namespace(ordered), ordered.shape, n_values // 2
        self.values = values = ordered.astype(np.float64, copy=False)
        self._rows, marks = np.arange(width), np.array([0 * halves, halves, n_values - 1])
        lows, middles, highs = to_host(values[xp.asarray(self._rows), xp.asarray(marks)])
        self.units = np.array(list(map(_unit, lows, highs)))
        self.middles = middles / self.units
        values /= xp.asarray(self.units[:, None])
        values -= xp.asarray(self.middles[:, None])
        # Running sums go outward from the median, so that no outlier blurs those of the rest.
        first, last, is_ragged = int(halves.min()), int(halves.max()), n_values.min() < length
        upper, lower = values[:, first:], values[:, :last]
        if is_ragged:
            upper, lower = xp.fmax(upper, 0.0), xp.fmin(lower, 0.0)
        self._sums = xp.zeros((width, length + 1))
        self._sums[:, first + 1 :] = xp.cumsum(upper, axis=1)
        self._sums[:, :last] -= xp.cumsum(lower[:, ::-1], axis=1)[:, ::-1]
        squares = (xp.nansum if is_ragged else xp.sum)(xp.square(values), axis=1)
        squares, totals = to_host_together(squares, self._sums[:, -1] - self._sums[:, 0])
        self.variances = squares / n_values - (totals / n_values) ** 2

    def grouped(self, centres: dict[int, np.ndarray]) -> "dict[int, _Intervals]":
        """Group some rows by their centres, with one search."""
        probes, owners = [_NO_PROBES] * len(self._rows), {}
        for c, own in centres.items():
            ordered, owners[c] = np.unique(own[:, 0], return_index=True)
            probes[c] = np.concatenate([[-np.inf], (ordered[:-1] + ordered[1:]) / 2, [np.inf]])
        borders, sizes = search_rows(self.values, probes, "right"), np.array(list(map(len, probes)))
        sums = self._sums[namespace(borders).asarray(self._rows.repeat(sizes)), borders]
        borders, sums = (by_column(each, sizes) for each in to_host_together(borders, sums))
        return {
            c: _Intervals(self.values[c], own[:, 0], owners[c], borders[c], sums[c])
            for c, own in centres.items()
        }


class _Intervals:
    """A grouping in which each of the `owners` among the centres has a stretch of a line."""

    def __init__(
        self,
        values: Array,
        centres: np.ndarray,
        owners: np.ndarray,
        borders: np.ndarray,
        running_sums: np.ndarray,
    ) -> None:
        self._values, self._centres = values, centres
        self._starts, self.counts = np.zeros((2, len(centres)), np.int64)
        self._starts[owners], self.counts[owners] = borders[:-1], borders[1:] - borders[:-1]
        self.anchors, self.sums = np.zeros((2, len(centres), 1))
        self.sums[owners, 0] = running_sums[1:] - running_sums[:-1]

    def farthest(self, count: int) -> FarRows:
        """The farthest values are among the first and the last few of the stretches."""
        groups, steps = np.nonzero(np.arange(count) < self.counts[:, None])
        ends = self._starts[groups] + [steps, self.counts[groups] - 1 - steps]
        places, first = np.unique(ends, return_index=True)
        values = to_host(self._values[namespace(self._values).asarray(places)])
        groups = np.tile(groups, 2)[first]
        distances = np.abs(values - self._centres[groups])
        chosen = np.argsort(distances, kind="stable")[::-1][: count if distances.any() else 0]
        return FarRows(values[chosen, None], groups[chosen])

    def has_same_groups(self, other: Self) -> bool:
        return bool(((self._starts == other._starts) & (self.counts == other.counts)).all())
