"""The instructions that read messy cells, as expressions.

A "parsed" node calls a Python function. ONNX takes its last argument, which is the same for a
column that needs no parsing, and otherwise the words of an error.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from cuprep.data.categories import UNKNOWN
from cuprep.data.records import UnusualRowError, lone_cell, plain
from cuprep.data.retyping import rebuilt
from cuprep.parsing.formats import digest
from cuprep.parsing.lone import FormatReader, remembered
from cuprep.parsing.percentages import PERCENT
from cuprep.parsing.quantities import DURATIONS, POINTS, seconds_of
from cuprep.parsing.spelling import tidy
from cuprep.parsing.units import FULL_CLOCK
from cuprep.plan import labels
from cuprep.plan.cleaning import CleanCells, WriteCleaned
from cuprep.plan.features import MakeFeatures, NumberGroup
from cuprep.plan.parse import ParseLabels, ParseQuantity, StackQuantities
from cuprep.serving import expressions as ex
from cuprep.serving.expressions import NAN, Node, NoExpressionError, equals, is_missing, where
from cuprep.serving.lowering import Coded, Row, lower, lower_all, one_hot
from cuprep_kernels import features

_EXACT = 2**53


def _parsed(function: Callable, row: Row, j: int, exact: Node | None = None) -> Node:
    return Node("parsed", function, row.columns[j], exact or row.step)


@lower.register
def _(make: MakeFeatures, given: None, row: Row) -> list[Node]:
    made: dict[int, Node] = {}
    for group in make.groups:
        if isinstance(group, NumberGroup):
            values = lower_all([group.read] if group.read else [], None, row)
            made |= {place: _feature(values[c], feature) for c, place, feature in group.wanted}
            continue
        read, places = lower(group.read, None, row), group.places
        for chain in group.chains:
            block = lower_all(chain, read, row)
            own, places = np.split(places, [len(block) // len(places)], axis=1)
            made.update(zip(own.ravel().tolist(), block, strict=True))
    return [ex.single(made[place], make.dtype == "float32") for place in range(make.width)]


# Quantities


def _feature(x: Node, feature: features.Feature) -> Node:
    kind, value, centre, residue, scale, knee, unit = feature
    if kind in (features.MISSING, features.EQUALS):
        return is_missing(x) if kind == features.MISSING else equals(x, value)
    if kind == features.WEEKDAY:
        return equals(Node("modulo", Node("floor", (x + centre) / features.DAY), 7), value)
    if kind in (features.SINE, features.COSINE):
        angle = Node("modulo", (x + centre) / features.DAY / unit, 1) * math.tau
        return where(is_missing(x), 0, Node("sin" if kind == features.SINE else "cos", angle))
    x = where(is_missing(x), value, x)
    x = Node("asinh", (x - value) / unit) if kind == features.LOG_SCORE else x
    return Node("score", x, centre, residue, scale, knee)


@lower.register
def _(stack: StackQuantities, given: None, row: Row) -> list[Node]:
    values = []
    for reader in stack.readers:
        form, j = reader.format, reader.column
        held_numbers = form.takes_bare_numbers_as_they_are and not form.style
        exact = ex.number(row.columns[j], reader.origin) if held_numbers else None
        values.append(_parsed(_quantity_reader(reader), row, j, exact))
    return values


def _quantity_reader(reader: ParseQuantity) -> Callable[[object], float]:
    form, origin, is_date = reader.format, reader.origin, reader.format.kind == "date"
    read, takes_numbers = FormatReader(form, origin), form.takes_bare_numbers_as_they_are
    times = POINTS if is_date else DURATIONS if FULL_CLOCK in form.factors else ()

    def quantity(cell: object) -> float:
        if isinstance(cell, float | int) and (takes_numbers or cell != cell):
            return float(cell - origin)
        if isinstance(cell, times):
            return seconds_of(cell, origin)
        if (value := read(cell)) is not None:
            if math.isinf(value):
                raise UnusualRowError
            return value
        if reader.errors == "missing" or (reader.errors != "raise" and digest(cell) in form.strays):
            return NAN
        raise UnusualRowError

    return quantity


# Labels


def _label_reader(reader: ParseLabels) -> Callable[[object], str | None]:
    """Return the function that gives a cell's label as text, or None if it is missing."""
    if reader.is_nested:
        raise NoExpressionError("it reads cells that hold lists")
    markers, spellings = reader.spelling or (frozenset(), None)

    @remembered
    def in_a_table(cell: object) -> str | None:
        return next(iter(labels.label_texts(reader.read(lone_cell(cell), 0).labels)), None)

    def label(cell: object) -> str | None:
        if isinstance(cell, float | int):
            return labels.label_text(cell) if cell == cell else None
        if not (isinstance(cell, str) and reader.spelling):
            return in_a_table(cell)
        if (text := tidy(cell)) in markers:
            return None
        return spellings.get(text.lower(), text) if spellings else text

    return label


