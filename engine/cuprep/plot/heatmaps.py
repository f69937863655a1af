"""Pictures with a row for each column: where its cells are missing, and its correlations."""

from typing import Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

import cuprep
from cuprep.data import Table, as_rows, as_table
from cuprep.data.selection import find_columns
from cuprep.data.types import TableLike
from cuprep.plot.canvas import (
    LITERAL,
    SMALL,
    Panels,
    canvas,
    count_along,
    list_down,
    percent,
    short,
)
from cuprep.plot.reading import ChosenColumns, name_of, numeric_columns
from cuprep_kernels.runtime.arrays import namespace
from cuprep_kernels.runtime.transfer import dense, to_host

_MOST_COLUMNS = 40
_MOST_NUMBERED = 12
_BANDS = 300
_REDS = LinearSegmentedColormap.from_list("missing", ["#f6b99b", "#8c1d18"]).with_extremes(
    bad="0.94"
)


def missing(X: TableLike, *, columns: ChosenColumns = None, ax: Panels = None) -> Figure:
    """Where each column's missing cells lie among the rows, and how many there are.

    A long table is cut into 300 bands of rows. A band with even one missing cell is coloured.

    Parameters
    ----------
    X : table or column
    columns : name, list or None, default=None
        None is all. Past 40, those with the most missing cells are drawn.
    ax : Axes or None
    """
    table = as_rows(X)
    chosen = find_columns(table, columns, "columns")
    borders = np.linspace(0, table.n_rows, min(table.n_rows, _BANDS) + 1).round().astype(np.int64)
    counts = np.array([_missing_between(table, j, borders) for j in chosen])
    totals = counts.sum(axis=1)
    shown = _greatest(totals)
    picture = canvas(ax, (7.5, 1.2 + 0.24 * max(len(shown), 3)))
    (panel,) = picture.panels
    shares = np.ma.masked_equal(counts[shown] / np.diff(borders), 0)
    lines = np.arange(len(shown) + 1) - 0.5
    mesh = panel.pcolormesh(borders, lines, shares, cmap=_REDS, vmin=0, vmax=1, rasterized=True)
    panel.hlines(lines, 0, table.n_rows, panel.get_facecolor(), linewidth=2)
    list_down(panel, [short(name_of(table, chosen[i])) for i in shown])
    for place, total in enumerate(totals[shown]):
        text = f"{total:,} ({percent(total / table.n_rows)})" if total else "0"
        panel.text(1.01, place, text, transform=panel.get_yaxis_transform(), va="center", **SMALL)
    count_along(panel.xaxis)
    panel.spines[:].set_visible(False)
    panel.set_xlabel("row", **SMALL)
    panel.set_title("Missing cells" if totals.any() else "No missing cells", fontsize="medium")
    if table.n_rows > _BANDS and totals.any():
        bar = panel.figure.colorbar(mesh, ax=panel, format=PercentFormatter(1), pad=0.03)
        bar.set_label("missing, in a band of rows", **SMALL)
        bar.ax.tick_params(labelsize="small")
    note = (
        f"Showing the {len(shown)} of {len(chosen):,} columns with the most gaps; "
        f"{np.count_nonzero(totals):,} have any."
    )
    return picture.finished(note if len(shown) < len(chosen) else "")


def correlation(
    X: TableLike,
    method: Literal["pearson", "spearman"] = "pearson",
    *,
    columns: ChosenColumns = None,
    ax: Panels = None,
) -> Figure:
    """The correlation of each pair of numeric columns. One that is undefined is grey.

    Parameters
    ----------
    X : table
    method : {"pearson", "spearman"}, default="pearson"
    columns : list or None, default=None
        None is all numeric ones. Past 40, those in the strongest pairs are drawn.
    ax : Axes or None
    """
    table = as_table(X)
    chosen = numeric_columns(table, columns)
    wanted = "numeric" if columns is None else [table.key(j) for j in chosen]
    result = cuprep.correlation(X, method, columns=wanted)
    values = to_host(dense(as_table(result).matrix()))
    strengths = np.nan_to_num(np.abs(values))
    np.fill_diagonal(strengths, 0)
    shown = _greatest(strengths.max(axis=1))
    values, side = values[np.ix_(shown, shown)], min(3.2 + 0.35 * len(shown), 10)
    picture = canvas(ax, (side + 1, side))
    (panel,) = picture.panels
    colours = colormaps["RdBu_r"].with_extremes(bad="0.7")
    image = panel.imshow(values, colours, vmin=-1, vmax=1, interpolation="nearest")
    panel.figure.colorbar(image, ax=panel, shrink=0.8, ticks=[-1, 0, 1])
    names = [short(name_of(table, chosen[i]), 22) for i in shown]
    list_down(panel, names)
    panel.set_xticks(
        range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", **SMALL
    )
    panel.spines[:].set_visible(False)
    panel.set_title(f"{method.capitalize()} correlation", fontsize="medium")
    if len(shown) <= _MOST_NUMBERED:
        for (row, column), r in np.ndenumerate(values):
            text, ink = "n/a" if np.isnan(r) else f"{r:z.2f}", "white" if abs(r) > 0.6 else "black"
            panel.text(
                column, row, text, ha="center", va="center", c=ink, size="x-small", **LITERAL
            )
    note = f"Showing the {len(shown)} of {len(chosen):,} columns in the strongest pairs."
    return picture.finished(note if len(shown) < len(chosen) else "")


def _missing_between(table: Table, j: int, borders: np.ndarray) -> np.ndarray:
    missing = table.missing_mask(j)
    xp = namespace(missing)
    return np.diff(to_host(xp.searchsorted(xp.flatnonzero(missing), xp.asarray(borders))))


def _greatest(scores: np.ndarray) -> np.ndarray:
    """Return the places of as many as fit, in the table's order."""
    return np.sort(np.argsort(-scores, kind="stable")[:_MOST_COLUMNS])
