"""How often unrelated rows agree, measured on a table that holds duplicates too."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cuprep.cleaning.linkage.field import CLOSE, DIFFERENT, EQUAL, MISSING, SIMILAR, Field
from cuprep.cleaning.linkage.records import sorted_by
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
_MOST_SLIPS = 0.1  # a row, in a column of codes
_OUTVOTING = 6  # columns must vouch for pairs that a key tells apart
_RARE = 0.02  # and each must be equal by chance less often than this


class _Agreeing(NamedTuple):
    """A sample of the pairs of rows that are at one level in one field."""

    anchor: int
    level: int
    left: Array
    right: Array
    duplicates: float  # the largest share of them that can be


def _levels(field: Field, left: Array, right: Array) -> np.ndarray:
    return to_host(field.levels(field.at(left), field.at(right)))


def _sampled_pairs(field: Field) -> np.ndarray:
    """The pairs at each level but MISSING, of all in a short column and else of enough."""
    rows = field.xp.flatnonzero(field.codes)

    def tally_of(*places: np.ndarray) -> np.ndarray:
        sides = (rows[field.xp.asarray(side)] for side in places)
        return np.bincount(_levels(field, *sides), minlength=MISSING)

    n, tally, rng = len(rows), np.zeros(MISSING), np.random.default_rng(0)
    if n * (n - 1) // 2 <= _SAMPLE:
        return tally_of(*np.triu_indices(n, 1)) if n > 1 else tally
    for _ in spans(2 * n, _SAMPLE):
        a = rng.integers(n, size=_SAMPLE)
        tally += tally_of(a, (a + rng.integers(1, n, size=_SAMPLE)) % n)
        if tally[CLOSE:DIFFERENT].min() >= _ENOUGH or tally[EQUAL] > 100 * _ENOUGH:
            break
    return tally


def has_many_slips(field: Field) -> bool:
    """Whether more of its values lie a slip apart than typing explains, as issued codes do."""
    n, tally = field.n_present, _sampled_pairs(field)
    n_pairs = tally[CLOSE:DIFFERENT].sum() / max(tally.sum(), 1) * n * (n - 1) / 2
    return bool(n_pairs > max(_MOST_SLIPS * n, 2))


def chance_rates(field: Field) -> np.ndarray:
    """The share of unrelated pairs at each level."""
    n, tally = max(field.n_present, 2), field.all_pairs()
    tally = _sampled_pairs(field) if tally is None else tally
    # Each row may have one duplicate, which is no matter of chance. Few are merely similar.
    duplicates = np.array([1, 1, AMONG_DUPLICATES[SIMILAR], 0]) / (n - 1)
    rates = np.maximum(tally / max(tally.sum(), 1) - duplicates, _LEAST_PAIRS / n)
    rates[DIFFERENT] = max(1 - rates[:DIFFERENT].sum(), AMONG_DUPLICATES[DIFFERENT])
    return rates


def rates_given(fields: Sequence[Field], n_anchors: int, rates: np.ndarray) -> np.ndarray:
    """How often unrelated rows are at a level in a field, given their level in one of the first.

    By that anchor, the field, the anchor's level and the field's. It is 0 where that is no more
    than the field's usual rate.
    """
    anchors = fields[:n_anchors]
    given = np.zeros((len(anchors), len(fields), MISSING + 1, MISSING + 1))
    samples = [each for i, field in enumerate(anchors) for each in _agreeing(field, i)]
    if not samples:
        return given
    left = fields[0].xp.concatenate([sample.left for sample in samples])
    right = fields[0].xp.concatenate([sample.right for sample in samples])
    shape = len(samples), MISSING + 1
    starts = np.repeat(np.arange(len(samples)) * shape[1], [len(x.left) for x in samples])
    tallies = np.array(
        [
            np.bincount(starts + _levels(field, left, right), minlength=shape[0] * shape[1])
            for field in fields
        ]
    ).reshape(-1, *shape)
    is_key = np.array([field.is_key for field in fields])
    is_crowded = rates[:, CLOSE:DIFFERENT].sum(axis=1) * len(fields[0].codes) >= 1
    for k, sample in enumerate(samples):
        found = _among_unrelated(sample, tallies[:, k, :MISSING], rates, is_key, is_crowded)
        given[sample.anchor, :, sample.level, :DIFFERENT] = found[:, :DIFFERENT]
    return given


def _among_unrelated(
    sample: _Agreeing,
    tallies: np.ndarray,
    rates: np.ndarray,
    is_key: np.ndarray,
    is_crowded: np.ndarray,
) -> np.ndarray:
    """Some of the pairs are duplicates, but no more than also agree in the telling columns."""
    n_pairs = tallies.sum(axis=1, keepdims=True)
    seen = tallies / np.maximum(n_pairs, 1)
    by_chance, agreed = (part[:, :SIMILAR].sum(axis=1) for part in (rates, seen))
    can_vouch = (by_chance < _TELLING) & (n_pairs[:, 0] >= _ENOUGH)
    can_vouch[sample.anchor], duplicates = False, sample.duplicates
    bounds = (agreed - by_chance)[can_vouch] / (_LEAST_AGREEMENT - by_chance[can_vouch])
    # Not the lowest: a few columns may differ in all duplicates, as a time of entry does.
    if len(bounds) > 1:
        duplicates = min(duplicates, max(np.sort(bounds)[max((len(bounds) - 1) // 3, 1)], 0))
    # But cars of one model agree in all but their plates, so it takes many to outvote a key.
    if (
        np.count_nonzero((bounds >= duplicates / 2) & (rates[can_vouch, EQUAL] < _RARE))
        < _OUTVOTING
    ):
        for key in np.flatnonzero(is_key & can_vouch):
            # Where keys lie a slip apart by chance, only equal ones vouch.
            n_levels = CLOSE if is_crowded[key] else DIFFERENT
            excess = (seen[key] - rates[key])[:n_levels].sum()
            duplicates = min(duplicates, max(excess / _LEAST_AGREEMENT, 0))
    if duplicates >= 0.5:
        return np.zeros_like(seen)
    unrelated = (seen - duplicates) / (1 - duplicates)  # at whichever level the duplicates are
    noise = 3 * np.sqrt(np.maximum(seen, rates) * (1 - rates) / np.maximum(n_pairs, 1))
    return np.where(unrelated > 1.25 * rates + noise, unrelated, 0)


def _agreeing(field: Field, anchor: int) -> Iterator[_Agreeing]:
    """The equal pairs and the close ones, where there are enough."""
    xp, rng = field.xp, np.random.default_rng(0)
    counts = field.counts.astype(np.int64)
    ends = counts.cumsum()
    starts = ends - counts
    rows = sorted_by([field.codes])[len(field.codes) - int(ends[-1]) :]
    # Positions count along the sorted cells. Each one's partner is drawn from a range around it.
    drawn = rng.choice(ends[-1], min(ends[-1], 16 * _NEIGHBOURS), replace=False)
    code_at = np.arange(len(counts)).repeat(counts)

    def sample(level: int, a: np.ndarray) -> _Agreeing:
        codes = code_at[a]
        lowest, highest = (codes, codes) if level == EQUAL else field.around(codes)
        skipped = (a, a + 1) if level == EQUAL else (starts[codes], ends[codes])
        n_others = ends[highest] - starts[lowest] - (skipped[1] - skipped[0])
        b = starts[lowest] + rng.integers(np.maximum(n_others, 1))
        b = np.where(n_others > 0, b + (b >= skipped[0]) * (skipped[1] - skipped[0]), a)
        left, right = rows[xp.asarray(a)], rows[xp.asarray(b)]
        kept = np.flatnonzero((_levels(field, left, right) == level) & (n_others > 0))[:_NEIGHBOURS]
        share = np.minimum(_MOST_DUPLICATES / n_others[kept], 1).sum() / max(len(kept), 1)
        return _Agreeing(anchor, level, left[xp.asarray(kept)], right[xp.asarray(kept)], share)

    for level in (EQUAL, CLOSE) if counts.max() > 1 else (CLOSE,):
        usable = drawn[counts[code_at[drawn]] > 1] if level == EQUAL else drawn
        found = sample(level, first := usable[: _NEIGHBOURS * 9 // 8])  # which mostly gives enough
        if len(found.left) < _NEIGHBOURS and len(first) < len(usable):
            found = sample(level, usable)
        if len(found.left) >= _ENOUGH:
            yield found
