"""What the names of two columns say about their being the same, in points of evidence."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from itertools import groupby
from numbers import Integral

import numpy as np
from scipy import sparse

_IDENTICAL, _SAME_WORDS, _ABBREVIATED, PARTLY = 9.0, 7.0, 4.5, 1.5
_VAGUE, UNRELATED, _CONTRASTING, _OPPOSED = -0.75, -1.0, -3.0, -9.0

_PLACEHOLDER = re.compile(r"(col|column|field|unnamed|untitled|)[\s_:.-]*\d*", re.IGNORECASE)
_CODE_NAME = re.compile(r"([a-z]|var|variable|attr|attribute|feat|feature)[ _.]?\d*", re.IGNORECASE)
_NEGATION = re.compile(r"\b(not |non |no |(un|in|non|dis)(?=\w{4}))")
_SIGNS = str.maketrans({"#": " number ", "%": " pct ", "+": " plus ", "<": " lt ", ">": " gt "})
_ORDINAL = re.compile(r"(?<!\d)([1-5])(?:st|nd|rd|th|ST|ND|RD|TH)(?![a-z])")
_ORDINALS = "first second third fourth fifth"
_FILLERS = {"of", "the", "per", "is"}
_IRREGULAR_PLURALS = {"children", "people", "men", "women"}
# Last words that say how a thing is written down, and not which thing it is.
_FORMS = {"category", "code", "description", "id", "name", "text", "title", "type", "value"}
# Words in their own right, which seldom stand for a longer one: a `part` is no `partner`.
_WHOLE_WORDS = {
    word
    for group in (
        "act age air art bar bill bin book box bus cab cap car care case cash city cost end fact",
        "fee file firm form fund game gas head home host item job land law lead line list lot",
        "mail man mark meal name net note page pair park part pen pet pin plan play port post",
        "rate rest room row sale seat set ship shop side sign site star tab tag tax team term",
        "test time tip tour town unit user view war week win work year",
    )
    for word in group.split()
}
_SYNONYMS = {
    word: group.split()[0]
    for group in (
        "id identifier key number num nbr no nr",
        "min minimum lowest",
        "max maximum highest",
        "avg average mean",
        "pct percent percentage",
        "qty quantity",
        "destination dest",
        "amt amount",
        "start begin",
        "zip zipcode postcode",
        "phone telephone tel",
        "sex gender",
        "latitude lat",
        "longitude lon lng",
        "year yr",
        "week wk",
        "hour hr",
        "date dt",
        "height ht",
        "weight wt",
        "description desc",
        "1 one",
        "2 two",
        "3 three",
    )
    for word in group.split()
}
_OPPOSITES = [
    set(group.split())
    for group in (
        f"{_ORDINALS} middle last",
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
        "departure arrival",
        "buyer seller",
        "sender recipient",
        "employee manager",
        "winner loser",
        "debit credit",
        "gross net",
        "latitude longitude",
        "length width height depth",
        "x y z",
    )
]

Words = tuple[str, ...]


def name_evidence(left: Sequence[Hashable], right: Sequence[Hashable]) -> np.ndarray:
    """Points for each pair of names. They are zero only where one is a placeholder."""
    ours, theirs = list(map(_words, left)), list(map(_words, right))
    if not any(ours) or not any(theirs):
        return np.zeros((len(ours), len(theirs)))
    points = _word_points(ours, theirs)
    points[_equal(*(list(map(_subject, side)) for side in (ours, theirs))) & (points < 0)] = PARTLY
    codes = ([bool(_CODE_NAME.fullmatch(str(name))) for name in side] for side in (left, right))
    points[np.logical_or.outer(*codes) & (points == UNRELATED)] = _VAGUE
    points[_negates(ours, theirs) | _negates(theirs, ours).T] = _OPPOSED
    joined, other = list(map("".join, ours)), list(map("".join, theirs))
    for key, worth in ((_initials, PARTLY), ("".join, _SAME_WORDS)):
        is_same = _equal(list(map(key, ours)), other) | _equal(joined, list(map(key, theirs)))
        points[is_same] = np.maximum(points[is_same], worth)
    is_same = _equal(list(map(_spelling, left)), list(map(_spelling, right)))
    points[is_same] = _IDENTICAL - 1
    points[_equal(list(map(str, left)), list(map(str, right)))] = _IDENTICAL
    points[[not words for words in ours]] = 0
    points[:, [not words for words in theirs]] = 0
    return points


@cache
def _character_class(character: str) -> str:
    """A digit, a letter, a separator, or an ideograph, which is a word by itself."""
    category = unicodedata.category(character)
    if unicodedata.name(character, "").startswith("CJK"):
        return "ideograph"
    return {"N": "digit", "L": "letter", "M": "letter"}.get(category[0], "separator")


def _pieces(name: Hashable) -> list[str]:
    """Split at separators, digits and changes of case, with case and Latin accents dropped."""
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", str(name)))
    text = re.sub("-$", " minus", text).translate(_SIGNS)
    text = _ORDINAL.sub(lambda found: f" {_ORDINALS.split()[int(found[1]) - 1]} ", text)
    cases = "".join("A" if c.isupper() else "a" if c.islower() else " " for c in text)
    for cut in reversed(list(re.finditer("(?<=a)A|(?<=A)A(?=aa)", cases))):
        text = f"{text[: cut.start()]} {text[cut.start() :]}"
    pieces: list[str] = []
    for kind, run in groupby(text.casefold(), _character_class):
        if kind != "separator":
            piece = "".join(run)
            pieces += list(piece) if kind == "ideograph" else [piece]
    return pieces


def _spelling(name: Hashable) -> str:
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(_pieces(name)))


def _words(name: Hashable) -> Words:
    """A name that only counts columns has no words. Its numbers make one word, the last."""
    if name is None or isinstance(name, Integral) or _PLACEHOLDER.fullmatch(str(name)):
        is_year = re.fullmatch(r"(19|20)\d\d", str(name)) and isinstance(name, str)
        return (str(name),) if is_year else ()
    pieces = _pieces(name)
    if len(pieces) > 1:
        is_plural = pieces[-1].endswith("s") or pieces[-1] in _IRREGULAR_PLURALS
        if (is_plural or pieces[1] == "of") and pieces[0] in (
            "n",
            "num",
            "number",
            "nbr",
            "no",
            "nr",
        ):
            pieces[0] = "count"  # `num_orders` is no `order_number`
        if pieces[-1] == "label":  # which by itself is a class
            pieces[-1] = "name"
    words = [_SYNONYMS.get(piece, piece) for piece in pieces if piece not in _FILLERS]
    words = ["date", "birth"] if words == ["dob"] else words or [str(name)]
    numbers = ".".join(word.lstrip("0") or "0" for word in words if word.isdigit())
    return (*(word for word in words if not word.isdigit()), *[numbers] * bool(numbers))


def _subject(words: Words) -> str:
    """What a name such as `father_name` tells of, or "" if it ends in no such word."""
    return " ".join(words[:-1]) if words and words[-1] in _FORMS else ""


def _initials(words: Words) -> str:
    return "".join(word[0] for word in words) if len(words) > 1 else ""


def _equal(left: list[str], right: list[str]) -> np.ndarray:
    codes = {text: code for code, text in enumerate(left) if text}
    return np.equal.outer([codes.get(t, -1) for t in left], [codes.get(t, -2) for t in right])


def _negates(ours: list[Words], theirs: list[Words]) -> np.ndarray:
    """Whether our name is theirs with a negation, as `unpaid` and `not_paid` are of `paid`."""
    affirmed = (_NEGATION.subn("", " ".join(words), count=1) for words in ours)
    return _equal([text if n else "" for text, n in affirmed], list(map(" ".join, theirs)))


def _kinship(short: str, long: str) -> int:
    """2 for a likely abbreviation (`cust`, `dept`, `mgr`), 1 for a doubtful one, else 0."""
    is_much_shorter = len(short) <= min(len(long) - 3, 4) and short not in _WHOLE_WORDS
    if long.startswith(short):
        is_likely = len(short) >= 3 and (is_much_shorter or long == f"{short}s")
        return 2 if is_likely else int(len(short) >= 2)
    if is_much_shorter and len(short) == 4 and long.startswith(short[:3]) and short[3] == long[-1]:
        return 2
    rest = iter(long)
    is_skeleton = not set(short[1:]) & set("aeiou") and all(c in rest for c in short)
    return is_skeleton * min(len(short) - 1, 2)


def _word_links(ours: list[str], theirs: list[str]) -> np.ndarray:
    """The kinship of each pair of words, and 3 for equal ones."""
    links, by_initial = 3 * _equal(ours, theirs).astype(np.int8), defaultdict(list)
    for j, word in enumerate(theirs):
        if not word[0].isdigit():
            by_initial[word[0]].append((j, word))
    for i, word in enumerate(ours):
        for j, other in by_initial[word[0]]:
            if len(word) != len(other):
                links[i, j] = _kinship(*sorted((word, other), key=len))
    return links


def _incidence(names: list[Words]) -> tuple[list[str], sparse.csr_array]:
    """The vocabulary, and which of its words each name has."""
    codes: dict[str, int] = {}
    found = [[codes.setdefault(w, len(codes)) for w in dict.fromkeys(words)] for words in names]
    starts = np.cumsum([0, *map(len, found)])
    entries = np.ones(starts[-1], np.float32), [code for row in found for code in row], starts
    return list(codes), sparse.csr_array(entries, (len(names), len(codes)))


def _word_points(ours: list[Words], theirs: list[Words]) -> np.ndarray:
    """By how many words of each name have a counterpart in the other."""
    (our_words, A), (their_words, B) = _incidence(ours), _incidence(theirs)
    our_sizes, their_sizes = A.sum(axis=1)[:, None], B.sum(axis=1)

    kinship = _word_links(our_words, their_words)

    def covered(least: int) -> tuple[np.ndarray, np.ndarray]:
        """The share of each name's words that have a counterpart of such kinship."""
        links = sparse.csr_array(kinship >= least, dtype=np.float32)
        n_ours, n_theirs = A @ (links @ B.T).sign(), (A @ links).sign() @ B.T
        return n_ours.toarray() / our_sizes.clip(1), n_theirs.toarray() / their_sizes.clip(1)

    of_ours, of_theirs = covered(1)
    all_ours, all_theirs = of_ours == 1, of_theirs == 1
    is_whole, shares_words = all_ours & all_theirs, of_ours > 0
    cases = [
        (np.minimum(*covered(3)) == 1, _SAME_WORDS - 1),
        ((np.minimum(*covered(2)) == 1) & (our_sizes > 1) & (their_sizes > 1), _ABBREVIATED),
        (is_whole, PARTLY + 0.5),  # `count` need not be `country`, nor a lone `age` `agency`
        (all_ours | all_theirs, PARTLY),
        (_opposed(ours, theirs, shares_words), _OPPOSED),
        (shares_words, _CONTRASTING),
    ]
    points = np.select([where for where, _ in cases], [worth for _, worth in cases], UNRELATED)
    # `from_a_to_b` has the words of `from_b_to_a`: only two words may swap places freely.
    firsts = [[words[0][0] if words else "" for words in names] for names in (ours, theirs)]
    points[is_whole & (np.minimum(our_sizes, their_sizes) > 2) & ~_equal(*firsts)] = PARTLY
    return points


def _opposed(ours: list[Words], theirs: list[Words], shares_words: np.ndarray) -> np.ndarray:
    """Whether the names have different words of a set of opposites, or one stem and two numbers."""

    def differ(marks: list[list[str]]) -> np.ndarray:
        has_ours, has_theirs = (list(map(bool, side)) for side in marks)
        return np.outer(has_ours, has_theirs) & ~_equal(*marks)

    sides = ours, theirs
    numbers = [["".join(w for w in words if w[0].isdigit()) for words in side] for side in sides]
    found = differ(numbers) & shares_words
    for group in _OPPOSITES:
        marks = [[" ".join(sorted(group.intersection(words))) for words in side] for side in sides]
        if all(map(any, marks)):
            found |= differ(marks)
    return found
