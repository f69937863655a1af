"""Reads cells one at a time, by what the readers of columns say of their shapes."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import TypeVar

import numpy as np

from cuprep.data import as_table
from cuprep.data.cells import objects
from cuprep.parsing import dates
from cuprep.parsing.cells import Cells
from cuprep.parsing.errors import cleaner_terms
from cuprep.parsing.formats import Format, read
from cuprep.parsing.quantities import floats, seconds
from cuprep.parsing.shapes import Style
from cuprep.parsing.spelling import tidy

Value = TypeVar("Value")
DigitReader = Callable[[bytes], float | None]

_MOST_CELLS, _MOST_SHAPES, _LONGEST = 2048, 256, 80  # which bound a column's memory
_MOST_DIGITS = 17
_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_NO_DIGITS = bytes(set(range(256)) - set(b"0123456789"))


def remembered(function: Callable[[object], Value]) -> Callable[[object], Value]:
    """Return the function of a cell, with a memory of its latest answers."""
    cached = lru_cache(_MOST_CELLS, typed=True)(function)
    return lambda x: function(x) if isinstance(x, str) and len(x) > _LONGEST else cached(x)


class FormatReader:
    """Gives a cell's number or seconds, less `origin`: NaN if it is blank, and None if unreadable.

    The first text of each shape is read as a column is, and shows how to read others by their
    digits alone. A cell for which there is no such way is read as a column of one.
    """

    def __init__(self, form: Format, origin: int) -> None:
        self._form, self._origin = form, origin
        self._shapes: dict[tuple[bytes, int], DigitReader | None] = {}
        self._alone = remembered(lambda cell: _read_all([cell], form, origin)[0])

    def __call__(self, cell: object) -> float | None:
        if not isinstance(cell, str) or len(cell) > _LONGEST:
            return self._alone(cell)
        data, is_date = cell.encode(), self._form.kind == "date"
        digits = data.translate(None, _NO_DIGITS)
        shape = data.translate(_ZEROS), 0 if is_date else len(digits.lstrip(b"0"))
        try:
            reader = self._shapes[shape]
        except KeyError:
            if len(self._shapes) >= _MOST_SHAPES:
                self._shapes.clear()
            reader = self._date(shape[0]) if is_date else self._number(*shape)
            self._shapes[shape] = reader
        value = reader(digits) if reader else None
        return self._alone(cell) if value is None else value

    def _date(self, outline: bytes) -> DigitReader | None:
        form, text = self._form, tidy(outline.decode())
        return dates.digit_reader(text, Style(*form.style), form.way, form.factors, self._origin)

    def _number(self, outline: bytes, n_digits: int) -> DigitReader | None:
        """Most shapes are their digits times a factor, from the least of them to the greatest."""
        if not 0 < n_digits <= _MOST_DIGITS or self._origin:
            return None
        probes = [10 ** (n_digits - 1), int("38475926138475926"[:n_digits]), 10**n_digits - 1]
        values = _read_all([_written(outline, x) for x in probes], self._form, 0)
        if not all(x and math.isfinite(x) for x in values):
            return None
        factor = Fraction(repr(values[0])) / probes[0]
        if not np.allclose(np.array(values), [float(x * factor) for x in probes], 1e-14, 0):
            return None
        above, below = factor.as_integer_ratio()
        return lambda digits: int(digits) * above / below


def _written(outline: bytes, number: int) -> str:
    first, *rests = outline.decode().split("0")
    return first + "".join(map(str.__add__, str(number).zfill(len(rests)), rests))


def _read_all(listed: Sequence[object], form: Format, origin: int) -> list[float | None]:
    table = as_table(objects(listed)[:, None])
    cells = Cells(table, 0, cleaner_terms(table, 0))
    found = read(cells, form)
    values = (seconds if form.kind == "date" else floats)(found.values, origin).tolist()
    return [None if found.is_unread[code] else values[code] for code in cells.typed.codes]
