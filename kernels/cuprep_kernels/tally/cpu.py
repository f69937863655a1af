import numpy as np

from cuprep_kernels.runtime.arrays import Array, read_only
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.tally import ClassCounts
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
def _count(values: Array, order: Array, classes: Array, table: ClassCounts) -> int:
    """Fill the table, and move the distinct values to the front. Returns how many they are."""
    n_values = n_entries = count = 0
    last_value, last_class = np.nan, -1
    for i in range(len(values)):
        value, c = values[i], classes[np.uint64(order[i])]
        values[np.uint64(n_values)], table.starts[np.uint64(n_values)] = value, n_entries
        is_new = (value != last_value) | (c != last_class)
        n_values, n_entries = n_values + (value != last_value), n_entries + is_new
        count = 1 if is_new else count + 1
        table.classes[np.uint64(n_entries - 1)], table.counts[np.uint64(n_entries - 1)] = c, count
        last_value, last_class = value, c
    table.starts[n_values] = n_entries
    return n_values


def count_classes(values: Array, order: Array, classes: Array) -> tuple[Array, ClassCounts]:
    table = ClassCounts(*np.empty((3, len(values) + 1), np.int32))
    n_values = _count(values, order, classes, table)
    starts = table.starts[: n_values + 1]
    size = starts[-1]
    return values[:n_values], ClassCounts(starts, table.classes[:size], table.counts[:size])


@cpu_kernel
def _add_up(table: ClassCounts, start: int, stop: int, out: Array) -> None:
    add_up(table, start, stop, out)


def totals(table: ClassCounts, start: int, stop: int, n_classes: int) -> np.ndarray:
    out = np.zeros(n_classes, np.int64)
    _add_up(table, start, stop, out)
    return out


@cpu_kernel
def _scan(table: ClassCounts, start: int, stop: int, criterion: Criterion, counts: Array) -> tuple:
    add_up(table, start, stop, counts[1])
    return scan(table, start, stop, criterion, counts[0], counts[1], 0.0)


def best_split(table: ClassCounts, start: int, stop: int, criterion: Criterion) -> tuple:
    return _scan(table, start, stop, criterion, np.zeros((2, criterion.n_classes), np.int64))


@cpu_kernel
def mark_borders(table: ClassCounts, by_majority: bool, marks: Array) -> None:
    for place in range(1, len(marks)):
        marks[place] = is_border(table, place, by_majority)
