"""One table as each kind of source, in uneven pieces of which some are empty."""

import functools
from itertools import count, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from tests.engine.distributed.partitioned import borders, partitioned

_numbers = count()


def pieces(table):
    return [table[start:stop] for start, stop in pairwise(borders(len(table)))]


def folder(table, root):
    path = root / f"table{next(_numbers)}"
    path.mkdir()
    for k, piece in enumerate(pieces(table)):
        pq.write_table(piece, path / f"part{k}.parquet", row_group_size=len(table) // 7 + 1)
    return path


def file(table, root):
    pq.write_table(table, path := root / f"table{next(_numbers)}.parquet", len(table) // 3 + 1)
    return str(path)


def stream(table, root=None):
    batches = [
        pa.record_batch([x.combine_chunks() for x in piece.columns], table.schema)
        for piece in pieces(table)
    ]
    return pa.RecordBatchReader.from_batches(table.schema, batches)


def lazy_frame(table, root):
    return pytest.importorskip("polars").scan_parquet(folder(table, root))


@functools.cache
def _database():
    return pytest.importorskip("duckdb").connect(config={"threads": 1})


def relation(table, root):
    return _database().cursor().read_parquet(f"{folder(table, root)}/*.parquet")


SOURCES = {
    "file": file,
    "folder": folder,
    "glob": lambda table, root: f"{folder(table, root)}/part*.parquet",
    "dataset": lambda table, root: ds.dataset(pieces(table)),
    "LazyFrame": lazy_frame,
    "polars query": lambda table, root: lazy_frame(
        table.take(np.arange(len(table))[::-1]), root
    ).reverse(),
    "DuckDB": relation,
    "DuckDB query": lambda table, root: relation(table, root).filter("true"),
    "stream": stream,
    "Dask": lambda table, root: partitioned(table.to_pandas()),
}


def each_source(*left_out):
    return pytest.mark.parametrize("kind", [kind for kind in SOURCES if kind not in left_out])


def in_memory(kind, table):
    """The table in the library whose frames this kind of source gives."""
    if kind in ("LazyFrame", "polars query"):
        return pytest.importorskip("polars").from_arrow(table)
    return table.to_pandas() if kind == "Dask" else table


def collected(result):
    for method in ("read_all", "collect", "compute"):
        if hasattr(type(result), method):
            return getattr(result, method)()
    return result


def assert_same(found, expected, rtol=1e-9):
    """Equal names and cells. Whole numbers may have become floats."""
    found = collected(found)
    assert type(found) is type(expected)
    if isinstance(expected, np.ndarray) or hasattr(expected, "toarray"):
        found, expected = (x.toarray() if hasattr(x, "toarray") else x for x in (found, expected))
        return _assert_same_cells(found, expected, rtol)
    found, expected = (
        pa.table(x.reset_index(drop=True) if hasattr(x, "iloc") else x) for x in (found, expected)
    )
    assert found.column_names == expected.column_names
    for mine, theirs in zip(found.columns, expected.columns, strict=True):
        _assert_same_cells(*(x.to_numpy(zero_copy_only=False) for x in (mine, theirs)), rtol)


def _assert_same_cells(found, expected, rtol):
    assert found.shape == expected.shape
    if "f" in (found.dtype.kind, expected.dtype.kind):
        np.testing.assert_allclose(found.astype(float), expected.astype(float), rtol, atol=rtol)
    else:
        assert found.tolist() == expected.tolist()
