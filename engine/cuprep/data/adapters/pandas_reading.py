"""The forms of a pandas frame that must be changed before it is read as a table."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

_Data: TypeAlias = "pd.DataFrame | pd.Series | pd.Index"


def is_swapped(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and not dtype.isnative


def in_native_order(data: _Data) -> _Data:
    """Return a copy that pandas can work on. FITS and netCDF files give big-endian numbers."""

    def native(values: _Data) -> _Data:
        return values.astype(values.dtype.newbyteorder()) if is_swapped(values.dtype) else values

    data = data.set_axis(native(data.index))
    if data.ndim == 1:
        return native(data)
    for j in np.flatnonzero(data.dtypes.map(is_swapped).tolist()):
        data.isetitem(j, native(data.iloc[:, j]).array)
    return data


def flatten_index(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[Hashable, Hashable]]:
    """Return the frame with its index's named levels as columns, and each one's old name."""
    index = frame.index
    labels, levels = list(index.names), []
    for k, name in enumerate(index.names):
        if name is None or _repeats_a_column(index.get_level_values(k), frame):
            continue
        while labels[k] in frame or labels[k] in labels[:k]:
            labels[k] = f"{labels[k]}_index"
        levels.append(k)
    if not levels:
        return frame, {}
    flat = frame.rename_axis(labels).reset_index([labels[k] for k in levels])
    return flat, dict(zip(flat.columns.tolist(), (index.names[k] for k in levels), strict=False))


def _repeats_a_column(level: pd.Index, frame: pd.DataFrame) -> bool:
    """Whether a level of the index is a column too, as after `set_index(drop=False)`."""
    return level.name in frame and level.to_series(level).equals(frame[level.name].set_axis(level))
