"""How often unrelated rows agree, measured on a table that holds duplicates too."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cuprep.cleaning.linkage.field import CLOSE, DIFFERENT, EQUAL, MISSING, SIMILAR, Field
from cuprep.cleaning.linkage.orders import sorted_by
from cuprep.cleaning.linkage.texts import LEAST_COSINE, Phrases
from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.transfer import to_host

AMONG_DUPLICATES = np.array([0.75, 0.1, 0.07, 0.08])
"""How often a column of two duplicates is equal, close, similar and different."""

_SAMPLE = 2**15  # pairs at a time
_COSINES = 17
_ENOUGH = 20  # pairs at a level, to know its rate
_LEAST_PAIRS = 0.02  # a row, that agree at any level by chance
_LEAST_ACROSS = 0.001  # and that are worded alike in two tables, each with a style of its own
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


def _samples(field: Field, sides: Array | None) -> Iterator[tuple[Array, Array]]:
    """Pairs of rows that have a value: all in a short column, and else up to two a row.

    With `sides`, a pair has a row of each.
    """
    xp, rng = field.xp, np.random.default_rng(0)
    left = right = rows = xp.flatnonzero(field.codes)
    if sides is not None:
        left, right = rows[~sides[rows]], rows[sides[rows]]
    shape = len(left), len(right)
    is_short = shape[0] * shape[1] <= _SAMPLE * (2 if sides is None else 1)
    for _ in spans(1 if is_short else 2 * len(rows), _SAMPLE):
        if is_short:
            a, b = (
                np.triu_indices(len(rows), 1) if sides is None else np.indices(shape).reshape(2, -1)
            )
        else:
            a, b = (
                rng.integers(shape[0], size=_SAMPLE),
                rng.integers(sides is None, shape[1], size=_SAMPLE),
            )
            b = (a + b) % shape[1]
        if len(a):
            yield left[xp.asarray(a)], right[xp.asarray(b)]


def _n_partners(field: Field, sides: Array | None) -> float:
    """The rows that one of a pair is chosen from. Its duplicate may be one of them."""
    n_right = 0 if sides is None else int((sides & (field.codes > 0)).sum())
    return max(field.n_present - max(min(n_right, field.n_present - n_right), 1), 1)


def _sampled_pairs(field: Field, sides: Array | None = None) -> np.ndarray:
    """The pairs at each level but MISSING, of enough to know their rates."""
    tally = np.zeros(MISSING)
    for left, right in _samples(field, sides):
        tally += np.bincount(_levels(field, left, right), minlength=MISSING)
        if tally[CLOSE:DIFFERENT].min() >= _ENOUGH or tally[EQUAL] > 100 * _ENOUGH:
            break
    return tally


def rarity_by_cosine(field: Phrases, sides: Array | None) -> tuple[np.ndarray, np.ndarray]:
    """Some cosines, and minus the log of the chance that unrelated texts are as alike.

    Each row may have one duplicate. So from where pairs are as rare as that, the rarity is taken
    to rise evenly to its greatest.
    """
    n, cosines = _n_partners(field, sides), np.linspace(LEAST_COSINE, 1, _COSINES)
    above, n_pairs = np.zeros(len(cosines)), 1
    for left, right in _samples(field, sides):
        a, b = field.at(left), field.at(right)
        found = np.sort(field.grams.cosines(a, b)[a != b])
        above, n_pairs = above + len(found) - found.searchsorted(cosines), n_pairs + len(a)
    chances = above / n_pairs - 1 / n
    is_known = chances >= 1 / n
    is_known[0] = True
    least = _LEAST_PAIRS if sides is None else _LEAST_ACROSS
    rarity = -np.log(np.append(np.maximum(chances[is_known], 1 / n), least / n))
    # Duplicates are taken to be spread evenly over the orders of magnitude of that chance.
    return np.append(cosines[is_known], 1), rarity - np.log(rarity[-1] - rarity[0])


def has_many_slips(field: Field) -> bool:
    """Whether more of its values lie a slip apart than typing explains, as issued codes do."""
    n, tally = field.n_present, _sampled_pairs(field)
    n_pairs = tally[CLOSE:DIFFERENT].sum() / max(tally.sum(), 1) * n * (n - 1) / 2
    return bool(n_pairs > max(_MOST_SLIPS * n, 2))


def chance_rates(field: Field, sides: Array | None) -> np.ndarray:
    """The share of unrelated pairs at each level."""
    n, tally = max(field.n_present, 2), field.all_pairs()
    tally = _sampled_pairs(field, sides) if tally is None else tally
    # Each row may have one duplicate, which is no matter of chance. Few are merely similar.
    duplicates = np.array([1, 1, AMONG_DUPLICATES[SIMILAR], 0]) / _n_partners(field, sides)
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
    keys = {j: _vouching_levels(x, rates[j]) for j, x in enumerate(fields) if x.is_key}
    for k, sample in enumerate(samples):
        found = _among_unrelated(sample, tallies[:, k, :MISSING], rates, keys)
        given[sample.anchor, :, sample.level, :DIFFERENT] = found[:, :DIFFERENT]
    return given


def _vouching_levels(key: Field, rates: np.ndarray) -> int:
    """Where keys lie a slip apart by chance, only equal ones vouch. Similar phrases never do."""
    n_levels = SIMILAR if isinstance(key, Phrases) else DIFFERENT
    return CLOSE if rates[CLOSE:n_levels].sum() * len(key.codes) >= 1 else n_levels


def _among_unrelated(
    sample: _Agreeing, tallies: np.ndarray, rates: np.ndarray, keys: dict[int, int]
) -> np.ndarray:
    """Some of the pairs are duplicates, but no more than also agree in the telling columns."""
    n_pairs = tallies.sum(axis=1, keepdims=True)
    seen = tallies / np.maximum(n_pairs, 1)
    by_chance, agreed = (part[:, :SIMILAR].sum(axis=1) for part in (rates, seen))
    # The few pairs that both have a mostly empty column may be of one source, and are no guide.
    can_vouch = (by_chance < _TELLING) & (n_pairs[:, 0] >= max(_ENOUGH, len(sample.left) / 4))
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
        for key in filter(can_vouch.__getitem__, keys):
            excess = (seen[key] - rates[key])[: keys[key]].sum()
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
