"""Spaces, Unicode forms and letter case."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable

import numpy as np

from cuprep.data.headings import last_word

_END = "\0"
_SPACES = "\t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_STAND_INS = dict.fromkeys(_SPACES, " ") | dict.fromkeys("\u200b\ufeff", "")

_ORDINAL = re.compile(r"\d(st|nd|rd|th)\b", re.I)
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d_])[\w+/=-]+|\S*/\S*/\S*")
_UNIT = re.compile(r"[\d., ]*[mpkg](wh|ah|pa|hz|ev|sv|gy|bq|va|mol|ohm|bit|bps|b/s)(/\w+)?")
_PADDED = re.compile(r"\0(?=[-+.\d])(?:(?:\+|-?0)\d[\d.]*|-?\d*\.\d*0|[\d.]+[eE][-+]?\d+)\0")
_IDENTIFIERS = {"id", "key", "uuid", "guid", "token", "hash", "password", "url", "path", "sku"}
_MANY_CELLS = 20  # from here, a column that hardly repeats a value identifies its rows


def _tidy(text: str) -> str:
    for odd, plain in _STAND_INS.items():
        if odd in text:
            text = text.replace(odd, plain)
    while "  " in text:
        text = text.replace("  ", " ")
    return unicodedata.normalize("NFC", text.strip(" "))


def _at_once(texts: list[str], whole: Callable[[str], str], one: Callable[[str], str]) -> list[str]:
    """Change all texts as one string, which is several times faster than a call for each."""
    joined = _END.join(texts)
    if joined.count(_END) != len(texts) - 1:
        return list(map(one, texts))
    changed = whole(joined)
    return texts if changed == joined else changed.split(_END)


def tidy(text: str) -> str:
    """Trimmed, with single plain spaces, in NFC."""
    is_tidy = text.isascii() and text.isalnum()
    return text if is_tidy else _tidy(text)


def tidied(texts: list[str]) -> list[str]:
    def whole(joined: str) -> str:
        return _tidy(joined).replace(f" {_END}", _END).replace(f"{_END} ", _END)

    return _at_once(texts, whole, _tidy)


def are_tidy(packed: bytes) -> bool:
    """Of texts in UTF-8, each followed by a zero byte. True only if `tidied` would change none."""
    data = np.frombuffer(packed, np.uint8)
    is_gap, is_space = data <= ord(" "), data == ord(" ")
    if is_space[0] or (is_gap[1:] & is_gap[:-1]).any() or (is_gap & ~is_space & (data > 0)).any():
        return False
    return packed.isascii() or _tidy(text := packed.decode()) == text


def lowered(texts: list[str]) -> list[str]:
    """Not case-folded, which would take German "Maße" for "Masse"."""
    return _at_once(texts, str.lower, str.lower)


def usual_spellings(texts: list[str], counts: np.ndarray, name: Hashable) -> dict[str, str] | None:
    """The most frequent spelling of each value whose case means nothing, by its lower case.

    None for a column of identifiers.
    """
    if last_word(name) in _IDENTIFIERS:
        return None
    keys = lowered(texts)
    distinct, n_cells = set(keys), counts.sum()
    if n_cells >= _MANY_CELLS and len(distinct) > 0.9 * n_cells:
        return None
    are_classes = n_cells >= _MANY_CELLS * len(distinct) and all(map(_is_regular, texts))
    if not are_classes and 2 * sum(map(_is_code, distinct)) > len(distinct):
        return None
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for key, text, count in zip(keys, texts, counts.tolist(), strict=True):
        groups[key][text] += count
    answers = {"yes", "no"} if "yes" in distinct else set()
    return {
        key: _most_frequent(group)
        for key, group in groups.items()
        if key in answers or not _case_may_matter(key, group)
    }


def differ_in_case(texts: list[str]) -> np.ndarray:
    """Which texts have a twin in another case."""
    n_spellings = Counter(lowered(list(set(texts))))
    return np.fromiter(map(n_spellings.get, lowered(texts)), int, len(texts)) > 1


def has_padded_numbers(texts: list[str]) -> bool:
    """Whether a text such as "02134" or "1.10" would not come back from a number."""
    return bool(_PADDED.search(_END.join(["", *texts, ""])))


def _is_code(text: str) -> bool:
    return bool(_CODE.fullmatch(text)) and not _ORDINAL.search(text)


def _is_regular(text: str) -> bool:
    return text in (text.lower(), text.upper(), text.title(), text.capitalize())


def _case_may_matter(key: str, spellings: Counter[str]) -> bool:
    n_letters = sum(map(str.isalpha, key))
    if n_letters <= 2 or _UNIT.fullmatch(key):
        return not _ORDINAL.search(key)
    if n_letters == 3:
        return not all(map(_is_regular, spellings))
    is_random = max(spellings.values()) == 1 and not any(map(_is_regular, spellings))
    return is_random and len(spellings) > 1


def _most_frequent(spellings: Counter[str]) -> str:
    """Ties go to "Paris", then "paris", then "PARIS", so that row order never decides."""
    return min(spellings, key=lambda s: (-spellings[s], s.isupper(), s.islower(), s))
