"""The range of values that each numeric column's type can hold."""

import numpy as np

from cuprep.data import Table

_SURE_DIGITS = 15  # of a float64


def type_ranges(table: Table) -> np.ndarray:
    """Return the least and greatest value for each column. An array of numbers has one pair."""
    if table.names is None:
        types = [table.native.dtype] * (table.n_columns if table.native.dtype == object else 1)
    else:
        types = list(table.declared_types())
    declared = (getattr(each, "pyarrow_dtype", each) for each in types)
    return np.array([_range_of(table, j, each) for j, each in enumerate(declared)])


def _range_of(table: Table, j: int, declared: object) -> tuple[float, float]:
    if digits := getattr(declared, "precision", None):  # a decimal, which is read as floats
        whole_digits = digits - getattr(declared, "scale", 0)
        top = (1 - 10.0 ** -min(digits, _SURE_DIGITS)) * 10.0**whole_digits
        return -top, top
    dtype = table.values(j).dtype
    if dtype.kind == "b":
        return 0.0, 1.0
    info = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return float(info.min), float(info.max)
