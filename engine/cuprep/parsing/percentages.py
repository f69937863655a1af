"""Percentages and bare numbers in one column, which must end up on one scale."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cuprep.data.cells import unmasked
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host

PERCENT = "%"

_SAMPLE = 1024  # cells of a column of numbers, which show their size
_CLEARLY = 0.5  # decades by which one reading must be nearer to the column than the other
_NEAR = 1  # decades outside the column's sizes, beyond which a reading is no reading
_HABIT = 0.8  # the share of the clear cells that must agree, for the unclear ones to follow them


class Sizes(NamedTuple):
    """The least and greatest magnitude in a column, rounded outwards so that neither is a cell."""

    low: float
    high: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Sizes | None":
        sizes = np.abs(values, dtype=np.float64)
        sizes = sizes[(sizes > 1e-300) & (sizes < 1e300)]
        if not len(sizes):
            return None
        return cls(_one_digit(sizes.min(), math.floor), _one_digit(sizes.max(), math.ceil))

    def distance(self, values: np.ndarray) -> np.ndarray:
        """How many decades each value lies outside these sizes. Zero lies inside."""
        with np.errstate(divide="ignore"):
            logs = np.log10(np.abs(values))
        outside = np.maximum(np.log10(self.low) - logs, logs - np.log10(self.high))
        return np.where((values == 0) | np.isinf(values), 0, outside.round(9).clip(0))


class PercentScale(NamedTuple):
    """How a column reads the odd cells: bare ones among percentages, or the reverse."""

    has_sign: bool  # in the usual cells
    low: float
    high: float
    rescales: bool | None = None  # what `fit` found for the odd cells, if it saw enough

    @classmethod
    def fit(
        cls, values: np.ndarray, is_percent: np.ndarray, counts: np.ndarray
    ) -> "PercentScale | None":
        """`values` are as written, so that 12% is 0.12, and `counts` are their rows."""
        is_telling = np.isfinite(values) & (values != 0)
        has_sign = bool(2 * counts[is_percent & is_telling].sum() >= counts[is_telling].sum())
        if (sizes := Sizes.of(values[is_percent == has_sign])) is None:
            return None
        scale, is_odd = cls(has_sign, *sizes), (is_percent != has_sign) & is_telling
        as_written, rescaled = (counts[is_odd][x].sum() for x in scale._choices(values[is_odd]))
        if max(as_written, rescaled) <= _HABIT * (as_written + rescaled):
            return scale
        return scale._replace(rescales=bool(rescaled > as_written))

    def apply(self, values: np.ndarray, is_percent: np.ndarray) -> np.ndarray:
        """The values on the scale of the usual cells, or NaN where the scale is in doubt."""
        rows = np.flatnonzero((is_percent != self.has_sign) & np.isfinite(values) & (values != 0))
        if not len(rows):
            return values
        odd, values = values[rows], values.copy()
        as_written, rescaled = self._choices(odd)
        exact = [float(f"{x:.15g}") for x in self._rescaled(odd[rescaled]).tolist()]
        values[rows[~as_written]] = np.nan
        values[rows[rescaled]] = exact
        return values

    def _rescaled(self, odd: np.ndarray) -> np.ndarray:
        return odd / 100 if self.has_sign else odd * 100

    def _choices(self, odd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which odd cells mean what they say, and which have lost or gained the sign."""
        written, rescaled = map(Sizes(self.low, self.high).distance, (odd, self._rescaled(odd)))
        if self.rescales is None:
            return _wins(written, rescaled), _wins(rescaled, written)
        usual, other = (rescaled, written) if self.rescales else (written, rescaled)
        follows = usual <= other + _NEAR
        breaks = ~follows & (other <= _NEAR)
        return (breaks, follows) if self.rescales else (follows, breaks)


def scale_of_numbers(values: Array) -> tuple[Any, ...] | None:
    """The `PercentScale` of a column that has a numeric type, as plain values."""
    sizes = Sizes.of(to_host(unmasked(values[:: 1 + len(values) // _SAMPLE])))
    return sizes and tuple(PercentScale(False, *sizes))


def _one_digit(size: float, rounded: Callable[[float], int]) -> float:
    step = 10.0 ** math.floor(math.log10(size))
    return rounded(round(float(size) / step, 9)) * step


def _wins(distance: np.ndarray, other: np.ndarray) -> np.ndarray:
    return ((distance == 0) & (other > 0)) | ((distance + _CLEARLY < other) & (distance <= _NEAR))
