"""Keeping the rows of X and y paired, where both come from one Dask frame."""

from operator import getitem

from cuprep.data import as_column, as_table, is_dask, is_scanned
from cuprep.data.types import Container


def read_together(X: Container, *others: Container) -> tuple[Container, ...]:
    """Return the same collections, with those that come from X's frame read in one task with X.

    Dask plans each collection apart. After `set_index`, `sort_values` or `merge`, each would get a
    shuffle of its own, and its rows in another order. Of Dask's shuffles, only the one by tasks
    also gives one order each time that it runs, which lazy results computed apart depend on.
    """
    given = [X, *others]
    places = [i for i, each in enumerate(given) if _is_frame(each)]
    if len(places) < 2 or not _is_frame(X):
        return tuple(given)
    import dask
    import dask.dataframe as dd
    from dask.dataframe.api import are_co_aligned

    from cuprep.data.sources.shuffle import collection

    places = [i for i in places if given[i].npartitions == X.npartitions]
    places = [i for i in places if are_co_aligned(X.expr, given[i].expr)]
    if len(places) < 2:
        return tuple(given)
    # Values from elsewhere follow the order of the caller's own shuffle, which must stay in sight.
    rest = [each for i, each in enumerate(given) if i not in places]
    is_all = not any(hasattr(each, "__len__") and not isinstance(each, str) for each in rest)
    with dask.config.set({"dataframe.shuffle.method": "tasks"} if is_all else {}):
        as_given = {"enforce_metadata": False, "align_dataframes": False}
        frames = [given[i] for i in places]
        joint = dd.map_partitions(_together, *frames, meta=X._meta, **as_given).to_delayed()
    for k, i in enumerate(places):
        given[i] = collection([dask.delayed(getitem)(part, k) for part in joint], given[i]._meta)
    return tuple(given)


def loaded_together(X: Container, y: Container) -> tuple[Container, Container]:
    """Return X and y in memory, with their rows still paired. The name of a column stays one."""
    X, y = read_together(X, y)
    if not isinstance(y, str) and (is_dask(y) or is_scanned(y)):
        y = as_column(y, "y").native
    return as_table(X).native if is_dask(X) or is_scanned(X) else X, y


def _is_frame(data: object) -> bool:
    return is_dask(data) and hasattr(type(data), "map_partitions")


def _together(*parts: object) -> tuple[object, ...]:
    return parts
