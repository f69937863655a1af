"""How often unrelated rows agree, measured on a table that holds duplicates too."""

from collections.abc import Sequence

import numpy as np

from cuprep.cleaning.linkage.field import CLOSE, DIFFERENT, EQUAL, MISSING, SIMILAR, Field
from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.transfer import to_host

AMONG_DUPLICATES = np.array([0.75, 0.1, 0.07, 0.08])
"""How often a column of two duplicates is equal, close, similar and different."""

_SAMPLE = 2**15  # pairs at a time
_ENOUGH = 20  # pairs at a level, to know its rate
_LEAST_PAIRS = 0.02  # a row, that agree at any level by chance
_NEIGHBOURS = 2**10  # pairs that agree in a column
_MOST_DUPLICATES = 10  # of a row, on average
_TELLING = 0.25  # a column that agrees by chance more often cannot vouch for a pair
_LEAST_AGREEMENT = 0.6  # of duplicates, in a column that can


def _tally(field: Field, a: Array, b: Array) -> np.ndarray:
    """The pairs at each level, but for MISSING."""
    levels = field.levels(field.cells(a), field.cells(b))
    return np.bincount(to_host(levels), minlength=MISSING)[:MISSING]


def chance_rates(field: Field) -> np.ndarray:
    """The share of unrelated pairs at each level."""
    rows = field.xp.flatnonzero(field.codes)
    n, tally = max(len(rows), 2), np.zeros(MISSING)
    if len(rows) > 1 and n * (n - 1) // 2 <= _SAMPLE:
        tally += _tally(field, *(rows[field.xp.asarray(side)] for side in np.triu_indices(n, 1)))
    elif len(rows) > 1:
        rng = np.random.default_rng(0)
        for _ in spans(2 * n, _SAMPLE):
            a = rng.integers(n, size=_SAMPLE)
            b = (a + rng.integers(1, n, size=_SAMPLE)) % n
            tally += _tally(field, rows[field.xp.asarray(a)], rows[field.xp.asarray(b)])
            if tally[CLOSE:DIFFERENT].min() >= _ENOUGH or tally[EQUAL] > 100 * _ENOUGH:
                break
    # Each row may have one duplicate, which is no matter of chance. Few are merely similar.
    duplicates = np.array([1, 1, AMONG_DUPLICATES[SIMILAR], 0]) / (n - 1)
    rates = np.maximum(tally / max(tally.sum(), 1) - duplicates, _LEAST_PAIRS / n)
    rates[DIFFERENT] = max(1 - rates[:DIFFERENT].sum(), AMONG_DUPLICATES[DIFFERENT])
    return rates


def rates_given(
    anchor: Field, level: int, fields: Sequence[Field], rates: np.ndarray
) -> np.ndarray:
    """For each field and level, the rate among unrelated rows at `level` in `anchor`.

    It is 0 where that is no more than the field's usual rate. Some rows that agree in `anchor`
    are duplicates, but no more of them than also agree in the other telling columns.
    """
    a, b, duplicates = _agreeing(anchor, level)
    given = np.zeros((len(fields), MISSING + 1))
    if len(a) < _ENOUGH:
        return given
    tallies = np.array([_tally(field, a, b) for field in fields])
    n_pairs = tallies.sum(axis=1, keepdims=True)
    seen = tallies / np.maximum(n_pairs, 1)
    by_chance, agreed = (part[:, :SIMILAR].sum(axis=1) for part in (rates, seen))
    can_vouch = (by_chance < _TELLING) & (n_pairs[:, 0] >= _ENOUGH)
    can_vouch &= [field is not anchor for field in fields]
    bounds = np.sort((agreed - by_chance)[can_vouch] / (_LEAST_AGREEMENT - by_chance[can_vouch]))
    # Not the lowest: a few columns may differ in all duplicates, as a time of entry does.
    if len(bounds) > 1:
        duplicates = min(duplicates, max(bounds[max((len(bounds) - 1) // 3, 1)], 0))
    if duplicates < 0.5:
        unrelated = (seen - duplicates) / (1 - duplicates)  # at whichever level the duplicates are
        noise = 3 * np.sqrt(np.maximum(seen, rates) * (1 - rates) / np.maximum(n_pairs, 1))
        given[:, :DIFFERENT] = np.where(unrelated > 1.25 * rates + noise, unrelated, 0)[
            :, :DIFFERENT
        ]
    return given


def _agreeing(field: Field, level: int) -> tuple[Array, Array, float]:
    """A sample of the pairs at this level, and the largest share of them that can be duplicates."""
    xp, rng = field.xp, np.random.default_rng(0)
    ends = field.counts.cumsum().astype(np.int64)
    starts = ends - field.counts.astype(np.int64)
    # Positions count along the sorted cells. Each one's partner is drawn from a range around it.
    a = rng.permutation(ends[-1])[: 16 * _NEIGHBOURS]
    codes = ends.searchsorted(a, "right")
    lowest, highest = (codes, codes) if level == EQUAL else field.around(codes)
    skipped = (a, a + 1) if level == EQUAL else (starts[codes], ends[codes])
    n_others = ends[highest] - starts[lowest] - (skipped[1] - skipped[0])
    b = starts[lowest] + rng.integers(np.maximum(n_others, 1))
    b = np.where(n_others > 0, b + (b >= skipped[0]) * (skipped[1] - skipped[0]), a)
    rows = xp.argsort(field.codes, kind="stable")[len(field.codes) - int(ends[-1]) :]
    left, right = rows[xp.asarray(a)], rows[xp.asarray(b)]
    levels = to_host(field.levels(field.cells(left), field.cells(right)))
    kept = np.flatnonzero((levels == level) & (n_others > 0))[:_NEIGHBOURS]
    share = np.minimum(_MOST_DUPLICATES / n_others[kept], 1).mean() if len(kept) else 1
    return left[xp.asarray(kept)], right[xp.asarray(kept)], float(share)
