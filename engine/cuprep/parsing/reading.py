"""A column's distinct cells as numbers or as dates, by each of the type's two conventions."""

import datetime
from collections.abc import Callable, Container, Hashable, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from cuprep.data.packed import PackedText
from cuprep.parsing import dates, numbers
from cuprep.parsing.markers import marks_no_value
from cuprep.parsing.shapes import Parsed, Shape, Style, shapes_of


class Grammar(NamedTuple):
    kind: str
    parse: Callable[[Shape, Style], Parsed | None]
    are_codes: Callable[[Sequence[Shape], Hashable], bool]
    missing: np.generic
    argument: str  # that chooses between
    conventions: tuple[str, str] | tuple[bool, bool]


NUMBERS = Grammar(
    "number", numbers.parse, numbers.are_codes, np.float64("nan"), "decimal", (".", ",")
)
DATES = Grammar(
    "date", dates.parse, dates.are_codes, np.datetime64("NaT", "us"), "dayfirst", (True, False)
)
GRAMMARS = {"number": NUMBERS, "date": DATES}


class Reading:
    """`cells` holds text, None and any other objects; `is_text` says which are text."""

    def __init__(
        self, grammar: Grammar, cells: np.ndarray | PackedText, is_text: np.ndarray, style: Style
    ) -> None:
        self.grammar, self.style = grammar, style
        self.ways = np.full((2, len(cells)), grammar.missing)
        self.is_blank = np.zeros(len(cells), bool)
        self.shapes: list[Shape] = []  # those that were read
        self.units: dict[str, list[np.ndarray]] = {}
        self.short_years: list[np.ndarray] = []  # of each shape that has them
        self.is_sure, self.is_whole = False, True
        if not isinstance(cells, PackedText):
            cells, is_text = self._take_objects(cells.copy(), is_text.copy())
            cells = PackedText.of(cells[is_text].tolist())
        places = np.flatnonzero(is_text)
        for shape in shapes_of(cells):
            rows = places[shape.rows]
            if marks_no_value(shape.text):
                self.is_blank[rows] = True
            elif parsed := grammar.parse(shape, style):
                self._add(shape, rows, parsed)
        self.units.pop("", None)
        self.fits = ~np.isnan(self.ways)
        self.is_unread = ~(self.fits[0] | self.fits[1] | self.is_blank)
        self.is_ambiguous = self.fits[0] & self.fits[1] & (self.ways[0] != self.ways[1])

    def _add(self, shape: Shape, rows: np.ndarray, parsed: Parsed) -> None:
        self.ways[0][rows], self.ways[1][rows] = parsed.ways
        self.shapes.append(shape)
        self.units.setdefault(parsed.unit, []).append(rows)
        if parsed.short_years is not None:
            self.short_years.append(parsed.short_years)
        self.is_sure |= parsed.is_sure
        self.is_whole &= parsed.is_whole

    def _take_objects(self, cells: np.ndarray, is_text: np.ndarray) -> tuple[np.ndarray, ...]:
        """Numbers stand for themselves among numbers, and all else is read from its text."""
        for i in np.flatnonzero(~is_text).tolist():
            cell = cells[i]
            if cell is None:
                self.is_blank[i] = True
            elif self.grammar.kind == "date" or isinstance(cell, datetime.time):
                cells[i], is_text[i] = str(cell), True
            elif _fits_float(cell):
                self.ways[:, i], self.is_sure = float(cell), True
                self.is_whole &= isinstance(cell, int | np.integer)
        return cells, is_text

    def has_unit(self, *units: str) -> np.ndarray:
        """Which cells have one of these units."""
        found = np.zeros(len(self.is_blank), bool)
        for rows in chain.from_iterable(self.units.get(unit, ()) for unit in units):
            found[rows] = True
        return found

    def needs(self, way: int) -> np.ndarray:
        """Which cells only this convention can read."""
        return self.fits[way] & ~self.fits[1 - way]

    def values(self, way: int | None, units: Container[str] | None = None) -> np.ndarray:
        """Missing for a cell that breaks the convention or, with none, that needs one.

        A cell in a unit that is not among `units` is missing too.
        """
        if way is None:
            values = np.where(self.fits[0], self.ways[0], self.ways[1])
            values[self.is_ambiguous] = self.grammar.missing
        else:
            values = self.ways[way].copy()
        for unit, rows in self.units.items():
            if units is not None and unit not in units:
                values[np.concatenate(rows)] = self.grammar.missing
        return values


def _fits_float(cell: Any) -> bool:
    if isinstance(cell, Decimal):
        return Decimal(repr(float(cell))) == cell
    if isinstance(cell, int | np.integer) and not isinstance(cell, bool | np.timedelta64):
        return abs(int(cell)) <= 2**53
    return isinstance(cell, float | np.floating)
