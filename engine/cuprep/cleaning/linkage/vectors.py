"""Many columns of fractions, such as an embedding, which are compared as one."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from cuprep.cleaning.linkage.field import CLOSE, DIFFERENT, Field
from cuprep.cleaning.linkage.orders import best_of_each, sorted_by
from cuprep.cleaning.linkage.records import RecordColumn, distinct_records
from cuprep_kernels.neighbors import METRICS, nearest
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host

_LEAST_COLUMNS = 32
_LEAST_ROWS = 50
_MANY_VALUES = 500
_NEIGHBOURS = 10
_CLOSE_WITHIN = 0.5  # of the distance to the last of them
_MAGNITUDES = 10  # of chance, over which duplicates are taken to be spread
_BLOCK, _PASSES = 512, 6


def coordinates(columns: Sequence[RecordColumn], rows: Array) -> list[int]:
    """Which columns make up a vector: fractions that these rows have all of, or none."""
    least = max(min(len(rows) // 2, _MANY_VALUES), _LEAST_ROWS)
    found = [
        j
        for j, (_, labels, _) in enumerate(columns)
        if labels.dtype.kind == "f" and len(labels) >= least and (labels % 1).any()
    ]
    if len(found) < _LEAST_COLUMNS:
        return []
    is_present = namespace(rows).stack([columns[j].codes[rows] > 0 for j in found])
    is_whole = to_host((is_present == is_present.any(axis=0)).all(axis=1))
    return np.array(found)[is_whole].tolist() if is_whole.sum() >= _LEAST_COLUMNS else []


class Vectors(Field):
    """Two are close if they lie much nearer to each other than to their other neighbours.

    Coordinates are ranks, so that no unit and no outlier sways a distance.
    """

    def __init__(self, columns: Sequence[Array]) -> None:
        xp, records = namespace(columns[0]), distinct_records(columns).without_blanks(columns)
        codes, firsts = xp.zeros(len(columns[0]), np.int32), records.firsts
        codes[records.rows] = xp.searchsorted(records.starts, xp.arange(len(records.rows)), "right")
        super().__init__(codes, len(firsts))
        X = xp.stack([column[firsts].astype(np.float32) for column in columns], axis=1)
        X = X / X.max(axis=0) - np.float32(0.5)
        others, distances = _neighbours(X)
        reach, n = distances[:, -1], len(X)
        # The number of rows within a distance grows by this power of it.
        growth = float(xp.median(reach / distances[:, _NEIGHBOURS // 2 - 1]))
        dimension = math.log(2) / max(math.log(growth), math.log(2) / len(columns))
        ratios = distances / xp.minimum(reach[:, None], reach[others])
        a, place = xp.nonzero(ratios <= _CLOSE_WITHIN)
        pairs, at = xp.unique(self._pairs(a + 1, others[a, place] + 1), return_index=True)
        n_nearer = _NEIGHBOURS * ratios[a, place][at] ** dimension + 1 / n**2
        self._close = xp.concatenate([pairs, xp.full(1, np.iinfo(np.int64).max)])  # an end mark
        self._chances = xp.concatenate([_MAGNITUDES * n_nearer / n, xp.ones(1)]).astype(np.float32)

    def _pairs(self, a: Array, b: Array) -> Array:
        return self.xp.minimum(a, b).astype(np.int64) * len(self.counts) + self.xp.maximum(a, b)

    def candidates(self) -> tuple[Array, Array]:
        """A row for each side of each close pair of vectors."""
        rows = self.xp.unique(self.codes, return_index=True)[1][1 - len(self.counts) :]
        pairs, base = self._close[:-1], len(self.counts)
        return rows[pairs // base - 1], rows[pairs % base - 1]

    def _can_name(self) -> bool:
        return False

    def around(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return codes, codes

    def _unequal_levels(self, a: Array, b: Array, wanted: Array, at_best: bool) -> Array:
        pairs = self._pairs(a, b)
        is_close = self._close[self.xp.searchsorted(self._close, pairs)] == pairs
        return np.uint8(DIFFERENT) - is_close * np.uint8(DIFFERENT - CLOSE)

    def chance_of_close(self, a: Array, b: Array) -> Array:
        return self._chances[self.xp.searchsorted(self._close, self._pairs(a, b))]


def _neighbours(X: Array) -> tuple[Array, Array]:
    """The nearest rows that each row meets in any of its blocks, and their distances."""
    xp, n = namespace(X), len(X)
    found = []
    for rows in _blocks(X):
        lists = nearest(X[rows].astype(np.float64), None, _NEIGHBOURS, METRICS["euclidean"])
        found.append((rows[:, None] * n + rows[lists.rows], lists.distances.astype(np.float32)))
    pairs, distances = (xp.concatenate(parts).ravel() for parts in zip(*found, strict=True))
    pairs, at = xp.unique(pairs, return_index=True)
    best = best_of_each(pairs // n, 1 / distances[at], _NEIGHBOURS).reshape(n, _NEIGHBOURS)
    return pairs[best] % n, distances[at[best]]


def _blocks(X: Array) -> Iterator[Array]:
    """All rows, or if they are many, the leaves of some trees that halve them at random planes."""
    xp, n = namespace(X), len(X)
    if n <= _BLOCK * _PASSES:
        yield xp.arange(n)
        return
    rng, depth = np.random.default_rng(0), ((n - 1) // _BLOCK).bit_length()
    for _ in range(_PASSES):
        rows = places = xp.arange(n)
        planes = xp.asarray(rng.standard_normal((depth, X.shape[1]), np.float32))
        for level, heights in enumerate(planes @ X.T):
            upwards = xp.argsort(heights[rows])
            rows = rows[upwards[sorted_by([((places << level) // n)[upwards]])]]
        borders = -(-np.arange(2**depth + 1) * n // 2**depth)
        yield from (rows[start:stop] for start, stop in pairwise(borders.tolist()))
