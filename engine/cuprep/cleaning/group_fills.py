"""What a column holds in each group, in forms that merge between batches, and the fills from it.

Group 0 has the rows whose group is missing. It takes the column's overall fill.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from cuprep.accumulators.centres import widened
from cuprep.cleaning import fills
from cuprep.cleaning.fills import Fill, Frequencies
from cuprep.data import Table, cells
from cuprep.data.categories import positions_among
from cuprep.data.coded_columns import code_table
from cuprep.data.filling import absolute
from cuprep.data.labels import union_labels
from cuprep_kernels.grouped import Grouping, central_codes, group_pairs, group_totals
from cuprep_kernels.moments import Moments, common_origin
from cuprep_kernels.runtime.arrays import Array, backend_of
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_backend, to_host

Fills = tuple[Fill, np.ndarray]  # a column's overall fill, and each group's


def from_centres(overall: list[Fill], centres: np.ndarray, origin: np.ndarray) -> list[Fills]:
    """`centres` has a row for each column, relative to `origin`, and NaN for an empty group."""
    unknown = np.isnan(centres)
    unknown[:, 0] = True
    stand_ins = np.array([each.value for each in overall], np.float64)
    rows = list(np.where(unknown, stand_ins[:, None], centres))
    for c in np.flatnonzero(origin):
        rows[c] = absolute(np.where(unknown[c], 0.0, centres[c]), origin[c])
        if rows[c].dtype.kind == "f" and isinstance(overall[c].value, int):
            rows[c] = rows[c].astype(object)  # float64 would round it
        rows[c][unknown[c]] = overall[c].value
    return list(zip(overall, rows, strict=True))


class Sums(NamedTuple):
    """Each group's number of values and their sum, for a mean."""

    counts: np.ndarray
    totals: np.ndarray
    origin: float
    low: float  # rounding must not take a mean out of range, or a constant column would vary
    high: float

    def regrouped(self, places: np.ndarray, n_groups: int) -> "Sums":
        counts, totals = (np.bincount(places, x, n_groups) for x in (self.counts, self.totals))
        return self._replace(counts=counts, totals=totals)

    def merge(self, other: Self) -> "Sums":
        origin = common_origin(self.origin, other.origin)
        a, b = self._about(origin), other._about(origin)
        low, high = min(a.low, b.low), max(a.high, b.high)
        return Sums(a.counts + b.counts, a.totals + b.totals, origin, low, high)

    def _about(self, origin: float) -> "Sums":
        step = self.origin - origin
        totals = self.totals + self.counts * step
        return Sums(self.counts, totals, origin, self.low + step, self.high + step)


def _means(sums: list[Sums], n_rows: int) -> list[Fills]:
    counts, totals, origin, low, high = map(np.array, zip(*sums, strict=True))
    n_values = counts.sum(axis=1)
    with np.errstate(invalid="ignore"):
        mean = (totals.sum(axis=1) / n_values).clip(low, high)
        means = np.divide(totals, counts, out=totals).clip(low[:, None], high[:, None], out=totals)
    return from_centres(fills.number_fills(mean, origin, n_values, n_rows, "mean"), means, origin)


