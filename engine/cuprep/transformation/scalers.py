"""Scalers. They differ only in how they find each column's centre and scale."""

import math
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtri

from cuprep.accumulators.centres import split, split_mean
from cuprep.base.arguments import BOOLEAN
from cuprep.transformation.scaling import AffineParams, IncrementalScaler, Scaler, State, ends, pair
from cuprep_kernels.affine import divide
from cuprep_kernels.moments import Moments, mean_absolute_deviation
from cuprep_kernels.order import quantiles
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix

_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(309)])


def _mean(summary: Moments) -> tuple[np.ndarray, np.ndarray]:
    mean, residue = split_mean(summary, np.dtype(np.float64))
    return np.where(summary.n_values > 0, mean, np.nan), residue


def _extremes(summary: Moments) -> np.ndarray:
    return np.where(summary.n_values > 0, [summary.low, summary.high], np.nan)


def _max_abs(summary: Moments) -> np.ndarray:
    return np.abs(summary.origin + _extremes(summary)).max(axis=0)


def _only_range(summary: Moments, low: np.ndarray, high: np.ndarray) -> Moments:
    zeros = np.zeros(len(low))
    return summary._replace(shift=zeros, offset=zeros, squares=zeros, low=low, high=high)


def _only_max_abs(summary: Moments) -> Moments:
    largest = np.nan_to_num(_max_abs(summary), nan=-np.inf)
    return _only_range(summary._replace(origin=np.zeros(len(largest))), -largest, largest)


