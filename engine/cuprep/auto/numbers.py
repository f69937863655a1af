"""The treatments of numbers and dates: filled, scaled, and marked where they were missing."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np

import cuprep
from cuprep.accumulators import gather
from cuprep.accumulators.moments import ColumnMoments, ColumnStats
from cuprep.accumulators.quantiles import Skewness
from cuprep.auto.profile import Profile
from cuprep.auto.treatments import QuantityEncoding, Scaling, Treatment, VectorEncoding
from cuprep.data import as_table
from cuprep.data.relabelled import relabelled
from cuprep.data.sources import Source, open_source
from cuprep.data.sources.handed import MappedSource
from cuprep.plan.curves import DAY, Arcsinh
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.column_map import ColumnMap
from cuprep_kernels.runtime.transfer import to_host

YEAR = 365.2425  # days
_LONG_TAIL = 2  # skewness
_KNEE = 4.0  # standard deviations, which 1 normal value in 16,000 passes
_WILD = 10  # interquartile ranges beyond a quartile
_FLAT = 0.25  # the share of the deviation that the other values must keep
_GLANCE = 512  # cells, which show most columns to have no wild value
_WEEKDAYS = ("thursday", "friday", "saturday", "sunday", "monday", "tuesday", "wednesday")
_CYCLE_SUFFIXES = {
    "season": ["_season_sin", "_season_cos"],
    "weekday": [f"_{day}" for day in _WEEKDAYS],
    "time of day": ["_hour_sin", "_hour_cos"],
}


def treat_numbers(columns: Sequence[Profile], width: int) -> list[Treatment]:
    """Return the columns' treatments. A few whole numbers also get up to `width` indicators."""
    amounts, labels = [x.amounts for x in columns], [x.label for x in columns]
    scalings = _fit_scalings(amounts, labels, [not x.verdict.has_levels for x in columns])
    found = []
    for column, (scaling, strategy) in zip(columns, scalings, strict=True):
        suffixes, description = _described(scaling, strategy)
        whole = []
        if column.verdict.has_levels:
            whole = list(map(int, column.levels.labels.tolist()[:width]))
            suffixes += [f"_{x}" for x in whole]
            description += ", and an indicator for each value"
        levels = tuple(float(x - column.origin) for x in whole)
        encoding = QuantityEncoding(scaling, column.origin, levels)
        found.append(column.treatment(encoding, suffixes, description))
    return found


def treat_dates(column: Profile) -> Treatment:
    """A cycle is used only if the dates go round it, since a model could learn no more of it."""
    [(scaling, strategy)] = _fit_scalings([column.amounts], [column.label], [False])
    known = column.amounts[column.amounts == column.amounts]
    days = float(known.max() - known.min()) / DAY if len(known) else 0
    is_used = {
        "season": days >= 0.9 * YEAR,
        "weekday": days >= 6,
        "time of day": days >= 0.9 and bool((known % DAY != known[0] % DAY).any()),
    }
    cycles = tuple(filter(is_used.get, is_used))
    suffixes, description = _described(scaling, strategy)
    return column.treatment(
        QuantityEncoding(scaling, column.origin, cycles=cycles),
        ["_time", *suffixes[1:], *(x for cycle in cycles for x in _CYCLE_SUFFIXES[cycle])],
        ", ".join([f"time ({description})", *cycles]),
    )


def treat_vectors(column: Profile, vectors: np.ndarray) -> Treatment:
    n = vectors.shape[1]
    found = _fit_scalings(list(vectors.T), [column.label] * n, [False] * n)
    suffixes = [f"_{i}{x}" for i, each in enumerate(found) for x in _described(*each)[0]]
    encoding = VectorEncoding(tuple(scaling for scaling, _ in found))
    return column.treatment(encoding, suffixes, f"its {n} numbers, each standardised")


