"""How columns of amounts are filled and standardised, from passes over any source."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cuprep.accumulators import gather
from cuprep.accumulators.moments import ColumnMoments, ColumnStats
from cuprep.accumulators.quantiles import Quantiles, Skewness
from cuprep.auto.treatments import Scaling
from cuprep.cleaning.fills import needs_median
from cuprep.data.sources import Source
from cuprep.data.types import Positions
from cuprep_kernels.affine.matrix import mapped_moments
from cuprep_kernels.features import LOG_SCORE, Feature, features
from cuprep_kernels.moments import Moments, mean_absolute_deviation, skew_of
from cuprep_kernels.runtime.arrays import Array, namespace, spans
from cuprep_kernels.runtime.column_map import ColumnMap
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.transfer import dense

_LONG_TAIL = 2  # skewness
KNEE = 4.0  # standard deviations, which 1 normal value in 16,000 passes
_WILD = 10  # interquartile ranges beyond a quartile
_FLAT = 0.25  # the share of the deviation that the other values must keep
_GLANCE = 512  # cells, which show most columns to have no wild value
_BYTES_A_CELL = 64  # for the copies of a column that is trimmed or put on a log scale


class Amounts(NamedTuple):
    """Some columns of a source, as numbers."""

    source: Source
    columns: Sequence[int]
    labels: Sequence[str]
    glance: Callable[[int], np.ndarray]  # the cells of some rows, by a column's place among these
    distinct: Callable[[int], Array]  # cells among which is each of its values

    @property
    def positions(self) -> Positions:
        is_all = list(self.columns) == list(range(self.source.table.n_columns))
        return None if is_all else list(self.columns)


class Scaled(NamedTuple):
    scaling: Scaling
    strategy: str  # the statistic that fills the column
    span: float  # from its least value to its greatest


def fit_scalings(amounts: Amounts, may_log: Sequence[bool]) -> list[Scaled]:
    source, positions = amounts.source, amounts.positions
    source.numbers(positions, near=0.0)
    stats = gather(ColumnMoments(positions), source)
    found = _standardised(source, positions, stats, np.array(may_log))
    for places, trimmed in _without_wild_values(amounts, stats.moments):
        inner = gather(ColumnMoments(), trimmed)
        before, after = (np.sqrt(x.variance) for x in (stats, inner))
        if len(flattened := np.flatnonzero(after < _FLAT * before[places])):
            each = _standardised(trimmed, None, inner, np.array(may_log)[places], is_long=True)
            for k in flattened.tolist():
                found[places[k]] = each[k]
    spans_, are_marked = np.nan_to_num(stats.range), stats.n_values < stats.n_rows
    scalings = _with_log_standards(amounts, [scaling for scaling, _ in found])
    return [
        Scaled(scaling._replace(marks_missing=marks), strategy, span)
        for scaling, (_, strategy), marks, span in zip(
            scalings, found, are_marked.tolist(), spans_.tolist(), strict=True
        )
    ]


def _standardised(
    source: Source,
    columns: Positions,
    stats: ColumnStats,
    may_log: np.ndarray,
    is_long: bool = False,
) -> list[tuple[Scaling, str]]:
    """Fill with the mean, or the median of a skewed column, and standardise what is filled."""
    before, skewness = stats.moments, gather(Skewness(columns, stats), source)
    fills, takes_median = before.mean, needs_median(skewness, stats)
    if takes_median.any():
        fills = np.where(takes_median, gather(Quantiles(columns, stats, [0.5]), source)[0], fills)
    fills = np.where(before.n_values > 0, fills, 0.0)
    after = mapped_moments(
        before, stats.n_rows, ColumnMap.identity(len(fills))._replace(fill=fills)
    )
    takes_log = may_log & (
        is_long | (abs(_filled_skewness(before, skewness, fills, after)) > _LONG_TAIL)
    )
    units = np.zeros(len(fills))
    if takes_log.any():
        about = before._replace(shift=fills, offset=np.zeros(len(fills)))
        distances = mean_absolute_deviation(source.numbers(columns), about)
        units = np.where(takes_log, distances * before.n_values / stats.n_rows / 2, 0.0)
    standards = _standards(ColumnStats(after, stats.n_rows, stats.dtype)).tolist()
    fields = zip(fills.tolist(), standards, units.tolist(), takes_median, strict=True)
    return [
        (Scaling(fill, False, KNEE, standard, unit or None), "median" if is_median else "mean")
        for fill, standard, unit, is_median in fields
    ]


def _filled_skewness(
    before: Moments, skewness: np.ndarray, fills: np.ndarray, after: Moments
) -> np.ndarray:
    """Return the skewness once missing cells are filled, which takes no further pass."""
    with np.errstate(all="ignore"):
        unit = after.squares**-0.5
        squares, step = (
            before.squares * unit**2,
            (before.mean_less(after.shift) - after.offset) * unit,
        )
        cubes = np.nan_to_num(skewness * squares**1.5 / np.sqrt(before.n_values))
        cubes += 3 * step * squares + before.n_values * step**3
        cubes -= (after.n_values - before.n_values) * (after.mean_less(fills) * unit) ** 3
    return skew_of(after, cubes, unit)


def _standards(stats: ColumnStats) -> np.ndarray:
    """Return a row for each column: its mean, what that loses to rounding, and its deviation."""
    deviation = np.where(stats.is_constant, 1.0, np.sqrt(stats.variance))
    return np.column_stack([*stats.exact_mean(), deviation])


def _in_groups(amounts: Amounts, places: list[int]) -> list[list[int]]:
    """Split columns so that copies of them fit, unless only a batch is copied at a time."""
    source = amounts.source
    n_rows = 1 if source.is_streamed else source.table.n_rows
    width = max(1, working_bytes("cpu") // (n_rows * _BYTES_A_CELL))
    return [places[span] for span in spans(len(places), width)] if places else []


def _derived(amounts: Amounts, places: list[int], function: Callable[..., Array]) -> Source:
    columns, labels = [amounts.columns[k] for k in places], [amounts.labels[k] for k in places]
    return amounts.source.derived(partial(function, columns), labels, columns)


def _without_wild_values(amounts: Amounts, summary: Moments) -> Iterator[tuple[list[int], Source]]:
    """Yield the columns that have values such as 9999 for "never", with those as missing."""
    limits = {}
    for k, (low, high) in enumerate(zip(summary.low.tolist(), summary.high.tolist(), strict=True)):
        glance = amounts.glance(k)
        fences = _fences(glance[:: 1 + len(glance) // _GLANCE], _WILD / 2)
        if fences is None or low < fences[0] or high > fences[1]:
            fences = _fences(amounts.distinct(k), _WILD)
            if fences is not None and (low < fences[0] or high > fences[1]):
                limits[k] = fences
    for places in _in_groups(amounts, list(limits)):
        ends = np.array([limits[k] for k in places]).T
        with _derived(amounts, places, partial(_between, ends)) as trimmed:
            yield places, trimmed


def _between(ends: np.ndarray, columns: list[int], batch: Source) -> Array:
    with batch.table.numbers(columns=columns, allow_missing=True, near=0.0) as X:
        values, xp = dense(X).astype(np.float64, copy=False), X.xp
    low, high = xp.asarray(ends)
    return xp.where((values >= low) & (values <= high), values, np.nan)


def _fences(values: Array, reach: float) -> tuple[float, float] | None:
    """The quartiles are of distinct values, so that a sentinel stands out however common it is."""
    distinct = namespace(values).unique(values[values == values])
    if len(distinct) < 4:
        return None
    inset = max((len(distinct) - 1) // 4, 1)
    lower, upper = float(distinct[inset]), float(distinct[len(distinct) - 1 - inset])
    return lower - reach * (upper - lower), upper + reach * (upper - lower)


def _with_log_standards(amounts: Amounts, scalings: list[Scaling]) -> list[Scaling]:
    scalings, logged = list(scalings), [k for k, x in enumerate(scalings) if x.log_unit is not None]
    for places in _in_groups(amounts, logged):
        curves = [
            Feature(LOG_SCORE, scalings[k].fill, unit=scalings[k].log_unit or 1.0) for k in places
        ]
        with _derived(amounts, places, partial(_logs, curves)) as logs:
            standards = _standards(gather(ColumnMoments(), logs)).tolist()
        for k, standard in zip(places, standards, strict=True):
            scalings[k] = scalings[k]._replace(log_standard=standard)
    return scalings


def _logs(curves: list[Feature], columns: list[int], batch: Source) -> Array:
    with batch.table.numbers(columns=columns, allow_missing=True, near=0.0) as X:
        out = X.xp.empty(X.shape, np.float64, "F")
        features(X, [(c, c, curve) for c, curve in enumerate(curves)], out)
    return out
