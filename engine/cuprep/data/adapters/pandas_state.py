"""A pandas frame as NumPy's and Python's own types, for a pickle."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from cuprep.data.adapters.lazy_module import LazyModule
from cuprep.data.cells import as_objects

if TYPE_CHECKING:
    import pandas as pd
else:
    pd = LazyModule("pandas")

_Values: TypeAlias = tuple[np.ndarray, "np.dtype | str | tuple[_Values, bool]"]
_Index: TypeAlias = list[tuple[Hashable, _Values]]


def save_frame(frame: pd.DataFrame) -> tuple[list[_Values], _Index, _Index]:
    columns = [_saved_values(series) for _, series in frame.items()]
    return columns, _saved_index(frame.index), _saved_index(frame.columns)


def restore_frame(columns: list[_Values], index: _Index, labels: _Index) -> pd.DataFrame:
    frame = pd.concat(list(map(_restored_values, columns)), axis=1)
    frame.index, frame.columns = _restored_index(index), _restored_index(labels)
    return frame


def _saved_values(values: pd.Series | pd.Index) -> _Values:
    """Return the cells, and a description of their type."""
    dtype, array = values.dtype, values.array
    if isinstance(dtype, np.dtype):
        return values.to_numpy(), dtype
    if dtype == "category":
        return array.codes, (_saved_values(dtype.categories), dtype.ordered)
    if getattr(dtype, "tz", None):
        plain = array.tz_convert(None).to_numpy()
    else:
        plain = as_objects(array.to_numpy(object), np.asarray(array.isna()))
    with suppress(TypeError, ValueError, NotImplementedError):
        again = _restored_values((plain, str(dtype)))
        if again.dtype == dtype and again.array.equals(array):
            return plain, str(dtype)
    return array, dtype


def _restored_values(saved: _Values) -> pd.Series:
    cells, dtype = saved
    if isinstance(dtype, tuple):
        labels, is_ordered = _restored_values(dtype[0]), dtype[1]
        return pd.Series(pd.Categorical.from_codes(cells, labels, is_ordered))
    if isinstance(dtype, str) and cells.dtype.kind == "M":
        return pd.Series(cells).dt.tz_localize("UTC").astype(dtype)
    return pd.Series(cells, dtype=dtype)


def _saved_index(index: pd.Index) -> _Index:
    return [(name, _saved_values(index.get_level_values(k))) for k, name in enumerate(index.names)]


def _restored_index(levels: _Index) -> pd.Index:
    parts = [pd.Index(_restored_values(values), name=name) for name, values in levels]
    return parts[0] if len(parts) == 1 else pd.MultiIndex.from_arrays(parts)
