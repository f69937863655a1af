"""The top of a tree of merges."""

from itertools import cycle
from typing import Any, TypeAlias

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import is_valid_linkage

import cuprep
from cuprep.base.arguments import integer
from cuprep.clustering.equivalence.closure import TOLERANCE
from cuprep.data import as_column
from cuprep.data.types import ColumnLike
from cuprep.plot.canvas import COLOURS, GREY, SMALL, Panels, canvas, list_down
from cuprep.plot.reading import LabelCounts

Merges: TypeAlias = "cuprep.FuzzyClustering | np.ndarray | list[list[float]]"


def dendrogram(
    source: Merges, labels: ColumnLike | None = None, *, max_leaves: int = 30, ax: Panels = None
) -> Figure:
    """The merges of a clustering. A FuzzyClustering's cut is marked, and its classes coloured.

    Parameters
    ----------
    source : a fitted FuzzyClustering, or a linkage matrix in SciPy's form
    labels : column or None, default=None
        A name for each row. None is its position.
    max_leaves : int, default=30
        With more rows than this, only the last merges are drawn, and a leaf is a group of rows.
    ax : Axes or None
    """
    integer(2).check("max_leaves", max_leaves)
    linkage, level, count = _merges(source)
    n_rows = len(linkage) + 1
    names = None if labels is None else LabelCounts.of(as_column(labels, "labels"), 0)
    if names and len(names.codes) != n_rows:
        raise ValueError(f"the tree has {n_rows:,} rows, and labels has {len(names.codes):,}")
    first = max(n_rows - max_leaves, 0)  # of the merges that are drawn
    leaves, colours = _walk(linkage, first, np.inf if level is None else 1 - level + TOLERANCE)

    def height(node: int) -> float:
        distance = linkage[node - n_rows, 2] if node >= n_rows + first else 0
        return distance if level is None else 1 - distance

    def name(node: int) -> str:
        if node >= n_rows:
            return f"({int(linkage[node - n_rows, 3]):,} rows)"
        return names.name(int(names.codes[node])) if names else f"row {node}"

    places, lines, inks = {leaf: float(i) for i, leaf in enumerate(leaves)}, [], []
    for node, pair in enumerate(linkage[first:, :2].astype(int).tolist(), n_rows + first):
        places[node] = (places[pair[0]] + places[pair[1]]) / 2
        for child in pair:
            corner = height(node), places[child]
            lines += [[(height(child), places[child]), corner], [corner, (corner[0], places[node])]]
            inks += [colours[child], colours[node]]
    picture = canvas(ax, (6.4, 1.2 + 0.17 * len(leaves)))
    (panel,) = picture.panels
    panel.add_collection(LineCollection(lines, colors=inks, linewidths=1.4, capstyle="round"))
    panel.autoscale_view()
    list_down(panel, [name(leaf) for leaf in leaves])
    panel.spines["left"].set_visible(False)
    panel.set_xlabel("distance" if level is None else "similarity level", **SMALL)
    heading = "Dendrogram"
    if level is not None:
        panel.axvline(level, color="black", linestyle="--", linewidth=1)
        panel.invert_xaxis()
        heading = f"{count:,} {'classes' if count > 1 else 'class'} at level {level:.3g}"
    panel.set_title(heading, fontsize="medium")
    note = f"Showing the last {len(leaves) - 1:,} of {n_rows - 1:,} merges."
    return picture.finished(note if first else "")


def _merges(source: object) -> tuple[np.ndarray, float | None, int]:
    """Return the linkage matrix, and for a clustering its level and its number of classes."""
    if isinstance(source, cuprep.FuzzyClustering):
        source._require_fitted()
        fitted: Any = source
        if not len(fitted.linkage_):
            raise ValueError("a dendrogram needs at least 2 rows, and the clustering has 1")
        return fitted.linkage_, fitted.level_, fitted.n_clusters_
    if isinstance(source, np.ndarray | list) and is_valid_linkage(np.array(source, np.float64)):
        return np.array(source, np.float64), None, 0
    raise TypeError(
        "source must be a fitted FuzzyClustering or a linkage matrix: "
        "for a table, pass FuzzyClustering().fit(X)"
    )


def _walk(linkage: np.ndarray, first: int, cut: float) -> tuple[list[int], dict[int, str]]:
    """Return the leaves in order, and each node's colour. Those above the cut are grey."""
    n_rows, palette = len(linkage) + 1, cycle(COLOURS)
    leaves, colours, waiting = [], {}, [(2 * n_rows - 2, GREY)]
    while waiting:
        node, colour = waiting.pop()
        if colour == GREY and (node < n_rows or linkage[node - n_rows, 2] <= cut):
            colour = next(palette)
        colours[node] = colour
        if node < n_rows + first:
            leaves.append(node)
        else:
            waiting += [(int(child), colour) for child in linkage[node - n_rows, 1::-1]]
    return leaves, colours
