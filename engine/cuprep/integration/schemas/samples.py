"""A bounded sample of each column, in a form that is the same for every container."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from cuprep.data import Table, as_table, cells
from cuprep_kernels.runtime.transfer import to_host

Family = Literal["number", "time", "text", "unknown"]

N_HASHES = 2**18

_ROWS = 2**12  # in the sample
_GOLDEN = np.uint64(0x9E37_79B9_7F4A_7C15)
_STEPS = 128  # of a distribution function
_OUTLINE = 16  # slices of a distribution
_CHARACTERS = 48  # of a text
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_BLANKS = {"", "na", "n/a", "nan", "null", "?"}
_LETTER_OR_HASH = re.compile(r"[a-z]|[0-9a-f-]{16,}")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")


class Distribution:
    """Sorted values, of numbers or text, with their distribution function at a few steps."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self._steps = self.values[:: len(values) // _STEPS + 1].copy()
        self._heights = self._at(self._steps)

    def _at(self, points: np.ndarray) -> np.ndarray:
        return self.values.searchsorted(points, "right") / len(self.values)

    def distance(self, other: "Distribution") -> float:
        """Kolmogorov and Smirnov's."""
        ours = self._heights - other._at(self._steps)
        theirs = other._heights - self._at(other._steps)
        return float(np.abs(np.concatenate([ours, theirs])).max())


