"""Amounts that are written as labels: `70 kg`, and times of day such as `08:30`."""

import re

import numpy as np

CLOCK = ":"  # stands for the unit of times of day

_TIME = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_MEASURE = re.compile(r"(-?(?:0|[1-9]\d*)(?:\.\d+)?) ?([^\W\d_]\D*)")  # 007A is a code


def _parsed(label: object) -> tuple[float, str]:
    text = str(label).strip().lower()
    if found := _TIME.fullmatch(text):
        return 3600 * int(found[1]) + 60 * int(found[2]) + float(found[3] or 0), CLOCK
    if found := _MEASURE.fullmatch(text):
        return float(found[1]), found[2]
    return np.nan, ""


def shared_unit(labels: np.ndarray) -> str:
    """The unit that every label has, or "" if there is none."""
    units = (_parsed(label)[1] for label in labels)
    first = next(units, "")
    return first if first and all(unit == first for unit in units) else ""


def in_unit(labels: np.ndarray, unit: str) -> np.ndarray:
    """Each label's amount (seconds for `CLOCK`), or NaN if it is not in this unit."""
    return np.array([x if own == unit else np.nan for x, own in map(_parsed, labels)], np.float64)
