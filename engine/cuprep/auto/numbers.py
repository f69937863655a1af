"""Numbers and dates as features: filled, scaled, and marked where they were missing."""

from typing import Any, NamedTuple

import numpy as np

from cuprep.auto.steps import frozen, thawed
from cuprep.cleaning.simple_imputer import SimpleImputer
from cuprep.transformation.scalers import StandardScaler
from cuprep_kernels.runtime.arrays import Array, namespace

_LONG_TAIL = 2  # skewness
_DAY = 86_400  # seconds
_YEAR = 365.2425  # days
_WEEKDAYS = ("thursday", "friday", "saturday", "sunday", "monday", "tuesday", "wednesday")


class Features(NamedTuple):
    """What a fit makes of a column: its plain state, and words for the caller."""

    state: dict[str, Any]
    suffixes: list[str]  # of the names of the result's columns
    treatment: str


def fit_numbers(values: Array, may_log: bool = False) -> Features:
    column, has_gaps = values[:, None], bool((values != values).any())
    imputer = SimpleImputer(strategy="auto", keep_empty_features=True)
    filled = imputer.fit_transform(column)
    scaler = StandardScaler()
    scores = scaler.fit_transform(filled)
    state: dict[str, Any] = {"imputer": frozen(imputer), "scaler": frozen(scaler), "log": None}
    suffixes = ["", "_missing"][: 1 + has_gaps]
    steps = [f"gaps filled with the {imputer.strategies_[0]} and marked"] * has_gaps
    steps.append("standardised")
    if may_log and abs(float((scores * scores * scores).mean())) > _LONG_TAIL:
        median = float(imputer.statistics_[0])
        unit = float(abs(filled - median).mean()) / 2
        state["log"] = median, unit, frozen(StandardScaler().fit(_logged(filled, median, unit)))
        suffixes.append("_log")
        steps.append("also on a log scale for its long tail")
    return Features(state | {"marks": has_gaps}, suffixes, ", ".join(steps))


def _logged(values: Array, median: float, unit: float) -> Array:
    """Linear near the median, and logarithmic far from it on either side."""
    return namespace(values).arcsinh((values - median) / unit)


def number_features(state: dict[str, Any], values: Array) -> list[Array]:
    column = values[:, None]
    filled = thawed(state["imputer"]).transform(column)
    blocks = [thawed(state["scaler"]).transform(filled)]
    if state["marks"]:
        blocks.append(column != column)
    if state["log"] is not None:
        median, unit, scaler = state["log"]
        blocks.append(thawed(scaler).transform(_logged(filled, median, unit)))
    return blocks


def fit_dates(seconds: Array, origin: int) -> Features:
    """A cycle is used only if the dates go round it, since a model could learn no more of it."""
    trend, known = fit_numbers(seconds), seconds[seconds == seconds]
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
