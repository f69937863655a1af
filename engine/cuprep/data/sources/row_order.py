"""Refuses to match rows by position where Dask does not keep their order.

Dask's shuffles on disk and between workers, as in `set_index`, `sort_values` and `merge`, put a
partition's rows in the order in which they arrive. That may differ each time that they run.
"""

from collections.abc import Hashable, Mapping

Shuffles = frozenset[Hashable]

_harmless: set[Hashable] = set()  # cuprep's own shuffles, whose receivers sort what they get


def shuffles_in(graph: Mapping[Hashable, object]) -> Shuffles:
    """Return a key for each such shuffle. Graphs that share one see one order in a computation."""
    found = set()
    for key, task in graph.items():
        is_on_disk = isinstance(key, tuple) and str(key[0]).startswith("zpartd-")
        if is_on_disk or type(getattr(task, "spec", None)).__name__ == "DataFrameShuffleSpec":
            found.add(key)
    return frozenset(found - _harmless)


def declare_harmless(shuffles: Shuffles) -> None:
    _harmless.update(shuffles)


def unmatched_rows_error(what: str) -> ValueError:
    return ValueError(
        f"{what} would not match the rows of X: after a shuffle, as in set_index, sort_values or "
        "merge, Dask may give the rows in another order each time. Call persist() on the shuffled "
        "frame, and take X and all that goes with it from the result."
    )
