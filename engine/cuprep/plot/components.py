"""Principal components: how much each explains, and the rows on the first two."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

import cuprep
from cuprep.data import Table, as_rows, as_table
from cuprep.data.types import ColumnLike, TableLike
from cuprep.plot.canvas import GREY, SMALL, Panels, canvas, cut_note, legend, percent, short
from cuprep.plot.reading import (
    ChosenColumns,
    LabelCounts,
    RowGroups,
    companion,
    name_of,
    numbers,
    numeric_columns,
)
from cuprep_kernels.runtime.arrays import Array, namespace, spans
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_host

_MOST_COMPONENTS = 50
_MOST_DOTS = 10_000
_FEW = 3
_MOST_CLASSES = 20  # of numbers; more are a quantity
_CELLS = 2**21  # that are standardised at a time


class Standardised(NamedTuple):
    """The components of a table's z-scores, in which a missing cell counts as 0."""

    pca: "cuprep.PCA"
    columns: list[int]
    origin: np.ndarray
    mean: np.ndarray
    weight: np.ndarray
    note: str

    @classmethod
    def of(cls, table: Table, columns: list[int]) -> "Standardised":
        table.require_rows(2, "PCA")
        with numbers(table, columns) as (X, summary):
            if not (varies := ~summary.is_constant).any():
                raise ValueError("no numeric column varies, so there are no components to draw")
            if not np.isfinite(summary.squares).all():
                table.summary(X, columns=columns, allow_missing=True)  # which names the column
            spread = np.sqrt(summary.squares / np.maximum(summary.n_values, 1))
            weight = np.divide(1, spread, np.zeros(len(columns)), where=varies & (spread > 0))
            noun = "columns" if varies.sum() > 1 else "column"
            note = f"PCA of {varies.sum():,} standardised {noun}."
            if n_missing_cells := int((X.n_rows - summary.n_values[varies]).sum()):
                note += f" Missing cells ({n_missing_cells:,}) count as the mean."
            found = cls(cuprep.PCA(), columns, X.origin, summary.mean, weight, note)
            pieces = spans(X.n_rows, max(_CELLS // X.n_columns, 2 * X.n_columns))
            learn = found.pca.partial_fit if len(pieces) > 1 else found.pca.fit
            for piece in pieces:
                learn(found.scores(X.rows(piece)))
        return found

    def scores(self, X: Matrix) -> Array:
        values = dense(X)
        xp = namespace(values)
        centre = xp.asarray(self.mean + (self.origin - X.origin))
        scores = (values - centre) * xp.asarray(self.weight)
        scores[xp.isnan(scores)] = 0
        return scores

    def projected(self, table: Table) -> np.ndarray:
        scores = to_host(self.scores(table.matrix(self.columns)))
        return (scores - self.pca.mean_) @ self.pca.components_[:2].T


def scree(
    source: BaseEstimator | TableLike, *, columns: ChosenColumns = None, ax: Panels = None
) -> Figure:
    """Each component's share of the variance, and the running total. The first 50 are drawn.

    Parameters
    ----------
    source : a fitted PCA, or a table
        A table's numeric columns are standardised, and a missing cell counts as its column's mean.
    columns : list or None, default=None
        Of a table. None is all numeric ones.
    ax : Axes or None
    """
    note = ""
    if hasattr(source, "get_params"):
        shares = np.asarray(_model_attribute(source, columns, "explained_variance_ratio_"))
    else:
        table = as_table(source)
        found = Standardised.of(table, numeric_columns(table, columns))
        shares = found.pca.explained_variance_ratio_[: np.count_nonzero(found.weight)]
        note = found.note
    shown = shares[:_MOST_COMPONENTS]
    picture, places = canvas(ax, (6, 3.6)), np.arange(1, len(shown) + 1)
    (panel,) = picture.panels
    bars = panel.bar(places, shown, color="C0")
    (line,) = panel.plot(places, shown.cumsum(), "o-", color="C1", markersize=3)
    legend(panel, [bars, line], ["each", "running total"], loc="best")
    panel.set(ylim=(0, 1.04), xlim=(0.4, len(shown) + 0.6))
    panel.locator_params("x", integer=True, min_n_ticks=1)
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    panel.set_xlabel("component", **SMALL)
    panel.set_title("Variance explained", fontsize="medium")
    return picture.finished(note, cut_note(len(shown), len(shares), what="components"))


def projection(
    X: TableLike,
    y: ColumnLike | Hashable = None,
    *,
    model: BaseEstimator | None = None,
    columns: ChosenColumns = None,
    ax: Panels = None,
) -> Figure:
    """The rows on two components. Past 10,000, a fixed random sample of them is drawn.

    Parameters
    ----------
    X : table
    y : column, name or None, default=None
        Classes or a quantity to colour by. A named column is left out of the components.
    model : a fitted transformer or None, default=None
        Such as a PCA, a LinearDiscriminantAnalysis or a pipeline, whose first two outputs are
        drawn. None is a PCA of all rows, as for `scree`.
    columns : list or None, default=None
        With no model. None is all numeric ones.
    ax : Axes or None
    """
    if hasattr(X, "get_params"):
        raise TypeError("X must be the table: call projection(X, y, model=estimator)")
    table = as_table(X)
    source, place, taken = (table, 0, None) if y is None else companion(table, y, "y")
    rows = np.random.default_rng(0).choice(table.n_rows, min(table.n_rows, _MOST_DOTS), False)
    rows, colouring = (rows, None) if y is None else _colouring(source, place, rows)
    sample, note = table.take(rows), ""
    if model is None:
        found = Standardised.of(table, numeric_columns(table, columns, taken))
        model, points, note = found.pca, found.projected(sample), found.note
    else:
        result = as_rows(_model_attribute(model, columns, "transform")(sample.to_native()))
        outputs = result.matrix(range(min(result.n_columns, 2)))
        points = to_host(dense(outputs)) + outputs.origin
    picture = canvas(ax, (6.4, 4.4))
    (panel,) = picture.panels
    shares = getattr(model, "explained_variance_ratio_", ())
    names = [f"component {i + 1}" for i in range(points.shape[1])]
    for i, share in enumerate(shares[:2]):
        names[i] += f" ({percent(share)})"
    if len(names) == 1:
        points, names = np.column_stack([points, rows]), [*names, "row"]
    _draw_dots(panel, points, colouring, "" if y is None else name_of(source, place))
    panel.set_xlabel(names[0], **SMALL)
    panel.set_ylabel(names[1], **SMALL)
    panel.set_title("Projection", fontsize="medium")
    sampled = f"Showing a sample of {len(rows):,} of the {table.n_rows:,} rows."
    return picture.finished(note, sampled if len(rows) < table.n_rows else "")


def _model_attribute(model: BaseEstimator, columns: ChosenColumns, attribute: str) -> Any:
    if columns is not None:
        raise ValueError("columns is for a table: a fitted estimator has chosen its own")
    check_is_fitted(model)
    if not hasattr(model, attribute):
        raise TypeError(f"this picture needs {attribute}, and {type(model).__name__} has none")
    return getattr(model, attribute)


def _colouring(
    source: Table, j: int, rows: np.ndarray
) -> tuple[np.ndarray, RowGroups | np.ndarray]:
    """Return the rows to draw, with a few of each class that the sample missed, and their y."""
    if source.kind(j) == "numeric":
        X = source.take(rows).matrix([j])
        values = to_host(dense(X))[:, 0]
        if len(np.unique(values)) > _MOST_CLASSES:
            return rows, values + X.origin
    groups = LabelCounts.of(source, j).groups()
    of_rows = to_host(groups.of_rows)
    for absent in np.setdiff1d(range(len(groups.names)), of_rows[rows]):
        rows = np.append(rows, np.flatnonzero(of_rows == absent)[:_FEW])
    return rows, groups._replace(of_rows=of_rows[rows])


def _draw_dots(ax: Axes, points: np.ndarray, by: RowGroups | np.ndarray | None, name: str) -> None:
    is_crowded = len(points) > 2000
    style: dict[str, Any] = {"s": 6 if is_crowded else 16, "lw": 0, "alpha": 0.7}
    x, y = points.T
    if by is None:
        ax.scatter(x, y, color="C0", **style)
    elif isinstance(by, RowGroups):
        colours = to_rgba_array(by.colours)[by.of_rows]
        on_top = np.argsort(np.array(by.colours)[by.of_rows] != GREY, kind="stable")
        ax.scatter(x[on_top], y[on_top], c=colours[on_top], **style)
        legend(
            ax, [Line2D([], [], ls="", marker="o", c=c) for c in by.colours], by.names, by.heading
        )
    else:
        known = np.isfinite(by)
        ax.scatter(x[~known], y[~known], color=GREY, **style)
        dots = ax.scatter(x[known], y[known], c=by[known], **style)
        ax.figure.colorbar(dots, ax=ax).set_label(short(name), **SMALL)
