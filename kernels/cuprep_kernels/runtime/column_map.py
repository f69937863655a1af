"""What an imputer and a scaler do to each cell, in a form that a later op can do as it reads."""

from typing import NamedTuple

import numpy as np

_TAME = 1e15  # a product of two such factors, or their reciprocals, is an ordinary float32


class ColumnMap(NamedTuple):
    """NaN becomes `fill`, and then x becomes `(x - centre) * scale + offset`.

    Each field is a float64 array with an entry for each column.
    """

    centre: np.ndarray
    scale: np.ndarray
    offset: np.ndarray
    fill: np.ndarray

    @classmethod
    def identity(cls, n_columns: int) -> "ColumnMap":
        return cls._make(np.repeat([[0.0], [1.0], [0.0], [np.nan]], n_columns, axis=1))

    @property
    def only_fills(self) -> bool:
        return not (self.centre.any() or self.offset.any() or (self.scale != 1).any())

    @property
    def is_tame(self) -> bool:
        """Whether it can be multiplied into another map with no risk of overflow."""
        with np.errstate(divide="ignore"):
            parts = [self.centre, self.scale, 1 / self.scale, self.offset, np.nan_to_num(self.fill)]
        return bool((np.abs(parts) < _TAME).all())

    def of(self, columns: slice | list[int]) -> "ColumnMap":
        return ColumnMap._make(part[columns] for part in self)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Return the results for a row that has no missing cell."""
        return (values - self.centre) * self.scale + self.offset

    def then(self, centre: np.ndarray, scale: np.ndarray, offset: np.ndarray) -> "ColumnMap":
        """Return this map and then a line. It subtracts the value that comes out at its centre."""
        own = self.centre + (centre - self.offset) / self.scale
        missed = self.apply(own) - centre
        return ColumnMap(own, self.scale * scale, offset + missed * scale, self.fill)
