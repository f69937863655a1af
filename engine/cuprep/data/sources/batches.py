"""Batches of rows in any container: their size, their joining, and their cutting to one length."""

import contextvars
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TypeVar

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse

from cuprep.data import as_rows, cells
from cuprep.data.types import Container

Item = TypeVar("Item")

_PATIENCE = 0.5  # seconds that Ctrl-C or an error waits for a read


def length(batch: Container) -> int:
    return batch.shape[0] if hasattr(batch, "shape") else len(batch)


def n_bytes(batch: Container) -> int:
    """Return about how much memory a batch takes."""
    if cells.is_sparse(batch):
        return 2 * batch.data.nbytes
    if hasattr(batch, "memory_usage"):
        return int(np.sum(batch.memory_usage(deep=True)))
    return int(batch.estimated_size()) if hasattr(batch, "estimated_size") else batch.nbytes


def joined(batches: Sequence[Container]) -> Container:
    """Return the rows of all, in types that hold each one's cells."""
    first = batches[0]
    if len(batches) == 1:
        return first
    if cells.is_sparse(first):
        return scipy.sparse.vstack(batches)
    if nw.dependencies.is_pyarrow_table(first):
        return _joined_tables(batches)
    if nw.dependencies.is_polars_dataframe(first):
        return nw.dependencies.get_polars().concat(batches, how="vertical_relaxed")
    if hasattr(first, "iloc"):
        return nw.dependencies.get_pandas().concat(batches)
    return as_rows(first).concat(list(map(as_rows, batches[1:])))


def _joined_tables(tables: Sequence[Container]) -> Container:
    pa = nw.dependencies.get_pyarrow()
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowTypeError:  # Arrow does not promote booleans, which a fill may make floats
        floats = {x.name for table in tables for x in table.schema if pa.types.is_floating(x.type)}

    def widened(field: Container) -> Container:
        is_mixed = field.name in floats and pa.types.is_boolean(field.type)
        return field.with_type(pa.int8()) if is_mixed else field

    tables = [table.cast(pa.schema(map(widened, table.schema))) for table in tables]
    return pa.concat_tables(tables, promote_options="permissive")


def recut(pieces: Iterable[Container], n_rows: int) -> Generator[Container, None, None]:
    """Yield the same rows, so many at a time. Two readings of them then line up."""
    waiting: list[Container] = []
    room = n_rows
    for piece in pieces:
        start, size = 0, length(piece)
        while size - start >= room:
            yield joined([*waiting, piece[start : start + room]])
            waiting, start, room = [], start + room, n_rows
        if start < size:
            waiting.append(piece[start:])
            room -= size - start
    if waiting:
        yield joined(waiting)


def ahead(items: Generator[Item, None, None]) -> Iterator[Item]:
    """Yield the same items, with the next one made in another thread while this one is in use."""
    context, worker = contextvars.copy_context(), ThreadPoolExecutor(1, "cuprep reader")

    def fetch() -> Item | None:
        return context.run(lambda: next(items, None))

    try:
        coming = worker.submit(fetch)
        while (item := coming.result()) is not None:
            coming = worker.submit(fetch)
            yield item
    finally:
        with suppress(RuntimeError):  # Python is exiting, and the thread has gone
            closing = worker.submit(items.close)  # which frees a query's connection
            worker.shutdown(wait=False)
            wait([closing], _PATIENCE)
