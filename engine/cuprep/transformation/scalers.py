"""Scalers. They differ only in how they find each column's centre and scale."""

import math
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtri

from cuprep.accumulators import Fit
from cuprep.accumulators.centres import split
from cuprep.accumulators.moments import ColumnMoments, ColumnStats
from cuprep.accumulators.quantiles import QUANTILE_WORK, MeanAbsoluteDeviation, Quantiles
from cuprep.base.arguments import BOOLEAN, pair
from cuprep.base.estimator import Incremental
from cuprep.base.misspelt import named
from cuprep.base.scaler import Scaler
from cuprep.base.weighted import Weighted
from cuprep.data.sources import Source
from cuprep.data.types import ColumnLike, Columns, Container, TableLike
from cuprep.plan.numbers import Affine, range_ends

_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(309)])


def _max_abs(stats: ColumnStats) -> np.ndarray:
    return np.maximum(abs(stats.minimum), abs(stats.maximum))


def _cannot_centre(argument: str) -> ValueError:
    return ValueError(
        f"Cannot center sparse matrices, whose zeros would all have to be stored: pass {argument}"
        "=False, or X.toarray()"
    )


class _CopyArgument(Scaler, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """scikit-learn's `StandardScaler` takes `copy` in these methods too. It changes nothing."""

    @named
    def transform(self, X: TableLike, copy: bool | None = None) -> Container:
        """Scale a table that has the fitted columns."""
        return super().transform(X)

    @named
    def inverse_transform(self, X: TableLike, copy: bool | None = None) -> Container:
        """Undo `transform`."""
        return super().inverse_transform(X)


class StandardScaler(Weighted, Incremental, _CopyArgument):
    """Subtract each column's mean and divide by its standard deviation.

    Missing cells are skipped, and stay missing. A constant column gets a scale of 1.

    Parameters
    ----------
    copy : bool, default=True
        Either value gives a new table: the input is never changed.
    with_mean, with_std : bool, default=True
        Whether to centre, and whether to scale.
    columns : list, "numeric" or None, default=None
        The columns to scale, by name (by position in an array). The others pass through.

    Attributes
    ----------
    mean_, var_, scale_ : float64 arrays with an entry for each scaled column, or None
    n_samples_seen_ : number, or an array if columns differ in their missing cells
        With `sample_weight`, the sum of the weights.

    Examples
    --------
    >>> from cuprep import StandardScaler
    >>> StandardScaler().fit_transform([[0, 10], [2, 30]]).tolist()
    [[-1.0, -1.0], [1.0, 1.0]]
    """

    _rules: ClassVar = Scaler._rules | dict.fromkeys(("copy", "with_mean", "with_std"), BOOLEAN)
    _streams_weights = True

    def __init__(
        self,
        *,
        copy: bool = True,
        with_mean: bool = True,
        with_std: bool = True,
        columns: Columns = None,
    ) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std
        self.columns = columns

    def partial_fit(
        self, X: TableLike, y: ColumnLike | None = None, sample_weight: ColumnLike | None = None
    ) -> Self:
        """Add rows to the fit. The result is that of one `fit` on all rows so far."""
        return self._extend_fit(X, y, sample_weight)

    @property
    def _takes_sparse(self) -> bool:
        return not self.with_mean

    def _sparse_error(self) -> Exception:
        return _cannot_centre("with_mean")

    def _fit(self, source: Source) -> Fit:
        stats = yield ColumnMoments(self._positions, "variance")
        counts, (mean, self._mean_residue) = stats.n_values, stats.exact_mean()
        if source.weight is None and not (counts % 1).any():
            counts = counts.astype(np.int64)
        elif np.ptp(counts) <= 1e-12 * counts.max():  # sums of the same weights, in other orders
            counts = counts[:1]
        self.n_samples_seen_ = counts[0] if counts.min() == counts.max() else counts
        self.mean_ = mean if self.with_mean or self.with_std else None
        self.var_ = self.scale_ = None
        if self.with_std:
            self.var_ = stats.variance
            self.scale_ = np.where(stats.is_constant, 1.0, np.sqrt(stats.variance))

    def _affine(self) -> Affine:
        scale = self._attribute("scale_") if self.with_std else 1.0
        return (
            self._centred(scale, "mean_", self._mean_residue) if self.with_mean else Affine(scale)
        )


class MinMaxScaler(Incremental, Scaler):
    """Map each column's minimum and maximum exactly to the ends of a range.

    Missing cells are skipped, and stay missing. A constant column maps to the lower end.

    Parameters
    ----------
    feature_range : (min, max), default=(0, 1)
    copy : bool, default=True
        Either value gives a new table: the input is never changed.
    clip : bool, default=False
        Whether values beyond the fitted ones stop at the ends of the range.
    columns : list, "numeric" or None, default=None
        The columns to scale, by name (by position in an array). The others pass through.

    Attributes
    ----------
    data_min_, data_max_, data_range_ : float64 arrays with an entry for each scaled column
    scale_, min_ : float64 arrays, such that the result is `X * scale_ + min_`
    n_samples_seen_ : int

    Examples
    --------
    >>> from cuprep import MinMaxScaler
    >>> MinMaxScaler().fit([[12_000], [98_000]]).transform([[73_600]]).round(3).tolist()
    [[0.716]]
    """

    _rules: ClassVar = Scaler._rules | {
        "feature_range": pair(
            lambda low, high: 0 < high - low < math.inf, "that are finite, with min < max"
        ),
        "copy": BOOLEAN,
        "clip": BOOLEAN,
    }

    def __init__(
        self,
        feature_range: tuple[float, float] = (0, 1),
        *,
        copy: bool = True,
        clip: bool = False,
        columns: Columns = None,
    ) -> None:
        self.feature_range = feature_range
        self.copy = copy
        self.clip = clip
        self.columns = columns

    def _fit(self, source: Source) -> Fit:
        stats = yield ColumnMoments(self._positions, "range")
        start, stop = self._range = tuple(map(float, self.feature_range))
        self.data_min_, self._min_residue = stats.exact_minimum()
        self.data_max_, self.data_range_ = stats.maximum, stats.range
        self.scale_ = (stop - start) / np.where(stats.is_constant, 1.0, stats.range)
        self.min_ = start - self.data_min_ * self.scale_
        self.n_samples_seen_ = stats.n_rows

    def _affine(self) -> Affine:
        (start, stop), scale, offset = self._range, *map(self._attribute, ("scale_", "min_"))
        line = self._centred(1 / scale, "data_min_", self._min_residue)
        ends = range_ends(start, stop, start, self.clip)
        is_edited = (offset != start - line.centre * scale) & (offset == offset)
        if not is_edited.any():
            return replace(line, offset=start, ends=ends)
        centre, residue = (np.where(is_edited, 0.0, part) for part in (line.centre, line.residue))
        return Affine(line.scale, centre, residue, np.where(is_edited, offset, start), ends)


class MaxAbsScaler(Incremental, Scaler):
    """Divide each column by its largest absolute value, which keeps zeros and signs.

    Missing cells are skipped, and stay missing. A column of zeros gets a scale of 1.

    Parameters
    ----------
    copy : bool, default=True
        Either value gives a new table: the input is never changed.
    clip : bool, default=False
        Whether values beyond the fitted ones stop at -1 and 1.
    columns : list, "numeric" or None, default=None
        The columns to scale, by name (by position in an array). The others pass through.

    Attributes
    ----------
    max_abs_, scale_ : float64 arrays with an entry for each scaled column
    n_samples_seen_ : int

    Examples
    --------
    >>> from cuprep import MaxAbsScaler
    >>> MaxAbsScaler().fit_transform([[-4], [0], [2]]).tolist()
    [[-1.0], [0.0], [0.5]]
    """

    _rules: ClassVar = Scaler._rules | {"copy": BOOLEAN, "clip": BOOLEAN}
    _takes_sparse = True

    def __init__(self, *, copy: bool = True, clip: bool = False, columns: Columns = None) -> None:
        self.copy = copy
        self.clip = clip
        self.columns = columns

    def _fit(self, source: Source) -> Fit:
        stats = yield ColumnMoments(self._positions, "max_abs")
        self.max_abs_, self.n_samples_seen_ = _max_abs(stats), stats.n_rows
        self.scale_ = np.where(self.max_abs_ > 0, self.max_abs_, 1.0)

    def _affine(self) -> Affine:
        return Affine(self._attribute("scale_"), ends=range_ends(-1.0, 1.0, 0.0, self.clip))


class DecimalScaler(Incremental, Scaler):
    """Divide each column by the least power of ten (1 or more) that brings every |x| below 1.

    Missing cells are skipped, and stay missing.

    Parameters
    ----------
    columns : list, "numeric" or None, default=None
        The columns to scale, by name (by position in an array). The others pass through.

    Attributes
    ----------
    exponent_ : int64 array with an entry for each scaled column
    max_abs_, scale_ : float64 arrays; the scale is ten to the exponent
    n_samples_seen_ : int

    Examples
    --------
    >>> from cuprep import DecimalScaler
    >>> DecimalScaler().fit_transform([[986, 1000]]).tolist()
    [[0.986, 0.1]]
    """

    _takes_sparse = True

    def _fit(self, source: Source) -> Fit:
        stats = yield ColumnMoments(self._positions, "max_abs")
        self.max_abs_, self.n_samples_seen_ = _max_abs(stats), stats.n_rows
        largest = np.nan_to_num(self.max_abs_)
        exponent = np.searchsorted(_POWERS_OF_TEN[:-1], largest, side="right")
        rounds_to_one = (largest / _POWERS_OF_TEN[exponent]).astype(stats.dtype) >= 1
        self.exponent_ = np.minimum(exponent + rounds_to_one, len(_POWERS_OF_TEN) - 1)
        self.scale_ = _POWERS_OF_TEN[self.exponent_]

    def _affine(self) -> Affine:
        """A power of ten has no exact reciprocal, and the digits should stay as they are."""
        return Affine(self._attribute("scale_"), divides=True)


class MeanAbsDevScaler(Scaler):
    """Subtract each column's mean and divide by its mean absolute deviation.

    Deviations are not squared, so outliers sway the scale less than they do `StandardScaler`'s.
    Missing cells are skipped, and stay missing. A constant column gets a scale of 1.

    Parameters
    ----------
    columns : list, "numeric" or None, default=None
        The columns to scale, by name (by position in an array). The others pass through.

    Attributes
    ----------
    mean_, scale_ : float64 arrays with an entry for each scaled column

    Examples
    --------
    >>> from cuprep import MeanAbsDevScaler
    >>> MeanAbsDevScaler().fit_transform([[0], [2], [2], [8]]).round(2).tolist()
    [[-1.2], [-0.4], [-0.4], [2.0]]
    """

    def _fit(self, source: Source) -> Fit:
        stats = yield ColumnMoments(self._positions)
        deviation = yield MeanAbsoluteDeviation(self._positions, stats)
        self.mean_, self._mean_residue = stats.exact_mean()
        self.scale_ = np.where(stats.is_constant, 1.0, deviation)

    def _affine(self) -> Affine:
        return self._centred(self._attribute("scale_"), "mean_", self._mean_residue)


class RobustScaler(Scaler):
    """Subtract each column's median and divide by its interquartile range. Both are exact.

    Missing cells are skipped, and stay missing. Where the two quantiles are equal, their range
    counts as 1.

    Parameters
    ----------
    with_centering, with_scaling : bool, default=True
        Whether to centre, and whether to scale.
    quantile_range : (min, max), default=(25.0, 75.0)
        The percentiles whose distance is the scale.
    copy : bool, default=True
        Either value gives a new table: the input is never changed.
    unit_variance : bool, default=False
        Whether to adjust the scale so that normal data gets a variance of 1.
    columns : list, "numeric" or None, default=None
        The columns to scale, by name (by position in an array). The others pass through.

    Attributes
    ----------
    center_, scale_ : float64 arrays with an entry for each scaled column, or None

    Notes
    -----
    On Dask, a fit takes about four passes, and is still exact.

    Examples
    --------
    >>> from cuprep import RobustScaler
    >>> RobustScaler().fit_transform([[1], [2], [3], [4], [999]]).ravel().tolist()
    [-1.0, -0.5, 0.0, 0.5, 498.0]
    """

    _cell_work = 170, 22
    _rules: ClassVar = Scaler._rules | {
        "with_centering": BOOLEAN,
        "with_scaling": BOOLEAN,
        "quantile_range": pair(
            lambda low, high: 0 <= low <= high <= 100, "with 0 <= min <= max <= 100"
        ),
        "copy": BOOLEAN,
        "unit_variance": BOOLEAN,
    }

    def __init__(
        self,
        *,
        with_centering: bool = True,
        with_scaling: bool = True,
        quantile_range: tuple[float, float] = (25.0, 75.0),
        copy: bool = True,
        unit_variance: bool = False,
        columns: Columns = None,
    ) -> None:
        self.with_centering = with_centering
        self.with_scaling = with_scaling
        self.quantile_range = quantile_range
        self.copy = copy
        self.unit_variance = unit_variance
        self.columns = columns

    @property
    def _takes_sparse(self) -> bool:
        return not self.with_centering

    def _sparse_error(self) -> Exception:
        return _cannot_centre("with_centering")

    def _check_arguments(self) -> None:
        super()._check_arguments()
        low, high = self.quantile_range
        if self.with_scaling and self.unit_variance and not 0 < low < high < 100:
            raise ValueError(
                "with unit_variance=True, quantile_range must have 0 < min < max < 100, "
                f"not {self.quantile_range!r}"
            )

    def _fit(self, source: Source) -> Fit:
        stats = yield ColumnMoments(self._positions, "range", QUANTILE_WORK)
        shares = np.array([50, *self.quantile_range], np.float64) / 100
        median, lower, upper = yield Quantiles(self._positions, stats, shares)
        centre, self._center_residue = split(median, stats.moments.origin)
        is_flat = stats.is_constant | stats.moments._replace(low=lower, high=upper).is_constant
        scale = np.where(is_flat, 1.0, upper - lower)
        if self.with_scaling and self.unit_variance:
            scale /= ndtri(shares[2]) - ndtri(shares[1])
        self.center_ = centre if self.with_centering else None
        self.scale_ = scale if self.with_scaling else None

    def _affine(self) -> Affine:
        scale = self._attribute("scale_") if self.with_scaling else 1.0
        if not self.with_centering:
            return Affine(scale)
        return self._centred(scale, "center_", self._center_residue)
