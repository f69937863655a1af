"""Numbers and dates, which are close by value and similar by one slip of the pen."""

import datetime
import math
import re
from functools import cached_property

import numpy as np

from cuprep.cleaning.linkage.field import CLOSE, DIFFERENT, SIMILAR, Field
from cuprep_kernels.runtime.arrays import Array

UNIX_TIMES = range(10**9, 2**32)  # seconds from 2001 on

_CLOSE_WITHIN = 0.02  # of the spread of the values
_ROUNDED_WITHIN = 0.1  # of that distance
_ROUNDING, _ROUGHLY = 0.005, 0.05  # of the size of a value
_FEW_VALUES = 20  # have too uncertain a spread, so their size counts too
_LEAST_WRITTEN = 1000  # any two shorter numbers are too nearly a slip apart
_MAX_DIGITS = 16
_NUMBER = re.compile(r"[+-]?([0-9]{1,15}(\.[0-9]*)?|\.[0-9]+)")
_CODE = re.compile(r"[0-9]{5,}")
_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ t][0-9]{2}:[0-9]{2}(:[0-9.]{2,12})?)?")
_NO_NUMBER = {"", "?", "na", "n/a", "nan", "null"}
_EACH_DIGIT = np.uint64(0x1111_1111_1111_1111)


class Quantities(Field):
    def __init__(self, codes: Array, labels: np.ndarray) -> None:
        super().__init__(codes, len(labels))
        xp, through, digits = self.xp, self.counts.cumsum(), _digits(labels)
        self.places = _in_tolerances(labels)
        self._places = xp.asarray(np.append(0, self.places))
        self._rows_before = xp.asarray((through - self.counts).astype(np.int32))
        self._rows_through = xp.asarray(through.astype(np.int32))
        self._digits = None if digits is None else xp.asarray(np.append(np.uint64(0), digits))
        self._labels = labels

    @cached_property
    def _halves(self) -> Array:
        """Half of each value, so that no difference overflows."""
        return self.xp.asarray(np.append(0, self._labels.astype(np.float64) / 2))

    def _can_name(self) -> bool:
        if not self.has_slips or self._labels.dtype.kind == "M":
            return False
        low, high = int(self._labels[0]), int(self._labels[-1])
        return len(str(low)) == len(str(high)) and low not in UNIX_TIMES

    def are_rough(self, levels: Array, a: Array, b: Array) -> Array:
        """Whether values are alike as two measurements are, and not as a copy is to its source."""
        xp = self.xp
        distance = xp.abs(self._places.take(a) - self._places.take(b))
        is_far = distance > _ROUNDED_WITHIN
        if self._labels.dtype.kind in "mM":
            return (levels == CLOSE) & is_far
        x, y = self._halves.take(a), self._halves.take(b)
        gap, size = xp.abs(x - y), xp.maximum(xp.abs(x), xp.abs(y))
        # 5,100 is one digit from 5,000, and that needs no slip to explain it.
        is_step = (levels == SIMILAR) & ((distance <= 1) | (gap <= _ROUGHLY * size))
        return is_step | ((levels == CLOSE) & (is_far | (gap > _ROUNDING * size)))

    @property
    def has_slips(self) -> bool:
        return self._digits is not None

    def around(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = self.places[codes - 1]
        return self.places.searchsorted(own - 1) + 1, self.places.searchsorted(own + 1, "right")

    def all_pairs(self) -> np.ndarray | None:
        if self.has_slips:
            return None
        counts, through = self.counts[1:], self.counts.cumsum()
        highest = self.places.searchsorted(self.places + 1, "right")
        equal, close = counts @ (counts - 1) / 2, counts @ (through[highest] - through[1:])
        return np.array([equal, close, 0, through[-1] * (through[-1] - 1) / 2 - equal - close])

    def _unequal_levels(self, a: Array, b: Array, wanted: Array, at_best: bool) -> Array:
        is_close = self.xp.abs(self._places.take(a) - self._places.take(b)) <= 1
        if self._digits is None:
            return np.uint8(DIFFERENT) - is_close * np.uint8(DIFFERENT - CLOSE)
        is_slip = _is_slip(self._digits.take(a), self._digits.take(b))
        return np.uint8(DIFFERENT) - is_slip - (is_close & ~is_slip) * np.uint8(DIFFERENT - CLOSE)

    def chance_of_close(self, a: Array, b: Array) -> Array:
        """From the rows that lie between the two, and as many on the other side."""
        xp = self.xp
        between = self._rows_through.take(xp.maximum(a, b)) - self._rows_before.take(
            xp.minimum(a, b)
        )
        return self.chance_across(xp.maximum(between - 2, 0).astype(np.float32))

    def chance_across(self, n_others: Array) -> Array:
        own = min(0.5 / self.n_present, _CLOSE_WITHIN / 4)
        # Duplicates are taken to be spread evenly over the orders of magnitude of that number.
        magnitudes = max(math.log(_CLOSE_WITHIN * self.n_present), 1)
        return (n_others / self.n_present + own) * (2 * magnitudes)


def as_quantities(labels: np.ndarray) -> np.ndarray | None:
    """Sorted labels as an array of numbers or times, if that is what they are."""
    if labels.dtype.kind in "fiumM":
        return labels
    if labels.dtype == bool:
        return labels.astype(np.uint8)
    if labels.dtype != object or not len(labels):
        return None
    types = set(map(type, labels))
    if all(issubclass(kind, datetime.datetime) for kind in types):
        return np.array([x.replace(tzinfo=None) - _offset(x) for x in labels], "M8[us]")
    if types == {datetime.date}:
        return labels.astype("M8[D]")
    if all(issubclass(kind, datetime.timedelta) for kind in types):
        return labels.astype("m8[us]")
    if not all(hasattr(kind, "__float__") and not issubclass(kind, np.flexible) for kind in types):
        return None
    return labels.astype(np.float64)


def written_quantities(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """New codes for the old, and their sorted values, if the texts are numbers or ISO times.

    Long runs of digits, such as telephone numbers, are better compared as text.
    """
    texts = {}
    for code, label in enumerate(labels, 1):
        text = str(label).strip().lower()
        if text in _NO_NUMBER:
            continue
        if not _NUMBER.fullmatch(text) and not _TIME.fullmatch(text):
            return None
        texts[code] = text.upper()
    if all(map(_CODE.fullmatch, texts.values())):
        return None
    dtype = float if all(map(_NUMBER.fullmatch, texts.values())) else "M8[us]"
    if dtype is not float and any(map(_NUMBER.fullmatch, texts.values())):
        return None
    try:
        distinct, places = np.unique(np.array(list(texts.values()), dtype), return_inverse=True)
    except ValueError:  # a mistyped date, such as 31 February
        return None
    codes = np.zeros(len(labels) + 1, np.int32)
    codes[list(texts)] = places + 1
    return codes, distinct


def _offset(time: datetime.datetime) -> datetime.timedelta:
    return time.utcoffset() or datetime.timedelta()


def _in_tolerances(labels: np.ndarray) -> np.ndarray:
    """The values, in a unit such that close ones differ by at most 1."""
    if len(labels) < 2:
        return np.zeros(len(labels))
    if labels.dtype.kind == "f":
        values = labels.astype(np.float64) / max(float(np.abs(labels).max()), 1e-300)
        size = float(np.abs(values).min())
    else:  # the difference wraps to the right value, where float64 would round large integers
        whole = labels.astype(np.int64).view(np.uint64)
        values = (whole - whole[:1]).astype(np.float64)
        size = 0
    low, high = np.interp(np.array([0.1, 0.9]) * (len(values) - 1), np.arange(len(values)), values)
    spread = max(high - low, size / 10 * (len(labels) < _FEW_VALUES), 1e-300)
    return values / (_CLOSE_WITHIN * spread)


def _digits(labels: np.ndarray) -> np.ndarray | None:
    """Whole numbers and days as they are written, with four bits to a digit."""
    if labels.dtype.kind == "M" and (labels == (days := labels.astype("M8[D]"))).all():
        months = days.astype("M8[M]")
        year, month = np.divmod(months.astype(np.int64), 12)
        labels = (year + 1970) * 10_000 + (month + 1) * 100 + (days - months).astype(np.int64) + 1
    if labels.dtype.kind in "mM" or not len(labels):
        return None
    is_long = float(labels[len(labels) // 10]) >= _LEAST_WRITTEN
    if not is_long or labels[0] < 0 or float(labels[-1]) >= 10**_MAX_DIGITS or (labels % 1).any():
        return None
    rest, digits = labels.astype(np.uint64), np.zeros(len(labels), np.uint64)
    for place in range(len(str(int(labels[-1])))):
        rest, digit = np.divmod(rest, 10)
        digits |= digit << (4 * place)
    return digits


def _is_slip(a: Array, b: Array) -> Array:
    """Whether one digit was changed, or two neighbours were swapped."""
    changed = a ^ b
    places = changed | (changed >> np.uint64(2))
    places = (places | (places >> np.uint64(1))) & _EACH_DIGIT
    last = places & (~places + np.uint64(1))
    crossed = (a ^ (b >> np.uint64(4))) | (b ^ (a >> np.uint64(4)))
    is_swap = (places == last * np.uint64(0x11)) & ((crossed & (last * np.uint64(0xF))) == 0)
    return (places == last) | is_swap
