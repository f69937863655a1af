"""Nominal columns that are constant, or that split the rows as an earlier one does."""

import numpy as np
from scipy import special

from cuprep.integration.redundant.chance import needed_evidence, orderings, reason_if_constant
from cuprep.tables import Table
from cuprep.tables.identifiers import code_counts, is_identifier
from cuprep.tables.nominal import coded
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host


def redundant_categories(table: Table, columns: list[int]) -> dict[int, str]:
    reasons, needed = {}, needed_evidence(len(columns))
    alike: dict[bytes, list[tuple[int, Array]]] = {}
    with coded(table, columns=columns) as (all_codes, _):
        for j, codes in zip(columns, all_codes, strict=True):
            counts = code_counts(codes)
            sizes = np.sort(counts[counts > 0])
            if len(sizes) == 1:
                reasons[j] = reason_if_constant(table.n_rows - counts[0])
            elif not is_identifier(counts) and _splits(sizes) >= needed:
                alike.setdefault(sizes.tobytes(), []).append((j, codes))
        for group in alike.values():
            if len(group) > 1:
                for j, i in _twins(group).items():
                    reasons[j] = f"the same categories as {table.label(i)}"
    return reasons


def _splits(sizes: np.ndarray) -> float:
    """`orderings`, where categories of one size can swap their labels."""
    return orderings(sizes) - special.gammaln(np.unique(sizes, return_counts=True)[1] + 1).sum()


def _twins(group: list[tuple[int, Array]]) -> dict[int, int]:
    """For each column that has one, the earlier column that it repeats.

    Twins have the same totals of any row weights, so a column meets only its likely twins.
    """
    xp, n_rows = namespace(group[0][1]), len(group[0][1])
    weights = xp.asarray(np.random.default_rng(0).integers(1, 2**21, n_rows).astype(np.float64))
    twins = {}
    kept: dict[bytes, list[tuple[int, Array]]] = {}
    for j, codes in group:
        totals = to_host(xp.bincount(codes, weights))
        earlier = kept.setdefault(np.sort(totals[totals > 0]).tobytes(), [])
        twin = next((i for i, other in earlier if _determines(other, codes)), None)
        if twin is None:
            earlier.append((j, codes))
        else:
            twins[j] = twin
    return twins


def _determines(a: Array, b: Array) -> bool:
    """Whether each code of `a` goes with one of `b`, and a gap in `a` only with a gap."""
    partners = namespace(a).zeros(int(a.max()) + 1, b.dtype)
    partners[a] = b
    partners[0] = 0
    return bool((partners[a] == b).all())
