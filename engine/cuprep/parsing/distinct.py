"""A column as codes and the cells that they stand for."""

from functools import cached_property
from itertools import repeat

import numpy as np

from cuprep.data import Table
from cuprep.data.cells import factorize_cells, is_missing, objects, unmasked
from cuprep.data.packed import PackedText, packed_if_varied
from cuprep_kernels.runtime.transfer import to_host


def are_text(cells: np.ndarray) -> np.ndarray:
    if set(map(type, cells)) == {str}:
        return np.ones(len(cells), bool)
    return np.fromiter(map(isinstance, cells, repeat(str)), bool, len(cells))


def is_empty(table: Table, j: int) -> bool:
    """Of a column of numbers."""
    values = table.values(j)
    return all(bool((part != part).all()) for part in map(unmasked, (values[:1], values)))


class Distinct:
    """Where nearly all cells differ, they are neither hashed nor made objects, and may repeat."""

    held: np.ndarray | PackedText

    def __init__(self, table: Table, j: int) -> None:
        self.row_counts = table.row_counts
        if varied := packed_if_varied(table, j):
            self.codes, self.held = varied
            self.is_text = np.ones(len(self.held), bool)
            return
        self.codes, cells = _factorized(table, j)
        self.is_text = are_text(cells)
        if table.kind(j) == "text" and any(cell in (0, 1) for cell in cells[~self.is_text]):
            self.codes, cells = _with_booleans_apart(table, j)
            self.is_text = are_text(cells)
        self.held = cells

    def spell_out(self) -> None:
        """Make numbers text. 12.0 is "12", since a missing cell makes floats of integers."""
        self.held = self.cells = objects([str(cell).removesuffix(".0") for cell in self.cells])
        self.is_text = np.ones(len(self), bool)

    def __len__(self) -> int:
        return len(self.held)

    @cached_property
    def cells(self) -> np.ndarray:
        return self.held.texts() if isinstance(self.held, PackedText) else self.held

    @cached_property
    def counts(self) -> np.ndarray:
        if isinstance(self.held, PackedText) and self.row_counts is None:
            return np.ones(len(self), int)
        return np.bincount(self.codes + np.intp(1), self.row_counts)[1:].astype(int, copy=False)

    @property
    def n_rows(self) -> int:
        return len(self.codes) if self.row_counts is None else int(self.row_counts.sum())

    def at(self, rows: np.ndarray) -> np.ndarray:
        if isinstance(self.held, PackedText) and 4 * len(rows) < len(self):
            return self.held.texts(rows)
        return self.cells[rows]


def _factorized(table: Table, j: int) -> tuple[np.ndarray, np.ndarray]:
    try:
        if table.kind(j) == "numeric" and (table.is_exact(j) or is_empty(table, j)):
            values = table.values(j)  # masked integers become objects, as floats would round them
            cells = objects(values.tolist()) if np.ma.isMaskedArray(values) else to_host(values)
            codes, labels = factorize_cells(cells)
        else:
            codes, labels = table.factorize(j)
    except TypeError as error:
        raise TypeError(f"{table.label(j)} holds a value that is no cell ({error})") from None
    return codes, objects(labels)


def _with_booleans_apart(table: Table, j: int) -> tuple[np.ndarray, np.ndarray]:
    """Hashing takes True for 1."""
    cells = np.asarray(table.assemble([j], ["cells"]), object)[:, 0]
    tagged = [None if is_missing(x) else (isinstance(x, bool | np.bool_), x) for x in cells]
    codes, pairs = factorize_cells(objects(tagged))
    return codes, objects([cell for _, cell in pairs])
