"""Nominal columns that are constant, or that split the rows as an earlier one does."""

import numpy as np
from scipy import special

from cuprep.data.identifiers import code_counts, is_identifier
from cuprep.data.nominal import coded
from cuprep.data.sources import Source
from cuprep.integration.redundant.chance import needed_evidence, orderings, reason_if_constant
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host


def redundant_categories(
    source: Source, columns: list[int], numbers: list[int]
) -> tuple[dict[int, str], set[int]]:
    """The reasons for drops, and the columns that stand for the dropped ones.

    Of the `numbers`, those that could be a category's code take part.
    """
    table, reasons = source.table, {}
    twins: dict[int, int] = {}
    alike: dict[bytes, list[tuple[int, Array]]] = {}
    with coded(table, columns=columns) as (all_codes, _):
        counted = {
            j: (codes, code_counts(codes)) for j, codes in zip(columns, all_codes, strict=True)
        }
        for j, (_, counts) in list(counted.items()):
            if np.count_nonzero(counts) == 1:
                reasons[j] = reason_if_constant(table.n_rows - counts[0])
            if j in reasons or is_identifier(counts):
                del counted[j]
        for j, (codes, counts) in counted.items():
            alike.setdefault(_sizes(counts).tobytes(), []).append((j, codes))
        n_labels = set()
        for key, group in list(alike.items()):  # only columns with the same sizes can coincide
            counts = counted[group[0][0]][1]
            if _splits(_sizes(counts)) < needed_evidence(len(group)):
                del alike[key]
            else:
                n_labels |= {int(np.count_nonzero(counted[j][1][1:])) for j, _ in group}
        for j in _possible_codes(source, numbers, n_labels):
            with coded(table, columns=[j]) as ([codes], _):
                if peers := alike.get(_sizes(code_counts(codes)).tobytes()):
                    peers.append((j, codes.copy()))
        for group in alike.values():
            if len(group) > 1:
                twins |= _twins(sorted(group, key=lambda member: member[0]))
    twins = {j: i for j, i in twins.items() if i in counted or j in counted}
    reasons |= {j: f"the same categories as {table.label(i)}" for j, i in twins.items()}
    return reasons, set(twins.values())


def _sizes(counts: np.ndarray) -> np.ndarray:
    return np.sort(counts[counts > 0])


def _possible_codes(source: Source, numbers: list[int], n_labels: set[int]) -> list[int]:
    """The columns whose range holds just as many whole numbers as some category has labels."""
    if not numbers or not n_labels:
        return []
    source.numbers(numbers, len(numbers))
    summary = source.summary(numbers, allow_missing=True)
    ends = zip(numbers, summary.low.tolist(), summary.high.tolist(), strict=True)
    return [
        j for j, low, high in ends if low < high and low % 1 == 0 and high - low + 1 in n_labels
    ]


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
    """Whether each code of `a` goes with one of `b`, and `b` is missing wherever `a` is."""
    partners = namespace(a).zeros(int(a.max()) + 1, b.dtype)
    partners[a] = b
    partners[0] = 0
    return bool((partners[a] == b).all())
