"""How a column writes its numbers or dates: what `fit` finds, and the reading of cells by it."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from cuprep.data.headings import names_codes
from cuprep.parsing import units
from cuprep.parsing.amounts import AMOUNTS, is_bound
from cuprep.parsing.cells import Cells
from cuprep.parsing.conventions import Given, one_unit, settled
from cuprep.parsing.dates import LOCAL
from cuprep.parsing.kinds import FEW
from cuprep.parsing.percentages import PERCENT, PercentScale, Sizes
from cuprep.parsing.periods import DAY_NUMBER, PERIODS
from cuprep.parsing.reading import DATES, NUMBERS, Reading
from cuprep.parsing.shapes import Style
from cuprep.parsing.units import BARE, CLOCK, FULL_CLOCK

_STRAYS = 0.1  # the share of a column's cells that may be unreadable
_STRAY_WORDS = 3  # distinct unreadable cells, which may fill more than that share
_ALIKE = 0.3  # decades outside the usual cells, within which the others are in the same unit
_TOO_FAR = 2  # decades outside the fitted sizes, beyond which a bare number is in another unit
_YEARS_AROUND = 10  # the fitted dates, within which a number can be a spreadsheet's day
_DAY = 86_400  # seconds


class Format(NamedTuple):
    """All plain values, as a pickle may hold them."""

    kind: str  # "number" or "date"
    factors: Mapping[str, float]  # for each unit or zone that can be read
    way: int | None = None  # which decimal mark, or order of day and month
    style: tuple[Any, ...] = ()  # a `Style`
    scale: tuple[Any, ...] | None = None  # a `PercentScale`
    bounds: tuple[float, float] | None = None  # sizes or years, for numbers that lack their unit
    strays: frozenset[int] = frozenset()  # digests of the cells that `fit` could not read
    stray_share: float = 0.0

    @property
    def takes_bare_numbers_as_they_are(self) -> bool:
        has_sign = self.scale is not None and self.scale[0]
        return self.kind == "number" and BARE in self.factors and not (self.bounds or has_sign)

    def around(self, times: np.ndarray) -> "Format":
        """With the years near these dates as those that a spreadsheet's day number may have."""
        if np.isnat(times).all():
            return self
        low, high = _years(np.array([np.fmin.reduce(times), np.fmax.reduce(times)])).tolist()
        return self._replace(bounds=(low - _YEARS_AROUND, high + _YEARS_AROUND))


class Read(NamedTuple):
    """For each distinct cell."""

    values: np.ndarray  # NaN or NaT where it is missing or unreadable
    is_unread: np.ndarray


def digest(cell: object) -> int:
    """Tells a cell that was seen before, and does not keep it."""
    return zlib.crc32(str(cell).encode(errors="backslashreplace"))


def read(cells: Cells, form: Format) -> Read:
    grammar = AMOUNTS if form.kind == "number" else PERIODS
    return _read(cells.reading(grammar, Style(*form.style)), form)


def _read(reading: Reading, form: Format) -> Read:
    values = reading.values(form.way, form.factors)
    if form.kind == "number":
        values = _in_one_unit(values, reading, form)
    elif form.bounds and DAY_NUMBER in reading.units:
        rows = np.concatenate(reading.units[DAY_NUMBER])
        years = _years(values[rows])
        values[rows[(years < form.bounds[0]) | (years > form.bounds[1])]] = "NaT"
    return Read(values, np.isnan(values) & ~reading.is_blank)


def _in_one_unit(values: np.ndarray, reading: Reading, form: Format) -> np.ndarray:
    for unit, rows in reading.units.items():
        if (factor := form.factors.get(unit, 1)) != 1:
            values[np.concatenate(rows)] *= factor
    if BARE not in form.factors:
        values[_is_bare(reading)] = np.nan
    elif form.bounds:
        is_far = Sizes(*form.bounds).distance(values) > _TOO_FAR
        values[is_far & _is_bare(reading)] = np.nan
    if form.scale and (form.scale[0] or PERCENT in reading.units):
        return PercentScale(*form.scale).apply(values, reading.has_unit(PERCENT))
    return values


def _is_bare(reading: Reading) -> np.ndarray:
    return ~(reading.has_unit(*reading.units) | reading.is_unread | reading.is_blank)


def _years(times: np.ndarray) -> np.ndarray:
    return times.astype("M8[Y]").view(np.int64) + 1970


def find_format(cells: Cells, asked: str | None, given: Given) -> tuple[Format, Read] | None:
    """The format of a column of text and its cells as read, or None if it holds labels."""
    for reading, is_certain in _candidates(cells, asked, given):
        factors = _factors(reading, cells.typed.counts)
        is_stray = reading.is_unread | reading.has_unit(*reading.units.keys() - factors.keys())
        if reading.grammar.kind == "number" and BARE not in factors:
            is_stray |= _is_bare(reading)
        if is_certain or _is_convincing(cells, reading, is_stray):
            return _fitted(cells, reading, factors, given)
    return None


