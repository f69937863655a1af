"""The rows that an OutlierRemover drops, among those that it keeps."""

from typing import Literal, NamedTuple

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.base import clone

import cuprep
from cuprep.data import Table, as_table
from cuprep.data.identifiers import code_counts
from cuprep.data.selection import aligned_column
from cuprep.data.targets import is_continuous
from cuprep.data.types import ColumnLike, TableLike
from cuprep.plot.canvas import ALERT, LITERAL, SMALL, Panels, canvas, legend, percent, short
from cuprep.plot.reading import ChosenColumns, Scale, name_of, numbers, numeric_columns
from cuprep_kernels.runtime.arrays import Array, ceil_div, namespace
from cuprep_kernels.runtime.transfer import dense, to_host

_MOST_DOTS = 10_000
_SIDE = 200  # cells of the grid that stands for more rows than that
_SHADES = LinearSegmentedColormap.from_list("kept", ["#b9d2e8", "#0b3c68"])


class Coordinate(NamedTuple):
    values: Array
    low: float
    high: float
    shift: float
    name: str

    def cells(self, rows: Array) -> Array:
        places = (self.values[rows].astype(np.float64) - self.low) / (self.high - self.low)
        return (places * _SIDE).clip(0, _SIDE - 1).astype(np.int32)

    @property
    def edges(self) -> np.ndarray:
        return np.linspace(self.low, self.high, _SIDE + 1) + self.shift


def outliers(
    X: TableLike,
    y: ColumnLike | None = None,
    *,
    method: 'Literal["lof", "iqr", "zscore"] | cuprep.OutlierRemover' = "iqr",
    columns: ChosenColumns = None,
    ax: Panels = None,
) -> Figure:
    """Outlying rows in red, on the two columns in which most of them lie farthest out.

    Every row is judged. Past 10,000, the others are drawn as a density.

    Parameters
    ----------
    X : table
    y : column or None, default=None
        Classes, so that each row is judged among its own.
    method : "iqr", "zscore", "lof" or an OutlierRemover, default="iqr"
        A remover gives its settings to a copy, which judges X. "lof" needs a neighbour search,
        which takes far longer.
    columns : list or None, default=None
        The columns to judge, as for `OutlierRemover`. A lone one is drawn against the row.
    ax : Axes or None
    """
    if hasattr(X, "get_params"):
        raise TypeError("X must be the table: call outliers(X, method=remover)")
    table = as_table(X)
    remover = (
        clone(method)
        if isinstance(method, cuprep.OutlierRemover)
        else cuprep.OutlierRemover(method)
    )
    if columns is not None:
        remover.columns = [table.key(j) for j in numeric_columns(table, columns)]
    chosen = numeric_columns(table, remover.columns)
    is_flagged = np.ones(table.n_rows, bool)
    is_flagged[remover.fit(X, y).sample_indices_] = False
    flagged = np.flatnonzero(is_flagged)
    across, up = _plane(table, _most_telling(table, chosen, flagged))
    xp = namespace(across.values)
    is_whole, flags = ~(xp.isnan(across.values) | xp.isnan(up.values)), xp.asarray(is_flagged)
    kept, marked = xp.flatnonzero(is_whole & ~flags), xp.flatnonzero(is_whole & flags)
    picture = canvas(ax, (6.4, 4.4))
    (panel,) = picture.panels
    for rows, colour, size in ((kept, "C0", 10), (marked, ALERT, 18)):
        if len(rows) <= _MOST_DOTS:
            x, height = (to_host(c.values[rows]).astype(float) + c.shift for c in (across, up))
            panel.scatter(x, height, size, colour, lw=0, alpha=0.8 if rows is marked else 0.45)
            continue
        counts = code_counts(up.cells(rows) * _SIDE + across.cells(rows), _SIDE**2 - 1)
        grid = np.ma.masked_equal(counts.reshape(_SIDE, _SIDE), 0)
        shades = _SHADES if rows is kept else ListedColormap([ALERT])
        panel.pcolormesh(across.edges, up.edges, grid, cmap=shades, norm=LogNorm(), rasterized=True)
    panel.use_sticky_edges = False
    panel.set_xlabel(across.name, **SMALL)
    panel.set_ylabel(up.name, **SMALL)
    heading = f"Outliers by {remover.method}: {len(flagged):,} of {table.n_rows:,} rows"
    panel.set_title(f"{heading} ({percent(len(flagged) / table.n_rows)})", size="medium", **LITERAL)
    marks = [Line2D([], [], ls="", marker="o", c=colour) for colour in ("C0", ALERT)]
    legend(panel, marks, ["kept", "outlier"])
    notes = []
    if y is not None and not is_continuous(aligned_column(table, y, "y")):
        notes.append("Rows are judged within their class of y.")
    if len(chosen) > 2 and len(flagged):
        notes.append(f"Two of {len(chosen):,} columns are shown; a row may stand out in another.")
    if n_missing := table.n_rows - len(kept) - len(marked):
        hidden = f"{n_missing:,} rows, with {len(flagged) - len(marked):,} of the outliers"
        notes.append(f"Not drawn for a missing value: {hidden}.")
    return picture.finished(*notes)


def _most_telling(table: Table, chosen: list[int], flagged: np.ndarray) -> list[int]:
    """Each flagged row votes for the column of its greatest z-score."""
    if len(chosen) <= 2:
        return chosen
    with numbers(table, chosen) as (X, summary):
        votes = np.where(summary.is_constant, -1, 0)
        if len(flagged):
            voters = table.take(flagged[:: ceil_div(len(flagged), _MOST_DOTS)]).matrix(chosen)
            distances = np.abs(to_host(dense(voters)) + (voters.origin - X.origin) - summary.mean)
            with np.errstate(all="ignore"):
                scores = distances / np.sqrt(summary.squares / summary.n_values)
            scores[~np.isfinite(scores)] = 0
            votes += np.bincount(scores.argmax(axis=1), minlength=len(chosen))
    return [chosen[i] for i in np.argsort(-votes, kind="stable")[:2]]


def _plane(table: Table, columns: list[int]) -> list[Coordinate]:
    with numbers(table, columns) as (X, summary):
        values, found = dense(X), []
        if len(columns) == 1:
            found.append(Coordinate(X.xp.arange(X.n_rows, dtype=float), 0, X.n_rows, 0, "row"))
    for i, j in enumerate(columns):
        low, high, scale = summary.low[i], summary.high[i], Scale.of(summary, i)
        if not low < high:
            middle = low if summary.n_values[i] else 0
            low, high = middle + np.array([-0.5, 0.5]) * max(1, abs(middle))
        name = f"{short(name_of(table, j), 40)} {scale.remark}".strip()
        found.append(Coordinate(values[:, i], low, high, scale.shift, name))
    return found
