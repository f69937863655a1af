"""Numeric columns that are constant, strongly correlated, or combinations of others."""

import numpy as np

from cuprep.integration.redundant.chance import least_correlation, reason_if_constant
from cuprep.integration.redundant.columns import Bulk, Columns, pairs_of
from cuprep.integration.redundant.combinations import Combinations
from cuprep.tables import Table
from cuprep_kernels.moments import moments
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense
from cuprep_kernels.scatter import require_room_for_pairs

_NAMED_TERMS = 8


def redundant_numbers(table: Table, positions: list[int], threshold: float) -> dict[int, str]:
    """Columns are judged in their order, each against the earlier ones that are kept."""
    chosen = None if len(positions) == table.n_columns else positions
    reasons = {}
    with table.numbers(len(positions), columns=chosen, allow_missing=True) as X:
        require_room_for_pairs(X)
        summary = table.summary(X, columns=chosen, allow_missing=True)
        columns = Columns(X, summary, _epsilons(X))
        partners, combinations = _partners(columns, threshold), Combinations(columns)
        is_flat, is_kept = summary.is_constant, np.zeros(X.n_columns, bool)
        for j, position in enumerate(positions):
            if is_flat[j]:
                if summary.n_values[j] in (0, X.n_rows):
                    reasons[position] = reason_if_constant(summary.n_values[j])
            elif (found := partners[j] & is_kept).any():
                i = int(found.argmax())
                r = columns.pairs.correlations[i, j]
                reasons[position] = f"correlated with {table.label(positions[i])} (r = {r:.3f})"
            elif terms := combinations.terms_of(j, is_kept):
                named = ", ".join(table.label(positions[i]) for i in terms[:_NAMED_TERMS])
                rest = f" and {len(terms) - _NAMED_TERMS} more" * (len(terms) > _NAMED_TERMS)
                reasons[position] = f"a linear combination of {named}{rest}"
            else:
                is_kept[j] = True
    return reasons


def _epsilons(X: Matrix) -> np.ndarray:
    """The relative rounding of each column, as its caller holds it."""
    held = X.data if isinstance(X.data, tuple) else [X.data]
    each = [np.finfo(c.dtype if c.dtype.kind == "f" else np.float64).eps for c in held]
    return np.broadcast_to(np.maximum(each, np.finfo(np.float64).eps), X.n_columns)


def _partners(columns: Columns, threshold: float) -> np.ndarray:
    """Entry (j, i) says that the earlier column i can stand for column j."""
    correlations = columns.pairs.correlations
    partners = np.tril((np.abs(correlations) > threshold) & columns.covers.T, -1)
    involved = np.flatnonzero(partners.any(axis=0) | partners.any(axis=1))
    if not len(involved):
        return partners
    trimmed, bulks = _without_outliers(columns, involved)
    counts, inner = pairs_of(trimmed, moments(trimmed))
    needed, among = columns.needed_evidence, np.ix_(involved, involved)
    is_sound = np.array([bulk.evidence >= needed and not bulk.is_serial for bulk in bulks])
    # Trimming the ends of a sound relation weakens it a little, so less is asked of what is left.
    least = np.maximum(least_correlation(counts, needed), threshold**3)
    partners[among] &= (inner * np.sign(correlations[among]) > least) & is_sound & is_sound[:, None]
    return partners


def _without_outliers(columns: Columns, which: np.ndarray) -> tuple[Matrix, list[Bulk]]:
    """A copy of these columns, with gaps for the values outside each one's bulk."""
    cells = dense(columns.some(which)).copy("F")
    bulks = [columns.bulk(j, values) for j, values in zip(which.tolist(), cells.T, strict=True)]
    for values, bulk in zip(cells.T, bulks, strict=True):
        values[(values < bulk.low) | (values > bulk.high)] = np.nan
    return Matrix.of(cells), bulks
