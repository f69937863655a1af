"""Counts of values: in bins, by label, and between a discretizer's cuts."""

import math
from collections.abc import Hashable, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from matplotlib import dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cuprep.base.arguments import integer
from cuprep.data import Table, as_column, as_rows, as_table
from cuprep.data.selection import find_columns
from cuprep.data.types import ColumnLike, TableLike
from cuprep.plot.canvas import (
    GREY,
    LITERAL,
    MOST_PANELS,
    SMALL,
    Panels,
    canvas,
    count_along,
    cut_note,
    legend,
    list_down,
    percent,
    title,
)
from cuprep.plot.reading import (
    ChosenColumns,
    LabelCounts,
    RowGroups,
    Scale,
    companion,
    means_numeric,
    name_of,
    numbers,
    numeric_columns,
)
from cuprep.transformation.discretizer import Discretizer
from cuprep_kernels.bucketize import count_between
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array, ceil_div, namespace, spans
from cuprep_kernels.runtime.transfer import dense, to_backend, to_host

_PANEL = (3.3, 2.4)
_MOST_LABELS = 8
_MOST_CLASSES = 25
_MOST_CUTS = 100
_PIECE = 2**17  # rows, so that the search for a fraction can stop early
_DAY = 86_400  # seconds


class StackedBins(NamedTuple):
    counts: np.ndarray  # a row for each group
    edges: np.ndarray
    remark: str = ""
    kind: str = "real"  # or "whole", or "time"


class Bars(NamedTuple):
    names: list[str]
    counts: np.ndarray
    n_rows: int
    n_labels: int  # the bars after these are the rest and the missing
    has_rest: bool


def histograms(
    X: TableLike, *, columns: ChosenColumns = None, bins: int = 30, ax: Panels = None
) -> Figure:
    """A panel for each column: a histogram of numbers or dates, or bars for the commonest labels.

    Parameters
    ----------
    X : table or column
    columns : name, list, "numeric" or None, default=None
        None is all. The first 24 are drawn.
    bins : int, default=30
        The most bins. Whole numbers get bins of a whole width, so there may be fewer.
    ax : Axes, an Axes for each column, or None

    Examples
    --------
    >>> from cuprep import plot
    >>> [ax.get_title() for ax in plot.histograms([[1, 5], [2, 7]]).axes]
    ['column 0', 'column 1']
    """
    integer(1).check("bins", bins)
    table = as_rows(X)
    is_numeric = means_numeric(table, columns)
    chosen = numeric_columns(table, None) if is_numeric else find_columns(table, columns, "columns")
    found = {j: _distribution(table, j, bins) for j in chosen[:MOST_PANELS]}
    picture = canvas(ax, _PANEL, len(found))
    for panel, (j, counted) in zip(picture.panels, found.items(), strict=True):
        if isinstance(counted, Bars):
            _draw_bars(panel, counted)
            title(panel, name_of(table, j))
        else:
            _draw_bins(panel, counted, ["C0"])
            title(panel, name_of(table, j), _missing_remark(table, counted))
    return picture.finished(cut_note(len(found), len(chosen)))


def class_balance(y: ColumnLike, *, ax: Panels = None) -> Figure:
    """A bar for each class, with its count and share. Past 25, the smallest share one line.

    Parameters
    ----------
    y : column
    ax : Axes or None
    """
    target = as_column(y, "y")
    tally = LabelCounts.of(target, 0)
    bars = _bars(tally, _MOST_CLASSES, 36)
    picture = canvas(ax, (6, 0.9 + 0.28 * len(bars.names)))
    (panel,) = picture.panels
    _draw_bars(panel, bars)
    panel.set_title(f"Classes of {tally.heading or 'y'}", fontsize="medium", **LITERAL)
    if not bars.has_rest:
        return picture.finished()
    note = cut_note(bars.n_labels, len(tally.labels), "largest", "classes")
    return picture.finished(f"{note} The smallest has {tally.counts[1:].min():,} of the rows.")


