"""Generated tables, and the forms that a caller may hold them in."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bench.harness.arrays import blocks
from bench.harness.libraries import pd, pl

MIN_ROWS = 2000


class Tables:
    """Makes seeded tables with NumPy or CuPy, with `scale` times the rows asked for."""

    def __init__(self, xp: Any, scale: float) -> None:
        self._xp, self._scale, self._rng = xp, scale, xp.random.default_rng(0)

    def noise(self, rows: int, columns: int) -> Any:
        """Standard normal float32 cells: no structure for a search to exploit."""
        X = self._empty(rows, columns, np.float32)
        for block in blocks(X):
            block[...] = self._rng.standard_normal(size=block.shape, dtype=np.float32)
        return X

    def measurements(self, rows: int, columns: int) -> Any:
        """Columns that each have their own centre and spread."""
        X = self.noise(rows, columns)
        X *= self._xp.asarray(np.geomspace(8, 1, columns, dtype=np.float32))
        X += self._xp.asarray(np.linspace(-10, 10, columns, dtype=np.float32))
        return X

    def clusters(self, rows: int, columns: int, count: int = 50, spread: float = 1) -> Any:
        X = self.noise(rows, columns)
        centres = self._rng.uniform(-10, 10, size=(count, columns)).astype(np.float32)
        return X * spread + centres[self._rng.integers(0, count, size=len(X))]

    def codes(self, rows: int, columns: int, levels: int = 10) -> Any:
        """Nominal columns, as int32."""
        X = self._empty(rows, columns, np.int32)
        for block in blocks(X):
            block[...] = self._rng.integers(0, levels, size=block.shape)
        return X

    def imbalanced(self, rows: int, columns: int, one_in: int = 20) -> tuple[Any, Any]:
        """`X` and `y`, where one row in `one_in` is of class 1 and the rest are of class 0."""
        X = self.noise(rows, columns)
        y = self._xp.zeros(len(X), np.int32)
        y[:: min(one_in, len(X) // 8)] = 1
        return X, y

    def _empty(self, rows: int, columns: int, dtype: type) -> Any:
        scaled = max(round(rows * self._scale), min(rows, MIN_ROWS))
        return self._xp.empty((scaled, columns), dtype)


def _named_columns(X: np.ndarray) -> dict[str, np.ndarray]:
    return {f"x{j}": column for j, column in enumerate(np.ascontiguousarray(X.T))}


def _in_pandas(X: np.ndarray) -> Any:
    return pd.Series(X) if X.ndim == 1 else pd.DataFrame(_named_columns(X)).infer_objects()


def _in_polars(X: np.ndarray) -> Any:
    return pl.from_pandas(_in_pandas(X))


FORMS: dict[str, Callable[[np.ndarray], Any]] = {
    "Fortran": np.asfortranarray,
    "float64": lambda X: X.astype(np.float64),
    "pandas": _in_pandas,
    "polars": _in_polars,
}
