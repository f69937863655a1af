"""Dates in forms that could be something else: `2022-01`, `2018Q1`, `20200125` and `44593`."""

import re

import numpy as np

from cuprep.parsing import dates
from cuprep.parsing.reading import DATES
from cuprep.parsing.shapes import Parsed, Shape, Style
from cuprep.parsing.years import in_full

DAY_NUMBER = "a spreadsheet's day number"

_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")
_NAME = r"(?P<name>[^\W\d_]{3,})\.?"
# These patterns match shapes, in which every digit is 0.
_PERIODS = [
    re.compile(form, re.I)
    for form in (
        r"(?P<year>0000)(?:[-/]|[- ]?m)(?P<month>00)",
        r"(?P<year>0000)[- ]?m(?P<month>0)",
        r"(?P<month>00?)[-/](?P<year>0000)",
        r"(?P<year>0000)[-/:. ]?q(?P<quarter>0)",
        r"q(?P<quarter>0)[-/ ]?(?P<year>0000)",
        r"q(?P<quarter>0)(?:[-/']| '?)(?P<year>00)",
        r"(?P<quarter>0)q ?(?P<year>0000|00)",
        r"(?P<year>0000)[- ]?h(?P<half>0)",
        r"(?P<year>0000)[- ]?w(?P<week>00?)",
        rf"(?P<year>0000)[-/ ]?{_NAME}",
        rf"{_NAME}(?:[-/ ]|, )?(?P<year>0000)",
        rf"{_NAME}(?:-| ?')(?P<year>00)",
        r"(?P<year>0000)(?P<month>00)(?P<day>00)(?:\.(?P<zero>0))?",
        r"(?P<year>0000)(?P<by>-?)(?P<month>00)(?P=by)(?P<day>00)[t_ -](?P<hour>00)"
        r"(?:[-.:_]?(?P<minute>00)(?:[-.:_]?(?P<second>00))?)?(?P<utc>z)?",
    )
]
_DAY_NUMBER = re.compile(r"(?P<days>00000)(?:\.(?P<fraction>0{1,12}))?")
_MONTHS_IN = {"month": 1, "quarter": 3, "half": 6}
_YEARS = 1000, 2300


def parse(shape: Shape, style: Style) -> Parsed | None:
    """A month, quarter or week counts as its first day."""
    if (full := dates.parse(shape, style)) or len(shape.digits) < 2:
        return full
    if match := _DAY_NUMBER.fullmatch(shape.text):
        seconds = np.rint((shape.number(match, "days") + shape.fraction(match)) * 86_400)
        times = _SPREADSHEET_EPOCH + seconds.astype("m8[s]")
        return Parsed((times, times), DAY_NUMBER, is_sure=False)
    if not (match := next(filter(None, (x.fullmatch(shape.text) for x in _PERIODS)), None)):
        return None
    fields = {name: shape.number(match, name) for name in match.groupdict()}
    year, short_years = fields["year"], None
    if len(match["year"]) == 2:
        short_years, year = year, in_full(year, style.latest_year)
    times = _first_days(match, fields, year)
    times[(year < _YEARS[0]) | (year > _YEARS[1]) | (fields.get("zero", 0) > 0)] = "NaT"
    if "hour" in fields:  # as in the name of a file
        hour, minute, second = fields["hour"], fields["minute"], fields["second"]
        times = times + ((hour * 60 + minute) * 60 + second).astype("m8[s]")
        times[(hour > 23) | (minute > 59) | (second > 59)] = "NaT"
        return Parsed((times, times), dates.ZONED if match["utc"] else dates.LOCAL)
    return Parsed((times, times), is_sure="day" not in fields, short_years=short_years)


PERIODS = DATES._replace(parse=parse)


def _first_days(
    match: re.Match[str], fields: dict[str, np.ndarray], year: np.ndarray
) -> np.ndarray:
    if "name" in fields:
        return dates.days(year, dates.MONTHS.get(match["name"].lower(), 0), 1)
    if (week := fields.get("week")) is not None:  # in ISO 8601, the first holds 4 January
        fourth = dates.days(year, 1, 4).astype("M8[D]")
        monday = fourth - ((fourth.view(np.int64) + 3) % 7 - 7 * (week - 1)).astype("m8[D]")
        return np.where((week >= 1) & (week <= 53), monday, np.datetime64("NaT", "us"))
    [part] = fields.keys() & _MONTHS_IN
    return dates.days(year, (fields[part] - 1) * _MONTHS_IN[part] + 1, fields.get("day", 1))