@lower.register
def _(step: labels.MatchLabels, given: None, row: Row) -> Coded:
    positions = {}
    for reader, vocabulary in zip(step.readers, step.vocabularies, strict=True):
        j, n_known = reader.column, len(vocabulary.known or "01")
        find = partial(_position, _label_reader(reader), vocabulary.finder(), n_known)
        exact = None if reader.spelling else _among_numbers(row, j, vocabulary, find)
        position = _parsed(find, row, j, exact)
        if vocabulary.known is None and step.errors != "missing":
            position = ex.unless(equals(position, n_known + 1), position)
        positions[j] = position
    return positions


def _position(
    label: Callable[[object], str | None], find: Callable[[str], int], n_known: int, cell: object
) -> int:
    if (text := label(cell)) is None:
        return n_known
    return n_known + 1 if (position := find(text)) == UNKNOWN else position


def _among_numbers(
    row: Row, j: int, vocabulary: labels.Vocabulary, find: Callable[[object], int]
) -> Node | None:
    """Return the exact look-up that `find` is, if the labels are numbers."""
    try:
        known = [float({"False": 0, "True": 1}.get(x, x)) for x in vocabulary.known or "01"]
    except ValueError:
        return None
    if max(map(abs, known)) >= _EXACT:
        return None
    x, places = row.columns[j], [*map(find, known), len(known) + 1]
    position = ex.take(ex.match(x, np.array(known), len(known), row.step), places)
    return where(is_missing(x), len(known), position)


@lower.register
def _(step: labels.CodesAsNumbers, given: dict, row: Row) -> list[Node]:
    return list(given.values())


@lower.register
def _(step: labels.OneHot, given: dict, row: Row) -> list[Node]:
    return [flag for code in given.values() for flag in one_hot(code, step.width)]


@lower.register
def _(reader: ParseLabels, given: None, row: Row) -> Node:
    return _parsed(_label_reader(reader), row, reader.column)


@lower.register
def _(step: labels.FlagTokens, given: Node, row: Row) -> list[Node]:
    def tokens(text: str | None) -> set[str]:
        return set() if text is None else labels.tokens_of(text)

    found = Node("parsed", tokens, given, row.step)
    return [Node("contains", found, token) for token in step.tokens]


@lower.register
def _(step: labels.LogLength, given: Node, row: Row) -> list[Node]:
    def length(text: str | None) -> float:
        return NAN if text is None else math.log1p(len(text)) / math.log1p(step.longest)

    lacks = is_missing(found := Node("parsed", length, given, row.step))
    return [where(lacks, 0, found), lacks][: 1 + step.marks_missing]


# Cleaning


@lower.register
def _(clean: CleanCells, given: None, row: Row) -> list[Node]:
    readers = (_cleaner(CleanCells([rules], clean.errors)) for rules in clean.rules)
    return [Node("cleaned", *each, row.step) for each in zip(readers, row.columns, strict=True)]


def _cleaner(clean: CleanCells) -> Callable[[object], object]:
    (rules,) = clean.rules
    keeps_numbers = rules.kind == "number" and not rules.replace and rules.unit != PERCENT

    @remembered
    def in_a_table(cell: object) -> object:
        if (part := clean.column(table := lone_cell(cell), 0)) is None:
            return cell
        return plain(rebuilt(table, {0: part}, [], [])[0, 0])

    return lambda cell: cell if keeps_numbers and type(cell) in (int, float) else in_a_table(cell)


@lower.register
def _(write: WriteCleaned, given: list, row: Row) -> list[Node]:
    return given
