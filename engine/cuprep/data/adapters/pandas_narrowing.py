"""A pandas series in its smallest form. One that has none comes back itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cuprep.data.adapters import arrow
from cuprep.data.adapters.lazy_module import LazyModule
from cuprep.data.narrowing import code_type, converted, exact_numbers, label_ranks, narrowest

if TYPE_CHECKING:
    import pandas as pd
else:
    pd = LazyModule("pandas")

# The last is what pandas 2 calls floats with None among them.
_EXACT_OBJECTS = {"integer", "floating", "boolean", "mixed-integer-float"}


def narrow_series(column: pd.Series, tolerance: float) -> pd.Series:
    """Return a smaller series for one that is indexed by position."""
    dtype = column.dtype
    if isinstance(dtype, pd.ArrowDtype):
        smaller = arrow.narrow_column(column.array.__arrow_array__(), tolerance)
        return pd.Series(pd.arrays.ArrowExtensionArray(smaller))
    if isinstance(dtype, pd.StringDtype) and dtype.storage == "python":
        return _of_texts(column)
    if isinstance(dtype, pd.StringDtype):
        return _categorical(column, *column.array.factorize())
    if dtype == np.dtype(object):
        return _of_objects(column, tolerance)
    if dtype.kind not in "fiu":
        return column
    if isinstance(dtype, np.dtype):
        narrow = narrowest(values := column.to_numpy(), tolerance)
        return column if narrow == dtype else pd.Series(converted(values, narrow), copy=False)
    if not hasattr(dtype, "numpy_dtype"):  # such as sparse
        return column
    values = column.to_numpy(dtype.numpy_dtype, na_value=0)
    narrow = narrowest(values, tolerance, has_half=False)
    if narrow == values.dtype:
        return column
    return nullable(converted(values, narrow), column.isna().to_numpy(copy=True))


def nullable(values: np.ndarray, missing: np.ndarray) -> pd.Series:
    """Return numbers in pandas' type that masks missing cells."""
    kind = {"f": "Floating", "b": "Boolean"}.get(values.dtype.kind, "Integer")
    return pd.Series(getattr(pd.arrays, f"{kind}Array")(values, missing), copy=False)


def _of_objects(column: pd.Series, tolerance: float) -> pd.Series:
    """Only cells of one kind are converted: a category would take 1, 1.0 and True for the same."""
    objects = column.to_numpy()
    kind = pd.api.types.infer_dtype(objects, skipna=True)
    if kind == "string":
        return _of_texts(column)
    if kind not in _EXACT_OBJECTS or (values := exact_numbers(objects)) is None:
        return column
    data = np.ma.filled(values, np.nan if values.dtype.kind == "f" else 0)
    data = converted(data, narrowest(data, tolerance))
    if np.ma.is_masked(values) and values.dtype.kind != "f":
        return nullable(data, np.ma.getmaskarray(values))
    return pd.Series(data, copy=False)


def factorize_objects(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return codes and labels. With nothing but text, pandas would hash only up to a NUL."""
    codes, labels = pd.factorize(np.append(column.to_numpy(object), np.full(1, None)))
    return codes[:-1], labels


def _of_texts(column: pd.Series) -> pd.Series:
    codes, labels = factorize_objects(column)
    try:
        "".join(labels).encode()
    except UnicodeEncodeError:  # pandas cannot hash categories with a lone surrogate
        return column
    return _categorical(column, codes, pd.Index(labels, dtype=object))


def _categorical(column: pd.Series, codes: np.ndarray, labels: pd.Index) -> pd.Series:
    if not 0 < len(labels) < np.count_nonzero(codes >= 0):
        return column
    order = labels.argsort()
    categories = pd.Index(labels.take(order), dtype=column.dtype)
    codes = label_ranks(order, code_type(len(order))).take(codes)
    coded = pd.Series(pd.Categorical.from_codes(codes, categories, validate=False))
    # A list of every object's size takes longer than the coding, and is seldom needed.
    size = coded.memory_usage(index=False, deep=True)
    is_smaller = any(size < column.memory_usage(index=False, deep=deep) for deep in (False, True))
    return coded if is_smaller else column
