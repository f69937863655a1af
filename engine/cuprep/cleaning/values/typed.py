"""`replace` among values that already have a type: numbers, booleans, dates and durations."""

import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np

from cuprep.tables.cells import objects, tightened


def replaced(
    values: np.ndarray, replace: Mapping[Any, Any], has_missing: bool, label: str
) -> tuple[np.ndarray, np.ndarray]:
    """Which distinct values change, and the new ones, after a first that stands for missing."""
    is_time = values.dtype.kind in "mM"
    is_changed, new = np.zeros(len(values), bool), values.copy() if is_time else objects(values)
    for old, value in replace.items():
        if is_time:
            old, value = (_as_time(each, values.dtype, label) for each in (old, value))
        elif isinstance(old, str) and values.dtype != object:
            continue
        with np.errstate(over="ignore"):
            found = values == old
        new[found] = value
        is_changed |= found
    gap = np.array([None], new.dtype) if has_missing else new[:1]
    labels = tightened(np.concatenate([gap, new]))
    if values.dtype == np.float32 and labels.dtype.kind in "fi":
        labels = labels.astype(np.float32)
    return is_changed, labels


def _as_time(value: Any, dtype: np.dtype, label: str) -> Any:
    if getattr(value, "tzinfo", None):
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    try:
        return dtype.type("NaT", "s") if value is None else dtype.type(value)
    except ValueError:
        raise ValueError(f"replace gives {value!r} for {label}, which holds times") from None