class Pairs(NamedTuple):
    """How often each label (coded from 1) occurs in each group, for a mode or a middle."""

    counts: Array
    groups: Array
    codes: Array
    labels: np.ndarray
    label_counts: np.ndarray
    method: str

    def regrouped(self, places: np.ndarray, n_groups: int) -> "Pairs":
        return self._replace(groups=places[self.groups])

    def merge(self, other: Self) -> "Pairs":
        tally = Frequencies(self.labels, self.label_counts).merge(
            Frequencies(other.labels, other.label_counts)
        )
        n_codes = len(tally.labels) + 1
        keys = [
            part.groups * n_codes + places_of(part.labels, tally.labels)[part.codes]
            for part in (self, other)
        ]
        distinct, which = np.unique(np.concatenate(keys), return_inverse=True)
        counts = np.bincount(which, np.concatenate([self.counts, other.counts])).astype(np.int64)
        return Pairs(counts, distinct // n_codes, distinct % n_codes, *tally, self.method)

    def fills(self, n_rows: int, n_groups: int) -> Fills:
        tally, values = Frequencies(self.labels, self.label_counts), np.full(n_groups, np.nan)
        if len(self.labels):
            pairs = self.groups, self.codes, self.counts
            chosen = central_codes(pairs, n_groups, self.method == "median")
            chosen[0] = 0
            values = self.labels[np.where(chosen > 0, chosen - 1, tally.centre(self.method))]
        return tally.fill(n_rows, self.method), values


Held = Sums | Pairs
_KINDS = {"Sums": Sums, "Pairs": Pairs}


class Seen(NamedTuple):
    """What some rows hold."""

    n_rows: int
    groups: np.ndarray
    held: dict[int, Held]
    centres: dict[int, Fills]  # of the columns whose statistic does not merge

    def merge(self, other: "Seen", table: Table) -> "Seen":
        """The table names the columns in errors."""
        groups, places = union_labels(self.groups, other.groups)
        old_places, new_places = (np.append(0, own + 1) for own in places)
        held = {
            j: merged(
                self.held[j].regrouped(old_places, len(groups) + 1),
                on_host(part).regrouped(new_places, len(groups) + 1),
                table.label(j),
            )
            for j, part in other.held.items()
        }
        return Seen(self.n_rows + other.n_rows, groups, held, {})

    def fills(self) -> dict[int, Fills]:
        sums = {j: part for j, part in self.held.items() if isinstance(part, Sums)}
        means = _means(list(sums.values()), self.n_rows) if sums else []
        found = self.centres | dict(zip(sums, means, strict=True))
        for j, part in self.held.items():
            if isinstance(part, Pairs):
                found[j] = part.fills(self.n_rows, len(self.groups) + 1)
        return found


def places_of(labels: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The code among `known` for each code among `labels`. Code 0 is missing or unknown."""
    return np.append(0, positions_among(labels, known) + 1)


def sums_of(X: Matrix, summary: Moments, grouping: Grouping) -> list[Sums]:
    counts, totals = group_totals(X, grouping)
    return list(map(Sums, counts.T, totals.T, X.origin, summary.low, summary.high))


def pairs_of(table: Table, j: int, grouping: Grouping, strategy: str) -> Pairs:
    with code_table(table, [j]) as column:
        labels = cells.plain(column.labels[0])
        grouping = grouping._replace(codes=to_backend(grouping.codes, backend_of(column.codes)))
        groups, codes, counts = group_pairs(column.codes[0], grouping, len(labels) + 1)
        method = fills.label_method(table, j, strategy)
        return Pairs(counts, groups, codes, labels, column.counts(0)[1:], method)


def merged(old: Held, new: Held, label: str) -> Held:
    """A batch in which a column has no values may give it any type."""
    if not old.counts.any() or not new.counts.any():
        return old if old.counts.any() else new
    if isinstance(old, Sums) and isinstance(new, Sums):
        return old.merge(new)
    if isinstance(old, Pairs) and isinstance(new, Pairs):
        return old.merge(new)
    raise ValueError(f"{label} holds numbers in one batch, and other values in another")


def on_host(held: Held) -> Held:
    if isinstance(held, Sums):
        return held
    return Pairs._make([*map(to_host, held[:3]), *held[3:]])


def plain(held: Held) -> tuple[str, Sequence[Any]]:
    """In types that a pickle holds without naming a class of ours."""
    if isinstance(held, Sums) and held.low < held.high:
        mean = held.totals.sum() / held.counts.sum()
        low, high = widened(np.array(held.low), np.array(held.high), mean, np.array(True))
        held = held._replace(low=float(low), high=float(high))
    return type(held).__name__, tuple(on_host(held))


def from_plain(kind: str, fields: Sequence[Any]) -> Any:
    return _KINDS[kind](*fields)
