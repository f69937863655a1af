"""A column's distinct cells as numbers or as dates, by each of the type's two conventions."""

import datetime
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from cuprep.cleaning.values import dates, numbers
from cuprep.cleaning.values.markers import marks_no_value
from cuprep.cleaning.values.shapes import Parsed, Shape, shapes_of
from cuprep.tables.packed import Packed


class Grammar(NamedTuple):
    parse: Callable[[Shape, bool], Parsed | None]
    missing: np.generic
    argument: str  # that chooses between
    conventions: tuple[Any, Any]


GRAMMARS = {
    "number": Grammar(numbers.parse, np.float64("nan"), "decimal", (".", ",")),
    "date": Grammar(dates.parse, np.datetime64("NaT", "us"), "dayfirst", (True, False)),
}


class Reading:
    """`cells` holds text, None and any other objects; `is_text` says which are text."""

    def __init__(
        self, kind: str, cells: np.ndarray | Packed, is_text: np.ndarray, is_declared: bool
    ) -> None:
        self.kind, self.grammar = kind, GRAMMARS[kind]
        self.ways = np.full((2, len(cells)), self.grammar.missing)
        self.is_blank = np.zeros(len(cells), bool)
        self.shapes: list[Shape] = []  # those that were read
        self.units: dict[str, list[np.ndarray]] = {}
        self.is_sure, self.is_whole = False, True
        if not isinstance(cells, Packed):
            cells, is_text = self._take_objects(cells.copy(), is_text.copy())
            cells = Packed.of(cells[is_text].tolist())
        places = np.flatnonzero(is_text)
        for shape in shapes_of(cells):
            rows = places[shape.rows]
            if marks_no_value(shape.text):
                self.is_blank[rows] = True
            elif parsed := self.grammar.parse(shape, is_declared):
                self.ways[0][rows], self.ways[1][rows] = parsed.ways
                self.shapes.append(shape)
                self.units.setdefault(parsed.unit, []).append(rows)
                self.is_sure |= parsed.is_sure
                self.is_whole &= parsed.is_whole
        self.units.pop("", None)
        self.fits = ~np.isnan(self.ways)
        self.is_unread = ~(self.fits[0] | self.fits[1] | self.is_blank)
        self.is_ambiguous = self.fits[0] & self.fits[1] & (self.ways[0] != self.ways[1])

    def _take_objects(self, cells: np.ndarray, is_text: np.ndarray) -> tuple[np.ndarray, ...]:
        """Numbers stand for themselves, and dates are read from their ISO text."""
        for i in np.flatnonzero(~is_text).tolist():
            cell = cells[i]
            if cell is None:
                self.is_blank[i] = True
            elif self.kind == "date" and isinstance(cell, datetime.date | np.datetime64):
                cells[i], is_text[i] = str(cell), True
            elif self.kind == "number" and _fits_float(cell):
                self.ways[:, i], self.is_sure = float(cell), True
                self.is_whole &= isinstance(cell, int | np.integer)
        return cells, is_text

    def needs(self, way: int) -> np.ndarray:
        """Which cells only this convention can read."""
        return self.fits[way] & ~self.fits[1 - way]

    def values(self, way: int | None, unit: str) -> np.ndarray:
        """Missing for a cell that breaks the convention or, with none, that needs one."""
        if way is None:
            values = np.where(self.fits[0], self.ways[0], self.ways[1])
            values[self.is_ambiguous] = self.grammar.missing
        else:
            values = self.ways[way].copy()
        for other in self.units.keys() - {unit}:
            values[np.concatenate(self.units[other])] = self.grammar.missing
        return values


def _fits_float(cell: Any) -> bool:
    if isinstance(cell, Decimal):
        return Decimal(repr(float(cell))) == cell
    if isinstance(cell, int | np.integer) and not isinstance(cell, bool | np.timedelta64):
        return abs(int(cell)) <= 2**53
    return isinstance(cell, float | np.floating)
