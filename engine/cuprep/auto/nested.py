"""Cells such as lists: vectors of one length count as numbers, and the rest as their text."""

from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from cuprep.data import Table
from cuprep.data.cells import is_missing, objects
from cuprep.parsing.kinds import Levels, levels_from


def nested_cells(table: Table, j: int) -> list[Any]:
    """The column in plain Python, with None where it is missing."""
    if table.names is None:
        cells = list(table.native[:, j])
    elif table.library == "pandas":
        cells = table.native.iloc[:, j].tolist()
    else:
        cells = nw.from_native(table.native)[:, j].to_list()
    return [x.tolist() if isinstance(x, np.ndarray) else None if _is_gap(x) else x for x in cells]


def _is_gap(cell: object) -> bool:
    return not isinstance(cell, list | tuple | dict | set) and is_missing(cell)


def vector_length(cell: object) -> int:
    """0 for a cell that is no list of numbers."""
    if isinstance(cell, list | tuple) and all(x is None or isinstance(x, Real) for x in cell):
        return len(cell)
    return 0


def as_vectors(cells: list[Any], length: int) -> tuple[np.ndarray, np.ndarray]:
    """A row of numbers for each cell, and which cells are something else."""
    fits = np.array([vector_length(cell) == length for cell in cells])
    vectors = np.full((len(cells), length), np.nan)
    if fits.any():
        vectors[fits] = np.array([cells[i] for i in np.flatnonzero(fits)], np.float64)
    return vectors, ~fits & np.array([cell is not None for cell in cells])


def as_levels(cells: list[Any]) -> Levels:
    ordered = (sorted(x, key=str) if isinstance(x, set) else x for x in cells)
    texts = objects([None if cell is None else str(cell) for cell in ordered])
    return levels_from(np.arange(len(texts)), texts)
