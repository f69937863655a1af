"""`replace` among values that already have a type: numbers, booleans, dates and durations."""

import re
from collections.abc import Hashable, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np

from cuprep.data import Table
from cuprep.data.cells import objects, tightened
from cuprep.data.nominal import coded
from cuprep.data.table import Categorical, Part
from cuprep.data.types import Container
from cuprep.parsing.changes import record
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host


def with_replacements(
    table: Table,
    j: int,
    replace: Mapping[Hashable, Hashable],
    stack: ExitStack,
    changes: list[dict[str, Any]] | None = None,
) -> Part | None:
    """The new column, on the device that it came from, or None if no cell changes."""
    part: Part
    if table.kind(j) == "numeric":
        replace = {_as_number(old): new for old, new in replace.items()} | dict(replace)
        replace = {old: new for old, new in replace.items() if not isinstance(old, str)}
    if _is_among_floats(table, j, replace):
        values, counts = _overwritten(table.values(j), replace)
        old = objects([key for key in replace if counts[key]])
        new, count = objects([replace[key] for key in old]), sum(counts.values())
        part = (
            values[:, None] if table.names is None else Categorical(np.arange(len(values)), values)
        )
    else:
        found = stack.enter_context(coded(table, columns=[j]))
        codes, old = found.codes[0], found.labels[0]
        is_changed, labels = _relabelled(old, replace, bool((codes == 0).any()), table.label(j))
        part, old, new = Categorical(codes, labels), old[is_changed], labels[1:][is_changed]
        if changes is not None:
            count = int(np.bincount(to_host(codes))[1:][is_changed].sum())
    if len(old) and changes is not None:
        changes.append(record("replaced", count, old, new))
    return part if len(old) else None


def _as_number(old: Any) -> Container:
    """So that "-999" still matches where a file reader has converted the column."""
    if isinstance(old, str) and (match := re.fullmatch(r"-?(?:0|[1-9]\d*)(\.\d+)?", old)):
        return float(old) if match[1] else int(old)
    return old


def _is_among_floats(table: Table, j: int, replace: Mapping[Hashable, Hashable]) -> bool:
    """Measurements rarely repeat, so they are compared as they lie, and not coded."""
    if not all(type(old) in (int, float) for old in replace):
        return False
    if not all(type(new) in (int, float, type(None)) for new in replace.values()):
        return False
    if not table.is_exact(j):
        return False
    values = table.values(j)
    return values.dtype.kind == "f" and not np.ma.isMaskedArray(values)


def _overwritten(
    values: Array, replace: Mapping[Hashable, Hashable]
) -> tuple[Array, dict[Any, int]]:
    new, counts = values.copy(), {}
    for old, value in replace.items():
        with np.errstate(over="ignore"):
            found = values == values.dtype.type(old)
        new[found] = np.nan if value is None else value
        counts[old] = int(found.sum())
    return new, counts


def _relabelled(
    values: np.ndarray, replace: Mapping[Hashable, Hashable], has_missing: bool, label: str
) -> tuple[np.ndarray, np.ndarray]:
    """Which distinct values change, and the new ones, after a first that stands for missing."""
    is_time = values.dtype.kind in "mM"
    is_changed, new = np.zeros(len(values), bool), values.copy() if is_time else objects(values)
    for old, value in replace.items():
        if is_time:
            times = [_as_time(each, values.dtype, label) for each in (old, value)]
            if times[1] is None:
                raise ValueError(
                    f"replace gives {value!r} for {label}, whose type {values.dtype} cannot hold "
                    "it: convert the column to another unit"
                )
            old, value = times
            if old is None:
                continue
        elif isinstance(old, str) and values.dtype != object:
            continue
        with np.errstate(over="ignore"):
            found = values == old
        new[found] = value
        is_changed |= found
    blank = np.array([None], new.dtype) if has_missing else new[:1]
    labels = tightened(np.concatenate([blank, new]))
    if values.dtype == np.float32 and labels.dtype.kind in "fi":
        labels = labels.astype(np.float32)
    return is_changed, labels


def _as_time(value: Any, dtype: np.dtype, label: str) -> Container:
    """In the column's unit, or None if that cannot hold it: nanoseconds end in the year 2262."""
    if value is None:
        return np.array("NaT", dtype)[()]
    try:
        if getattr(value, "tzinfo", None):  # in NumPy, since UTC may be past the year 9999
            value = np.datetime64(value.replace(tzinfo=None)) - np.timedelta64(value.utcoffset())
        given = dtype.type(value)
        held = given.astype(dtype)
        return held if held.astype(given.dtype) == given else None
    except OverflowError:
        return None
    except ValueError:
        raise ValueError(f"replace gives {value!r} for {label}, which holds times") from None
