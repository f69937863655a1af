"""Keys of two sources that differ only in how they are written."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

import numpy as np

from cuprep.data import Table

_INSPECTED = 2**11  # keys of each side that match, and as many that do not
_MOST_MATCHED = 2**15  # that are read where few keys miss, which is when a slip is most likely
_END = "\0"  # of each text, so that one call of a pattern rewrites them all
_ROUNDING_BITS = 48  # of float64's 53, which a few steps of arithmetic leave alone
_SHAPES = str.maketrans(digits + ascii_uppercase + ascii_lowercase, "0" * 10 + "A" * 26 + "a" * 26)
_DIGITS = re.compile(r"(?<![\d.])\d+")  # of a whole number


def _trimmed(texts: str) -> str:
    return _END.join(map(str.strip, texts.split(_END)))


def _without_accents(texts: str) -> str:
    if texts.isascii():
        return texts
    return re.sub("[\u0300-\u036f\u200b\ufeff]", "", unicodedata.normalize("NFKD", texts))


def _written_out(texts: str) -> str:
    """Spreadsheets and R write 100000 as 1e+05, and a missing cell turns 1 into 1.0."""
    if "e+" in texts or "E+" in texts:
        texts = re.sub(r"\b\d(\.\d+)?[eE]\+\d\d?\b", lambda x: f"{Decimal(x[0]):f}", texts)
    return re.sub(
        r"\.(?<=\d\.)(?:0+|(\d*[1-9])0+)(?=\0)", lambda x: f".{x[1]}" if x[1] else "", texts
    )


_ZEROS = "dropping leading zeros"
_CURES: dict[str, Callable[[str], str]] = {
    "trimming spaces": _trimmed,
    "folding case": str.casefold,
    "dropping accents": _without_accents,
    "writing numbers alike": _written_out,
    _ZEROS: partial(re.compile(r"0(?<![\d.]0)0*(?=\d)").sub, ""),
    # The point and the signs of "1.5", "-5" and "A-" have a meaning, and stay.
    "dropping punctuation": partial(
        re.compile(r"[\s_,/:'()#.+-](?<!\0-)(?<!\.(?=\d))(?<![+-](?=\0))").sub, ""
    ),
}


class Side(NamedTuple):
    """A row for each distinct key, by whether the other side has it."""

    lonely: np.ndarray
    matched: np.ndarray


class NearMiss(NamedTuple):
    row: int  # of the earlier side
    cure: str  # in words, with an example


def can_nearly_match(part: Table) -> bool:
    """Whether this part of a key holds text or fractions."""
    if not part.is_exact(0):
        return part.kind(0) == "text"
    return part.plain.dtype.kind == "f" and bool((np.floor(part.plain) < part.plain).any())


def key_at(parts: Sequence[Table], row: int) -> Hashable:
    """One row's key, as a tuple if it has several parts."""
    plain = _plain(parts, np.array([row]))
    cells = tuple((x.astype(str) if x.dtype.kind in "mM" else x).tolist()[0] for x in plain)
    return cells[0] if len(cells) == 1 else cells


def near_miss(parts: Sequence[Table], earlier: Side, later: Side) -> NearMiss | None:
    """A lonely key that would match one of the other side, were they written alike."""
    most = _INSPECTED if len(later.matched) else None
    lonely = np.sort(earlier.lonely[:most]), np.sort(later.lonely[:most])
    n_earlier, n_later = map(len, lonely)
    # Matched keys are the same on both sides, and are needed only for the other's lonely ones.
    n_matched = _MOST_MATCHED if n_earlier + n_later < _INSPECTED else _INSPECTED
    left = np.append(lonely[0], earlier.matched[: _INSPECTED * bool(n_later)])
    right = np.append(lonely[1], later.matched[: n_matched * bool(n_earlier)])
    if not len(left) or not len(right):
        return None
    plain = _plain(parts, np.append(left, right))
    # Only without the zeros is "01-05" the same as "1-5", and only with them as "0105".
    for cures, keys in _spellings(plain, [list(_CURES), [x for x in _CURES if x != _ZEROS]]):
        for a, b in _meetings(keys[: len(left)], n_earlier, keys[len(left) :], n_later):
            pair = [part[[a, len(left) + b]] for part in plain]
            if not any(_is_regrouped(*cells) for cells in pair):
                example = f"{key_at(parts, right[b])!r} and {key_at(parts, left[a])!r}"
                return NearMiss(left[a], f"{_fewest(pair, cures)}, as with {example}")
    return None


