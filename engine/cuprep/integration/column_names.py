"""What the names of two columns say about their being the same, in points of evidence."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import groupby
from numbers import Integral

import numpy as np
from scipy import sparse

_IDENTICAL, _SAME_WORDS, _ABBREVIATED, _PARTLY = 9.0, 7.0, 4.5, 1.5
_UNRELATED, _CONTRASTING, _OPPOSED = -1.0, -3.0, -9.0

_PLACEHOLDER = re.compile(r"(col|column|field|unnamed|untitled|)[\W_]*\d*", re.IGNORECASE)
_FILLERS = {"of", "the", "per"}
_SYNONYMS = {
    word: group.split()[0]
    for group in (
        "id identifier key number num nbr no nr",
        "min minimum lowest",
        "max maximum highest",
        "avg average mean",
        "pct percent percentage",
        "qty quantity",
        "amt amount",
        "start begin",
        "zip zipcode postcode",
        "phone telephone tel",
        "sex gender",
    )
    for word in group.split()
}
_OPPOSITES = [
    set(group.split())
    for group in (
        "first middle last",
        "min max avg median sum std",
        "start end",
        "open close high low",
        "from to",
        "in out",
        "old new",
        "before after",
        "left right",
        "home away",
        "billing shipping",
        "origin destination",
        "source target",
        "x y z",
    )
]

Words = tuple[str, ...]


def name_evidence(left: Sequence[Hashable], right: Sequence[Hashable]) -> np.ndarray:
    """Points for each pair of names. They are zero only where one is a placeholder."""
    ours, theirs = list(map(_words, left)), list(map(_words, right))
    points = _word_points(ours, theirs)
    for key, worth in ((_initials, _PARTLY), ("".join, _SAME_WORDS)):
        joined, other = _joined(ours), _joined(theirs)
        is_same = _equal(list(map(key, ours)), other) | _equal(joined, list(map(key, theirs)))
        points[is_same] = np.maximum(points[is_same], worth)
    is_same = _equal(list(map(_spelling, left)), list(map(_spelling, right)))
    points[is_same] = _IDENTICAL - 1
    points[_equal(list(map(str, left)), list(map(str, right)))] = _IDENTICAL
    points[[not words for words in ours]] = 0
    points[:, [not words for words in theirs]] = 0
    return points


def _character_class(character: str) -> str:
    """A digit, a letter, a separator, or an ideograph, which is a word by itself."""
    category = unicodedata.category(character)
    if unicodedata.name(character, "").startswith("CJK"):
        return "ideograph"
    return {"N": "digit", "L": "letter", "M": "letter"}.get(category[0], "separator")


def _pieces(name: Hashable) -> list[str]:
    """Split at separators, digits and changes of case, with case and Latin accents dropped."""
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", str(name)))
    text = text.replace("#", " number ").replace("%", " percent ")
    cases = "".join("A" if c.isupper() else "a" if c.islower() else " " for c in text)
    for cut in reversed(list(re.finditer("(?<=a)A|(?<=A)A(?=aa)", cases))):
        text = f"{text[: cut.start()]} {text[cut.start() :]}"
    pieces: list[str] = []
    for kind, run in groupby(text.casefold(), _character_class):
        if kind != "separator":
            pieces += run if kind == "ideograph" else ["".join(run)]
    return pieces


def _spelling(name: Hashable) -> str:
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(_pieces(name)))


def _words(name: Hashable) -> Words:
    """None for a name that only counts columns."""
    if name is None or isinstance(name, Integral) or _PLACEHOLDER.fullmatch(str(name)):
        is_year = re.fullmatch(r"(19|20)\d\d", str(name)) and isinstance(name, str)
        return (str(name),) if is_year else ()
    pieces = _pieces(name)
    words = [_SYNONYMS.get(piece, piece) for piece in pieces if piece not in _FILLERS]
    numbers = ".".join(word.lstrip("0") or "0" for word in words if word.isdigit())
    return (*(word for word in words if not word.isdigit()), *[numbers] * bool(numbers))


def _joined(names: list[Words]) -> list[str]:
    return list(map("".join, names))


def _initials(words: Words) -> str:
    return "".join(word[0] for word in words) if len(words) > 1 else ""


def _equal(left: list[str], right: list[str]) -> np.ndarray:
    codes = {text: code for code, text in enumerate(left) if text}
    return np.equal.outer([codes.get(t, -1) for t in left], [codes.get(t, -2) for t in right])


def _abbreviates(short: str, long: str) -> bool:
    """As `cust` does `customer`, and `dpt` does `department`."""
    if long.startswith(short):
        return len(short) >= 3
    rest = iter(long)
    return len(short) >= 2 and not set(short[1:]) & set("aeiou") and all(c in rest for c in short)


def _word_links(ours: list[str], theirs: list[str]) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Which words are equal, and which are equal or abbreviate one another."""
    equal = _equal(ours, theirs)
    alike, by_initial = equal.copy(), defaultdict(list)
    for j, word in enumerate(theirs):
        if not word[0].isdigit():
            by_initial[word[0]].append((j, word))
    for i, word in enumerate(ours):
        for j, other in by_initial[word[0]]:
            if _abbreviates(word, other) if len(word) < len(other) else _abbreviates(other, word):
                alike[i, j] = True
    return sparse.csr_array(equal, dtype=np.float32), sparse.csr_array(alike, dtype=np.float32)


