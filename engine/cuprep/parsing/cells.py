"""A column's distinct cells, after `replace`, and their readings as numbers or dates."""

import re
from collections.abc import Hashable, Mapping

import numpy as np

from cuprep.data import Table
from cuprep.data.cells import objects
from cuprep.parsing import spelling
from cuprep.parsing.changes import shown
from cuprep.parsing.distinct import Distinct, are_text
from cuprep.parsing.errors import Terms
from cuprep.parsing.reading import Grammar, Reading
from cuprep.parsing.shapes import Style
from cuprep.parsing.years import LATEST

_GLANCE = 64  # distinct cells, which show most columns to be text
_DIGIT = re.compile(r"\d")


class Cells:
    """`as_text` spells out numbers that a file reader has made of a column of text."""

    def __init__(
        self,
        table: Table,
        j: int,
        terms: Terms,
        replace: Mapping[Hashable, Hashable] | None = None,
        as_text: bool = False,
    ) -> None:
        self.terms, self.replace, self.were_numbers = terms, replace or {}, as_text
        self.name = table.key(j)
        self.typed = Distinct(table, j)
        if as_text:
            self.typed.spell_out()
        self.is_text, self.is_replaced = self.typed.is_text, np.zeros(len(self.typed), bool)
        self._readings: dict[tuple[object, Style], Reading] = {}
        self._mended: np.ndarray | None = None
        if replace:
            self._mended = self.typed.cells.copy()
            self.replace_in(self._mended, self.typed.cells)
            self.replace_in(self._mended, objects(list(map(_tidy, self.typed.cells))))
            self.is_text = are_text(self._mended)

    @property
    def mended(self) -> np.ndarray:
        """The cells after `replace`."""
        return self.typed.cells if self._mended is None else self._mended

    def replace_in(self, cells: np.ndarray, keys: np.ndarray) -> None:
        """No cell is replaced twice, so two values can be swapped."""
        found = np.fromiter(map(self.replace.__contains__, keys), bool, len(keys))
        found &= ~self.is_replaced
        cells[found] = objects([self.replace[key] for key in keys[found]])
        self.is_replaced |= found

    def reading(self, grammar: Grammar, style: Style) -> Reading:
        if (key := (grammar.parse, style)) not in self._readings:
            alike = self._readings.get((grammar.parse, style._replace(latest_year=LATEST)))
            if alike and not alike.short_years:
                return alike
            cells = self.typed.held if self._mended is None else self._mended
            self._readings[key] = Reading(grammar, cells, self.is_text, style)
        return self._readings[key]

    def may_hold(self, grammar: Grammar, style: Style) -> bool:
        """Whether a quarter of the first cells can be read, so that all are worth reading."""
        rows = np.arange(min(len(self.typed), _GLANCE))
        cells = self.typed.at(rows) if self._mended is None else self._mended[rows]
        is_all = len(rows) == len(self.typed)
        if is_all and self.is_text.all() and not _DIGIT.search("".join(cells)):
            return False
        if is_all:
            glance = self.reading(grammar, style)
        elif (grammar.parse, style) in self._readings:
            return True
        else:
            glance = Reading(grammar, cells, self.is_text[rows], style)
        return bool(4 * glance.is_unread.sum() <= 3 * len(rows))

    def holds_only(self, grammar: Grammar, style: Style) -> bool:
        """Whether every cell can be read, and nothing shows them to be something else."""
        if not self.may_hold(grammar, style):
            return False
        reading = self.reading(grammar, style)
        if reading.is_unread.any() or not reading.is_sure:
            return False
        if grammar.kind == "number" and len(reading.units) > 1:
            return False
        return not (reading.shapes and grammar.are_codes(reading.shapes, self.name))

    def first(self, chosen: np.ndarray) -> str:
        """One of these cells for a message, whatever the order of the rows."""
        return repr(shown(min(map(str, self.typed.at(np.flatnonzero(chosen))))))


def _tidy(cell: object) -> object:
    return spelling.tidy(cell) if isinstance(cell, str) else cell
