"""Numbers that are written as labels: `70 kg`, `1.5M`, `90+`, `5'11"` and `8:30 PM`."""

import re

import numpy as np

from cuprep.parsing import numbers
from cuprep.parsing.percentages import PERCENT
from cuprep.parsing.reading import NUMBERS
from cuprep.parsing.shapes import Parsed, Shape, Style
from cuprep.parsing.units import BARE, CLOCK, COUNT, DIMENSIONS, FULL_CLOCK, dimension_of, unit_of

# These patterns match shapes, in which every digit is 0.
_BOUND = r"[<>≤≥~≈]=?|about|approx\.?|ca\.|circa|over|under|above|below|(?:more|less) than|up to"
_OPEN_END = r"\+|\*+| (?:or|and) (?:more|less|over|under|above|below|older|up)"
_LEADING_UNIT = r"day|week|month|year|age|fy|rs\.|rs(?= )|rp\.?|kr\.?(?= )"
_MARKS = (
    "\"'\N{RIGHT SINGLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}\N{PRIME}\N{DOUBLE PRIME}"
)
_AMOUNT = re.compile(
    rf"(?:{_BOUND})? ?(?:(?P<leading>{_LEADING_UNIT})[ _]?)?"
    r"(?P<number>[^0]{0,5}?[.,]?0(?:[0.,' ]*0)?(?: ?%)?)\+? ?"
    rf"(?P<unit>(?:[^\W\d_]|[°/{_MARKS}])[^0]*?(?P<power>(?<=[mt])0)?)?(?:{_OPEN_END})?",
    re.I,
)
_TERM = re.compile(rf"(?P<number>0+(?:\.0+)?) ?(?P<unit>[^\W\d_]+\.?|[{_MARKS}]+|$),? ?")
_FEET = re.compile(rf"0[{_MARKS}]00?")
_CLOCK = re.compile(
    r"(?P<sign>-)?(?P<hours>0{1,3})(?::(?P<minutes>00)(?::(?P<seconds>00))?"
    r"(?:\.(?P<fraction>0{1,9}))?)?(?: ?(?P<half>[ap])\.?m\.?)?",
    re.I,
)
_DURATION = re.compile(
    r"P(?:(?P<d>0{1,5})D)?T(?=0)(?:(?P<h>0{1,6})H)?(?:(?P<min>0{1,6})M)?"
    r"(?:(?P<s>0{1,9})(?:\.(?P<fraction>0{1,9}))?S)?"
)
_PADDED_FRACTION = re.compile(r"0+\.00?")


def parse(shape: Shape, style: Style) -> Parsed | None:
    """A bound such as `90+` or `<5` counts as its number."""
    if _PADDED_FRACTION.fullmatch(shape.text):
        style = style._replace(is_declared=True)
    if not _FEET.fullmatch(shape.text) and (plain := numbers.parse(shape, style)):
        return plain
    if not len(shape.digits):
        return None
    return _time(shape) or _duration(shape) or _sum_of_terms(shape) or _with_unit(shape, style)


AMOUNTS = NUMBERS._replace(parse=parse)


def is_bound(shape: Shape) -> bool:
    return bool(re.search(rf"^(?:{_BOUND})|(?:{_OPEN_END})|0\+", shape.text, re.I))


def _time(shape: Shape) -> Parsed | None:
    """In seconds. Hours may pass 24, as in a duration."""
    if not (match := _CLOCK.fullmatch(shape.text)) or not (match["minutes"] or match["half"]):
        return None
    hours, minutes, seconds = (shape.number(match, x) for x in ("hours", "minutes", "seconds"))
    exists = (minutes < 60) & (seconds < 60)
    if match["half"]:
        exists &= (hours >= 1) & (hours <= 12)
        hours = hours % 12 + 12 * (match["half"].lower() == "p")
    rest = shape.fraction(match) * (1 if match["seconds"] else 60)
    total = np.where(exists, 3600 * hours + 60 * minutes + seconds + rest, np.nan)
    total = -total if match["sign"] else total
    return Parsed((total, total), FULL_CLOCK if match["seconds"] or match["half"] else CLOCK)


def _duration(shape: Shape) -> Parsed | None:
    """One of ISO 8601, such as `PT2M1S`, in seconds."""
    if not (match := _DURATION.fullmatch(shape.text)):
        return None
    seconds = DIMENSIONS["[time]"]
    parts = (seconds[unit] * shape.number(match, unit) for unit in ("d", "h", "min", "s"))
    total = shape.fraction(match) + sum(parts)
    return Parsed((total, total), "[time]")


def _sum_of_terms(shape: Shape) -> Parsed | None:
    terms = list(_TERM.finditer(shape.text))
    if len(terms) < 2 or "".join(term[0] for term in terms) != shape.text:
        return None
    units = [unit_of(term["unit"]) for term in terms]
    units = ["ft", "in"] if units == ["ft", BARE] else units
    dimension = dimension_of(dict.fromkeys(units, 1))
    if dimension is None or BARE in units or not set(units) <= DIMENSIONS[dimension].keys():
        return None
    factors = [DIMENSIONS[dimension][unit] for unit in units]
    if factors != sorted(set(factors), reverse=True):
        return None
    total = np.zeros(len(shape.rows))
    for term, factor in zip(terms, factors, strict=True):
        if (parsed := numbers.parse(shape.part(term, "number"), Style(is_declared=True))) is None:
            return None
        total += factor * parsed.ways[0]
    return Parsed((total, total), dimension)


def _with_unit(shape: Shape, style: Style) -> Parsed | None:
    if not (match := _AMOUNT.fullmatch(shape.text)):
        return None
    if (parsed := numbers.parse(shape.part(match, "number"), style)) is None:
        return None
    unit, factor = unit_of(match["leading"] or match["unit"] or BARE), np.ones(1)
    if match["power"]:  # of the powers, only squares are read: 85 m2
        unit, factor = f"{unit[:-1]}2", np.where(shape.field(match, "power")[0] == 2, 1, np.nan)
    elif unit == PERCENT:
        factor /= 100
    elif parsed.unit and unit in COUNT:  # $1.2M
        unit, factor = BARE, factor * COUNT[unit]
    first, second = parsed.ways
    return Parsed((factor * first, factor * second), parsed.unit + unit)
