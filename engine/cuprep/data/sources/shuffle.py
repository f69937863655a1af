"""Moving rows between the partitions of a Dask graph, and making collections of the results."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import narwhals.stable.v2 as nw
import numpy as np

from cuprep.data import as_column, is_dask
from cuprep.data.sources.dask import DaskTable, aligned_partitions
from cuprep.data.sources.row_order import declare_harmless, shuffles_in
from cuprep.data.types import Container
from cuprep_kernels.runtime.graph import Graph
from cuprep_kernels.runtime.partitions import as_task
from cuprep_kernels.runtime.transfer import to_host

if TYPE_CHECKING:
    from dask.delayed import Delayed
    from pandas import DataFrame, Series

Parcels = dict[int, Any]  # by the partition that each goes to


def task(function: Callable[..., object]) -> Callable[..., "Delayed"]:
    """Return a function whose calls are delayed, and run on a worker."""
    from dask import delayed

    return delayed(as_task(function), name="cuprep")


def split_by(receivers: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Return each receiver, and the places that name it, in order."""
    order = np.argsort(receivers, kind="stable")
    found, starts = np.unique(receivers[order], return_index=True)
    return zip(found.tolist(), np.split(order, starts)[1:], strict=True)


def shuffle(sent: Sequence["Delayed"], n_receivers: int) -> list["Delayed"]:
    """Turn each sender's delayed `Parcels` into each receiver's, by sender and in that order.

    Dask's own shuffle carries them, so the graph does not hold every pair of partitions. They
    travel pickled, as the shuffle would change or refuse some types of cell.
    """
    from dask import delayed

    if min(len(sent), n_receivers) == 1:
        return [delayed(_handed)(receiver, *sent) for receiver in range(n_receivers)]
    packed = [delayed(_packed)(sender, parcels) for sender, parcels in enumerate(sent)]
    post = collection(packed, _packed(0, {}))
    sorted_post = post.set_index("receiver", divisions=list(range(n_receivers + 1)))
    parts = sorted_post.to_delayed()
    declare_harmless(shuffles_in(parts[0].dask) - shuffles_in(post.__dask_graph__()))
    return [delayed(_unpacked)(part) for part in parts]


def _handed(receiver: int, *sent: Parcels) -> Parcels:
    return {sender: each[receiver] for sender, each in enumerate(sent) if receiver in each}


def _packed(sender: int, parcels: Parcels) -> "DataFrame":
    import pandas

    contents = [pickle.dumps((sender, each), pickle.HIGHEST_PROTOCOL) for each in parcels.values()]
    receivers = np.array(list(parcels), np.int64)
    return pandas.DataFrame({"receiver": receivers, "parcel": pandas.Series(contents, dtype="O")})


def _unpacked(post: "DataFrame") -> Parcels:
    return dict(sorted(map(pickle.loads, post["parcel"]), key=lambda parcel: parcel[0]))


def collection(
    parts: Sequence["Delayed"],
    example: Container,
    sizes: Sequence[int] | None = None,
    divisions: tuple = (),
) -> Container:
    """Return delayed partitions as a Dask frame, series or array, in the types of `example`."""
    from dask.array import Array
    from dask.dataframe import from_graph
    from dask.highlevelgraph import HighLevelGraph
    from dask.optimization import cull

    name, is_frame = f"cuprep-{uuid4().hex}", hasattr(example, "iloc")
    widths = () if is_frame else example.shape[1:]
    blocks = {(name, i, *[0] * len(widths)): part.key for i, part in enumerate(parts)}
    graph = HighLevelGraph.from_collections(name, blocks, dependencies=parts)
    if is_frame:  # `from_delayed` would turn objects into text, or insist on the example's types
        divisions = divisions or (None,) * (len(parts) + 1)
        # Dask does not cull a frame's graph, and takes any task that no other needs for a result.
        needed, _ = cull(dict(graph), list(blocks))
        return from_graph(needed, example.iloc[:0], divisions, list(blocks), name)
    lengths = (np.nan,) * len(parts) if sizes is None else tuple(sizes)
    return Array(graph, name, (lengths, *zip(widths)), meta=example[:0])


