"""Text, which is close by a typo or by all its words, and similar by most letters or words."""

import re
import unicodedata
from functools import cached_property
from typing import Any

import numpy as np

from cuprep.cleaning.linkage.field import CLOSE, DIFFERENT, SIMILAR, Field
from cuprep.cleaning.linkage.grams import Grams, hashed_letters
from cuprep.data.cells import objects
from cuprep_kernels.runtime.arrays import spans

LEAST_COSINE = 0.2  # of similar phrases

# The point and the signs of "1.5", "-5" and "A-" have a meaning, and stay.
_SEPARATORS = re.compile(r"""(?:[\s\0,;:/_'"`()]|\.(?!\d)|(?<=\w)-(?=\w)|-(?=\s))+""")
_ACCENTS = re.compile("[\u0300-\u036f]")
_SYLLABLES = re.compile("[\u3040-\u9fff\uac00-\ud7a3]")  # Chinese, Japanese and Korean
_DIGITS, _NOT_DIGITS = re.compile(r"\d+"), re.compile(r"\D+")
_LETTERS_A_TYPO = 20
_SHORTEST_TYPO = 4  # letters or digits, from which one edit is a slip and not another word
_SIMILAR_FROM = 0.8  # the share of letters that need no edit, or RapidFuzz's token set ratio
_SHARED_FROM = 0.55  # of the shorter text's pairs of letters
_AT_ONCE = 2**14  # texts
_GLANCE = 2**8  # texts, which show the form of a column
_LETTERS_OF_PROSE = 100
_WORDS_OF_NOTES = 5
_WORDS_OF_NAMES = 2.1  # at most, on average
_CODE = re.compile(r"(?=.*\d)[^\s@]+( [^\s@]{1,4})*|[^\s@]{1,4}( (?=.*\d)[^\s@]+)+")


