import numpy as np

from cuprep_kernels.runtime.arrays import Array, read_only
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.tally import ClassCounts, RunningSums, Splits
from cuprep_kernels.tally.plain import variance_splits as variance_splits
from cuprep_kernels.tally.scores import Criterion, add_up, is_border, scan

_MAGNITUDE = 2**63 - 1


@cpu_kernel
def _pack(values: Array, row_mask: int, keys: Array) -> int:
    """Write keys that sort as the values do, and return how many values are not NaN.

    NaN sorts last, and a key has its row in place of its lowest bits.
    """
    n_present = 0
    for row in range(len(values)):
        x = np.float64(values[row]) + 0.0  # which makes -0 into 0
        bits = np.float64(x).view(np.int64)
        key = bits ^ (bits >> 63 & _MAGNITUDE) if x == x else _MAGNITUDE
        keys[row] = key & ~row_mask | row
        n_present += x == x
    return n_present


def sort(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the values that are present, in order, and their rows. Equal values keep their order.

    NumPy sorts integers with vector instructions, several times as fast as it finds an order.
    """
    keys, row_mask = np.empty(len(column), np.int64), (1 << len(column).bit_length()) - 1
    order = keys[: _pack(read_only(column), row_mask, keys)]
    keys.sort()
    order &= row_mask
    values = column.take(order)
    if (values[1:] < values[:-1]).any():  # some differ only in the bits that the rows replaced
        repair = values.argsort(kind="stable")
        return values.take(repair), order.take(repair)
    return values, order


@cpu_kernel
def _count(values: Array, order: Array, classes: Array, table: ClassCounts, first: int) -> int:
    """Fill a table's entries from `first` on, and move the distinct values to the front.

    It returns how many they are.
    """
    n_values = n_entries = count = 0
    last_value, last_class = np.nan, -1
    for i in range(len(values)):
        value, c = values[i], classes[np.uint64(order[i])]
        values[np.uint64(n_values)], table.starts[np.uint64(n_values)] = value, first + n_entries
        is_new = (value != last_value) | (c != last_class)
        n_values, n_entries = n_values + (value != last_value), n_entries + is_new
        count = 1 if is_new else count + 1
        table.classes[np.uint64(n_entries - 1)], table.counts[np.uint64(n_entries - 1)] = c, count
        last_value, last_class = value, c
    table.starts[n_values] = first + n_entries
    return n_values


def count_classes(batch: Array, classes: Array) -> tuple[Array, ClassCounts, np.ndarray]:
    starts, own, counts = np.empty((3, batch.size + 1), np.int32)
    distinct, columns, place, entry = [], [], 0, 0
    for values, order in map(sort, batch):
        rest = ClassCounts(starts[place:], own[entry:], counts[entry:])
        n_values = _count(values, order, classes, rest, entry)
        distinct.append(values[:n_values])
        columns.append((place, place := place + n_values))
        entry = int(starts[place])
    table = ClassCounts(starts[: place + 1], own[:entry], counts[:entry])
    return _joined(distinct), table, np.array(columns)


def running_sums(batch: Array, amounts: Array) -> tuple[Array, RunningSums, np.ndarray]:
    """A column's last place has no value, so the next column's values start one later."""
    distinct: list[np.ndarray] = []
    n_rows, sums = [], []
    for values, order in map(sort, batch):
        is_edge, running = np.ones(len(values) + 1, bool), np.zeros(len(values) + 1, np.int64)
        is_edge[1:-1] = values[1:] != values[:-1]
        np.cumsum(amounts.take(order), out=running[1:])
        n_rows.append(edges := np.flatnonzero(is_edge))
        distinct += values.take(edges[:-1]), batch[0, :1]
        sums.append(running.take(edges))
    bounds = np.cumsum([0, *map(len, n_rows)])
    table = RunningSums(_joined(n_rows), _joined(sums))
    return _joined(distinct[:-1]), table, np.column_stack([bounds[:-1], bounds[1:] - 1])


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


@cpu_kernel
def _add_up(table: ClassCounts, intervals: Array, out: Array) -> None:
    for i in range(len(intervals)):
        add_up(table, intervals[i, 0], intervals[i, 1], out[i])


def totals(table: ClassCounts, intervals: np.ndarray, n_classes: int) -> np.ndarray:
    out = np.zeros((len(intervals), n_classes), np.int64)
    _add_up(table, intervals, out)
    return out


@cpu_kernel
def _scan(
    table: ClassCounts, intervals: Array, criterion: Criterion, with_sides: bool, out: tuple
) -> None:
    gains, places, sides = out
    for i in range(len(intervals)):
        start, stop, below, above = intervals[i, 0], intervals[i, 1], sides[i, 0], sides[i, 1]
        add_up(table, start, stop, above)
        gains[i], places[i] = scan(table, start, stop, criterion, below, above, 0.0)
        if with_sides:
            for c in range(len(below)):
                below[c] = 0
            add_up(table, start, places[i], below)
            for c in range(len(below)):
                above[c] -= below[c]


def best_splits(
    table: ClassCounts, intervals: np.ndarray, criterion: Criterion, with_sides: bool
) -> Splits:
    n = len(intervals)
    out = np.empty(n), np.empty(n, np.int64), np.zeros((n, 2, criterion.n_classes), np.int64)
    _scan(table, intervals, criterion, with_sides, out)
    return Splits(*out) if with_sides else Splits(*out[:2])


@cpu_kernel
def mark_borders(table: ClassCounts, by_majority: bool, marks: Array) -> None:
    for place in range(1, len(marks)):
        marks[place] = is_border(table, place, by_majority)