def numbered_collection(
    later: Graph, parts: Sequence, sizes: Sequence[int], like: Container
) -> Container:
    """Return the `collection` of a graph's results, in which a frame's index counts the rows."""
    like = example_of(like) if is_dask(like) else like
    if not hasattr(like, "iloc"):
        pieces = later.delayed(*(later(np.asarray, part) for part in parts))
        return collection(pieces, np.asarray(like), sizes)
    starts = [0, *accumulate(sizes)]
    pieces = later.delayed(*map(partial(later, _renumbered), parts, starts))
    return collection(pieces, _renumbered(like.iloc[:0], 0), None, (*starts[:-1], starts[-1] - 1))


def _renumbered(part: "DataFrame | Series", start: int) -> "DataFrame | Series":
    return part.set_axis(range(start, start + len(part)))


def example_of(X: Container) -> Container:
    """Return no rows, in the types of a Dask collection's partitions."""
    return X._meta if hasattr(X._meta, "iloc") else np.empty((0, *X.shape[1:]), X.dtype)


def parts_beside(
    table: DaskTable, values: Container, name: str
) -> tuple[list["Delayed"], Container]:
    """Return a column cut like the table, in a container that Dask can hold, and its example."""
    table.require_fixed_order(name)  # the lazy results may be computed apart
    if is_dask(values):
        return aligned_partitions(table, values, name), example_of(values)
    column = as_column(values, name)
    held: Container = column.native if column.gpu_data is None else to_host(column.native)
    if column.library not in ("numpy", "pandas"):
        import pandas

        source = nw.from_native(held, allow_series=True)
        frame = source.to_frame() if column.is_column else source
        held = frame.to_arrow().to_pandas(types_mapper=pandas.ArrowDtype)
        held = held.iloc[:, 0] if column.is_column else held
    return aligned_partitions(table, held, name), rows_of(held, np.arange(0))


def rows_of(part: Container, rows: np.ndarray) -> Container:
    """Return some rows of a partition, which may be empty."""
    return part.take(rows) if hasattr(part, "iloc") else part[rows]


def columns_of(part: Container, columns: list[int]) -> Container:
    """Return some columns of a partition or lone column, in two dimensions and with no labels."""
    if not hasattr(part, "iloc"):
        return part.reshape(len(part), -1)[:, columns]
    frame = part.to_frame() if part.ndim == 1 else part.iloc[:, columns]
    return frame.set_axis(range(len(columns)), axis=1)


def column_of(part: Container, j: int) -> Container:
    if part.ndim == 1:
        return part
    return part.iloc[:, j] if hasattr(part, "iloc") else part[:, j]


def compacted(cells: Container) -> Container:
    """Return `columns_of` with no index, and no categories besides those that its rows have."""
    if not hasattr(cells, "iloc"):
        return cells
    cells = cells.reset_index(drop=True)
    for j in np.flatnonzero(cells.dtypes == "category").tolist():
        cells[j] = cells[j].cat.remove_unused_categories()
    return cells


def concat_partitions(pieces: Sequence[Container]) -> Container:
    """Join rows from several partitions, whose columns need not have the same categories."""
    if not hasattr(pieces[0], "iloc"):
        is_masked = any(map(np.ma.isMaskedArray, pieces))
        return (np.ma if is_masked else np).concatenate(pieces)
    import pandas

    if pieces[0].ndim == 1:
        return pandas.concat(_in_common_categories(pieces))
    pieces = [piece.copy(deep=False) for piece in pieces]
    for j in np.flatnonzero(pieces[0].dtypes == "category").tolist():
        columns = _in_common_categories([piece.iloc[:, j] for piece in pieces])
        for piece, column in zip(pieces, columns, strict=True):
            piece.isetitem(j, column.array)
    return pandas.concat(pieces)


def _in_common_categories(columns: Sequence["Series"]) -> Sequence["Series"]:
    if any(column.dtype != "category" for column in columns):
        return columns
    lists = [column.cat.categories for column in columns if len(column.cat.categories)]
    if not lists:
        return columns
    categories = lists[0].append(lists[1:]).unique()
    return [column.cat.set_categories(categories) for column in columns]