def cuts(
    discretizer: Discretizer,
    X: TableLike,
    y: ColumnLike | Hashable = None,
    *,
    columns: ChosenColumns = None,
    ax: Panels = None,
) -> Figure:
    """A fitted discretizer's cuts, on a histogram of each column that it cuts.

    Parameters
    ----------
    discretizer : a fitted discretizer of cuprep's
    X : table
        With the columns that it was fitted on.
    y : column, name or None, default=None
        Classes, which are stacked in colours.
    columns : name, list or None, default=None
        None is all that it cuts. The first 24 are drawn.
    ax : Axes, an Axes for each column, or None
    """
    if not isinstance(discretizer, Discretizer):
        got = type(discretizer).__name__
        raise TypeError(f"discretizer must be one of cuprep's discretizers, and is a {got}")
    discretizer._require_fitted()
    discretizer._check_columns(table := as_table(X))
    places = {j: i for i, j in enumerate(discretizer._chosen)}
    chosen = list(places) if columns is None else find_columns(table, columns, "columns")
    if uncut := [j for j in chosen if j not in places]:
        raise ValueError(f"the discretizer does not cut {table.label(uncut[0])}")
    groups = None if y is None else LabelCounts.of(*companion(table, y, "y")[:2]).groups()
    found = {j: _binned(table, j, 40, groups) for j in chosen[:MOST_PANELS]}
    picture = canvas(ax, _PANEL, len(found))
    for panel, (j, (counted, zero)) in zip(picture.panels, found.items(), strict=True):
        i = places[j]
        points = discretizer._edges[i][1:-1] + (discretizer._origin[i] - zero)
        layers = _draw_bins(panel, counted, groups.colours if groups else ["C0"])
        for point in points[:: ceil_div(len(points), _MOST_CUTS) or 1]:
            panel.axvline(point, color="black", linestyle="--", linewidth=1)
        remark = "1 cut" if len(points) == 1 else f"{len(points):,} cuts"
        if len(points) > _MOST_CUTS:
            remark += f", 1 in {ceil_div(len(points), _MOST_CUTS)} drawn"
        title(panel, name_of(table, j), remark)
    if groups:
        legend(picture.panels[-1], layers, groups.names, groups.heading)
    return picture.finished(cut_note(len(found), len(chosen)))


def _missing_remark(table: Table, counted: StackedBins) -> str:
    n_missing_cells = table.n_rows - int(counted.counts.sum())
    return f"({percent(n_missing_cells / table.n_rows)} missing)" if n_missing_cells else ""


def _distribution(table: Table, j: int, n_bins: int) -> StackedBins | Bars:
    if table.kind(j) == "numeric" and table.values(j).dtype != bool:
        return _binned(table, j, n_bins)[0]
    tally = LabelCounts.of(table, j)
    labels = tally.labels
    if len(labels) > 1 and (labels.dtype.kind == "M" or all(isinstance(x, date) for x in labels)):
        days = dates.date2num(labels)  # which cannot tell microseconds apart
        ends = days.min(), max(days.max(), days.min() + 1e-3 / _DAY)
        counts, edges = np.histogram(days, n_bins, ends, weights=tally.counts[1:])
        return StackedBins(counts[None], edges, kind="time")
    if len(labels) > 1 and (
        labels.dtype.kind == "m" or all(isinstance(x, timedelta) for x in labels)
    ):
        seconds = labels.astype("m8[us]") / np.timedelta64(1, "s")
        is_long = np.abs(seconds).max() >= 3 * _DAY
        lengths = seconds / _DAY if is_long else seconds
        counts, edges = np.histogram(lengths, n_bins, weights=tally.counts[1:])
        return StackedBins(counts[None], edges, "days" if is_long else "seconds")
    return _bars(tally, _MOST_LABELS, 18)


