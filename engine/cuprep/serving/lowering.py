"""Each instruction as expressions. One that has no entry here runs only on batches."""

from collections.abc import Sequence
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from cuprep.algorithms.bins import shifted
from cuprep.data import cells
from cuprep.data.filling import PLACEHOLDERS
from cuprep.data.records import plain
from cuprep.plan import Instruction, ReadNumbers, Select, WriteInPlace, WriteNew
from cuprep.plan.categories import BinCodes, Encode, Lookup, WriteCodes, WriteOneHot, WriteVectors
from cuprep.plan.fill import Fill, ReadGroups
from cuprep.plan.numbers import Affine, Bucketize, StepFunction
from cuprep.plan.project import Distances, Polynomial, Project
from cuprep.serving import expressions as ex
from cuprep.serving.expressions import NAN, Node, NoExpressionError, equals, is_missing, where


class Row(NamedTuple):
    """What a plan is given, in the place of a batch."""

    columns: Sequence[Node]
    step: str  # as messages name it
    marker: object = None  # that stands for a missing cell
    cuts_at_values: bool = False  # as quantiles do, so that tied rows lie on the edges of bins

    def positions(self, chosen: Sequence[int] | None) -> Sequence[int]:
        return range(len(self.columns)) if chosen is None else chosen

    def lacks(self, j: int) -> Node:
        """Return whether a cell is missing, or is the marker."""
        x = self.columns[j]
        if cells.is_missing(self.marker):
            return is_missing(x)
        is_marker = equals(ex.match(x, cells.objects([self.marker]), 1, self.step), 0)
        return is_missing(x) + is_marker

    def with_columns(self, new: dict[int, list[Node]]) -> list[Node]:
        return [x for j, own in enumerate(self.columns) for x in new.get(j, [own])]


class RowNumbers(NamedTuple):
    """A row's `Matrix`."""

    values: list[Node]
    origin: np.ndarray

    def about(self, centre: np.ndarray | float, residue: np.ndarray | float) -> list[Node]:
        pairs = zip(self.values, (centre - self.origin) + residue, strict=True)
        return [x - each for x, each in pairs]

    def bins(self, cuts: list[np.ndarray], origin: np.ndarray, row: Row) -> list[Node]:
        values = map(ex.exact, self.values) if row.cuts_at_values else self.values
        return list(map(ex.search, values, shifted(cuts, origin - self.origin)))

    def each(self, *parts: np.ndarray | float) -> list[tuple]:
        """Return each number with its entry of each part."""
        entries = (np.broadcast_to(part, self.origin.shape).astype(float) for part in parts)
        return list(zip(self.values, *entries, strict=True))


Coded = dict[int, Node]
"""A code for each of some columns, by position."""


def lower_all(instructions: Sequence[Instruction], given: object, row: Row) -> list[Node]:
    for instruction in instructions:
        given = lower(instruction, given, row)
    assert isinstance(given, list)
    return given


@singledispatch
def lower(instruction: Instruction, given: object, row: Row) -> object:
    """Return what `run` would, as expressions."""
    raise NoExpressionError("it has no form as arithmetic and look-ups")


@lower.register
def _(read: ReadNumbers, given: None, row: Row) -> RowNumbers:
    columns = [row.columns[j] for j in row.positions(read.columns)]
    near = np.broadcast_to(0.0 if read.near is None else read.near, len(columns)).astype(float)
    may_be_large = (abs(near) >= 2**52) & (abs(near) < 2**64) & [x.is_cell for x in columns]
    origin = np.where(may_be_large, near, 0.0)  # as only integers have one in a batch
    values = list(map(ex.number, columns, map(int, origin)))
    if not read.allow_missing:
        values = [ex.unless(is_missing(x), x) for x in values]
    return RowNumbers(values, origin)


@lower.register
def _(write: WriteInPlace, given: list, row: Row) -> list[Node]:
    pairs = zip(row.positions(write.columns), given, strict=True)
    return row.with_columns({j: [ex.single(x, row.columns[j].is_single)] for j, x in pairs})


@lower.register
def _(write: WriteNew, given: list, row: Row) -> list[Node]:
    is_single = all(x.is_single for x in row.columns)
    return [ex.single(x, is_single) for x in given]


@lower.register
def _(select: Select, given: None, row: Row) -> list[Node]:
    return [row.columns[j] for j in select.columns]


# Numbers


@lower.register
def _(line: Affine, given: RowNumbers, row: Row) -> list[Node]:
    if line.divides:
        return [(x + origin) / scale for x, origin, scale in given.each(given.origin, line.scale)]
    parts = given.each(*line.coefficients(given.origin))
    values = [(x - centre) * factor + offset for x, centre, factor, offset in parts]
    if (ends := line.ends) is None or not ends.matter_in(np.dtype(float)):
        return values

    def snapped(y: Node) -> Node:
        high = where(Node("within", y, ends.high_start, ends.high_stop), ends.high, y)
        return where(Node("within", y, ends.low_start, ends.low_stop), ends.low, high)

    return list(map(snapped, values))


