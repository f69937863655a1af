"""Row hashes that agree between partitions and between processes.

They only choose where rows meet to be compared. So equal cells must have equal hashes, in whatever
type or code a partition holds them, while different cells may share one.
"""

import datetime
import zlib
from numbers import Number
from uuid import UUID

import numpy as np

from cuprep.data import cells
from cuprep.data.table import Table


def row_hashes(table: Table) -> np.ndarray:
    import pandas

    hashes = np.zeros(table.n_rows, np.uint64)
    for j in range(table.n_columns):
        keys = _column_keys(table, j)
        keys = np.where(np.isnan(keys), np.inf, keys) + 0.0  # which leaves one zero
        hashes = pandas.util.hash_array(hashes + keys.view(np.uint64))
    return hashes


def _column_keys(table: Table, j: int) -> np.ndarray:
    """Return a float for each cell, and NaN for a missing one."""
    if table.is_exact(j):
        return _keys(cells.unmasked(table.values(j)))
    if table.library == "pandas" and table.time_type(j) == "zoned":
        return _keys(table.native.iloc[:, j].dt.tz_convert(None).to_numpy())
    codes, labels = table.factorize(j)
    return np.append(_keys(labels), np.nan)[codes]


def _keys(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "mM":
        ticks = values.astype(f"{values.dtype.kind}8[us]").view(np.int64)
        return np.where(np.isnat(values), np.nan, ticks)
    if values.dtype.kind in "fiub":
        return values.astype(np.float64)
    return np.fromiter(map(_key, values.tolist()), np.float64, len(values))


def _key(label: object) -> float:
    if isinstance(label, str):
        return zlib.crc32(label.encode(errors="surrogatepass"))
    if isinstance(label, bytes):
        return zlib.crc32(label)
    if isinstance(label, tuple):
        return float(np.nansum([_key(member) for member in label]))
    import pandas

    if cells.is_missing(label):
        return np.nan
    if isinstance(label, datetime.date | np.datetime64):
        return _keys(np.array([pandas.Timestamp(label).asm8]))[0]
    if isinstance(label, datetime.timedelta | np.timedelta64):
        return _keys(np.array([label], "m8[us]"))[0]
    if isinstance(label, pandas.Period | UUID):
        return _key(str(label))
    if isinstance(label, Number | np.bool_):
        try:
            return complex(label).real  # type: ignore[arg-type]
        except OverflowError:
            return np.inf
    return 0.0  # Python's own hash may differ in another process