def _fit_scalings(
    columns: Sequence[Array], labels: Sequence[str], may_log: Sequence[bool]
) -> list[tuple[Scaling, str]]:
    """Return each column's scaling, and the name of the statistic that fills it."""
    xp = namespace(columns[0])
    X = xp.stack(columns).T
    stats = _moments(X, labels)
    is_flattened = [_hide_wild_values(X[:, j], stats.moments, j) for j in range(len(columns))]
    imputer = cuprep.SimpleImputer(strategy="auto", keep_empty_features=True).fit(X)
    fills = imputer.statistics_
    with _source(X, labels) as source:
        filled = MappedSource(source, ColumnMap.identity(len(fills))._replace(fill=fills))
        of_filled = gather(ColumnMoments(), filled)
        is_long = np.abs(gather(Skewness(None, of_filled), filled)) > _LONG_TAIL
    standards = _standards(of_filled)
    fields = zip(
        fills.tolist(), (stats.n_values < len(X)).tolist(), standards.tolist(), strict=True
    )
    scalings = [Scaling(fill, marks, _KNEE, standard) for fill, marks, standard in fields]
    if places := np.flatnonzero((is_long | is_flattened) & may_log).tolist():
        distances = xp.stack([X[:, j] for j in places]).T - xp.asarray(fills[places])
        units = to_host(xp.abs(xp.nan_to_num(distances)).mean(axis=0)) / 2
        logs = Arcsinh(fills[places], units).apply(xp.stack([columns[j] for j in places]).T)
        of_logs = _standards(_moments(xp.nan_to_num(logs), [labels[j] for j in places]))
        for j, unit, standard in zip(places, units.tolist(), of_logs.tolist(), strict=True):
            scalings[j] = scalings[j]._replace(log_unit=unit, log_standard=standard)
    return list(zip(scalings, imputer.strategies_, strict=True))


def _source(X: Array, labels: Sequence[str]) -> AbstractContextManager[Source]:
    return open_source(relabelled(as_table(X), labels))


def _moments(X: Array, labels: Sequence[str]) -> ColumnStats:
    with _source(X, labels) as source:
        return gather(ColumnMoments(), source)


def _standards(stats: ColumnStats) -> np.ndarray:
    """Return a row for each column: its mean, what that loses to rounding, and its deviation."""
    deviation = np.where(stats.is_constant, 1.0, np.sqrt(stats.variance))
    return np.column_stack([*stats.exact_mean(), deviation])


def _hide_wild_values(values: Array, summary: Moments, j: int) -> bool:
    """Make values missing, such as 9999 for "never", that would flatten all the others."""
    xp, low, high = namespace(values), summary.low[j], summary.high[j]
    fences = _fences(to_host(values[:: 1 + len(values) // _GLANCE]), _WILD / 2)
    if fences is not None and fences[0] <= low and high <= fences[1]:
        return False
    if (fences := _fences(values, _WILD)) is None:
        return False
    ordinary = (values >= fences[0]) & (values <= fences[1])
    deviation = np.sqrt(summary.squares[j] / summary.n_values[j])
    if float(values[ordinary].std()) >= _FLAT * deviation:
        return False
    values[...] = xp.where(ordinary, values, np.nan)
    return True


def _fences(values: Array, reach: float) -> tuple[float, float] | None:
    """The quartiles are of distinct values, so that a sentinel stands out however common it is."""
    distinct = namespace(values).unique(values[values == values])
    if len(distinct) < 4:
        return None
    inset = max((len(distinct) - 1) // 4, 1)
    lower, upper = float(distinct[inset]), float(distinct[len(distinct) - 1 - inset])
    return lower - reach * (upper - lower), upper + reach * (upper - lower)


def _described(scaling: Scaling, strategy: str) -> tuple[list[str], str]:
    """Return the suffixes of the features that a scaling gives, and its steps in words."""
    suffixes, description = [""], "standardised"
    if scaling.marks_missing:
        suffixes.append("_missing")
        description = f"gaps filled with the {strategy} and marked, {description}"
    if scaling.log_unit is not None:
        suffixes.append("_log")
        description += ", also on a log scale for its long tail"
    return suffixes, description
