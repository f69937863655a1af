"""Tukey's box plots, from exact quartiles."""

from collections.abc import Hashable
from inspect import signature
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cuprep.cleaning.fences import widened
from cuprep.data import Table, as_rows
from cuprep.data.types import ColumnLike, TableLike
from cuprep.plot.canvas import MOST_PANELS, SMALL, Panels, canvas, cut_note, list_down, title
from cuprep.plot.reading import (
    ChosenColumns,
    LabelCounts,
    Scale,
    companion,
    name_of,
    numbers,
    numeric_columns,
)
from cuprep_kernels.bucketize import outside
from cuprep_kernels.moments import moments
from cuprep_kernels.order import order_statistics, quantiles
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_backend, to_host

_MOST_GROUPS = 12
_MOST_DOTS = 1000  # of one box, which is more than a panel has pixels
_STYLE: dict[str, Any] = {
    "widths": 0.6,
    "patch_artist": True,
    "manage_ticks": False,
    "boxprops": {"facecolor": ("C0", 0.45)},
    "medianprops": {"color": "black", "linewidth": 1.5},
    "flierprops": {"marker": ".", "markersize": 4, "mec": "C0", "mfc": "C0", "alpha": 0.6},
}


def boxplots(
    X: TableLike,
    by: ColumnLike | Hashable = None,
    *,
    columns: ChosenColumns = None,
    ax: Panels = None,
) -> Figure:
    """A panel for each numeric column, on its own scale. Missing cells are skipped.

    Whiskers end at the last values within 1.5 interquartile ranges of the box.

    Parameters
    ----------
    X : table or column
    by : column, name or None, default=None
        Groups, of which the 12 largest get a box each.
    columns : name, list or None, default=None
        None is all numeric ones. The first 24 are drawn.
    ax : Axes, an Axes for each column, or None
    """
    table = as_rows(X)
    members: list[Array | None] = [None]
    names, heading, note, taken = [""], "", "", None
    if by is not None:
        source, place, taken = companion(table, by, "by")
        tally = LabelCounts.of(source, place)
        shown = tally.commonest(_MOST_GROUPS).tolist()
        note = cut_note(len(shown), len(tally.labels), "largest", "groups")
        if tally.counts[0]:
            shown.append(0)
        members = [namespace(tally.codes).flatnonzero(tally.codes == code) for code in shown]
        names, heading = [tally.name(code, 18) for code in shown], tally.heading
    chosen = numeric_columns(table, columns, taken)
    found = {j: _boxes(table, j, members) for j in chosen[:MOST_PANELS]}
    picture = canvas(ax, (3.3, 0.9 + 0.3 * len(names)), len(found))
    for panel, (j, (boxes, remark)) in zip(picture.panels, found.items(), strict=True):
        if boxes:
            panel.bxp(list(boxes.values()), list(boxes), **_STYLE, **_sideways(panel))
        list_down(panel, names)
        panel.set_ylabel(heading, **SMALL)
        panel.spines["left"].set_visible(False)
        panel.locator_params("x", nbins=5)
        panel.set_xlabel(remark if boxes else "no values", **SMALL)
        title(panel, name_of(table, j))
    return picture.finished(cut_note(len(found), len(chosen)), note)


def _sideways(ax: Axes) -> dict[str, Any]:
    """Matplotlib 3.10 renamed the argument."""
    is_new = "orientation" in signature(ax.bxp).parameters
    return {"orientation": "horizontal"} if is_new else {"vert": False}


def _boxes(
    table: Table, j: int, members: list[Array | None]
) -> tuple[dict[int, dict[str, object]], str]:
    with numbers(table, [j]) as (X, summary):
        values, scale = dense(X), Scale.of(summary)
        parts = (values if m is None else values[to_backend(m, X.backend)] for m in members)
        boxes = [_box(X.holding(part), scale.shift) for part in parts]
    return {i: box for i, box in enumerate(boxes) if box}, scale.remark


def _box(X: Matrix, shift: float) -> dict[str, object]:
    summary = moments(X)
    if not (count := int(summary.n_values[0])):
        return {}
    quartiles = quantiles(X, summary, [0.25, 0.5, 0.75])
    q1, median, q3 = quartiles[:, 0]
    beyond = dense(X)[:, 0][outside(X, *widened(quartiles[::2], 1.5))]
    dots = np.sort(to_host(beyond)).astype(np.float64)
    n_low = int(np.searchsorted(dots, median))
    ranks = np.array([[n_low], [count - 1 - (len(dots) - n_low)]])
    low, high = order_statistics(X, summary, ranks)[:, 0]
    if len(dots) > _MOST_DOTS:
        steps = np.linspace(dots[0], dots[-1], _MOST_DOTS)
        dots = np.unique(dots[np.searchsorted(dots, steps)])
    box = {"whislo": min(low, q1), "q1": q1, "med": median, "q3": q3, "whishi": max(high, q3)}
    return {key: value + shift for key, value in {**box, "fliers": dots}.items()}
