"""Numbers and dates as features: filled, scaled, and marked where they were missing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cuprep.accumulators.centres import split_mean
from cuprep.cleaning.simple_imputer import SimpleImputer
from cuprep.data import as_table
from cuprep.data.adapters.numpy import ArrayTable
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host

_LONG_TAIL = 2  # skewness
_KNEE = 4.0  # standard deviations, which 1 normal value in 16,000 passes
_WILD = 10  # interquartile ranges beyond a quartile
_FLAT = 0.25  # the share of the deviation that the other values must keep
_GLANCE = 512  # cells, which show most columns to have no wild value
_DAY = 86_400  # seconds
_YEAR = 365.2425  # days
_WEEKDAYS = ("thursday", "friday", "saturday", "sunday", "monday", "tuesday", "wednesday")


class Features(NamedTuple):
    """What a fit makes of a column: its plain state, and words for the caller."""

    state: dict[str, Any]
    suffixes: list[str]  # of the names of the result's columns
    treatment: str


class _Stacked(ArrayTable):
    """Columns side by side, which messages name as the caller does."""

    def __init__(self, X: Array, labels: Sequence[str]) -> None:
        super().__init__(X)
        self._labels = labels

    def label(self, j: int) -> str:
        return self._labels[j]


def fit_numbers(
    columns: Sequence[Array], labels: Sequence[str], may_log: Sequence[bool]
) -> list[Features]:
    """Several at once, since a step costs as much to start as a short column does to read."""
    xp = namespace(columns[0])
    X = xp.stack(columns).T
    has_missing_cells = xp.isnan(X).any(axis=0).tolist()
    with (table := _Stacked(X, labels)).numbers(allow_missing=True) as numbers:
        summary = table.summary(numbers, allow_missing=True)
    is_flattened = [_hide_wild_values(X[:, j], summary, j) for j in range(len(columns))]
    imputer = SimpleImputer(strategy="auto", keep_empty_features=True)
    filled = imputer.fit_transform(X)
    lines = _standard_lines(filled)
    scores = _scores(filled, xp.asarray(lines.T))
    is_long = np.abs(to_host((scores * scores * scores).mean(axis=0))) > _LONG_TAIL
    logs = {}
    if places := np.flatnonzero((is_long | is_flattened) & may_log).tolist():
        medians = xp.asarray(imputer.statistics_[places])
        distances = xp.stack([filled[:, j] for j in places]).T - medians
        units = xp.abs(distances).mean(axis=0) / 2
        distances = xp.nan_to_num(xp.stack([columns[j] for j in places]).T - medians)
        found = _standard_lines(xp.arcsinh(distances / units)).tolist()
        logs = dict(zip(places, zip(units.tolist(), found, strict=True), strict=True))
    states = (
        {"fill": fill, "marks": has_missing_cells[j], "line": lines[j].tolist(), "log": logs.get(j)}
        for j, fill in enumerate(imputer.statistics_.tolist())
    )
    return [
        _described(state | {"knee": _KNEE}, how)
        for state, how in zip(states, imputer.strategies_, strict=True)
    ]


def _hide_wild_values(values: Array, summary: Moments, j: int) -> bool:
    """Make gaps of values, such as 9999 for "never", that would flatten all the others."""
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


def _described(state: dict[str, Any], strategy: str) -> Features:
    marks, logs = state["marks"], state["log"] is not None
    steps = [f"gaps filled with the {strategy} and marked"] * marks + ["standardised"]
    steps += ["also on a log scale for its long tail"] * logs
    return Features(state, ["", *["_missing"] * marks, *["_log"] * logs], ", ".join(steps))


def _standard_lines(X: Array) -> np.ndarray:
    """A row for each column: its mean, what that loses to rounding, and its deviation."""
    with (table := as_table(X)).numbers() as numbers:
        summary = table.summary(numbers)
    scale = np.where(summary.is_constant, 1.0, np.sqrt(summary.squares / len(X)))
    return np.column_stack([*split_mean(summary, X.dtype), scale])


def _scores(values: Array, line: Any) -> Array:
    mean, residue, scale = line
    scores = values - mean
    scores -= residue
    scores /= scale
    return scores


def _bounded(scores: Array, knee: float) -> Array:
    """Scores beyond the knee keep their order, and bend towards twice the knee."""
    xp = namespace(scores)
    if float(scores.max()) <= knee >= -float(scores.min()):
        return scores
    sizes = xp.abs(scores)
    bent = xp.sign(scores) * knee * (2 - knee / xp.maximum(sizes, knee))
    return xp.where(sizes > knee, bent, scores)


def number_features(state: dict[str, Any], values: Array, label: str) -> list[Array]:
    xp, column, knee = namespace(values), values[:, None], state["knee"]
    if xp.isinf(column).any():
        raise ValueError(f"{label} has infinite values")
    missing = xp.isnan(column)
    filled = xp.where(missing, state["fill"], column) if missing.any() else column
    blocks = [_bounded(_scores(filled, state["line"]), knee), *[missing] * state["marks"]]
    if state["log"] is not None:  # linear near the median, and logarithmic far to either side
        unit, line = state["log"]
        blocks.append(_bounded(_scores(xp.arcsinh((filled - state["fill"]) / unit), line), knee))
    return blocks


def fit_dates(seconds: Array, origin: int, label: str) -> Features:
    """A cycle is used only if the dates go round it, since a model could learn no more of it."""
    [trend], known = fit_numbers([seconds], [label], [False]), seconds[seconds == seconds]
    days = float(known.max() - known.min()) / _DAY if len(known) else 0
    cycles = {
        "season": days >= 0.9 * _YEAR,
        "weekday": days >= 6,
        "time of day": days >= 0.9 and bool((known % _DAY != known[0] % _DAY).any()),
    }
    suffixes = {
        "season": ["_season_sin", "_season_cos"],
        "weekday": [f"_{day}" for day in _WEEKDAYS],
        "time of day": ["_hour_sin", "_hour_cos"],
    }
    used = [cycle for cycle, is_used in cycles.items() if is_used]
    return Features(
        trend.state | {"cycles": used, "origin": origin},
        ["_time", *trend.suffixes[1:], *(x for cycle in used for x in suffixes[cycle])],
        ", ".join([f"time ({trend.treatment})", *used]),
    )


def date_features(state: dict[str, Any], seconds: Array, label: str) -> list[Array]:
    xp, days = namespace(seconds), (seconds + state["origin"]) / _DAY
    blocks = number_features(state, seconds, label)
    for cycle in state["cycles"]:
        if cycle == "weekday":
            blocks.append((xp.floor(days) % 7 == xp.arange(7)[:, None]).T)
        else:
            angle = 2 * np.pi * (days / (_YEAR if cycle == "season" else 1) % 1)
            blocks.append(xp.nan_to_num(xp.stack([xp.sin(angle), xp.cos(angle)])).T)
    return blocks
