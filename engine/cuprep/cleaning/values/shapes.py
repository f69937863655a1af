"""Texts that differ only in their digits, so that one match of a pattern reads them all."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cuprep.cleaning.values.spelling import tidy
from cuprep.tables.cells import factorize_cells
from cuprep.tables.packed import Packed

_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)
_ZERO = ord("0")
_NARROWED = {0xFEE0 + ord(char): char for char in "0123456789.,+-/:%()"}  # full-width forms
_WIDE_LEAD = b"\xef\xbc"  # which starts each of those in UTF-8


class Shape(NamedTuple):
    text: str  # tidy, with 0 for each digit
    rows: np.ndarray  # of the texts that have this shape
    digits: np.ndarray  # a row for each place, and a column for each text

    def field(self, match: re.Match[str], group: str) -> np.ndarray:
        """The digits that a group matched; none if it took no part."""
        start, stop = (self.text.count("0", 0, max(end, 0)) for end in match.span(group))
        return self.digits[start:stop]


class Parsed(NamedTuple):
    """A shape's values by each of two conventions: NaN or NaT where one does not apply."""

    ways: tuple[np.ndarray, np.ndarray]
    unit: str = ""  # what all cells of a column must agree on
    is_sure: bool = True  # whether one of the cells could be nothing else, such as a code
    is_whole: bool = False


def whole_numbers(digits: np.ndarray) -> np.ndarray:
    """Of up to 18 digits."""
    total = np.zeros(digits.shape[1], np.int64)
    for place in digits:
        total *= 10
        total += place
    return total


def shapes_of(texts: Packed) -> Iterator[Shape]:
    if not len(texts):
        return
    if not texts.data.isascii() and _WIDE_LEAD in texts.data:
        texts = Packed(texts.data.decode().translate(_NARROWED).encode())
    typed = np.frombuffer(texts.data, np.uint8)
    zeroed = np.frombuffer(texts.data.translate(_ZEROED), np.uint8)
    starts = texts.starts
    lengths = texts.ends + 1 - starts  # with the end, so that none is empty
    for rows in _groups(lengths):
        length = int(lengths[rows[0]])
        outlines = _windows(zeroed, length)[starts[rows]]
        cells = _windows(typed, length)
        if outlines.tobytes() == outlines[:1].tobytes() * len(rows):
            groups = [np.arange(len(rows))]
        else:
            groups = _groups(factorize_cells(outlines)[0])
        for group in groups:
            outline, members = outlines[group[0]], rows[group]
            places = np.flatnonzero(np.frombuffer(outline, np.uint8) == _ZERO)
            digits = cells[starts[members]].view(np.uint8).reshape(-1, length).T[places] - _ZERO
            yield Shape(tidy(outline.decode()), members, digits)


def _windows(data: np.ndarray, length: int) -> np.ndarray:
    """The text of this length that starts at each byte, without a copy."""
    return np.ndarray(len(data) - length + 1, f"S{length}", data, strides=(1,))


def _groups(codes: np.ndarray) -> list[np.ndarray]:
    """The positions of each code. NumPy sorts narrow integers in linear time."""
    order = np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
