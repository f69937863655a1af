"""The target's totals at each distinct value of a column, and the cuts that separate them best.

A *place* is a position among the distinct values: a cut at place `i` lies just below value `i`.
All sums are integers, so neither the order of the rows nor the back end can move a cut.

The columns of a batch lie one after the other in one table. *Intervals* are a host array with a
row for each: its first place, and the place after its last value.
"""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import NamedTuple, TypeVar

import numpy as np

from cuprep_kernels.factorize import MAX_ROWS
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.by_column import map_batches
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.tally.scores import Criterion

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

    @property
    def backend(self) -> str:
        return backend_of(self.sums)

    @property
    def size(self) -> int:
        return len(self.sums)


class Split(NamedTuple):
    gain: float  # the fall in impurity, summed over the rows; 0 if no cut helps
    place: int


class Splits(NamedTuple):
    """The `Split` of each of some intervals, on the host."""

    gains: np.ndarray
    places: np.ndarray
    sides: np.ndarray | None = None  # each class's rows below and above each place


@op
def tally_classes(
    kernels: ModuleType,
    X: Matrix,
    which: Sequence[int],
    classes: Array,
    use: Callable[[Array, ClassCounts, np.ndarray], list[Result]],
) -> list[Result]:
    """Join `use(distinct values, their table, each column's interval)` for batches of columns.

    Each table lasts for that call. Rows in which a column is NaN lie outside its interval.
    `classes` are small integers on X's back end.
    """
    if X.n_rows > MAX_ROWS:
        raise ValueError(f"counting classes takes at most {MAX_ROWS:,} rows, not {X.n_rows:,}")
    by_class = X.xp.argsort(classes, kind="stable")
    classes = classes[by_class].astype(np.int32)

    def tally(_: list[int], batch: Array) -> list[Result]:
        return use(*kernels.count_classes(batch.take(by_class, axis=1), classes))

    return map_batches(tally, X, which)


@op
def tally_numbers(
    kernels: ModuleType,
    X: Matrix,
    which: Sequence[int],
    target: Array,
    use: Callable[[Array, RunningSums, np.ndarray], list[Result]],
) -> list[Result]:
    """Work as `tally_classes` does, for a target of finite floats."""
    amounts = _in_fixed_point(target)
    return map_batches(lambda _, batch: use(*kernels.running_sums(batch, amounts)), X, which)


def _in_fixed_point(target: Array) -> Array:
    """Return the distances from the least value, as the finest integers whose sum fits 64 bits."""
    xp = namespace(target)
    halves = target.astype(np.float64) / 2  # whose differences cannot overflow
    halves -= halves.min()
    shares = halves / (float(halves.max()) or 1.0)
    return xp.rint(shares * 2.0 ** (62 - len(target).bit_length())).astype(np.int64)


@op
def class_totals(
    kernels: ModuleType, table: ClassCounts, intervals: np.ndarray, size: int
) -> np.ndarray:
    """Count the rows of each interval, in each of `size` classes."""
    return kernels.totals(table, intervals, size)


@op
def class_splits(
    kernels: ModuleType,
    table: ClassCounts,
    intervals: np.ndarray,
    criterion: Criterion,
    with_sides: bool = False,
) -> Splits:
    """Return the best cut in each interval, none of them empty. Of equal cuts it is the lowest."""
    return kernels.best_splits(table, intervals, criterion, with_sides)


@op
def variance_splits(kernels: ModuleType, table: RunningSums, intervals: np.ndarray) -> Splits:
    """Return the cut that most lowers a numeric target's variance, in intervals of several values.

    Gains are in the table's own unit.
    """
    return kernels.variance_splits(table, intervals)


@op
def borders(
    kernels: ModuleType, table: ClassCounts, columns: np.ndarray, by_majority: bool
) -> Array:
    """Return the places inside the columns at which the classes change, by `scores.is_border`."""
    xp = namespace(table.starts)
    marks = xp.zeros(len(table.starts), bool)
    kernels.mark_borders(table, by_majority, marks[:-1])
    marks[xp.asarray(columns.ravel())] = False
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


def on_host(table: ClassCounts, start: int, stop: int) -> ClassCounts:
    """Return the table between two places, on the host."""
    starts = to_host(table.starts[start : stop + 1])
    entries = slice(int(starts[0]), int(starts[-1]))
    return ClassCounts(starts - starts[0], *(to_host(part[entries]) for part in table[1:]))


def part_of(table: ClassCounts, start: int, stop: int) -> tuple[ClassCounts, int]:
    """Return a host table between two places, with its classes renumbered, and their number."""
    part = on_host(table, start, stop)
    present, classes = np.unique(part.classes, return_inverse=True)
    return part._replace(classes=classes.astype(np.int32)), len(present)
