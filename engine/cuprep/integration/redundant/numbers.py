"""Numeric columns that are constant, strongly correlated, or combinations of others."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from cuprep.data.headings import is_numbering, names_codes, names_rows
from cuprep.data.selection import unless_all
from cuprep.data.sources import Source
from cuprep.integration.redundant.chance import (
    least_correlation,
    needed_evidence,
    needed_rows,
    reason_if_constant,
)
from cuprep.integration.redundant.columns import Bulk, Columns, pairs_of
from cuprep.integration.redundant.combinations import Combinations
from cuprep_kernels.moments import moments
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense
from cuprep_kernels.scatter import require_room_for_pairs

_NAMED_TERMS = 8
_CIRCLE = 64  # columns that are correlated again at once, unless more hang together


def redundant_numbers(
    source: Source, positions: list[int], threshold: float, needed: set[int]
) -> dict[int, str]:
    """Columns are judged in their order, each against the earlier ones that are kept.

    Those at the `needed` positions stand for a dropped category, so they stay.
    """
    table = source.table
    chosen = unless_all(table, positions)
    reasons = {}
    X = source.numbers(chosen, len(positions))
    require_room_for_pairs(X)
    summary = source.summary(chosen, allow_missing=True)
    epsilons = _epsilons(source.schema.matrix(chosen) if source.is_streamed else X)
    columns = Columns(X, summary, epsilons, source, positions)
    names = [str(table.names[j]) if table.names else "" for j in positions]
    is_flat, is_kept = summary.is_constant, np.zeros(X.n_columns, bool)
    numbers_rows = np.array([_numbers_rows(columns, j, name) for j, name in enumerate(names)])
    partners = _partners(columns, numbers_rows, threshold)
    # A row number stands only for another: a year that goes up with it is still a year.
    of_data = Combinations(columns)
    of_rows = Combinations(columns) if numbers_rows.any() else of_data
    for j, position in enumerate(positions):
        if is_flat[j]:
            if summary.n_values[j] in (0, X.n_rows):
                reasons[position] = reason_if_constant(summary.n_values[j])
        elif position in needed:
            is_kept[j] = True
        elif (i := _first_partner(columns, j, partners[j] & is_kept)) is not None:
            r = columns.pairs.correlations[i, j]
            reasons[position] = f"correlated with {table.label(positions[i])} (r = {r:.3f})"
        elif terms := (
            of_rows.terms_of(j, is_kept)
            if numbers_rows[j]
            else of_data.terms_of(j, is_kept & ~numbers_rows)
        ):
            named = ", ".join(table.label(positions[i]) for i in terms[:_NAMED_TERMS])
            rest = f" and {len(terms) - _NAMED_TERMS} more" if len(terms) > _NAMED_TERMS else ""
            reasons[position] = f"a linear combination of {named}{rest}"
        else:
            is_kept[j] = True
    return reasons


def _numbers_rows(columns: Columns, j: int, name: str) -> bool:
    is_named = names_rows(name) or names_codes(name) or is_numbering(name)
    return is_named and not columns.summary.is_constant[j] and columns.bulk(j).is_serial


def _epsilons(X: Matrix) -> np.ndarray:
    """The relative rounding of each column, as its caller holds it."""
    held = X.data if isinstance(X.data, tuple) else [X.data]
    each = [np.finfo(c.dtype if c.dtype.kind == "f" else np.float64).eps for c in held]
    return np.broadcast_to(np.maximum(each, np.finfo(np.float64).eps), X.n_columns)


def _partners(columns: Columns, numbers_rows: np.ndarray, threshold: float) -> np.ndarray:
    """Entry (j, i) says that the earlier column i can stand for column j."""
    correlations = columns.pairs.correlations
    partners = np.tril((correlations > threshold) | (correlations < -threshold), -1)
    partners[numbers_rows] = partners[:, numbers_rows] = False
    later, earlier = partners.nonzero()
    partners[later, earlier] = columns.covers[earlier, later] & (
        columns.summary.n_values[later] >= needed_rows(1)
    )
    for involved in _circles(partners):
        partners[np.ix_(involved, involved)] &= _hold_up(columns, involved, threshold)
    return partners


def _circles(partners: np.ndarray) -> list[np.ndarray]:
    """The columns that have partners, in small sets that part no pair."""
    involved = np.flatnonzero(partners.any(axis=0) | partners.any(axis=1))
    if len(involved) <= _CIRCLE:
        return [involved] if len(involved) else []
    _, labels = connected_components(partners[np.ix_(involved, involved)], directed=False)
    circles = (np.bincount(labels).cumsum() // _CIRCLE)[labels]
    return [involved[circles == each] for each in np.unique(circles)]


def _hold_up(columns: Columns, which: np.ndarray, threshold: float) -> np.ndarray:
    """For each pair of these columns, whether their correlation is more than an accident."""
    trimmed, bulks = _without_outliers(columns, which)
    counts, inner = pairs_of(trimmed, moments(trimmed))
    n_varying = int((~columns.summary.is_constant).sum())
    is_sound = np.array([bulk.evidence(1) >= needed_evidence(n_varying) for bulk in bulks])
    # Trimming the ends of a sound relation weakens it a little, so less is asked of what is left.
    least = np.maximum(least_correlation(counts, n_varying), threshold**3)
    signs = np.sign(columns.pairs.correlations[np.ix_(which, which)])
    return (inner * signs > least) & is_sound & is_sound[:, None]


def _first_partner(columns: Columns, j: int, is_partner: np.ndarray) -> int | None:
    for i in np.flatnonzero(is_partner).tolist():
        if not (_numbers_sorted_rows(columns, i, j) or _numbers_sorted_rows(columns, j, i)):
            return int(i)
    return None


def _numbers_sorted_rows(columns: Columns, serial: int, other: int) -> bool:
    """Whether one column only counts the rows of a table that is sorted by the other.

    Sorted values stray from a line by many steps. Noise of even half a step breaks the order.
    """
    r, n_rows = columns.pairs.correlations[serial, other], columns.pairs.counts[serial, other]
    if not columns.bulk(serial).is_serial or (1 - r * r) * n_rows**2 <= 2:
        return False
    xp, keys, values = columns.X.xp, columns.values(serial), columns.values(other)
    is_whole = ~(xp.isnan(keys) | xp.isnan(values))
    ordered = values[is_whole][xp.argsort(keys[is_whole])]
    return bool((ordered[1:] >= ordered[:-1]).all() or (ordered[1:] <= ordered[:-1]).all())


def _without_outliers(columns: Columns, which: np.ndarray) -> tuple[Matrix, list[Bulk]]:
    """Return a copy of these columns, with NaN for the values outside each one's bulk."""
    cells = dense(columns.some(which)).copy("F")
    bulks = [columns.bulk(j, values) for j, values in zip(which.tolist(), cells.T, strict=True)]
    for values, bulk in zip(cells.T, bulks, strict=True):
        values[(values < bulk.low) | (values > bulk.high)] = np.nan
    return Matrix.of(cells), bulks
