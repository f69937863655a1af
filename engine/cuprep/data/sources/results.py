"""Lazy results of a scan, whose column types must be told before most rows are read."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import narwhals.stable.v2 as nw
import numpy as np

from cuprep.data import as_rows
from cuprep.data.sources.batches import joined
from cuprep.data.sources.lazy import can_hold_missing, map_partitions, require_unrounded
from cuprep.data.sources.opening import as_scan
from cuprep.data.sources.scan import MappedScan, Scan
from cuprep.data.types import Container


def is_frame(batch: Container) -> bool:
    return nw.dependencies.is_into_dataframe(batch)


def delivered(given: object, result: Scan, is_lazy: bool = True) -> Container:
    """Return a result as the caller gets it. What is no frame, such as predictions, is loaded."""
    if isinstance(given, Scan):  # which one step hands to another
        return result
    return result.lazy_result(result) if is_lazy and is_frame(result.head) else result.load()


def map_by_example(X: Container, function: Callable[[Container], Container]) -> Container:
    """Return a function of each partition of a Dask collection, whose first rows tell its types."""
    head = as_scan(X).head
    return map_partitions(X, function, lambda _: widest_result(function, head, function(head)))


class TypedResult:
    """A scan's frames, all in the types of `empty`."""

    def __init__(self, scan: Scan) -> None:
        self._scan, self.empty = scan, scan.head[:0]
        if isinstance(scan, MappedScan):
            root, function = scan.from_root()
            self.empty = widest_result(function, root.head, scan.head)[:0]

    def batches(self) -> Iterator[Container]:
        return map(self._conformed, self._scan.batches())

    def _conformed(self, batch: Container) -> Container:
        if batch.schema == self.empty.schema:
            return batch
        declared, own = (nw.from_native(x).schema for x in (self.empty, batch))
        for j, (name, dtype) in enumerate(own.items()):
            if dtype.is_integer() and declared[name].is_float():
                require_unrounded(as_rows(batch).values(j), f"column {name!r}")
        batch = joined([self.empty, batch])
        for name, dtype in nw.from_native(batch).schema.items():
            if dtype != declared[name]:
                raise TypeError(
                    f"column {name!r} of the result is {declared[name]} in the first rows, and "
                    f"{dtype} in later ones: give the input's column the type that it had in fit"
                )
        return batch


def as_reader(result: Scan) -> Container:
    import pyarrow as pa

    typed = TypedResult(result)
    schema = typed.empty.schema
    batches = (batch for table in typed.batches() for batch in table.cast(schema).to_batches())
    return pa.RecordBatchReader.from_batches(schema, batches)


def widest_result(
    function: Callable[[Container], Container], head: Container, result: Container
) -> Container:
    """Return the `result` for some rows, in types that also hold what missing cells would give."""
    if not is_frame(result) or all(x.is_float() for x in nw.from_native(result).schema.values()):
        return result
    table, results = as_rows(head), [result]

    def add(columns: Sequence[int]) -> bool:
        with suppress(ValueError, TypeError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results.append(function(_with_blank_row(head[:1], columns)))
            return True
        return False

    if not add(range(table.n_columns)):
        for j in range(table.n_columns):
            if not table.is_float(j):
                add([j])
    return joined(results)


def _with_blank_row(row: Container, columns: Sequence[int]) -> Container:
    """Return a row, and then a copy of it in which these columns are missing."""
    if hasattr(row, "iloc"):
        rows, is_blank = row.iloc[[0, 0]], np.zeros((2, row.shape[1]), bool)
        is_blank[1, columns] = [can_hold_missing(row.dtypes.iloc[j]) for j in columns]
        return rows.mask(is_blank)
    table, chosen = as_rows(row), set(columns)
    places = [np.array([0, -1 if j in chosen else 0]) for j in range(table.n_columns)]
    parts = [table.column(j).reindex(rows) for j, rows in enumerate(places)]
    return table.from_columns(parts, table.names or ())
