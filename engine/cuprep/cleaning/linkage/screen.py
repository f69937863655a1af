"""A quick upper bound on what many columns of measurements say of a pair, all at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace, spans

_GRAIN = 8  # marks in the distance up to which values are close
_REACH = _GRAIN + 1  # with rounding
_LAST_MARK, _NO_MARK = 60_000, 65_000
_POINTS = 4  # to a unit of log odds, so that a byte holds any weight
_CELLS_ON_CPU = 2**17


class ColumnSketch(NamedTuple):
    """One column, in three bytes a row."""

    marks: Array  # those of close values are within reach of each other
    gains: Array  # the most points, beyond `against`, that a row can earn with such a one
    against: float  # the weight of different values

    @classmethod
    def of(
        cls, codes: Array, places: np.ndarray, most: np.ndarray, against: float
    ) -> "ColumnSketch":
        """Each value's place, in which close ones differ by at most 1, and its greatest weight."""
        steps = np.minimum(np.diff(np.floor(places * _GRAIN)), _REACH + 1)
        marks = np.concatenate([[_NO_MARK, 0], np.minimum(steps.cumsum(), _LAST_MARK)])
        # A missing cell takes back its row's `against`. Of two, only one should, so they
        # meet and lose.
        gains = np.ceil(np.append(against, most - against) * _POINTS)
        xp = namespace(codes)
        by_code = xp.asarray(marks.astype(np.uint16)), xp.asarray(gains.astype(np.int8))
        return cls(by_code[0].take(codes), by_code[1].take(codes), against)


class Screen:
    def __init__(self, outlines: Sequence[ColumnSketch]) -> None:
        self._xp = xp = namespace(outlines[0].marks)
        self._marks = xp.stack([outline.marks for outline in outlines])
        self._gains = xp.stack([outline.gains for outline in outlines])
        self._halves: Array = sum(((x.marks != _NO_MARK) - 0.5) * x.against for x in outlines)
        """Two rows' add up to the weight of all their columns, were those different."""

    def at_best(self, rows: Array, ahead: Array) -> Array:
        """For each row and the rows at `ahead[:, row]`, which are the next few."""
        xp, (window, n) = self._xp, ahead.shape
        halves, points = self._halves.take(rows), xp.zeros(ahead.shape, np.int32)
        padded = rows.take(xp.minimum(xp.arange(n + window), len(rows) - 1))
        width = max(_CELLS_ON_CPU // len(padded), 1) if xp is np else 16
        for columns in spans(len(self._marks), min(width, 2**8)):  # so that int16 holds their sum
            marks = self._marks[columns].take(padded, axis=1)
            gains = self._gains[columns].take(padded[:n], axis=1)
            highest = marks[:, :n] + np.uint16(_REACH)
            for step in range(1, window + 1):
                is_near = highest - marks[:, step : step + n] <= 2 * _REACH  # or it wraps around
                points[step - 1] += (gains * is_near.view(np.int8)).sum(axis=0, dtype=np.int16)
        return points / _POINTS + halves[:n] + halves.take(ahead)
