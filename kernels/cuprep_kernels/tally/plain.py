import numpy as np

from cuprep_kernels.grouped import counts_of
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.tally import ClassCounts
from cuprep_kernels.tally.scores import ROUNDING, Criterion, first_best


def sort(column: Array) -> tuple[Array, Array]:
    xp = namespace(column)
    rows = xp.flatnonzero(column == column)
    values = column.take(rows) + 0  # which makes -0 into 0
    order = xp.argsort(values, kind="stable")
    return values.take(order), rows.take(order)


def count_classes(values: Array, order: Array, classes: Array) -> tuple[Array, ClassCounts]:
    xp, classes = namespace(values), classes.take(order)
    is_new_value = xp.ones(len(values) + 1, bool)
    is_new_value[1:-1] = values[1:] != values[:-1]
    is_new_entry = is_new_value.copy()
    is_new_entry[1:-1] |= classes[1:] != classes[:-1]
    firsts = xp.flatnonzero(is_new_entry)
    starts = xp.flatnonzero(is_new_value.take(firsts))
    counts = (firsts[1:] - firsts[:-1]).astype(np.int32)
    table = ClassCounts(starts.astype(np.int32), classes.take(firsts[:-1]), counts)
    return values.take(firsts.take(starts[:-1])), table


def totals(table: ClassCounts, start: int, stop: int, n_classes: int) -> np.ndarray:
    entries = slice(int(table.starts[start]), int(table.starts[stop]))
    classes, counts = to_host(table.classes[entries]), to_host(table.counts[entries])
    return np.bincount(classes, counts, n_classes).astype(np.int64)


def best_split(table: ClassCounts, start: int, stop: int, criterion: Criterion) -> tuple:
    """Return the best gain and its place, from running sums over the entries, as `scan` does."""
    xp, terms, starts = namespace(table.starts), criterion.terms, table.starts[start : stop + 1]
    entries = slice(int(starts[0]), int(starts[-1]))
    classes, moved = table.classes[entries], table.counts[entries].astype(np.int64)
    whole = xp.bincount(classes, moved, criterion.n_classes).astype(np.int64)
    by_class, left = xp.argsort(classes, kind="stable"), xp.empty_like(moved)
    left[by_class] = moved[by_class].cumsum() - moved[by_class]
    left -= (whole.cumsum() - whole)[classes]  # the rows of each entry's class that lie before it
    right, size, uncut = whole[classes] - left, int(whole.sum()), terms[whole].sum()
    steps = xp.stack(
        [moved, terms[left + moved] - terms[left], terms[right - moved] - terms[right]]
    )
    n_below, lower, upper = (steps.cumsum(axis=1) - steps)[:, starts[:-1] - entries.start]
    n_above, upper = size - n_below, upper + uncut
    if criterion.is_entropy:
        remaining = (terms[n_below] - lower) + (terms[n_above] - upper)
        gains = (terms[size] - uncut - remaining) * criterion.unit
    else:
        gains = lower / xp.maximum(n_below, 1) + upper / n_above - uncut / size
    gain = float(gains[best := first_best(gains)])
    return (gain, start + best) if gain > size * ROUNDING else (0.0, start)


def mark_borders(table: ClassCounts, by_majority: bool, marks: Array) -> None:
    """Mark each place that `is_border`."""
    xp, (starts, classes, counts) = namespace(marks), table
    if len(marks) < 2:
        return
    values = xp.searchsorted(starts, xp.arange(len(counts), dtype=starts.dtype), "right") - 1
    if by_majority:
        most = xp.zeros(len(marks), counts.dtype)
        xp.maximum.at(most, values, counts)
        leads = counts == most[values]
        values, classes = values[leads], classes[leads]
    n_leading, step = counts_of(values, len(marks)), int(classes.max()) + 1
    keys = values * step + classes
    is_common = keys[xp.searchsorted(keys, keys - step)] == keys - step  # with the value below
    n_common = xp.bincount(values, is_common.astype(np.float64), len(marks))[1:]
    if by_majority:
        marks[1:] = n_common < xp.minimum(n_leading[:-1], n_leading[1:])
    else:
        marks[1:] = (n_common == 0) | (n_leading[:-1] + n_leading[1:] > 2)
