"""Texts that differ only in their digits, so that one match of a pattern reads them all."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cuprep.cleaning.values.spelling import tidy
from cuprep.tables.cells import factorize_cells

_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)
_ZERO = ord("0")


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


def shapes_of(texts: list[str]) -> Iterator[Shape]:
    if not texts:
        return
    joined = "\0".join(texts)
    if joined.count("\0") >= len(texts):
        joined = "\0".join(text.replace("\0", "\1") for text in texts)
    encoded = (joined + "\0").encode(errors="backslashreplace")
    typed = np.frombuffer(encoded, np.uint8)
    zeroed = np.frombuffer(encoded.translate(_ZEROED), np.uint8)
    ends = np.flatnonzero(typed == 0)
    lengths = np.diff(ends, prepend=-1)  # with the end, so that none is empty
    starts = ends + 1 - lengths
    for rows in _groups(lengths):
        length = int(lengths[rows[0]])
        outlines = sliding_window_view(zeroed, length)[starts[rows]]
        cells = sliding_window_view(typed, length)
        if (outlines == outlines[0]).all():
            groups = [np.arange(len(rows))]
        else:
            groups = _groups(factorize_cells(outlines.view(f"S{length}")[:, 0])[0])
        for group in groups:
            outline, members = outlines[group[0]], rows[group]
            digits = cells[starts[members]].T[np.flatnonzero(outline == _ZERO)] - _ZERO
            yield Shape(tidy(outline[:-1].tobytes().decode()), members, digits)


def _groups(codes: np.ndarray) -> list[np.ndarray]:
    """The positions of each code. NumPy sorts narrow integers in linear time."""
    order = np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
