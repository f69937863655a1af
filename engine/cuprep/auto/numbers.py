"""Numbers and dates as features: filled, scaled, and marked where they were missing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cuprep.centres import split_mean
from cuprep.cleaning.simple_imputer import SimpleImputer
from cuprep.tables import as_table
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host

_LONG_TAIL = 2  # skewness
_DAY = 86_400  # seconds
_YEAR = 365.2425  # days
_WEEKDAYS = ("thursday", "friday", "saturday", "sunday", "monday", "tuesday", "wednesday")


class Features(NamedTuple):
    """What a fit makes of a column: its plain state, and words for the caller."""

    state: dict[str, Any]
    suffixes: list[str]  # of the names of the result's columns
    treatment: str


def fit_numbers(columns: Sequence[Array], may_log: Sequence[bool]) -> list[Features]:
    """Several at once, since a step costs as much to start as a short column does to read."""
    xp = namespace(columns[0])
    X = xp.stack(columns).T
    imputer = SimpleImputer(strategy="auto", keep_empty_features=True)
    filled = imputer.fit_transform(X)
    lines = _standard_lines(filled)
    scores = _scores(filled, xp.asarray(lines.T))
    is_long = (np.abs(to_host((scores * scores * scores).mean(axis=0))) > _LONG_TAIL) & may_log
    logs = {}
    if places := np.flatnonzero(is_long).tolist():
        medians = imputer.statistics_[places]
        distances = xp.stack([filled[:, j] for j in places]).T - xp.asarray(medians)
        units = xp.abs(distances).mean(axis=0) / 2
        found = _standard_lines(xp.arcsinh(distances / units)).tolist()
        logs = dict(zip(places, zip(units.tolist(), found, strict=True), strict=True))
    fills, has_gaps = imputer.statistics_.tolist(), xp.isnan(X).any(axis=0).tolist()
    return [
        _described({"fill": fills[j], "marks": has_gaps[j], "line": line, "log": logs.get(j)}, how)
        for j, (line, how) in enumerate(zip(lines.tolist(), imputer.strategies_, strict=True))
    ]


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


def number_features(state: dict[str, Any], values: Array) -> list[Array]:
    xp, column = namespace(values), values[:, None]
    if xp.isinf(column).any():
        raise ValueError("column 0 has infinite values")
    gaps = xp.isnan(column)
    filled = xp.where(gaps, state["fill"], column) if gaps.any() else column
    blocks = [_scores(filled, state["line"]), *[gaps] * state["marks"]]
    if state["log"] is not None:  # linear near the median, and logarithmic far to either side
        unit, line = state["log"]
        blocks.append(_scores(xp.arcsinh((filled - state["fill"]) / unit), line))
    return blocks


def fit_dates(seconds: Array, origin: int) -> Features:
    """A cycle is used only if the dates go round it, since a model could learn no more of it."""
    [trend], known = fit_numbers([seconds], [False]), seconds[seconds == seconds]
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


def date_features(state: dict[str, Any], seconds: Array) -> list[Array]:
    xp, days = namespace(seconds), (seconds + state["origin"]) / _DAY
    blocks = number_features(state, seconds)
    for cycle in state["cycles"]:
        if cycle == "weekday":
            blocks.append((xp.floor(days) % 7 == xp.arange(7)[:, None]).T)
        else:
            angle = 2 * np.pi * (days / (_YEAR if cycle == "season" else 1) % 1)
            blocks.append(xp.nan_to_num(xp.stack([xp.sin(angle), xp.cos(angle)])).T)
    return blocks
