import numpy as np

from cuprep_kernels.grouped import Grouping, central_codes, counts_of
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.by_column import sorted_rows
from cuprep_kernels.summary import GroupLayout, Summary, last_value
from cuprep_kernels.summary.counted import HIGH, LOW, landmark_ranks, measures_of, power_sums


def lay_out(grouping: Grouping) -> GroupLayout:
    sizes = counts_of(grouping.codes, grouping.n_groups)
    return GroupLayout(backend_of(sizes), grouping, sizes, sizes.cumsum() - sizes, None)


def sort_rows(cells: Array, counts: Array) -> Array:
    counts[:] = cells.shape[1]
    if cells.dtype.kind == "f":
        counts -= namespace(cells).isnan(cells).sum(axis=1)
    return sorted_rows(cells)


def sort_groups(layout: GroupLayout, values: Array, missing: Array | None, counts: Array) -> Array:
    """Sort by value, and then stably by group. `counts` gets each group's number of values."""
    xp, grouping = namespace(values), layout.grouping
    counts[:] = layout.sizes
    if missing is not None:
        values = xp.where(missing, last_value(values.dtype), values)
    if values.dtype.kind == "f":
        missing = xp.isnan(values)
        values = xp.where(missing, values.dtype.type(np.inf), values)
    if grouping is None:
        counts -= 0 if missing is None else missing.sum()
        return xp.sort(values)
    if missing is not None:
        counts -= xp.bincount(grouping.codes, missing.astype(np.float64), len(counts)).astype(
            np.int64
        )
    order = xp.argsort(values)
    return values[order[xp.argsort(grouping.codes[order], kind="stable")]]


def scan(cells: Array, starts: Array, rounding: float, out: Summary) -> None:
    xp, (counts, n_distinct) = namespace(cells), out.counts
    is_edge = xp.ones(len(cells) + 1, bool)
    is_edge[1:-1] = cells[1:] != cells[:-1]
    is_edge[starts] = is_edge[starts + counts] = True
    edges = xp.flatnonzero(is_edge)
    groups = xp.searchsorted(starts, edges[:-1], "right") - 1
    runs = xp.flatnonzero(
        edges[:-1] < (starts + counts)[groups]
    )  # of equal values that are present
    if not len(runs):
        return
    groups, firsts, lengths = groups[runs], edges[runs], edges[runs + 1] - edges[runs]
    marks = cells[xp.clip(starts[:, None] + landmark_ranks(counts), 0, len(cells) - 1)]
    sums = power_sums(groups, cells[firsts], lengths, marks)
    out.measures[...], n_distinct[...] = (
        measures_of(counts, marks, sums),
        counts_of(groups, len(starts)),
    )
    modes = xp.asarray(central_codes((groups, firsts, lengths), len(starts), middle=False))
    out.picks[...] = xp.where(
        counts > 0, xp.stack([marks[:, LOW], marks[:, HIGH], cells[modes]]), 0
    )
