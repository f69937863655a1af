"""The labels that some columns of a table hold, and each cell's code among them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

import numpy as np

from cuprep.data import Table
from cuprep.data.categories import UNKNOWN
from cuprep.data.identifiers import counts_by_column
from cuprep.data.nominal import coded
from cuprep.data.table import Result
from cuprep_kernels.factorize import Coded
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.together import to_host_together
from cuprep_kernels.runtime.transfer import to_host


class CodedColumns(NamedTuple):
    """Some columns of a table as codes, which are as in `Coded`."""

    table: Table
    columns: Sequence[int]
    codes: Array
    labels: list[np.ndarray]
    has_missing: list[bool]

    @classmethod
    def of(cls, table: Table, columns: Sequence[int], result: Coded) -> Self:
        return cls(table, columns, *result, (to_host(result.codes.min(axis=1)) == 0).tolist())

    @classmethod
    def made_up(cls, table: Table, columns: Sequence[int]) -> Self:
        """Codes that no fit can object to, from which to learn the types of a result."""
        codes = np.zeros((len(columns), table.n_rows), np.uint8)
        return cls(table, columns, codes, [np.empty(0)] * len(columns), [False] * len(columns))

    def label(self, c: int) -> str:
        return self.table.label(self.columns[c])

    def counts(self, weights: Array | None = None) -> list[np.ndarray]:
        """Return each column's number of rows with each code, or the sum of their weights."""
        xp, sizes = namespace(self.codes), list(map(len, self.labels))
        if weights is None:
            return counts_by_column(self.codes, sizes)
        pairs = zip(self.codes, sizes, strict=True)
        return to_host_together(*(xp.bincount(codes, weights, size + 1) for codes, size in pairs))

    def map(self, task: Callable[[int], Result]) -> list[Result]:
        """Return `task` of each row of `codes`, on threads if they lie on the host."""
        places = range(len(self.columns))
        return (
            list(map(task, places))
            if is_on_gpu(self.codes)
            else self.table.map_columns(task, places)
        )

    def unknown(self, c: int, positions: np.ndarray) -> list[Hashable]:
        return unknown_labels(self.labels[c], self.has_missing[c], positions)


def unknown_labels(labels: np.ndarray, has_missing: bool, positions: np.ndarray) -> list[Hashable]:
    """The labels in a column whose codes have no position."""
    missing = [np.nan] * bool(has_missing and positions[0] == UNKNOWN)
    return [*labels[positions[1:] == UNKNOWN], *missing]


@contextmanager
def code_table(table: Table, columns: Sequence[int] | None) -> Iterator[CodedColumns]:
    """These columns (None is all), on the back end that suits them."""
    with coded(table, columns=columns) as result:
        found = CodedColumns.of(table, columns or range(table.n_columns), result)
        for c, each in enumerate(found.labels):
            if each.dtype.kind == "U" and not table.has_fixed_width:
                found.labels[c] = each.astype(object)
            if len(each) and each.dtype.kind in "fO" and {-np.inf, np.inf} & {each[0], each[-1]}:
                raise ValueError(f"{found.label(c)} has infinite values")
        yield found