def _binned(
    table: Table, j: int, n_bins: int, groups: RowGroups | None = None
) -> tuple[StackedBins, float]:
    """Return the bins, and the value at their axis's zero."""
    with numbers(table, [j]) as (X, summary):
        values = dense(X)
        edges, kind = _edges(values, summary, n_bins)
        parts = [X.holding(values)]
        if groups:
            of_rows = to_backend(groups.of_rows, X.backend)
            parts = [X.holding(values[of_rows == g]) for g in range(len(groups.names))]
        # Not infinity: the op finds a bin at once only where the edges are even.
        bounds = np.append(edges[:-1], math.nextafter(max(edges[-1], summary.high[0]), math.inf))
        counts = np.array([to_host(count_between(part, bounds)) for part in parts])
    scale = Scale.of(summary)
    return StackedBins(counts, edges + scale.shift, scale.remark, kind), X.origin[0] - scale.shift


def _edges(values: Array, summary: Moments, n_bins: int) -> tuple[np.ndarray, str]:
    """Bins that held unequal numbers of integers would show teeth that the data does not have."""
    low, high = (summary.low[0], summary.high[0]) if summary.n_values[0] else (0.0, 0.0)
    pieces, floor = (values[rows] for rows in spans(len(values), _PIECE)), namespace(values).floor
    if max(high, -low) < 2**50 and not any((floor(piece) < piece).any() for piece in pieces):
        width = ceil_div(int(high - low) + 1, n_bins)
        return low - 0.5 + width * np.arange((high - low) // width + 2), "whole"
    if summary.is_constant[0]:
        return low + np.array([-0.5, 0.5]) * max(1, abs(low) / 10), "real"
    return np.linspace(low, high, n_bins + 1), "real"


def _bars(tally: LabelCounts, most: int, width: int) -> Bars:
    shown = tally.commonest(most)
    names, counts = [tally.name(code, width) for code in shown], tally.counts[shown].tolist()
    if rest := len(tally.labels) - len(shown):
        names.append(f"({rest:,} more)")
        counts.append(tally.counts[1:].sum() - sum(counts))
    if tally.counts[0]:
        names.append(tally.name(0))
        counts.append(tally.counts[0])
    return Bars(names, np.array(counts), int(tally.counts.sum()), len(shown), rest > 0)


def _draw_bars(ax: Axes, bars: Bars) -> None:
    colours = ["C0" if i < bars.n_labels else GREY for i in range(len(bars.names))]
    lengths, longest = bars.counts.copy(), bars.counts[: bars.n_labels].max(initial=0)
    if bars.has_rest and lengths[bars.n_labels] > longest:
        lengths[bars.n_labels] = 0  # its figures stay, and its bar would flatten all the others
    drawn = ax.barh(range(len(colours)), lengths, color=colours)
    texts = [f"{count:,} ({percent(count / bars.n_rows)})" for count in bars.counts]
    ax.bar_label(drawn, texts, padding=3, **SMALL)
    list_down(ax, bars.names)
    ax.set(xticks=[], xlim=(0, 1.5 * lengths.max()))
    ax.spines["bottom"].set_visible(False)


def _draw_bins(ax: Axes, bins: StackedBins, colours: list[str]) -> Sequence[Artist]:
    tops = bins.counts.cumsum(axis=0)
    layers = [
        ax.stairs(top, bins.edges, baseline=top - counts, fill=True, color=colour, alpha=0.85)
        for top, counts, colour in zip(tops, bins.counts, colours, strict=True)
    ]
    if bins.kind == "time":
        locator = dates.AutoDateLocator(minticks=2, maxticks=6)
        ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    elif bins.kind == "whole" and bins.edges[-1] - bins.edges[0] <= 10:
        ax.locator_params("x", integer=True, min_n_ticks=1, nbins=10)
        ax.vlines(bins.edges[1:-1], 0, tops[-1][1:], ax.get_facecolor(), linewidth=2)
    else:
        ax.locator_params("x", nbins=5)
    # A bin of a few rows among millions has no height, and is marked on the axis instead.
    faint = np.flatnonzero((tops[-1] > 0) & (tops[-1] < tops[-1].max() / 100))
    ink = colours[0] if len(colours) == 1 else GREY
    ax.hlines(0 * faint, bins.edges[faint], bins.edges[faint + 1], ink, linewidth=3)
    ax.set_ylim(0, 1.05 * max(tops.max(), 1))
    ax.set_xlabel(bins.remark, **SMALL)
    count_along(ax.yaxis)
    return layers
