"""Texts that differ only in their digits, so that one match of a pattern reads them all."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cuprep.data.cells import factorize_cells
from cuprep.data.packed import PackedText
from cuprep.parsing.spelling import tidy
from cuprep.parsing.years import LATEST
from cuprep_kernels.runtime.arrays import spans

_AT_ONCE = 2**15  # texts of a shape, whose digits then stay in the cache
_ZERO = ord("0")
_NARROWED = {0xFEE0 + ord(char): char for char in "0123456789.,+-/:%()"}  # full-width forms
_WIDE_LEAD = b"\xef\xbc"  # which starts each of those in UTF-8


class Shape(NamedTuple):
    text: str  # tidy, with 0 for each digit
    rows: np.ndarray  # of the texts that have this shape
    digits: np.ndarray  # a row for each place, and a column for each text

    def field(self, match: re.Match[str], group: str) -> np.ndarray:
        """The digits that a group matched; none if it took no part."""
        return self.digits[digits_of(self.text, match, group)]

    def number(self, match: re.Match[str], group: str) -> np.ndarray:
        """The whole number that a group matched; 0 if it took no part."""
        return whole_numbers(self.field(match, group))

    def fraction(self, match: re.Match[str]) -> np.ndarray:
        """The value of the digits after a decimal mark, which the group "fraction" matched."""
        return self.number(match, "fraction") / 10 ** len(match["fraction"] or "")

    def part(self, match: re.Match[str], group: str) -> "Shape":
        return Shape(match[group], self.rows, self.field(match, group))


class Style(NamedTuple):
    """What is known of how a whole column is written."""

    is_declared: bool = False  # to hold the type that it is read as
    year_first: bool | None = False  # None leaves a date unread if that would matter
    latest_year: int = LATEST


class Parsed(NamedTuple):
    """A shape's values by each of two conventions: NaN or NaT where one does not apply."""

    ways: tuple[np.ndarray, np.ndarray]
    unit: str = ""  # what all cells of a column must agree on
    is_sure: bool = True  # whether one of the cells could be nothing else, such as a code
    is_whole: bool = False
    short_years: np.ndarray | None = None  # of dates whose years have two digits


def digits_of(text: str, match: re.Match[str], group: str) -> slice:
    """Which of a shape's digits a group matched."""
    return slice(*(text.count("0", 0, max(end, 0)) for end in match.span(group)))


def whole_numbers(digits: np.ndarray) -> np.ndarray:
    """Of up to 18 digits."""
    total = np.zeros(digits.shape[1], np.min_scalar_type(10 ** len(digits) - 1))  # narrow is fast
    for place in digits:
        total *= 10
        total += place
    return total.astype(np.int64)


def shapes_of(texts: PackedText) -> Iterator[Shape]:
    if not len(texts):
        return
    if not texts.data.isascii() and _WIDE_LEAD in texts.data:
        texts = PackedText(texts.data.decode().translate(_NARROWED).encode())
    typed, starts = np.frombuffer(texts.data, np.uint8), texts.starts
    lengths = texts.ends + 1 - starts  # with the end, so that none is empty
    for group in _groups(lengths):
        windows = _windows(typed, int(lengths[group[0]]))
        for piece in spans(len(group), _AT_ONCE):
            yield from _of_one_length(windows[starts[group[piece]]], group[piece])


def _of_one_length(cells: np.ndarray, rows: np.ndarray) -> list[Shape]:
    letters = cells.view(np.uint8).reshape(len(cells), -1)
    digits = letters - _ZERO
    outlines = (letters - digits * (digits < 10)).view(cells.dtype)[:, 0]

    def shape(outline: bytes, rows: np.ndarray, digits: np.ndarray) -> Shape:
        places = np.flatnonzero(np.frombuffer(outline, np.uint8) == _ZERO)
        return Shape(tidy(outline.decode()), rows, digits.T[places])

    if outlines.tobytes() == outlines[:1].tobytes() * len(rows):
        return [shape(outlines[0], rows, digits)]
    groups = _groups(factorize_cells(outlines)[0])
    return [shape(outlines[group[0]], rows[group], digits.take(group, axis=0)) for group in groups]


def _windows(data: np.ndarray, length: int) -> np.ndarray:
    """The text of this length that starts at each byte, without a copy."""
    return np.ndarray(len(data) - length + 1, f"S{length}", data, strides=(1,))


def _groups(codes: np.ndarray) -> list[np.ndarray]:
    """The positions of each code. NumPy sorts narrow integers in linear time."""
    if codes.min() == codes.max():
        return [np.arange(len(codes))]
    order = np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")
    ends = np.bincount(codes).cumsum().tolist()
    return [order[start:stop] for start, stop in pairwise([0, *ends]) if start < stop]
