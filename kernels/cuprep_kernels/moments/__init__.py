"""The count, mean, spread, range and skew of each column, skipping NaN."""

import operator
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.chunks import fold_rows, reduce_rows
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import across, op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartitionedMatrix
from cuprep_kernels.runtime.transfer import to_host

# A partial result is a float64 array with these rows, and a column for each of the table's.
COUNT, SHIFT, OFFSET, SQUARES, LOW, HIGH = range(6)
N_FIELDS = 6

_EPSILON = float(np.finfo(np.float64).eps)


class Moments(NamedTuple):
    """Each column's moments, as host arrays.

    Each mean is kept as `shift + offset`, since rounding it would blur a merge.
    """

    n_values: np.ndarray
    shift: np.ndarray  # one of the column's values, or 0 if it has none
    offset: np.ndarray
    squares: np.ndarray  # the sum of squared deviations
    low: np.ndarray
    high: np.ndarray
    origin: np.ndarray  # what `shift`, `low`, `high` and `mean` are relative to

    def merge(self, other: "Moments") -> "Moments":
        ours = np.where(self.n_values > 0, self.origin, other.origin)
        origin = common_origin(ours, np.where(other.n_values > 0, other.origin, ours))
        partials = [np.array(part[:N_FIELDS]) for part in (self, other)]
        for partial, part in zip(partials, (self, other), strict=True):
            partial[[SHIFT, LOW, HIGH]] += (part.origin - origin) * (part.n_values > 0)
        return Moments._make([*merge_fields(*partials), origin])

    @property
    def mean(self) -> np.ndarray:
        return self.shift + self.offset

    def mean_less(self, centre: np.ndarray) -> np.ndarray:
        """Return `mean - centre`, without first rounding the mean."""
        return (self.shift - centre) + self.offset

    @property
    def is_constant(self) -> np.ndarray:
        """Whether the range is within rounding of the largest value; true if there is none."""
        return self.high - self.low <= 10 * _EPSILON * np.maximum(self.high, -self.low).clip(0)


def common_origin(a: ArrayLike, b: ArrayLike) -> Any:
    """Return the origin that `Matrix.of` would choose for two parts together.

    It keeps small values exact.
    """
    return np.clip(0.0, np.minimum(a, b), np.maximum(a, b))


@shared
def summarise(count: float, shift: float, total: float, squares: float) -> tuple[float, ...]:
    """Return the first four fields, from sums of `x - shift` and of its square."""
    offset = total / (count + (count == 0))
    return count, shift, offset, max(squares - offset * total, 0.0)


@shared
def combine(a: Any, b: Any) -> tuple[Any, ...]:
    """Merge the first four fields, of scalars or arrays: Chan, Golub and LeVeque (1983)."""
    count, shift = a[COUNT] + b[COUNT], a[SHIFT] + b[SHIFT] * (a[COUNT] == 0)
    delta = (b[SHIFT] - shift) + (b[OFFSET] - a[OFFSET])
    step = delta * (b[COUNT] / (count + (count == 0)))
    return count, shift, a[OFFSET] + step, a[SQUARES] + b[SQUARES] + delta * a[COUNT] * step


def merge_fields(a: Array, b: Array) -> Array:
    """Return the partial result for the rows of two."""
    xp = namespace(a)
    with np.errstate(invalid="ignore", over="ignore"):  # infinity is the caller's to report
        return xp.stack([*combine(a, b), xp.minimum(a[LOW], b[LOW]), xp.maximum(a[HIGH], b[HIGH])])


@op
def moments(kernels: ModuleType, X: Matrix, weights: Array | None = None) -> Moments:
    """Return the moments of each column. A row counts as often as its weight says.

    Sums are float64 and taken about a value of the column, so no offset can cancel them.
    """
    if weights is None:
        fields = reduce_rows(kernels.partial, merge_fields, X)
    else:
        fields = fold_rows(
            lambda rows, chunk: kernels.weighted(chunk, weights[rows]),
            merge_fields,
            X,
            tiled=X.backend == "cuda",
        )
    return Moments._make([*to_host(fields), X.origin])


@across(moments)
def _(X: PartitionedMatrix) -> Moments:
    return Moments._make(X.moments)


@shared
def distance(x: float, shift: float, offset: float, unit: float) -> float:
    """Return `|x - mean|`, or 0 for NaN, where the mean is `shift + offset`.

    If `unit` is not 0, return `((x - mean) * unit) ** 3` instead.
    """
    gap = (x - shift) - offset if x == x else 0.0
    return (gap * unit) * (gap * unit) * (gap * unit) if unit else abs(gap)


@op
def _total_distance(
    kernels: ModuleType, X: Matrix, summary: Moments, unit: np.ndarray
) -> np.ndarray:
    reach = np.maximum(summary.high, -summary.low)  # by which float32 arithmetic is scaled
    mean = X.xp.asarray(np.array([summary.shift, summary.offset, unit, reach]))
    return to_host(reduce_rows(lambda chunk: kernels.total_distance(chunk, mean), operator.add, X))


@across(_total_distance)
def _(X: PartitionedMatrix, summary: Moments, unit: np.ndarray) -> np.ndarray:
    return X.partitions.reduce(lambda part: _total_distance(part, summary, unit), operator.add)


def mean_absolute_deviation(X: Matrix, summary: Moments) -> np.ndarray:
    """Return each column's mean of `|x - mean|`, given X's `moments`. An empty column gets NaN."""
    totals = _total_distance(X, summary, np.zeros(X.n_columns))
    return totals / np.where(summary.n_values > 0, summary.n_values, np.nan)


def skew_of(summary: Moments, cubes: np.ndarray, unit: float | np.ndarray = 1.0) -> np.ndarray:
    """Return `m3 / m2**1.5`, from the sum of cubed deviations.

    A constant or empty column gets NaN.
    """
    with np.errstate(all="ignore"):
        skew = cubes * np.sqrt(summary.n_values) / (summary.squares * unit * unit) ** 1.5
        return np.where(summary.is_constant, np.nan, skew)


def skewness(X: Matrix, summary: Moments) -> np.ndarray:
    """Return each column's skew, given X's `moments`, in a pass that the scalers do not need."""
    unit = 1 / np.sqrt(np.where(summary.squares > 0, summary.squares, 1.0))
    return skew_of(summary, _total_distance(X, summary, unit), unit)
