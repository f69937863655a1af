"""The columns that each of several steps takes, and their results for the same rows as one."""

from collections.abc import Callable, Hashable, Sequence

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse
import sklearn
from sklearn.utils._indexing import _get_column_indices, _safe_indexing

from cuprep.data import Table, as_table, cells, in_container_of
from cuprep.data.adapters.cudf import as_pandas
from cuprep.data.adapters.cudf_table import CudfTable
from cuprep.data.adapters.numpy import ArrayTable
from cuprep.data.adapters.pandas import PandasTable
from cuprep.data.foreign import on_host
from cuprep.data.on_card import on_card
from cuprep.data.output import Output, columns_at
from cuprep.data.table import Categorical, NativeColumn, Part
from cuprep.data.types import Container
from cuprep_kernels.indicators import sparse_to_backend
from cuprep_kernels.runtime.calls import device_of


def heading_of(X: Container) -> Container:
    """Return X for scikit-learn, which needs only the names and types of a frame on a GPU."""
    return as_pandas(X.native.head(1)) if isinstance(X, CudfTable) else X


def chosen_columns(X: Container, keys: Sequence[object]) -> list[Container]:
    """Return the columns for each key. scikit-learn 1.6 cannot index a pyarrow table."""
    if isinstance(X, CudfTable):
        places = [_get_column_indices(heading_of(X), key) for key in keys]
        return [
            X.native[X.names[at[0]]] if np.isscalar(key) else columns_at(X, np.array(at))
            for key, at in zip(keys, places, strict=True)
        ]
    if nw.dependencies.is_pyarrow_table(X):
        places = [_get_column_indices(X, key) for key in keys]
        pairs = zip(keys, places, strict=True)
        return [X.column(*at) if np.isscalar(key) else X.select(at) for key, at in pairs]
    if nw.dependencies.is_pandas_dataframe(X):
        X = PandasTable.of(X).native  # in the byte order that pandas can index
    return [_safe_indexing(X, key, axis=1) for key in keys]


def as_part(result: Container, factor: float | None) -> Container:
    """Return a step's result times its weight. A sparse one comes as SciPy's."""
    result = on_host(result) if cells.is_sparse(result) else result
    if factor is None:
        return result
    if cells.is_sparse(result) or (table := as_table(on_card(result))).names is None:
        return result * factor
    if table.gpu_data is not None:
        return table.like(table.matrix(near=0.0).ready().cells * factor, table.names)
    return table.like(np.asarray(table.native) * factor, table.names)


def side_by_side(
    given: Container,
    results: Sequence[Container],
    names: Callable[[], Sequence[Hashable]],
    chosen: str | None,
) -> Container:
    """Return them in the given table's container, or in the library that `set_output` chose."""
    blocks = [x.toarray(order="F") if cells.is_sparse(x) else x for x in results if x.shape[1]]
    is_on_card = isinstance(given, CudfTable)
    if not (tables := [as_table(on_card(x) if is_on_card else x) for x in blocks]):
        return np.zeros((results[0].shape[0], 0))
    like: Table = ArrayTable(np.empty((tables[0].n_rows, 0)))
    if not cells.is_sparse(given) and (chosen != "numpy" or device_of(given) is not None):
        like = as_table(given)
    if chosen and like.library != chosen:  # a column keeps its type if it is converted only once
        like = next((table for table in tables if table.library == chosen), like)
    parts = [part for table in tables for part in _parts(table, like)]
    return Output(like, chosen).converted(like.assemble(parts, like.names and list(names())))


def _parts(table: Table, like: Table) -> list[Part]:
    columns = range(table.n_columns)
    if isinstance(table, CudfTable):
        return [NativeColumn(table.by_position(j)) for j in columns]
    if isinstance(like, CudfTable) and table.library == "pandas":
        return _parts(CudfTable(in_container_of(like.native, table.native)), like)
    if table.names is not None and table.shares_library(like):
        return [NativeColumn(table.column(j).native) for j in columns]
    if table.names is not None and all(map(table.is_exact, columns)):
        return [cells.unmasked(table.values(j))[:, None] for j in columns]
    if table.names is not None and like.library in ("pandas", "polars"):
        return _parts(as_table(Output(table, like.library).converted(table.native)), like)
    array = table.native if table.names is None else np.asarray(table.native)
    if like.names is None or array.dtype.kind in "fiub":
        return [array]
    return [Categorical(np.arange(len(array)), column) for column in array.T]


def sparse_side_by_side(given: Container, results: Sequence[Container]) -> Container:
    """Return a CSR matrix on the given table's device."""
    try:
        blocks = [
            sklearn.utils.check_array(
                on_host(x), accept_sparse=True, ensure_all_finite=False, ensure_min_features=0
            )
            for x in results
        ]
    except ValueError as error:
        raise ValueError(
            "For a sparse output, all columns should be a numeric or convertible to a numeric."
        ) from error
    whole = scipy.sparse.hstack(blocks).tocsr()
    return whole if device_of(given) is None else sparse_to_backend(whole, "cuda")
