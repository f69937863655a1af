"""Compression by narrower types."""

import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cuprep.base.arguments import number
from cuprep.data import as_rows
from cuprep.data.adapters.cudf import giving_cudf
from cuprep.data.table import NativeColumn
from cuprep.reduction import narrow_columns
from cuprep.reduction.narrow_types import converted, narrowest
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.placement import chosen_backend
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.settings import setting

_TOLERANCE = number(lambda share: 0 <= share < 1, "of at least 0 and below 1")
_FEW_ROWS = 2**14  # the work on shorter columns mostly holds the GIL
_BYTES_A_ROW = 24  # a few copies of a column
_OF_COLUMN = {
    "pandas": narrow_columns.of_pandas,
    "polars": narrow_columns.of_polars,
    "pyarrow": narrow_columns.of_arrow,
}


@giving_cudf
def shrink(X: Any, tolerance: float = 0) -> Any:
    """The same table in the narrowest types, with categories for repeated text.

    A column changes its type only if that makes it smaller. Names, index, missing cells and
    existing categories stay as they are. Floats stay floats, and integers stay integers. An array
    gets one type for all its columns.

    Parameters
    ----------
    X : array, frame or series
    tolerance : float, default=0
        The relative error allowed in each cell. At 0 every cell compares equal afterwards.
        A column of whole numbers is never rounded, even if its type is a float. float16 is
        used only from 2**-11, which is its own rounding error.

    Returns
    -------
    A table of X's own kind, on its device.

    Examples
    --------
    >>> from cuprep import shrink
    >>> shrink([[1, 200], [3, 4]]).dtype.name
    'uint8'
    >>> shrink([[0.1]]).dtype.name, shrink([[0.1]], tolerance=1e-6).dtype.name
    ('float64', 'float32')
    """
    _TOLERANCE.check("tolerance", tolerance)
    table, tolerance = as_rows(X), float(tolerance)
    data = table.native
    if table.names is None:
        with chosen_backend(data.nbytes, 1, table.gpu_data):
            return table.array(_of_array(data, tolerance))
    if table.library not in _OF_COLUMN:
        raise TypeError(f"shrink takes pandas, polars and pyarrow frames, not {table.library}'s")
    step = _OF_COLUMN[table.library]
    if table.library == "pandas":
        plain = data.reset_index(drop=True)
        if table.is_column:
            result = step(plain, tolerance).set_axis(data.index)
            result.name = data.name
        else:
            smaller = _each(step, [column for _, column in plain.items()], tolerance)
            result = table.assemble([NativeColumn(column) for column in smaller])
        result.attrs = data.attrs
        return result
    if table.is_column:
        return step(data, tolerance)
    if table.library == "polars":
        smaller = _each(step, data.get_columns(), tolerance)
        return type(data)({x.name: x for x in smaller})  # a list would lose the name ""
    pyarrow, smaller = sys.modules["pyarrow"], _each(step, data.columns, tolerance)
    fields = [field.with_type(new.type) for field, new in zip(data.schema, smaller, strict=True)]
    return pyarrow.table(smaller, schema=pyarrow.schema(fields, data.schema.metadata))


def _each(step: Callable[[Any, float], Any], columns: Sequence[Any], tolerance: float) -> list[Any]:
    n_rows = len(columns[0])
    if n_rows <= _FEW_ROWS or setting("backend") == "cuda":
        return [step(column, tolerance) for column in columns]
    at_once = max(1, working_bytes("cpu") // (n_rows * _BYTES_A_ROW))
    return fold(lambda column: [step(column, tolerance)], operator.iadd, columns, at_once)


def _of_array(data: Array, tolerance: float) -> Array:
    if isinstance(data, np.ma.MaskedArray):
        if data.dtype.kind not in "fiu":
            return data.copy()
        return np.ma.MaskedArray(_of_array(data.filled(0), tolerance), data.mask.copy())
    if data.dtype.kind in "US":
        return data.astype(f"{data.dtype.kind}{max(1, np.strings.str_len(data).max())}")
    if data.dtype.kind == "O":
        values = narrow_columns.exact_numbers(data.ravel())
        if values is None or (np.ma.is_masked(values) and values.dtype.kind != "f"):
            return data.copy()
        data = np.ma.filled(values, np.nan).reshape(data.shape)
    return converted(data, narrowest(data, tolerance))
