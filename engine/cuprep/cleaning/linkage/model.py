"""From columns to the probability that records match, within a table or across two."""

import math
from collections.abc import Sequence

import numpy as np

from cuprep.cleaning.linkage.evidence import MatchScorer
from cuprep.cleaning.linkage.field import DIFFERENT, Field
from cuprep.cleaning.linkage.groups import with_bridges_lowered
from cuprep.cleaning.linkage.quantities import Quantities
from cuprep.cleaning.linkage.records import RecordColumn
from cuprep.cleaning.linkage.search import search
from cuprep.cleaning.linkage.shares import Independent, OneToOne, match_chances
from cuprep.cleaning.linkage.texts import Phrases, text_field
from cuprep.cleaning.linkage.vectors import Vectors, coordinates
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host

_BELOW_ONE = 1 - 2**-53
_AS_ALIKE = 0.05  # a cosine that is less by no more than this
_LEAST_ODDS = -7  # in logs, of a pair that the table's own shares may yet show to match


def fields_of(columns: Sequence[RecordColumn], rows: Array) -> list[Field]:
    """These rows of the columns, as they are compared."""
    joined = coordinates(columns, rows)
    vectors: list[Field] = [Vectors([columns[j].codes[rows] for j in joined])] if joined else []
    return vectors + [
        (text_field if is_text else Quantities)(codes[rows], labels)
        for j, (codes, labels, is_text) in enumerate(columns)
        if j not in joined
    ]


def matches(
    fields: Sequence[Field],
    matching: Independent | OneToOne,
    threshold: float,
    window: int,
    keys: Sequence[Sequence[Array]] = (),
    sides: Array | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs of records that reach the threshold, and their scores.

    `fields` come with the most distinctive first. With `sides`, a pair's left record is first.
    """
    scorer = MatchScorer(fields, sides)
    least = min(math.log(threshold), _LEAST_ODDS) - matching.prior
    pairs = search(scorer, keys, window, least, sides)
    pairs = pairs.take(np.flatnonzero((pairs.levels < DIFFERENT).any(axis=0)))
    if sides is not None:
        ends = np.stack([pairs.a, pairs.b])
        pairs.a[:], pairs.b[:] = np.where(to_host(sides)[pairs.a], ends[::-1], ends)
    for field, levels, rarity in zip(fields, pairs.levels, pairs.rarity, strict=True):
        if isinstance(field, Phrases):
            at = np.flatnonzero(levels < DIFFERENT)
            rarity[at] = np.minimum(rarity[at], _rarity_nearby(field, pairs.a[at], pairs.b[at]))
    key_fields = [j for j, field in enumerate(fields) if field.is_key or j == 0]
    scores = match_chances(pairs, scorer.shares, scorer.rates, key_fields, matching)
    scores = np.minimum(scores, _BELOW_ONE)
    if sides is None:
        scores = with_bridges_lowered(pairs.a, pairs.b, scores)
    kept = scores >= threshold
    return pairs.a[kept], pairs.b[kept], scores[kept]


def _rarity_nearby(field: Phrases, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """As a common value says less, so does a likeness that these records have with others too."""
    starts = 2 * np.stack([a, b])  # each record's partners lie in a range of their own
    places = starts + 1 - field.grams.cosines(field.at(a), field.at(b)).clip(0, 1)
    ranked = np.sort(places, axis=None)
    n_others = ranked.searchsorted(places + _AS_ALIKE, "right") - ranked.searchsorted(starts) - 1
    with np.errstate(divide="ignore"):
        return np.log(field.n_present / n_others.mean(axis=0))
