"""What the sweep goes through: the public names, and the variations of their tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench.harness.contenders import Work
from bench.harness.tables import FORMS, Tables


@dataclass(frozen=True)
class Subject:
    name: str
    """The public name."""
    work: Work
    arguments: Callable[[np.ndarray], Any] = lambda X: X
    """Makes the work's data from a table of numbers, keeping its order, ties and repeats."""
    rows: int = 100_000
    """Fewer only where the work grows faster than the rows."""
    namesake: str | None = None
    """The peer that this is a drop-in for."""
    column_wise: bool = False
    """Its memory is held to a quarter of the input."""
    searches: bool = False
    """Its growth is reported, but held to no target."""
    without: Mapping[str, str] = field(default_factory=dict)
    """The variations that do not apply, each with the reason."""


def _sorted(X: np.ndarray) -> np.ndarray:
    """The other columns keep their noise, or they would be copies of the first."""
    steps = np.arange(len(X), dtype=X.dtype)[:, None] / len(X) * 400
    return np.c_[np.sort(X[:, :1], axis=0), X[:, 1:] + steps]


def _skewed(X: np.ndarray) -> np.ndarray:
    return np.exp(2 * (X - X.mean(axis=0)) / X.std(axis=0))


def _tied(X: np.ndarray) -> np.ndarray:
    return np.rint(X / X.std(axis=0))


def _repeated(X: np.ndarray) -> np.ndarray:
    return X[np.random.default_rng(0).integers(len(X) // 20, size=len(X))]


@dataclass(frozen=True)
class Variation:
    meaning: str
    rows: Callable[[int], int] = lambda usual: usual
    columns: int = 16
    cells: Callable[[np.ndarray], np.ndarray] = lambda X: X
    form: str | None = None

    def data(self, subject: Subject, tables: Tables) -> tuple[Any, ...]:
        """The subject's arguments, as C-ordered arrays."""
        X = self.cells(tables.measurements(self.rows(subject.rows), self.columns))
        data = subject.arguments(X.astype(np.float64) if self.form == "float64" else X)
        return data if isinstance(data, tuple) else (data,)

    def in_form(self, data: tuple[Any, ...]) -> tuple[Any, ...]:
        if self.form in (None, "float64"):
            return data
        return tuple(FORMS[self.form](x) if isinstance(x, np.ndarray) else x for x in data)


USUAL, LARGE, COLD = "usual", "10x rows", "first call"
VARIATIONS = {
    USUAL: Variation("16 normal columns in a C-ordered float32 array"),
    "Fortran": Variation("the same in Fortran order", form="Fortran"),
    "float64": Variation("the same as float64", form="float64"),
    "pandas": Variation("the same in a pandas frame", form="pandas"),
    "polars": Variation("the same in a polars frame, with gaps as nulls", form="polars"),
    "150 rows": Variation("150 x 4", lambda _: 150, 4),
    "150, pandas": Variation("150 x 4 in a pandas frame", lambda _: 150, 4, form="pandas"),
    LARGE: Variation("ten times the rows", lambda usual: 10 * usual),
    "3 columns": Variation("the usual rows", columns=3),
    "2,000 columns": Variation("1,000 rows", lambda _: 1000, 2000),
    "sorted": Variation("sorted by the first column, and the others trend", cells=_sorted),
    "skewed": Variation("log-normal, over seven orders of magnitude", cells=_skewed),
    "tied": Variation("about nine values a column", cells=_tied),
    "repeated": Variation("each row occurs about twenty times", cells=_repeated),
}
