"""A table that is not in memory, whose column types an example of its rows tells."""

import numpy as np

from cuprep.data.table import Table
from cuprep.data.types import Kind, TimeType


class ExampleTable(Table):
    """A subclass gives `n_rows`, which may cost a pass."""

    example: Table  # in memory

    @property
    def n_columns(self) -> int:
        return self.example.n_columns

    @property
    def shape(self) -> tuple[int, int]:  # type: ignore[override]
        return self.n_rows, self.n_columns

    def kind(self, j: int) -> Kind:
        return self.example.kind(j)

    def is_exact(self, j: int) -> bool:
        return self.example.is_exact(j)

    def is_float(self, j: int) -> bool:
        return self.example.is_float(j)

    def dtype_of(self, j: int) -> np.dtype:
        return self.example.dtype_of(j)

    def time_type(self, j: int) -> TimeType | None:
        return self.example.time_type(j)