@dataclass
class ColumnSample:
    """A column's values that are not missing. Times are seconds, and text is in lower case."""

    family: Family
    values: np.ndarray  # sorted
    is_mixed: bool = False  # text in which both numbers and words are common
    n_unseen: int = 0  # rows of the table that are not in the sample

    @cached_property
    def distinct(self) -> np.ndarray:
        return self.values[self._borders[:-1]]

    @cached_property
    def _borders(self) -> np.ndarray:
        """Where each distinct value starts, and the last one ends."""
        return np.concatenate([[True], self.values[1:] != self.values[:-1], [True]]).nonzero()[0]

    @cached_property
    def distributions(self) -> list[Distribution]:
        """Of the values, and for text of their lengths and their forms, such as `a-9`."""
        if self.family != "text":
            return [Distribution(self.values)]
        forms = [re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", t)) for t in self.distinct.tolist()]
        each = np.array(forms).repeat(self.counts)
        lengths = np.strings.str_len(self.values)
        return list(map(Distribution, (self.values, np.sort(lengths), np.sort(each))))

    @cached_property
    def outline(self) -> np.ndarray:
        """A few numbers that lie close together for columns with like values."""
        if self.family == "unknown":
            return np.zeros(_OUTLINE)
        if self.family == "text":
            letters = self.values.astype("U8").view(np.uint32).reshape(-1, 8)
            slots = (letters * np.arange(1, 9))[letters > 0] % 251 % _OUTLINE
            return np.bincount(slots, minlength=_OUTLINE) / len(letters)
        sums = np.append(0, np.arcsinh(self.values.astype(np.float64)).cumsum()) / len(self.values)
        borders = np.arange(_OUTLINE + 1) * (len(self.values) / _OUTLINE)
        return np.diff(np.interp(borders, np.arange(len(sums)), sums))

    @cached_property
    def hashes(self) -> np.ndarray:
        """Of the distinct values, below `N_HASHES`."""
        if self.family == "text":
            return np.array([hash(text) % N_HASHES for text in self.distinct.tolist()], np.int32)
        bits = np.add(self.distinct, 0.0, dtype=np.float64).view(np.uint64)  # no -0.0
        return (bits * _GOLDEN // np.uint64(2**64 // N_HASHES)).astype(np.int32)

    @cached_property
    def is_whole(self) -> bool:
        return self.family == "text" or bool((self.values == np.rint(self.values)).all())

    @cached_property
    def _gaps(self) -> np.ndarray:
        """Between neighbouring values, in units of the least."""
        gaps = np.diff(self.distinct)
        return gaps / gaps.min() if len(gaps) else np.ones(1)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self._borders)

    @cached_property
    def _is_even(self) -> bool:
        """Whether it is spread evenly over its range, but for sampling error."""
        low, high, n = self.values[0], self.values[-1], len(self.values)
        strays = np.abs(self.values - low - (high - low) * np.linspace(0, 1, n))
        return bool(strays.max() < (high - low) * (2.5 / np.sqrt(n) + 0.02))

    @cached_property
    def _is_regular(self) -> bool:
        """Whether it counts in even steps, as row numbers and calendars do."""
        if self.family == "text":
            return False
        if self.n_unseen:
            n_rows = self.n_unseen + len(self.values)
            return bool(self.is_whole and self._is_even and self._gaps.sum() < 1.1 * n_rows)
        return bool(np.ptp(self.counts) <= 1 and self._gaps.max() < 1.2)

    @cached_property
    def is_scattered(self) -> bool:
        """Whether the values fill no grid, so that no other column shares them by chance."""
        if self.family == "text":
            return True
        is_off_grid = np.abs(self._gaps - self._gaps.round()).max() > 0.05
        return bool(is_off_grid or np.median(self._gaps) >= 3) and not self._is_regular

    @cached_property
    def is_varied(self) -> bool:
        """Whether other rows from the same source would give visibly other values."""
        is_spread = len(self.distinct) >= 30 and self.counts.max() <= len(self.values) / 4
        return bool(is_spread) and not self._is_regular

    @cached_property
    def is_commonplace(self) -> bool:
        """Whether unrelated columns often look so: flags, codes, counters, z-scores, hashes."""
        values, n = self.values, len(self.values)
        if len(self.distinct) == 1:
            return True
        if self.family == "text":
            return all(map(_LETTER_OR_HASH.fullmatch, self.distinct.tolist()))
        if self.family == "time":
            return False
        low, high, noise = values[0], values[-1], 2.5 / np.sqrt(n)
        is_small_code = self.is_whole and low >= -1 and high <= 12
        if is_small_code or values[n // 40] == values[-1 - n // 40]:
            return True
        if n < 20:
            return False
        starts_low = abs(low) < high * (5 / n + 0.02)
        if starts_low and (self.is_whole or high <= 1) and self._is_even:
            return True
        return bool(max(abs(values.mean()), abs(values.std() - 1)) < 2 * noise)


def samples_of(table: Table) -> list[ColumnSample]:
    seen = _sampled(table)
    n_unseen = table.n_rows - seen.n_rows
    return [replace(_sample(seen, j), n_unseen=n_unseen) for j in range(table.n_columns)]


def _sampled(table: Table) -> Table:
    """Return the same rows on every run, drawn from all over the table, on the host."""
    if table.n_rows > _ROWS:
        rows = np.random.default_rng(0).choice(table.n_rows, _ROWS, replace=False, shuffle=False)
        table = table.take_sorted(np.sort(rows))
    return table if table.gpu_data is None else as_table(to_host(table.gpu_data))


def _sample(table: Table, j: int) -> ColumnSample:
    try:
        if table.kind(j) == "numeric":
            values = table.values(j)
            return _of_numbers("number", values.compressed() if hasattr(values, "mask") else values)
        codes, labels = table.factorize(j)
    except (TypeError, ValueError):  # lists and the like, which leave the name to go by
        return ColumnSample("unknown", np.empty(0))
    counts = np.bincount(codes[codes >= 0], minlength=len(labels))
    labels, counts = labels[counts > 0], counts[counts > 0]
    if labels.dtype.kind in "mM":
        spans = labels - np.datetime64(0, "s") if labels.dtype.kind == "M" else labels
        return _of_numbers("time", (spans // np.timedelta64(1, "s")).repeat(counts))
    return _of_labels(labels, counts)


def _of_numbers(family: Family, values: np.ndarray) -> ColumnSample:
    """Fractions are rounded to float32, so that a column equals its own narrow copy."""
    is_wide = not cells.fits_float(values)
    values = values[np.abs(values) < np.float64(1e38)] if values.dtype.kind == "f" else values
    values = np.sort(values).astype(np.longdouble if is_wide else np.float64)
    if not len(values):
        return ColumnSample("unknown", values)
    is_fine = values[-1] - values[0] < 1e-4 * abs(values[0])
    if not is_fine and (values != np.rint(values)).any():
        values = values.astype(np.float32).astype(np.float64)
    return ColumnSample(family, values)


def _of_labels(labels: np.ndarray, counts: np.ndarray) -> ColumnSample:
    """Numbers or times if nearly all read as such, and otherwise text."""
    texts = list(map(_text, labels.tolist()))
    counts = counts * np.array([text not in _BLANKS for text in texts], bool)
    if not counts.any():
        return ColumnSample("unknown", np.empty(0))
    readers: dict[Family, Callable[[str], float]] = {"number": _number, "time": _seconds}
    shares = []
    for family, read in readers.items():
        values = np.array(list(map(read, texts))).repeat(counts)
        shares.append(np.isfinite(values).mean())
        if shares[-1] >= 0.9:
            return _of_numbers(family, values)
    clipped = np.array([text[:_CHARACTERS] for text in texts], f"U{_CHARACTERS}")
    return ColumnSample("text", np.sort(clipped.repeat(counts)), is_mixed=bool(max(shares) >= 0.3))


def _text(label: object) -> str:
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    return text.strip().casefold()


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return _TRUTHS.get(text, np.nan)


def _seconds(text: str) -> float:
    found = _ISO_TIME.match(text.upper())
    try:
        return float(np.datetime64(found[0], "s").astype(np.int64)) if found else np.nan
    except ValueError:
        return np.nan
