"""Dates and times as people type them, with the day or the month first."""

import re
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from datetime import date
from functools import partial
from typing import TypeVar

import numpy as np

from cuprep.data.headings import NUMBERING, words_of
from cuprep.parsing.shapes import Parsed, Shape, Style, digits_of, whole_numbers
from cuprep.parsing.years import in_full

ZONED, LOCAL = "a time zone", "no time zone"

_MONTH_NAMES = (  # English, German, French and Spanish
    "january jan januar janvier janv enero ene",
    "february feb februar février févr febrero",
    "march mar märz mär mrz mars marzo",
    "april apr avril avr abril abr",
    "may mai mayo",
    "june jun juni juin junio",
    "july jul juli juillet juil julio",
    "august aug août agosto ago",
    "september sep sept septembre septiembre",
    "october oct oktober okt octobre octubre",
    "november nov novembre noviembre",
    "december dec dezember dez décembre déc diciembre dic",
)
MONTHS = {name: i for i, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
# Hours east of Greenwich. CST, IST and BST are left out, as each names several zones.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)(?:s|r|rs|(?:s|nes|rs|ur)?day)?\.?,? )?"
_DAY, _NAME = r"(?P<day>00?)(?:st|nd|rd|th|er)?", r"(?P<name>[^\W\d_]{3,})\.?"
_YEAR = "(?P<year>0000|00)"
_CLOCK = (
    r"(?P<hour>00?)(?=:| ?[ap])"
    r"(?::(?P<minute>00)(?::(?P<second>00)(?:[.,](?P<fraction>0{1,9}))?)?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
    rf"(?: ?(?P<zone>{'|'.join(_ZONES)}))?"
    r"(?: ?(?P<sign>[-+\u2212])(?P<hours>00?)(?::?(?P<minutes>00))?)?"
)


def _forms(*dates: str) -> list[re.Pattern[str]]:
    """Each way to write a date, with a time of day after it or none, and with one before it."""
    after = [rf"{_WEEKDAY}{day}(?:(?:T|,? (?:at )?){_CLOCK})?" for day in dates]
    before = [rf"{_CLOCK},? (?:on |- )?{_WEEKDAY}{day}" for day in dates]
    return [re.compile(form, re.I) for form in (*after, *before)]


_FORMS = _forms(
    r"(?P<year>0000)(?P<by>[-/.])(?P<month>00?)(?P=by)(?P<day>00?)",
    rf"(?P<one>00?)(?P<by>[-/.]|\. )(?P<two>00?)(?P=by){_YEAR}",
    rf"{_DAY}(?:[-/. ]|\. | of | de )?{_NAME}(?:[-/ ]|, | de )?{_YEAR}",
    rf"{_NAME}[-/ ]{_DAY}(?:[-/ ]|, ?){_YEAR}",
    rf"(?P<year>0000)[-/ ]{_NAME}[-/ ]{_DAY}",
)
_SHORT_YEAR_FIRST = _forms(
    r"(?P<year>00)(?P<by>[-/.])(?P<month>00?)(?P=by)(?P<day>00?)",
    rf"(?P<year>00)[-/ ]{_NAME}[-/ ]{_DAY}",
)
_VERSION = re.compile(r"0\.00?\.00|00\.0\.00")
_BARE = re.compile(r"00?([-/.])00?\1(00)")
_CODE_NAMES = {*NUMBERING, "id", "key", "ref", "sku", "serial", "version", "sortcode", "score"}
_CODE_NAMES |= {"sort", "account"}
_NAT = np.datetime64("NaT", "us")
_EPOCH = date(1970, 1, 1).toordinal()
_CLOCK_FIELDS = "hour", "minute", "second", "hours", "minutes"

Whole = TypeVar("Whole", int, np.ndarray)


def parse(shape: Shape, style: Style) -> Parsed | None:
    """In microseconds, and in UTC where a zone is given."""
    if len(shape.digits) < 3 or (match := _matched(shape.text, style)) is None:
        return None
    field, time = partial(shape.number, match), _time_of_day(shape, match)
    year, fields, short_years = field("year"), match.groupdict(), None
    if len(match["year"]) == 2:
        short_years, year = year, in_full(year, style.latest_year)
    if "one" in fields:
        one, two = field("one"), field("two")
        ways = days(year, two, one) + time, days(year, one, two) + time
        if short_years is not None and style.year_first is None:
            other = days(in_full(one, style.latest_year), two, short_years) + time
            is_clear = np.isnat(other) | (other == ways[0]) | (len(match["one"]) == 1)
            ways = np.where(is_clear, ways[0], _NAT), np.where(is_clear, ways[1], _NAT)
    else:
        month = MONTHS.get(match["name"].lower(), 0) if "name" in fields else field("month")
        ways = (days(year, month, field("day")) + time,) * 2
    is_sure = not _VERSION.fullmatch(shape.text) and bool(((year > 1500) & (year < 2300)).any())
    return Parsed(ways, _zoning(match), is_sure, short_years=short_years)


def are_codes(shapes: Sequence[Shape], name: Hashable) -> bool:
    """Whether texts such as 20-11-45, with no year in full, stand under the name of a code."""
    words = words_of(name)
    is_named = bool(words) and words[-1] in _CODE_NAMES and not {"date", "day"} & set(words)
    return is_named and all(_BARE.fullmatch(shape.text) for shape in shapes)


def days(year: np.ndarray, month: np.ndarray | int, day: np.ndarray | int) -> np.ndarray:
    """NaT for a day that no calendar has. The calendar is worked out once a month."""
    months = (year - 1970) * 12 + (month - 1)
    low = months.min()
    firsts = np.arange(low, months.max() + 2).astype("M8[M]").astype("M8[D]").view(np.int64)
    months = months - low
    found = firsts.take(months) + (day - 1)
    exists = (year > 0) & (month >= 1) & (month <= 12) & (day >= 1)
    exists &= found < firsts[1:].take(months)
    return np.where(exists, found * 86_400_000_000, np.iinfo(np.int64).min).view("M8[us]")


def _matched(text: str, style: Style) -> re.Match[str] | None:
    """A time of day needs its minutes or its half of the day, and has at most one zone."""
    forms = [*_SHORT_YEAR_FIRST, *_FORMS] if style.year_first else _FORMS
    match = next(filter(None, (form.fullmatch(text) for form in forms)), None)
    if match is None or not match["hour"]:
        return match
    has_two_zones = _ZONES[(match["zone"] or "z").lower()] and match["sign"]
    return match if (match["minute"] or match["half"]) and not has_two_zones else None


def _zoning(match: re.Match[str]) -> str:
    return ZONED if match["zone"] or match["sign"] else LOCAL


def _clock(match: re.Match[str], fields: Iterable[Whole]) -> tuple[Whole, Whole]:
    """The second of the day in UTC and whether it exists, from integers or arrays of them."""
    hour, minute, second, hours, minutes = fields
    exists = (hour < 24) & (minute < 60) & (second < 60) & (hours < 15) & (minutes < 60)
    if match["half"]:
        exists &= (hour >= 1) & (hour <= 12)
        hour = hour % 12 + 12 * (match["half"].lower() == "p")
    zone = _ZONES[(match["zone"] or "z").lower()]
    east = zone * 60 + (hours * 60 + minutes) * (1 if match["sign"] == "+" else -1)
    return (hour * 60 + minute - east) * 60 + second, exists


def _time_of_day(shape: Shape, match: re.Match[str]) -> np.ndarray:
    if not match["hour"]:
        return np.zeros(1, "m8[us]")
    second, exists = _clock(match, (shape.number(match, name) for name in _CLOCK_FIELDS))
    fraction = shape.field(match, "fraction")
    micro = whole_numbers(fraction[:6]) * 10 ** (6 - len(fraction[:6])) + second * 1_000_000
    return np.where(exists & ~fraction[6:].any(axis=0), micro, np.iinfo(np.int64).min).view(
        "m8[us]"
    )


def digit_reader(
    text: str, style: Style, way: int | None, zonings: Container[str], origin: int
) -> Callable[[bytes], float | None] | None:
    """Return `parse` for one text of a shape: from its digits to its seconds, less `origin`.

    It gives None for a date that it cannot read, and there is none for a shape that reads two ways.
    """
    if (match := _matched(text, style)) is None or _zoning(match) not in zonings:
        return None
    spans = {name: digits_of(text, match, name) for name in match.groupdict()}
    is_short = len(match["year"]) == 2
    if "one" in spans:
        if way is None or (is_short and style.year_first is None):
            return None
        spans["day"], spans["month"] = (
            spans["two" if way else "one"],
            spans["one" if way else "two"],
        )
    years = in_full(np.arange(100), style.latest_year).tolist() if is_short else range(10_000)
    named = MONTHS.get(match["name"].lower(), 0) if "name" in spans else 0
    year, month, day, fraction = (
        spans.get(x, slice(0)) for x in ("year", "month", "day", "fraction")
    )
    clock = [spans[name] for name in _CLOCK_FIELDS]

    def read(digits: bytes) -> float | None:
        try:
            found = date(years[int(digits[year])], int(digits[month] or named), int(digits[day]))
        except ValueError:
            return None
        whole = (found.toordinal() - _EPOCH) * 86_400 - origin
        if not match["hour"]:
            return float(whole)
        second, exists = _clock(match, [int(digits[span] or 0) for span in clock])
        micro, finer = divmod(int(digits[fraction].ljust(9, b"0")), 1000)
        return whole + second + micro / 1e6 if exists and not finer else None

    return read