def _plain(parts: Sequence[Table], rows: np.ndarray) -> list[np.ndarray]:
    return [np.ma.getdata(part.reindex(rows).plain) for part in parts]


def _meetings(
    earlier: list[Hashable], n_earlier: int, later: list[Hashable], n_later: int
) -> Iterator[tuple[int, int]]:
    """The positions of equal keys, of which at least one is among the first few of its side."""
    if n_later and not set(later[:n_later]).isdisjoint(earlier):
        places = {key: a for a, key in enumerate(earlier)}
        yield from ((places[key], b) for b, key in enumerate(later[:n_later]) if key in places)
    if n_earlier and not set(earlier[:n_earlier]).isdisjoint(later[n_later:]):
        places = {key: b for b, key in enumerate(later)}
        yield from ((a, places[key]) for a, key in enumerate(earlier[:n_earlier]) if key in places)


def _spellings(
    parts: Sequence[np.ndarray], choices: Sequence[list[str]]
) -> Iterator[tuple[list[str], list[Hashable]]]:
    """Each choice of cures with the keys that it gives, unless the last one gave the same."""
    held = [_joined(part) if part.dtype.kind in "OU" else _rounded(part) for part in parts]
    if all(isinstance(x, str) and _have_one_shape(x) for x in held):
        return
    done: dict[tuple[str, str], str] = {}

    def cured(texts: str, cures: list[str]) -> str:
        for cure in cures:
            texts = done[cure, texts] = done.get((cure, texts)) or _CURES[cure](texts)
        return texts

    last = None
    for cures in choices:
        new = [cured(x, cures) if isinstance(x, str) else x for x in held]
        if new != last:
            lists = [x.split(_END)[1:-1] if isinstance(x, str) else x for x in new]
            yield cures, [*lists[0]] if len(lists) == 1 else [*zip(*lists, strict=True)]
        last = new


def _joined(cells: np.ndarray) -> str:
    texts = list(map(str, cells.tolist()))
    if (whole := _END.join(texts)).count(_END) >= len(texts):
        whole = _END.join(text.replace(_END, " ") for text in texts)
    return f"{_END}{whole}{_END}"


def _have_one_shape(texts: str) -> bool:
    """As codes such as "K0012" and "B4711" do, which no cure could make equal."""
    if not texts.isascii():
        return False
    shapes = texts[1:].translate(_SHAPES)
    first = shapes[: shapes.index(_END) + 1]
    return shapes == first * (len(shapes) // len(first))


def _rounded(values: np.ndarray) -> list[Hashable]:
    """Fractions without their last bits, or as float32 if some may have been widened from it."""
    if values.dtype.kind != "f":
        return values.tolist()
    fractions, exponents = np.frexp(values.astype(np.float64))
    is_whole = np.rint(values) == values
    is_single = np.ldexp(fractions[~is_whole & np.isfinite(values)], 24) % 1 == 0
    bits = 24 if 3 * is_single.sum() >= len(is_single) else _ROUNDING_BITS
    rounded = np.ldexp(np.rint(np.ldexp(fractions, bits)), exponents - bits)
    return np.where(is_whole, values, rounded).tolist()


def _is_regrouped(a: Hashable, b: Hashable) -> bool:
    """Whether punctuation parts the same digits into other numbers, as in "1-23" and "12-3"."""
    if not (isinstance(a, str) and isinstance(b, str)):
        return False
    x, y = ([run.lstrip("0") for run in _DIGITS.findall(text)] for text in (a, b))
    return len(x) == len(y) > 1 and x != y


def _fewest(pair: Sequence[np.ndarray], cures: list[str]) -> str:
    """In words, those of the cures that these two keys need."""
    for cure in cures[::-1]:
        for fewer, (a, b) in _spellings(pair, [[x for x in cures if x != cure]]):
            cures = fewer if a == b else cures
    return " and ".join(cures) or "rounding, or converting to one type"
