"""Moving rows between the partitions of a Dask graph, and making collections of the results."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from uuid import uuid4

import narwhals.stable.v2 as nw
import numpy as np

from cuprep.data import as_column, is_dask
from cuprep.data.sources.dask import DaskTable, aligned_partitions
from cuprep.data.sources.row_order import declare_harmless, shuffles_in
from cuprep_kernels.runtime.partitions import as_task
from cuprep_kernels.runtime.transfer import to_host

Parcels = dict[int, Any]  # by the partition that each goes to


def task(function: Callable[..., Any]) -> Callable[..., Any]:
    """A call of the result is a delayed call on a worker."""
    from dask import delayed

    return delayed(as_task(function), name="cuprep")


def split_by(receivers: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each receiver, and the places that name it, in order."""
    order = np.argsort(receivers, kind="stable")
    found, starts = np.unique(receivers[order], return_index=True)
    return zip(found.tolist(), np.split(order, starts)[1:], strict=True)


def shuffle(sent: Sequence[Any], n_receivers: int) -> list[Any]:
    """From each sender's delayed `Parcels`, each receiver's, by sender and in that order.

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


def _packed(sender: int, parcels: Parcels) -> Any:
    import pandas

    contents = [pickle.dumps((sender, each), pickle.HIGHEST_PROTOCOL) for each in parcels.values()]
    receivers = np.array(list(parcels), np.int64)
    return pandas.DataFrame({"receiver": receivers, "parcel": pandas.Series(contents, dtype="O")})


def _unpacked(post: Any) -> Parcels:
    return dict(sorted(map(pickle.loads, post["parcel"]), key=lambda parcel: parcel[0]))


def collection(
    parts: Sequence[Any], example: Any, sizes: Sequence[int] | None = None, divisions: tuple = ()
) -> Any:
    """Delayed partitions as a Dask frame, series or array, in the types of `example`."""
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


def example_of(X: Any) -> Any:
    """No rows, in the types of a Dask collection's partitions."""
    return X._meta if hasattr(X._meta, "iloc") else np.empty((0, *X.shape[1:]), X.dtype)


def parts_beside(table: DaskTable, values: Any, name: str) -> tuple[list[Any], Any]:
    """A column cut like the table, in a container that Dask can hold, and its example."""
    table.require_fixed_order(name)  # the lazy results may be computed apart
    if is_dask(values):
        return aligned_partitions(table, values, name), example_of(values)
    column = as_column(values, name)
    if column.library == "numpy":
        values = to_host(column.native) if column.gpu_data is not None else column.native
    elif column.library == "pandas":
        values = column.native
    else:
        import pandas

        source = nw.from_native(column.native, allow_series=True)
        held = source.to_frame() if column.is_column else source
        values = held.to_arrow().to_pandas(types_mapper=pandas.ArrowDtype)
        values = values.iloc[:, 0] if column.is_column else values
    return aligned_partitions(table, values, name), rows_of(values, np.arange(0))


def rows_of(part: Any, rows: np.ndarray) -> Any:
    """Of a partition, which may be empty."""
    return part.take(rows) if hasattr(part, "iloc") else part[rows]


def concat_partitions(pieces: Sequence[Any]) -> Any:
    """Rows from several partitions, whose columns need not have the same categories."""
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


def _in_common_categories(columns: Sequence[Any]) -> Sequence[Any]:
    if any(column.dtype != "category" for column in columns):
        return columns
    lists = [column.cat.categories for column in columns if len(column.cat.categories)]
    if not lists:
        return columns
    categories = lists[0].append(lists[1:]).unique()
    return [column.cat.set_categories(categories) for column in columns]