@lower.register
def _(step: Bucketize, given: RowNumbers, row: Row) -> list[Node]:
    pairs = zip(given.values, given.bins(step.cuts, step.origin, row), strict=True)
    return [where(is_missing(x), NAN, bins) for x, bins in pairs]


@lower.register
def _(step: StepFunction, given: RowNumbers, row: Row) -> list[Node]:
    found = map(ex.take, given.bins(step.cuts, step.origin, row), step.values)
    pairs = zip(given.each(given.origin), found, strict=True)
    return [where(is_missing(x + y), x + origin, y) for (x, origin), y in pairs]


@lower.register
def _(step: Project, given: RowNumbers, row: Row) -> list[Node]:
    return ex.product(given.about(step.centre, step.residue), step.weights)


@lower.register
def _(step: Distances, given: RowNumbers, row: Row) -> list[Node]:
    centres = (step.centres - given.origin) + step.residues
    return ex.items(Node("distances", centres, *given.values), len(centres))


@lower.register
def _(curve: Polynomial, given: RowNumbers, row: Row) -> list[Node]:
    units = list(map(Node.__mul__, given.about(curve.centre, curve.residue), 1 / curve.unit))
    powers = [u**k for k in range(1, len(curve.weights) + 1) for u in units]
    (total,) = ex.product(powers, curve.weights.reshape(-1, 1))
    own = given.values[curve.target] + given.origin[curve.target]
    return [where(is_missing(total), own, total + curve.offset)]


# Labels


@lower.register
def _(encode: Encode, given: None, row: Row) -> Coded:
    positions = {}
    for j, each in zip(row.positions(encode.columns), encode.lookup.categories, strict=True):
        x, n_known = row.columns[j], len(each.known)
        position = ex.match(x, each.known, n_known + each.has_missing, row.step)
        positions[j] = where(is_missing(x), n_known, position) if each.has_missing else position
    return _look_up(encode.lookup, positions, row)


@lower.register
def _look_up(lookup: Lookup, given: dict, row: Row) -> Coded:
    """It is given each cell's position in its table."""
    codes = {}
    for (j, position), table in zip(given.items(), lookup.tables, strict=True):
        is_unknown = equals(position, len(table) - 1)
        if lookup.refuses_unknown:
            position = ex.refused(is_unknown, position, f"{row.step} found an unknown category")
        elif lookup.unknown_become:
            position = ex.unless(is_unknown, position)
        codes[j] = ex.take(position, table)
    return codes


@lower.register
def _(step: BinCodes, given: RowNumbers, row: Row) -> Coded:
    found = zip(step.columns, given.values, given.bins(step.cuts, step.origin, row), strict=True)
    return {j: where(is_missing(x), 0, bins + 1) for j, x, bins in found}


@lower.register
def _(write: WriteCodes, given: dict, row: Row) -> list[Node]:
    return row.with_columns({j: [code] for j, code in given.items()})


@lower.register
def _(write: WriteVectors, given: dict, row: Row) -> list[Node]:
    pairs = zip(given.items(), write.tables, strict=True)
    return row.with_columns({j: [ex.take(code, x) for x in table.T] for (j, code), table in pairs})


@lower.register
def _(write: WriteOneHot, given: dict, row: Row) -> list[Node]:
    given = {j: Node("sparse", code) for j, code in given.items()} if write.is_sparse else given
    return row.with_columns({j: one_hot(code, write.widths[j]) for j, code in given.items()})


def one_hot(code: Node, width: int) -> list[Node]:
    return [equals(code, k) for k in range(1, width + 1)]


# Missing cells


@lower.register
def _(read: ReadGroups, given: None, row: Row) -> Node:
    return ex.match(row.columns[read.column], np.array(read.groups), -1, row.step) + 1


@lower.register
def _(fill: Fill, given: Node | None, row: Row) -> list[Node]:
    writer, numeric, new = fill.writer, set(fill.numeric), {}
    fills: dict[int, object] = {
        j: plain(values) if given is None else Node("chosen", given, list(map(plain, values)))
        for j, values in zip(fill.columns, fill.values, strict=True)
    }
    for j, value in (fills | dict.fromkeys(writer.empty, PLACEHOLDERS["numeric"])).items():
        own, lacks = row.columns[j], row.lacks(j)
        if j in numeric and own.is_cell:
            lacks = ex.unless(Node("is_no_number", own), lacks)
        x = Node("filled", lacks, value, own)
        new[j] = [ex.single(ex.number(x)) if own.is_single and not isinstance(value, str) else x]
    kept = row.with_columns(new | {j: [] for j in writer.dropped})
    return [*kept, *map(row.lacks, writer.indicated)]
