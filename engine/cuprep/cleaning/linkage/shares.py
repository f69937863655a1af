"""How many duplicates there are, and how they differ, by expectation-maximisation."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from cuprep.cleaning.linkage.field import DIFFERENT, EQUAL, MISSING, SIMILAR
from cuprep_kernels.runtime.arrays import Array

_ASSUMED = 20  # pairs, that the first shares count for at least
_SURE, _NEGLIGIBLE = 0.99, 1e-3
_ROUNDS = 40
_SETTLED = 0.02  # the change in any log share
_EXCHANGES = 5  # of messages in a round
_MOST_ODDS = 300  # in logs, which greater ones only approach, so that float64 holds them


class Compared(NamedTuple):
    """Pairs of records, with each field's level and rarity. NaN is a rarity that does not count."""

    a: Array
    b: Array
    levels: Array
    rarity: Array

    def take(self, at: Array) -> "Compared":
        return Compared(*(part.take(at, axis=-1) for part in self))


def log_shares(shares: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By field and level, the log of the share in duplicates, and the least weight.

    No likeness counts for less than a looser one, and equal values never count against.
    """
    logs, least = np.zeros((2, len(shares), MISSING + 1), np.float32)
    logs[:, :MISSING] = np.log(shares)
    logs[:, SIMILAR::-1] = np.maximum.accumulate(logs[:, SIMILAR::-1], axis=1)
    least[:, EQUAL + 1 : MISSING] = np.log(np.minimum(shares / rates, 1))[:, [DIFFERENT]]
    return logs, least


class Independent:
    """Each pair is a match or not, whatever the others are.

    Nothing then tells a crowd of look-alikes from duplicates. So the first shares count for as
    many pairs as were expected, and only sure pairs whose keys agree may change them.
    """

    def __init__(self, n_pairs: float, n_expected: float) -> None:
        self._n_pairs, self.n_assumed = n_pairs, n_expected
        self.expect(0)

    def expect(self, n_matches: float) -> None:
        self.prior = math.log(max(n_matches, self.n_assumed) / self._n_pairs)

    def chances(self, pairs: Compared, evidence: np.ndarray) -> np.ndarray:
        return expit(evidence + self.prior)

    def teaching(self, chances: np.ndarray, keys_agree: np.ndarray) -> np.ndarray:
        return np.flatnonzero((chances >= _SURE) & keys_agree)


class OneToOne:
    """The pairs of a record compete. Belief propagation gives the chance of each."""

    n_assumed = 0

    def __init__(self, n_left: int, n_right: int) -> None:
        self._sizes = n_left, n_right
        self._free: np.ndarray | float = 1.0  # the chance that no rival takes a pair's right record
        self.expect(min(self._sizes) / 2)

    def expect(self, n_matches: float) -> None:
        most = min(self._sizes)
        n = most * (min(n_matches, most) + _ASSUMED / 2) / (most + _ASSUMED)
        self.prior = math.log(n / math.prod(size - n for size in self._sizes))

    def chances(self, pairs: Compared, evidence: np.ndarray) -> np.ndarray:
        logs, knee = evidence + self.prior, _MOST_ODDS / 2
        odds = np.exp(np.where(logs > knee, _MOST_ODDS - knee**2 / np.maximum(logs, knee), logs))
        for _ in range(_EXCHANGES):
            claims = odds / (1 + _of_rivals(pairs.a, odds * self._free))
            self._free = 1 / (1 + _of_rivals(pairs.b, claims))
        return claims * self._free / (1 + claims * self._free)

    def teaching(self, chances: np.ndarray, keys_agree: np.ndarray) -> np.ndarray:
        return np.flatnonzero(chances >= _NEGLIGIBLE)


def _of_rivals(owners: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """The sum over an owner's other pairs. The greatest is kept apart, or it would drown them."""
    greatest = np.zeros(owners.max(initial=0) + 1)
    np.maximum.at(greatest, owners, odds)
    greatest = greatest[owners]
    is_top = odds == greatest
    rest = odds * ~is_top
    n_tops = np.bincount(owners, is_top)[owners]
    return np.bincount(owners, rest)[owners] - rest + (n_tops - is_top) * greatest


def match_chances(
    pairs: Compared,
    first: np.ndarray,
    rates: np.ndarray,
    keys: list[int],
    matching: Independent | OneToOne,
) -> np.ndarray:
    """The probability that each pair is a match, once the shares have settled.

    `first` and `rates` are by field and level: the assumed shares, and those by chance.
    """
    shares, keys_agree = first, (pairs.levels[keys] != DIFFERENT).all(axis=0)
    cells = pairs.levels + np.arange(len(first), dtype=np.int32)[:, None] * (MISSING + 1)
    for _ in range(_ROUNDS):
        logs, least = log_shares(shares, rates)
        weights = np.maximum(logs.take(cells) + pairs.rarity, least.take(cells))
        chances = matching.chances(pairs, np.nansum(weights, axis=0, dtype=np.float64))
        at = matching.teaching(chances, keys_agree)
        seen = np.bincount(cells[:, at].ravel(), np.tile(chances[at], len(first)), logs.size)
        counts = seen.reshape(logs.shape)[:, :MISSING] + (_ASSUMED + matching.n_assumed) * first
        before, prior = shares, matching.prior
        shares = counts / counts.sum(axis=1, keepdims=True)
        matching.expect(chances[at].sum())
        if max(np.abs(np.log(shares / before)).max(), abs(matching.prior - prior)) < _SETTLED:
            break
    return chances
