import numpy as np

from cuprep_kernels.grouped import counts_of
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.by_column import row_orders
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.tally import ClassCounts, RunningSums, Splits
from cuprep_kernels.tally.scores import ROUNDING, Criterion, first_best


def _sorted(batch: Array) -> tuple[Array, Array, Array]:
    """Return each column's values in order, their rows, and a mark at the first of equal ones.

    Each column gets one more row, so that it ends in a run of NaN, which parts it from the next.
    """
    xp = namespace(batch)
    padded = xp.full((len(batch), batch.shape[1] + 1), np.nan, batch.dtype)
    xp.add(batch, 0, out=padded[:, :-1])  # which makes -0 into 0
    order, is_first = row_orders(padded), xp.ones(padded.shape, bool)
    values = xp.take_along_axis(padded, order, axis=1)
    is_first[:, 1:] = (values[:, 1:] != values[:, :-1]) & ~xp.isnan(values[:, :-1])
    return values, order, is_first


def _distinct(values: Array, firsts: Array) -> tuple[Array, np.ndarray]:
    """Return the values at these flat positions but the last, and each column's interval."""
    xp, (width, length) = namespace(values), values.shape
    bounds = to_host(xp.searchsorted(firsts, xp.arange(width + 1) * length))
    return values.take(firsts[:-1]), np.column_stack([bounds[:-1], bounds[1:] - 1])


def _of_rows(entries: Array, order: Array) -> Array:
    xp = namespace(entries)
    return xp.concatenate([entries, xp.zeros(1, entries.dtype)]).take(order)


def count_classes(batch: Array, classes: Array) -> tuple[Array, ClassCounts, np.ndarray]:
    xp, (values, order, is_new_value) = namespace(batch), _sorted(batch)
    classes, is_new_entry = _of_rows(classes, order), is_new_value.copy()
    del order
    is_new_entry[:, 1:] |= (classes[:, 1:] != classes[:, :-1]) & ~xp.isnan(values[:, 1:])
    firsts = xp.flatnonzero(is_new_entry)
    starts = xp.flatnonzero(is_new_value.take(firsts))
    counts = (firsts[1:] - firsts[:-1]).astype(np.int32)
    table = ClassCounts(starts.astype(np.int32), classes.take(firsts[:-1]), counts)
    distinct, columns = _distinct(values, firsts.take(starts))
    return distinct, table, columns


def running_sums(batch: Array, amounts: Array) -> tuple[Array, RunningSums, np.ndarray]:
    xp, (values, order, is_first) = namespace(batch), _sorted(batch)
    amounts, firsts = _of_rows(amounts, order), xp.flatnonzero(is_first)
    del order
    sums = amounts.cumsum(axis=1).take(firsts) - amounts.take(firsts)
    distinct, columns = _distinct(values, firsts)
    return distinct, RunningSums(firsts, sums), columns


def totals(table: ClassCounts, intervals: np.ndarray, n_classes: int) -> np.ndarray:
    out = np.empty((len(intervals), n_classes), np.int64)
    for i, (start, stop) in enumerate(intervals.tolist()):
        entries = slice(int(table.starts[start]), int(table.starts[stop]))
        classes, counts = to_host(table.classes[entries]), to_host(table.counts[entries])
        out[i] = np.bincount(classes, counts, n_classes)
    return out


def best_splits(
    table: ClassCounts, intervals: np.ndarray, criterion: Criterion, with_sides: bool
) -> Splits:
    found = [_best_split(table, start, stop, criterion) for start, stop in intervals.tolist()]
    gains, places = map(np.array, zip(*found, strict=True))
    if not with_sides:
        return Splits(gains, places)
    halves = np.column_stack([intervals[:, 0], places, places, intervals[:, 1]]).reshape(-1, 2)
    sides = totals(table, halves, criterion.n_classes)
    return Splits(gains, places, sides.reshape(len(places), 2, -1))


def _best_split(table: ClassCounts, start: int, stop: int, criterion: Criterion) -> tuple:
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


def variance_splits(table: RunningSums, intervals: np.ndarray) -> Splits:
    found = [_variance_split(table, *each) for each in intervals.tolist()]
    return Splits(*map(np.array, zip(*found, strict=True)))


def _variance_split(table: RunningSums, start: int, stop: int) -> tuple[float, int]:
    n_rows, sums = (part[start + 1 : stop + 1] - part[start] for part in table)
    size = int(n_rows[-1])
    whole, rest = divmod(int(sums[-1]), size)  # the mean, whose whole part comes off exactly
    sums -= n_rows * whole
    below = n_rows[:-1].astype(np.float64)
    excess = sums[:-1] - below * (rest / size)
    excess *= excess
    excess /= below * (size - below)
    best = first_best(excess)
    gain = float(excess[best]) * size
    return gain if gain > size else 0.0, start + 1 + best  # less is the targets' rounding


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