class StandardScaler(IncrementalScaler, public=True):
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
    n_samples_seen_ : int, or an array if columns differ in their missing cells

    Examples
    --------
    >>> from cuprep import StandardScaler
    >>> StandardScaler().fit_transform([[0, 10], [2, 30]]).tolist()
    [[-1.0, -1.0], [1.0, 1.0]]
    """

    _sums_cells = True
    _rules: ClassVar = Scaler._rules | dict.fromkeys(("copy", "with_mean", "with_std"), BOOLEAN)

    def __init__(
        self,
        *,
        copy: bool = True,
        with_mean: bool = True,
        with_std: bool = True,
        columns: Any = None,
    ) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std
        self.columns = columns

    def transform(self, X: Any, copy: bool | None = None) -> Any:
        """Scale a table with the fitted columns."""
        return super().transform(X)

    def inverse_transform(self, X: Any, copy: bool | None = None) -> Any:
        """Undo `transform`."""
        return super().inverse_transform(X)

    def _from_moments(self, summary: Moments) -> State:
        counts = summary.n_values.astype(np.int64)
        mean, residue = _mean(summary)
        variance = summary.squares / np.where(counts, counts, np.nan)
        scale = np.where(summary.is_constant, 1.0, np.sqrt(variance))
        return {
            "n_samples_seen_": counts[0] if counts.min() == counts.max() else counts,
            "mean_": mean if self.with_mean or self.with_std else None,
            "var_": variance if self.with_std else None,
            "scale_": scale if self.with_std else None,
            "_mean_residue": residue,
        }

    def _line(self) -> AffineParams:
        scale = self._fitted("scale_") if self.with_std else 1.0
        return (
            self._centred(scale, "mean_", self._mean_residue)
            if self.with_mean
            else AffineParams(scale)
        )


class MinMaxScaler(IncrementalScaler, public=True):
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
        columns: Any = None,
    ) -> None:
        self.feature_range = feature_range
        self.copy = copy
        self.clip = clip
        self.columns = columns

    def _from_moments(self, summary: Moments) -> State:
        (low, high), (start, stop) = _extremes(summary), map(float, self.feature_range)
        least, residue = split(low, summary.origin)
        scale = (stop - start) / np.where(summary.is_constant, 1.0, high - low)
        return {
            "data_min_": least,
            "data_max_": summary.origin + high,
            "data_range_": high - low,
            "scale_": scale,
            "min_": start - least * scale,
            "_min_residue": residue,
            "_range": (start, stop),
        }

    def _line(self) -> AffineParams:
        (start, stop), scale, offset = self._range, self._fitted("scale_"), self._fitted("min_")
        line = self._centred(1 / scale, "data_min_", self._min_residue)
        bounds = ends(start, stop, start, self.clip)
        is_edited = (offset != start - line.centre * scale) & (offset == offset)
        if not is_edited.any():
            return line._replace(offset=start, ends=bounds)
        centre, residue = (np.where(is_edited, 0.0, part) for part in (line.centre, line.residue))
        return AffineParams(line.scale, centre, residue, np.where(is_edited, offset, start), bounds)

    def _to_save(self, summary: Moments) -> Moments:
        return _only_range(summary, summary.low, summary.high)


class MaxAbsScaler(IncrementalScaler, public=True):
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

    def __init__(self, *, copy: bool = True, clip: bool = False, columns: Any = None) -> None:
        self.copy = copy
        self.clip = clip
        self.columns = columns

    def _from_moments(self, summary: Moments) -> State:
        largest = _max_abs(summary)
        return {"max_abs_": largest, "scale_": np.where(largest > 0, largest, 1.0)}

    def _line(self) -> AffineParams:
        return AffineParams(self._fitted("scale_"), ends=ends(-1.0, 1.0, 0.0, self.clip))

    def _to_save(self, summary: Moments) -> Moments:
        return _only_max_abs(summary)


class DecimalScaler(IncrementalScaler, public=True):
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

    _dtype: str  # of the result for all rows so far, taken together

    def _state(self, X: Matrix, summary: Moments, is_first: bool = True) -> State:
        state = super()._state(X, summary, is_first)
        dtype = X.dtype if is_first else np.promote_types(X.dtype, self._dtype)
        largest = np.nan_to_num(state["max_abs_"])
        exponent = np.searchsorted(_POWERS_OF_TEN[:-1], largest, side="right")
        rounds_to_one = (largest / _POWERS_OF_TEN[exponent]).astype(dtype) >= 1
        exponent = np.minimum(exponent + rounds_to_one, len(_POWERS_OF_TEN) - 1)
        scale = _POWERS_OF_TEN[exponent]
        return state | {"exponent_": exponent, "scale_": scale, "_dtype": dtype.name}

    def _from_moments(self, summary: Moments) -> State:
        return {"max_abs_": _max_abs(summary)}

    def _line(self) -> AffineParams:
        return AffineParams(self._fitted("scale_"))

    def _to_save(self, summary: Moments) -> Moments:
        return _only_max_abs(summary)

    def _scaled(self, X: Matrix) -> Array:
        """A power of ten has no exact reciprocal, and the digits should stay as they are."""
        return divide(X, -X.origin, self._fitted("scale_"))


class MeanAbsDevScaler(Scaler, public=True):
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

    _sums_cells = True

    def _state(self, X: Matrix, summary: Moments) -> State:
        mean, residue = _mean(summary)
        scale = np.where(summary.is_constant, 1.0, mean_absolute_deviation(X, summary))
        return {"mean_": mean, "scale_": scale, "_mean_residue": residue}

    def _line(self) -> AffineParams:
        return self._centred(self._fitted("scale_"), "mean_", self._mean_residue)


class RobustScaler(Scaler, public=True):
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

    _work = 64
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
        columns: Any = None,
    ) -> None:
        self.with_centering = with_centering
        self.with_scaling = with_scaling
        self.quantile_range = quantile_range
        self.copy = copy
        self.unit_variance = unit_variance
        self.columns = columns

    def _check_arguments(self) -> None:
        super()._check_arguments()
        low, high = self.quantile_range
        if self.with_scaling and self.unit_variance and not 0 < low < high < 100:
            raise ValueError(
                "with unit_variance=True, quantile_range must have 0 < min < max < 100, "
                f"not {self.quantile_range!r}"
            )

    def _state(self, X: Matrix, summary: Moments) -> State:
        shares = np.array([50, *self.quantile_range], np.float64) / 100
        median, lower, upper = quantiles(X, summary, shares)
        centre, residue = split(median, summary.origin)
        is_flat = summary.is_constant | summary._replace(low=lower, high=upper).is_constant
        scale = np.where(is_flat, 1.0, upper - lower)
        if self.with_scaling and self.unit_variance:
            scale /= ndtri(shares[2]) - ndtri(shares[1])
        return {
            "center_": centre if self.with_centering else None,
            "scale_": scale if self.with_scaling else None,
            "_center_residue": residue,
        }

    def _line(self) -> AffineParams:
        scale = self._fitted("scale_") if self.with_scaling else 1.0
        if not self.with_centering:
            return AffineParams(scale)
        return self._centred(scale, "center_", self._center_residue)