def plain_texts(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """New codes for the old, and their sorted texts, without case, accents or separators."""
    texts = ["", *map(_plain, labels.tolist())]
    distinct = sorted(set(texts))  # the empty text is first, and so counts as missing
    codes = dict(zip(distinct, range(len(distinct)), strict=True))
    return np.fromiter(map(codes.__getitem__, texts), np.int32, len(texts)), objects(distinct[1:])


def _plain(label: Any) -> str:
    text = label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    text = text.casefold().strip()
    if text.replace(" ", "").isalnum() and "  " not in text:
        return text
    return _SEPARATORS.sub(" ", text).strip()


class Texts(Field):
    def __init__(self, codes: np.ndarray, labels: np.ndarray) -> None:
        super().__init__(codes, len(labels))
        self._texts = np.append(objects([""]), labels)
        self._lengths = np.fromiter(map(len, self._texts), np.int64, len(self._texts))
        pieces = spans(len(self._texts), _AT_ONCE)
        self._marks = np.concatenate([_marks(self._texts[at], self._lengths[at]) for at in pieces])
        n_marks = np.bitwise_count(self._marks)
        after_a_typo = np.maximum(n_marks, 4) - 2
        self._needed = np.minimum(np.ceil(_SHARED_FROM * n_marks), after_a_typo).astype("u1")
        self.allows_typos = True
        whole = "".join(self._texts)
        self._shortest_typo = _SHORTEST_TYPO - bool(_SYLLABLES.search(whole))
        self._has_digits = not _NOT_DIGITS.fullmatch(whole)

    @cached_property
    def grams(self) -> Grams:
        return Grams(self._texts, len(self.codes))

    @property
    def holds_codes(self) -> bool:
        """Whether it is a key of the form of `K101X` or `AB12 CDE`."""
        return self.is_key and all(map(_CODE.fullmatch, self._glance()))

    def _glance(self) -> list[str]:
        return self._texts[1 :: len(self._texts) // _GLANCE + 1].tolist()

    def _can_name(self) -> bool:
        texts = self._glance()
        are_days = all(re.fullmatch(r"\d\d? \w+ \d\d(\d\d)?( .*)?", text) for text in texts)
        return not are_days and sum(len(x.split()) for x in texts) < _WORDS_OF_NOTES * len(texts)

    def backwards(self) -> np.ndarray:
        """Codes that sort the texts from their ends, which a typo at the start does not upset."""
        return np.argsort(np.argsort(objects([text[::-1] for text in self._texts])))[self.codes]

    def around(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.maximum(codes - 1, 1), np.minimum(codes + 1, len(self._texts) - 1)

    def _unequal_levels(
        self, a: np.ndarray, b: np.ndarray, wanted: np.ndarray, at_best: bool
    ) -> np.ndarray:
        if not self.allows_typos:
            return np.full(wanted.shape, DIFFERENT, np.uint8)
        resembles = wanted & self._may_resemble(a, b, at_best)
        levels = np.uint8(DIFFERENT) - resembles * np.uint8(DIFFERENT - CLOSE)
        if not at_best and resembles.any():
            x, y, base = a[resembles], b[resembles], np.int64(len(self._texts))
            distinct, at = np.unique(
                np.minimum(x, y) * base + np.maximum(x, y), return_inverse=True
            )
            levels[resembles] = self._read(*np.divmod(distinct, base))[at]
        return levels

    def _may_resemble(self, a: np.ndarray, b: np.ndarray, at_best: bool) -> np.ndarray:
        n_shared = np.bitwise_count(self._marks.take(a) & self._marks.take(b))
        return n_shared >= np.minimum(self._needed.take(a), self._needed.take(b))

    def _edits(self, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each pair is a typo apart, and whether most of its letters need no edit."""
        from rapidfuzz import distance, process

        longer = np.maximum(self._lengths[a], self._lengths[b])
        edits = process.cpdist(self._texts[a], self._texts[b], scorer=distance.OSA.distance)
        is_typo = edits <= np.maximum(longer // _LETTERS_A_TYPO, 1)
        return is_typo & (longer >= self._shortest_typo), longer - edits >= _SIMILAR_FROM * longer

    def _read(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        from rapidfuzz import fuzz, process

        x, y, (is_close, is_similar) = self._texts[a], self._texts[b], self._edits(a, b)
        alike = np.zeros(len(a))
        alike[~is_close] = process.cpdist(
            x[~is_close],
            y[~is_close],
            scorer=fuzz.token_set_ratio,
            score_cutoff=100 * _SIMILAR_FROM,
        )
        has_all_words = alike == 100
        is_similar |= alike > 0
        levels = np.select([is_close | has_all_words, is_similar], [CLOSE, SIMILAR], DIFFERENT)
        if self._has_digits:
            at = np.flatnonzero((levels != DIFFERENT) & ~has_all_words)
            levels[at[_other_numbers(x[at], y[at])]] = DIFFERENT
        return levels

    def chance_of_close(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """A slip from a common value is as likely as that value. Two rare ones say nothing."""
        commoner = np.maximum(self.shares.take(a), self.shares.take(b))
        return commoner - np.float32(0.499 / self.n_present)


class Phrases(Texts):
    """Texts of several words, which are similar by degrees: the more, the rarer what they share."""

    @property
    def is_prose(self) -> bool:
        return bool(self._lengths.mean() > _LETTERS_OF_PROSE)

    def _may_resemble(self, a: np.ndarray, b: np.ndarray, at_best: bool) -> np.ndarray:
        """One rare word is enough. That word finds such pairs, so no bound allows for them."""
        return super()._may_resemble(a, b, at_best) if at_best else np.ones(a.shape, bool)

    def _read(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        levels = np.where(self.grams.cosines(a, b) >= LEAST_COSINE, SIMILAR, DIFFERENT)
        is_short = self._lengths[a] + self._lengths[b] < _LETTERS_A_TYPO  # a typo upsets it all
        at = np.flatnonzero((levels == SIMILAR) | is_short)
        is_close, is_similar = self._edits(a[at], b[at])
        has_all_words = self.grams.has_all_words(a[at], b[at])
        levels[at[is_close | has_all_words]] = CLOSE
        if self._has_digits:
            at = at[(is_close | is_similar) & ~has_all_words]
            at = at[_other_numbers(self._texts[a[at]], self._texts[b[at]])]
            x, y = ([_DIGITS.sub("", text) for text in self._texts[side[at]]] for side in (a, b))
            levels[at] = np.where(objects(x) == objects(y), DIFFERENT, SIMILAR)
        return levels


def text_field(codes: np.ndarray, labels: np.ndarray) -> Texts:
    glance = labels[:: len(labels) // _GLANCE + 1]
    n_words = sum(len(text.split()) + len(_SYLLABLES.findall(text)) / 4 for text in glance)
    return (Phrases if n_words > _WORDS_OF_NAMES * len(glance) else Texts)(codes, labels)


def _other_numbers(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether both texts hold digits, which differ by more than a slip or follow each other.

    Two houses in a street, or two tickets sold in a row, are written nearly alike.
    """
    from rapidfuzz import distance, process

    digits = [[_NOT_DIGITS.sub("", text) for text in side] for side in (x, y)]
    shorter, longer = np.sort([list(map(len, side)) for side in digits], axis=0)
    edits = process.cpdist(*digits, scorer=distance.OSA.distance)
    is_other = edits > (longer >= _SHORTEST_TYPO)
    for at in np.flatnonzero((edits == 1) & (shorter == longer) & ~is_other):
        is_other[at] = abs(int(digits[0][at][-1]) - int(digits[1][at][-1])) == 1
    return is_other & (shorter > 0)


def _marks(texts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """For each text, one of 64 bits for each two adjacent letters, whichever comes first."""
    letters = hashed_letters(texts)
    bits = ((letters[:-1] + letters[1:]) * np.uint32(0x85EB_CA6B)) >> 26
    starts = np.cumsum(lengths + 1) - lengths - 1
    return np.bitwise_or.reduceat(np.uint64(1) << bits.astype(np.uint64), starts)
