"""Texts as TF-IDF vectors of their words and groups of three letters."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from cuprep.cleaning.linkage.orders import best_of_each
from cuprep_kernels.runtime.arrays import spans

_MOST_LETTERS = 1000  # of a text
_LETTERS_AT_ONCE = 2**20
_POWER = 1.5  # of the inverse document frequency, so that a model number outweighs a brand
_MEETINGS = 100  # of a row with others that share a token, on average
_LEAST_MEETINGS = 2**22
_LEAST_OF_BEST = 0.25  # of what a row shares with its likest
_ROWS_AT_ONCE = 2**12


def hashed_letters(texts: Sequence[str] | np.ndarray) -> np.ndarray:
    """A hash of each letter of all texts, with a space around each text. That of a space is 0."""
    joined = f" {' '.join(texts)} ".encode("utf-32-le", "surrogatepass")
    letters = (np.frombuffer(joined, np.uint32) ^ np.uint32(ord(" "))) * np.uint32(0x9E37_79B1)
    return letters ^ (letters >> 15)


class Grams:
    """`groups` and `words` have a row of length 1 for each text.

    Tokens are hashed, and alike in all columns of a table.
    """

    def __init__(self, texts: np.ndarray, n_rows: int) -> None:
        cut = [text[:_MOST_LETTERS] for text in texts]
        self._at_once = max(_LETTERS_AT_ONCE * len(cut) // (sum(map(len, cut)) + len(cut)), 1)
        bits = min(max(n_rows.bit_length() + 8, 16), 22)
        pieces = (_tokens(cut[at], bits) for at in spans(len(cut), self._at_once))
        self.groups, self.words = map(_weighted, zip(*pieces, strict=True))
        self._has_word = self.words.astype(bool)

    def cosines(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """By groups of letters, which a typo or a hyphen upsets less than words."""
        return self._products(self.groups, a, b)

    def has_all_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Whether one text of each pair has all the other's words."""
        sizes = np.diff(self.words.indptr)
        return self._products(self._has_word, a, b) == np.minimum(sizes[a], sizes[b])

    def _products(self, vectors: sparse.csr_array, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        found = np.empty(len(a), np.float32)
        for at in spans(len(a), self._at_once):
            found[at] = vectors[a[at]].multiply(vectors[b[at]]).sum(axis=1)
        return found


def _tokens(texts: Sequence[str], bits: int) -> list[sparse.csr_array]:
    """Which groups of letters each text holds, and then which words."""
    letters = hashed_letters(texts)
    before, middle, after = letters[:-2], letters[1:-1], letters[2:]
    groups = (before * np.uint32(0x85EB_CA6B) + middle) * np.uint32(0xC2B2_AE35) + after
    groups = (groups ^ (groups >> 13)) * np.uint32(0x27D4_EB2F) * (middle != 0)
    inside, starts = np.flatnonzero(middle), np.flatnonzero((before == 0) & (middle != 0))
    words = np.add.reduceat(groups, starts, dtype=np.uint32)
    owners = np.arange(len(texts)).repeat([len(text) + 1 for text in texts])
    found = []
    for at, hashes in (inside, groups[inside]), (starts, words):
        keys = np.sort((owners[at] << bits) | (hashes >> (32 - bits)))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        ends = keys.searchsorted(np.arange(len(texts) + 1) << bits).astype(np.int32)
        cells = np.ones(len(keys), np.float32), (keys & (2**bits - 1)).astype(np.int32), ends
        found.append(sparse.csr_array(cells, shape=(len(texts), 2**bits)))
    return found


def _weighted(pieces: Sequence[sparse.csr_array]) -> sparse.csr_array:
    n_holders = np.zeros(pieces[0].shape[1], np.float32)
    for piece in pieces:
        np.add.at(n_holders, piece.indices, np.float32(1))
    n_texts = sum(piece.shape[0] for piece in pieces)
    weights = np.log((n_texts + 1) / np.maximum(n_holders, 1)) ** _POWER
    for piece in pieces:
        piece.data = weights[piece.indices]
        piece.data /= np.sqrt(piece.power(2).sum(axis=1)).repeat(np.diff(piece.indptr))
    return sparse.vstack(pieces, "csr")


def sharing_rare_tokens(
    columns: Sequence[tuple[Grams, np.ndarray]], sides: np.ndarray | None, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row, with the `k` that share most of its rare tokens, in whichever column.

    A column comes with its rows' codes. With `sides`, partners are from the other side.
    """
    n = len(columns[0][1])
    groups = [np.arange(n)] if sides is None else [np.flatnonzero(~sides), np.flatnonzero(sides)]
    vectors = sparse.hstack(
        [
            _rare([(grams.groups, codes) for grams, codes in columns], groups),
            _rare([(grams.words, codes) for grams, codes in columns], groups),
        ],
        "csr",
    )
    found = []
    for rows, others in zip(groups, reversed(groups), strict=True):
        index = vectors[others].T.tocsr()
        for at in spans(len(rows), _ROWS_AT_ONCE):
            met = (vectors[rows[at]] @ index).tocoo()
            scores = met.data * (rows[at][met.row] != others[met.col])
            greatest = np.zeros(met.shape[0], np.float32)
            np.maximum.at(greatest, met.row, scores)
            rivals = np.flatnonzero(scores > _LEAST_OF_BEST * greatest[met.row])
            best = rivals[best_of_each(met.row[rivals], scores[rivals], k)]
            found.append((rows[at][met.row[best]], others[met.col[best]]))
    a, b = np.concatenate(found, axis=1)
    return a, b


def _rare(
    columns: Sequence[tuple[sparse.csr_array, np.ndarray]], groups: Sequence[np.ndarray]
) -> sparse.csr_array:
    """Each row's vector of the rarest shared tokens, as many as keep the search linear."""
    counts = np.zeros((len(groups), columns[0][0].shape[1]))
    for vectors, codes in columns:
        holds = sparse.csr_array(
            (np.ones_like(vectors.data), vectors.indices, vectors.indptr), vectors.shape
        )
        for count, rows in zip(counts, groups, strict=True):
            count += np.bincount(codes[rows], minlength=holds.shape[0]).astype(np.float32) @ holds
    meetings = counts[0] * (counts[0] - 1 if len(groups) == 1 else 2 * counts[1])
    shared = np.flatnonzero(meetings)
    ranked = np.sort(meetings[shared])
    too_common = ranked[ranked.cumsum() > max(_MEETINGS * sum(map(len, groups)), _LEAST_MEETINGS)]
    rare = shared[meetings[shared] < too_common.min(initial=np.inf)]
    return sum(vectors[:, rare][codes] for vectors, codes in columns)