def _incidence(names: list[Words]) -> tuple[list[str], sparse.csr_array]:
    """The vocabulary, and which of its words each name has."""
    codes: dict[str, int] = {}
    found = [[codes.setdefault(w, len(codes)) for w in dict.fromkeys(words)] for words in names]
    starts = np.cumsum([0, *map(len, found)])
    entries = np.ones(starts[-1], np.float32), [code for row in found for code in row], starts
    return list(codes), sparse.csr_array(entries, (len(names), len(codes)))


def _word_points(ours: list[Words], theirs: list[Words]) -> np.ndarray:
    """By how many words of each name have a counterpart in the other."""
    if not any(ours) or not any(theirs):
        return np.zeros((len(ours), len(theirs)))
    (our_words, A), (their_words, B) = _incidence(ours), _incidence(theirs)
    our_sizes, their_sizes = A.sum(axis=1)[:, None], B.sum(axis=1)

    def covered(links: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        return (A @ (links @ B.T).sign()).toarray(), ((A @ links).sign() @ B.T).toarray()

    equal, alike = _word_links(our_words, their_words)
    (n_equal, _), (n_ours, n_theirs) = covered(equal), covered(alike)
    all_ours, all_theirs = n_ours == our_sizes, n_theirs == their_sizes
    is_whole, shares_words = all_ours & all_theirs, n_ours > 0
    cases = [
        (is_whole & (n_equal == our_sizes) & (n_equal == their_sizes), _SAME_WORDS - 1),
        (is_whole & (our_sizes > 1), _ABBREVIATED),
        (is_whole, _PARTLY + 0.5),  # a lone `count` need not be a `country`
        (all_ours | all_theirs, _PARTLY),
        (_opposed(ours, theirs, shares_words), _OPPOSED),
        (shares_words, _CONTRASTING),
    ]
    points = np.select(*zip(*cases, strict=True), _UNRELATED)
    # `from_a_to_b` has the words of `from_b_to_a`: only two words may swap places freely.
    firsts = [[words[0][0] if words else "" for words in names] for names in (ours, theirs)]
    points[is_whole & (our_sizes > 2) & ~_equal(*firsts)] = _PARTLY
    return points


def _opposed(ours: list[Words], theirs: list[Words], shares_words: np.ndarray) -> np.ndarray:
    """Whether the names have different words of a set of opposites, or one stem and two numbers."""

    def differ(marks: list[list[str]]) -> np.ndarray:
        return np.outer(*([bool(mark) for mark in side] for side in marks)) & ~_equal(*marks)

    sides = ours, theirs
    numbers = [["".join(w for w in words if w[0].isdigit()) for words in side] for side in sides]
    found = differ(numbers) & shares_words
    for group in _OPPOSITES:
        marks = [[" ".join(sorted(group.intersection(words))) for words in side] for side in sides]
        if all(map(any, marks)):
            found |= differ(marks)
    return found
