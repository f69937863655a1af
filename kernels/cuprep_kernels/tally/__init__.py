"""The target's totals at each distinct value of a column, and the cuts that separate them best.

A *place* is a position among the distinct values: a cut at place `i` lies just below value `i`.
All sums are integers, so neither the order of the rows nor the back end can move a cut.
"""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import NamedTuple, TypeVar

import numpy as np

from cuprep_kernels.factorize import MAX_ROWS
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.by_column import map_columns
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.tally.scores import Criterion, first_best

Result = TypeVar("Result")


class ClassCounts(NamedTuple):
    """A sparse table with a row for each distinct value, so never longer than the column."""

    starts: Array  # of each value's entries, and their end
    classes: Array  # ascending within a value
    counts: Array

    @property
    def backend(self) -> str:
        return backend_of(self.starts)

    @property
    def size(self) -> int:
        return len(self.counts)


class RunningSums(NamedTuple):
    """For each place, the rows below it and the sum of their targets."""

    n_rows: Array
    sums: Array


class Split(NamedTuple):
    gain: float  # the fall in impurity, summed over the rows; 0 if no cut helps
    place: int


@op
def tally_classes(
    kernels: ModuleType,
    X: Matrix,
    which: Sequence[int],
    classes: Array,
    use: Callable[[Array, ClassCounts], Result],
) -> list[Result]:
    """Return `use(distinct values, their table)` for some columns. Each table lasts for that call.

    Rows in which the column is NaN are left out. `classes` are small integers on X's back end.
    """
    if X.n_rows > MAX_ROWS:
        raise ValueError(f"counting classes takes at most {MAX_ROWS:,} rows, not {X.n_rows:,}")
    by_class = X.xp.argsort(classes, kind="stable")
    classes = classes[by_class].astype(np.int32)

    def tally(column: Array) -> tuple[Array, ClassCounts]:
        return kernels.count_classes(*kernels.sort(column.take(by_class)), classes)

    return map_columns(lambda _, column: use(*tally(column)), X, which)


@op
def tally_numbers(
    kernels: ModuleType,
    X: Matrix,
    which: Sequence[int],
    target: Array,
    use: Callable[[Array, RunningSums], Result],
) -> list[Result]:
    """Work as `tally_classes` does, for a target of finite floats."""
    xp, amounts = X.xp, _in_fixed_point(target)

    def tally(column: Array) -> tuple[Array, RunningSums]:
        values, order = kernels.sort(column)
        is_edge, sums = xp.ones(len(values) + 1, bool), xp.zeros(len(values) + 1, np.int64)
        is_edge[1:-1] = values[1:] != values[:-1]
        xp.cumsum(amounts.take(order), out=sums[1:])
        edges = xp.flatnonzero(is_edge)
        return values.take(edges[:-1]), RunningSums(edges, sums.take(edges))

    return map_columns(lambda _, column: use(*tally(column)), X, which)


def _in_fixed_point(target: Array) -> Array:
    """Return the distances from the least value, as the finest integers whose sum fits 64 bits."""
    xp = namespace(target)
    halves = target.astype(np.float64) / 2  # whose differences cannot overflow
    halves -= halves.min()
    shares = halves / (float(halves.max()) or 1.0)
    return xp.rint(shares * 2.0 ** (62 - len(target).bit_length())).astype(np.int64)


@op
def class_totals(
    kernels: ModuleType, table: ClassCounts, start: int, stop: int, size: int
) -> np.ndarray:
    """Count the rows between two places, in each of `size` classes."""
    return kernels.totals(table, start, stop, size)


@op
def class_split(
    kernels: ModuleType, table: ClassCounts, start: int, stop: int, criterion: Criterion
) -> Split:
    """Return the best cut between two places. Of equal ones it is the lowest."""
    return Split(*kernels.best_split(table, start, stop, criterion))


def variance_split(table: RunningSums, start: int, stop: int) -> Split:
    """Return the cut between two places that most lowers a numeric target's variance.

    The gain is in the table's own unit.
    """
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
    return Split(gain if gain > size else 0.0, start + 1 + best)  # less is the targets' rounding


@op
def borders(kernels: ModuleType, table: ClassCounts, by_majority: bool) -> Array:
    """Return the places at which the classes change, by the rule of `scores.is_border`."""
    xp = namespace(table.starts)
    marks = xp.zeros(len(table.starts) - 1, bool)
    kernels.mark_borders(table, by_majority, marks)
    return xp.flatnonzero(marks)


def merged(table: ClassCounts, places: Array) -> ClassCounts:
    """Return the table with a row for each run between `borders`, which must not be by majority."""
    xp = namespace(table.starts)
    is_first = xp.ones(len(table.counts) + 1, bool)  # of the entries that are added together
    is_first[table.starts[1:-1]] = False
    is_first[table.starts.take(places)] = True
    firsts, running = xp.flatnonzero(is_first), xp.zeros(len(is_first), np.int64)
    xp.cumsum(table.counts, out=running[1:])
    edges = xp.concatenate([table.starts[:1], table.starts.take(places), table.starts[-1:]])
    running = running.take(firsts)
    return ClassCounts(
        xp.searchsorted(firsts, edges.astype(np.int64)).astype(np.int32),
        table.classes.take(firsts[:-1]),
        (running[1:] - running[:-1]).astype(np.int32),
    )


def part_of(table: ClassCounts, start: int, stop: int) -> tuple[ClassCounts, int]:
    """Return a host table between two places, with its classes renumbered, and their number."""
    starts = table.starts[start : stop + 1]
    entries = slice(starts[0], starts[-1])
    present, classes = np.unique(table.classes[entries], return_inverse=True)
    part = ClassCounts(starts - starts[0], classes.astype(np.int32), table.counts[entries])
    return part, len(present)
