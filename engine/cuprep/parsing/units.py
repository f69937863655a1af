"""Units of measure: their spellings, and which can be converted into each other."""

import re
from collections.abc import Mapping

from cuprep.parsing.percentages import PERCENT

BARE = ""
CLOCK, FULL_CLOCK = ":", "::"  # 08:30 and 08:30:15, both read as seconds
PLAIN = {BARE: 1.0, PERCENT: 1.0}

# Each dimension is a unit of itself too, which is that of a sum of parts such as 5 ft 11 in.
DIMENSIONS: dict[str, dict[str, float]] = {
    name: {name: 1.0} | factors
    for name, factors in {
        "[mass]": {"kg": 1, "g": 1e-3, "mg": 1e-6, "t": 1e3}
        | {"lb": 0.45359237, "oz": 0.028349523125, "stone": 6.35029318},
        "[length]": {"m": 1, "km": 1e3, "cm": 0.01, "mm": 1e-3}
        | {"mi": 1609.344, "yd": 0.9144, "ft": 0.3048, "in": 0.0254},
        "[time]": {"s": 1, "ms": 1e-3, "min": 60, "m": 60, "h": 3600, CLOCK: 1, FULL_CLOCK: 1}
        | {"d": 86_400, "week": 604_800, "month": 2_629_746, "year": 31_556_952},
        "[volume]": {"l": 1, "dl": 0.1, "cl": 0.01, "ml": 1e-3},
        "[storage]": {"byte": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
        "[count]": {BARE: 1, "k": 1e3, "m": 1e6, "million": 1e6, "b": 1e9, "billion": 1e9},
    }.items()
}
TIME, COUNT = DIMENSIONS["[time]"], DIMENSIONS["[count]"]

_SPELLINGS = {
    "kg": "kgs kilo kilogram kilogramme",
    "g": "gr gram gramme",
    "mg": "milligram",
    "t": "tonne",
    "lb": "lbs pound",
    "oz": "ozs ounce",
    "m": "meter metre",
    "km": "kms kilometer kilometre",
    "cm": "cms centimeter centimetre",
    "mm": "millimeter millimetre",
    "mi": "mile",
    "yd": "yds yard",
    "ft": "foot feet ' \N{RIGHT SINGLE QUOTATION MARK} \N{PRIME}",
    "in": "ins inch inches \" '' \N{RIGHT DOUBLE QUOTATION MARK} \N{DOUBLE PRIME}",
    "s": "sec second",
    "min": "minute",
    "h": "hr hrs hour",
    "d": "day",
    "week": "wk wks",
    "month": "mo mos",
    "year": "y yo yr yrs",
    "l": "liter litre",
    "ml": "milliliter millilitre",
    "k": "thousand",
    "million": "mn mio mln",
    "billion": "bn",
    "th": "st nd rd",
    PERCENT: "percent pct",
}
_USUAL = {spelling: unit for unit, each in _SPELLINGS.items() for spelling in each.split()}
_KNOWN = {unit for factors in DIMENSIONS.values() for unit in factors}
_SAYS_ITS_DIMENSION = {*DIMENSIONS, CLOCK, FULL_CLOCK, "k", "million", "billion"}
_MILLI = re.compile(r"m(W|Wh|Hz|Pa|V|J|N)")  # which in lower case would be mega too


def unit_of(text: str) -> str:
    """One name for all spellings of a unit. Words after `oz.` are a remark."""
    if _MILLI.fullmatch(text):
        return f"milli{text[1:].lower()}"
    text = text.lower().removesuffix(" old")
    head = re.split(r"[.,] | ?\(", text)[0]
    if head != text and (unit := unit_of(head)) in _KNOWN:
        return unit
    text = re.sub("[. ]", "", text).replace("\N{SUPERSCRIPT TWO}", "2")
    text = text.removesuffix("s") if len(text) > 3 and text not in _USUAL else text
    return _USUAL.get(text, text)


def is_plainly_a_measure(unit: str) -> bool:
    """A lone letter may as well end a code, as in 12A."""
    return unit in _KNOWN and (len(unit) > 1 or unit == "k") and unit != FULL_CLOCK


def dimension_of(counts: Mapping[str, int]) -> str | None:
    """The one that holds the commonest of these units, and most others. `m` has three."""
    main = max(counts, key=lambda unit: (counts[unit], unit))
    held = {
        name: sum(n for unit, n in counts.items() if unit in factors)
        for name, factors in DIMENSIONS.items()
        if main in factors
    }
    return max(held, key=held.__getitem__, default=None)


def factors_for(counts: Mapping[str, int]) -> dict[str, float]:
    """What each unit is worth in a column with these counts of units, bare numbers aside.

    A column in one unit keeps to it, since another is then more likely a fault than a choice.
    """
    main = max(counts, key=lambda unit: (counts[unit], unit), default=PERCENT)
    if main == PERCENT:
        return dict(PLAIN)
    factors = DIMENSIONS.get(dimension_of(counts) or "", {})
    if main in _SAYS_ITS_DIMENSION or len(factors.keys() & counts.keys()) > 1:
        return dict(factors)
    return {main: 1.0, BARE: 1.0}


def described(factors: Mapping[str, float]) -> str | None:
    """What a column with these factors holds, unless that is plain numbers."""
    if PERCENT in factors:
        return None
    if FULL_CLOCK in factors:
        return "times of day or durations"
    first, *_ = factors
    return f"amounts of {first[1:-1]}" if first in DIMENSIONS else f"amounts in {first!r}"
