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
    # Each row may have one duplicate, and that pair is no matter of chance.
    rates = np.maximum(tally / max(tally.sum(), 1) - 1 / (n - 1), _LEAST_PAIRS / n)
    rates[DIFFERENT] = max(1 - rates[:DIFFERENT].sum(), AMONG_DUPLICATES[DIFFERENT])
    return rates


def rates_given(anchor: Field, fields: Sequence[Field], rates: np.ndarray) -> np.ndarray:
    """For each field and level, the rate among unrelated rows that agree in `anchor`.

    It is 0 where that is no more than the field's usual rate. Some rows that agree in `anchor`
    are duplicates, but no more of them than also agree in the other telling columns.
    """
    a, b, duplicates = _agreeing(anchor)
    tallies = np.array([_tally(field, a, b) for field in fields])
    n_pairs = tallies.sum(axis=1, keepdims=True)
    seen = tallies / np.maximum(n_pairs, 1)
    by_chance, agreed = (part[:, :SIMILAR].sum(axis=1) for part in (rates, seen))
    can_vouch = (by_chance < _TELLING) & (n_pairs[:, 0] >= _ENOUGH)
    can_vouch &= [field is not anchor for field in fields]
    bounds = np.sort((agreed - by_chance)[can_vouch] / (_LEAST_AGREEMENT - by_chance[can_vouch]))
    # The second lowest, since one column may differ in all duplicates, as a time of entry does.
    if len(bounds) > 1:
        duplicates = min(duplicates, max(bounds[1], 0))
    given = np.zeros((len(fields), MISSING + 1))
    if duplicates < 0.5:
        unrelated = np.minimum((seen - duplicates * AMONG_DUPLICATES) / (1 - duplicates), 1)
        noise = 3 * np.sqrt(np.maximum(seen, rates) * (1 - rates) / np.maximum(n_pairs, 1))
        given[:, :DIFFERENT] = np.where(unrelated > 1.25 * rates + noise, unrelated, 0)[:, :DIFFERENT]
    return given


def _agreeing(field: Field) -> tuple[Array, Array, float]:
    """Some rows, for each one that agrees with it, and the most that duplicates can be of these."""
    xp, rng = field.xp, np.random.default_rng(0)
    ends = field.counts.cumsum().astype(np.int64)
    codes = np.repeat(np.arange(len(ends)), field.counts.astype(np.int64))
    lowest, highest = field.reach()
    low, high = ends[np.maximum(lowest - 1, 0)][codes], ends[highest][codes]
    a = rng.permutation(np.flatnonzero(high - low > 1))[:_NEIGHBOURS]
    n_others = high[a] - low[a] - 1
    b = low[a] + rng.integers(n_others)
    b += b >= a
    rows = xp.argsort(field.codes, kind="stable")[len(field.codes) - len(codes) :]
    share = np.minimum(_MOST_DUPLICATES / n_others, 1).mean() if len(a) else 1
    return rows[xp.asarray(a)], rows[xp.asarray(b)], float(share)