def _candidates(cells: Cells, asked: str | None, given: Given) -> Iterator[tuple[Reading, bool]]:
    """Readings, the likeliest first, and whether each needs no further evidence."""
    style = Style(asked is not None, bool(given.yearfirst))
    if asked:
        yield cells.reading(AMOUNTS if asked == "number" else PERIODS, style), True
    for grammar in (NUMBERS, DATES):
        if cells.holds_only(grammar, style):
            yield cells.reading(grammar, style), True
    if names_codes(cells.name):
        return
    tried = [(AMOUNTS, style), (PERIODS, style)]
    readings = [cells.reading(*each) for each in tried if cells.may_hold(*each)]
    if given.yearfirst is None and cells.holds_only(DATES, first := Style(year_first=True)):
        readings.append(cells.reading(DATES, first))
    for reading in sorted(readings, key=lambda x: cells.typed.counts[x.is_unread].sum()):
        if reading.is_sure and not reading.grammar.are_codes(reading.shapes, cells.name):
            yield reading, False


def _factors(reading: Reading, counts: np.ndarray) -> dict[str, float]:
    """The units that a column's cells may have, and what each is worth."""
    if reading.grammar.kind == "date":
        return dict.fromkeys([*reading.units, DAY_NUMBER], 1.0)
    values = np.where(reading.fits[0], *reading.ways)
    is_read = ~np.isnan(values)
    seen = {unit: int(counts[reading.has_unit(unit) & is_read].sum()) for unit in reading.units}
    factors = units.factors_for({unit: n for unit, n in seen.items() if n})
    if {CLOCK, FULL_CLOCK} <= seen.keys() & factors.keys():
        short, full = (values[reading.has_unit(x) & is_read] for x in (CLOCK, FULL_CLOCK))
        if _DAY <= short.max(initial=0) < 2.5 * _DAY and ((full >= 3600) & (full < _DAY)).all():
            factors[CLOCK] = 1 / 60  # 59:30 beside 1:02:15
    elif factors.keys() & seen.keys() == {CLOCK} and values[is_read].max() >= _DAY:
        return {CLOCK: 1.0}  # 41:15 may be minutes or hours, so no other form converts to it
    if len(factors) != 2 or PERCENT in factors or reading.grammar is NUMBERS:
        return factors
    [unit] = factors.keys() - {BARE}
    bare, marked = _is_bare(reading), is_read & reading.has_unit(unit)
    if not bare.any():
        return factors
    is_mostly_bare = counts[bare].sum() > counts[marked].sum()
    usual, odd = (bare, marked) if is_mostly_bare else (marked, bare)
    sizes = Sizes.of(values[usual])
    is_alike = sizes is None or np.median(sizes.distance(values[odd])) <= _ALIKE
    if is_alike and not (is_mostly_bare and unit in ("d", "week", "month")):  # among ages in years
        return factors
    if unit in units.COUNT:
        return dict(units.COUNT)
    return dict(units.PLAIN) if is_mostly_bare else {unit: 1.0}


def _is_convincing(cells: Cells, reading: Reading, is_stray: np.ndarray) -> bool:
    """A few values that repeat (1, 2, 3+) are better off as categories than as amounts."""
    counts, is_read = cells.typed.counts, ~(is_stray | reading.is_blank)
    n_read, n_distinct = counts[is_read].sum(), np.count_nonzero(is_read)
    strays = set(map(str, cells.typed.at(np.flatnonzero(is_stray))))
    if any(text[:1] == "0" and text[1:].isdigit() for text in strays):  # leading zeros show codes
        return False
    n_words = len({text.strip().lower() for text in strays})
    n_labels = n_distinct + n_words
    if n_labels > FEW or (n_labels > 2 * _STRAY_WORDS and 2 * n_distinct > n_read):
        is_few = counts[is_stray].sum() <= _STRAYS * cells.typed.n_rows
        return bool(is_few or n_words <= _STRAY_WORDS)
    if reading.grammar.kind == "date":
        return not n_words
    if any(map(is_bound, reading.shapes)):  # as "< 20 yrs" and "> 20 yrs" are two classes
        return False
    is_measure = any(map(units.is_plainly_a_measure, reading.units))
    return bool(is_measure and n_words <= 1 < n_distinct) and not any(map(_has_digits, strays))


def _has_digits(text: str) -> bool:
    return any(map(str.isdigit, text))


def _fitted(
    cells: Cells, reading: Reading, factors: dict[str, float], given: Given
) -> tuple[Format, Read]:
    reading, style, way = settled(cells, reading, given)
    form, counts = Format(reading.grammar.kind, factors, way, tuple(style)), cells.typed.counts
    if form.kind == "date":
        zone = one_unit(cells, reading.units.keys() - {DAY_NUMBER}) or LOCAL
        form = form._replace(factors={zone: 1.0, DAY_NUMBER: 1.0})
        form = form.around(reading.values(way, {zone}))
    elif PERCENT in factors:
        values = reading.values(way, factors)
        scale = PercentScale.fit(values, reading.has_unit(PERCENT), counts)
        form = form._replace(scale=scale and tuple(scale))
    elif reading.grammar is AMOUNTS and not _is_bare(reading).any():
        sizes = Sizes.of(_read(reading, form).values)
        form = form._replace(bounds=sizes and (sizes.low, sizes.high))
    found = _read(reading, form)
    strays = frozenset(map(digest, cells.typed.at(np.flatnonzero(found.is_unread))))
    share = counts[found.is_unread].sum() / max(counts[~reading.is_blank].sum(), 1)
    return form._replace(strays=strays, stray_share=float(share)), found
