"""Numbers as people type them, with a decimal point or a decimal comma."""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from cuprep.data.headings import last_word
from cuprep.parsing.percentages import PERCENT
from cuprep.parsing.shapes import Parsed, Shape, Style, whole_numbers

_SIGN = "[-+\N{MINUS SIGN}\N{EN DASH}]"
_CURRENCY = "(?:US|[ACR])?[$]|[€£¥₹₩₽₺₪₫฿]|USD|EUR|GBP|CHF|JPY|INR|CNY|CAD|AUD"
_NUMBER = re.compile(
    rf"(?P<sign>{_SIGN})? ?(?P<before>{_CURRENCY})? ?(?P<open>\()? ?(?P<inner>{_CURRENCY})? ?"
    rf"(?P<late>{_SIGN})?(?P<body>[.,]?0(?:[0.,'\u2019 ]*0)?)"
    rf"(?:(?P<e>[eE])(?P<down>{_SIGN})?(?P<power>0{{1,3}}))?"
    rf"(?P<last>-)? ?(?P<percent>%)?(?P<after>{_CURRENCY})? ?(?P<close>\))?"
)
_BODIES = [
    re.compile(
        rf"(?P<whole>0*|0{{1,3}}(?P<by>[{group}'\u2019 ])000(?:(?P=by)000)*|(?:00?,)(?:00,)+000)"
        rf"(?:[{point}](?P<fraction>0+))?"
    )
    for point, group in (".,", ",.")
]
_INFINITY = re.compile(f"({_SIGN})?inf(inity)?", re.I)
_YEAR = re.compile(r"-?0000-?|\(0000\)")
_TENS = np.array([float(10**power) for power in range(23)])  # all that float64 holds exactly
_EXACT_DIGITS, _PRINTED_DIGITS = 15, 17
_CODE_NAMES = {
    *("zip", "zipcode", "postal", "postcode", "plz", "phone", "telephone", "tel", "fax"),
    *("version", "isbn", "ssn", "ip"),
}


def parse(shape: Shape, style: Style) -> Parsed | None:
    """Leading zeros are dropped only in a column that is declared to hold numbers."""
    is_declared = style.is_declared
    if infinity := _INFINITY.fullmatch(shape.text):
        values = np.full(len(shape.rows), np.inf if infinity[1] in (None, "+") else -np.inf)
        return Parsed((values, values), is_sure=False)
    if not (match := _NUMBER.fullmatch(shape.text)):
        return None
    signs = [match[name] for name in ("sign", "open", "late", "last") if match[name]]
    units = [match[name] for name in ("before", "inner", "after") if match[name]]
    is_balanced = bool(match["open"]) == bool(match["close"])
    if len(signs) > 1 or len(units) + bool(match["percent"]) > 1 or not is_balanced:
        return None
    if re.fullmatch(r"\+[0 ]{8,}", shape.text) and not is_declared:  # a phone number
        return None
    power = shape.number(match, "power") if match["e"] else np.zeros(1, int)
    power = (power if match["down"] in (None, "+") else -power) - 2 * bool(match["percent"])
    digits, sign = shape.field(match, "body"), -1 if signs and signs != ["+"] else 1
    point, comma = (body.fullmatch(match["body"]) for body in _BODIES)
    first = sign * _values(point, digits, power, is_declared)
    is_plain = not {".", ","} & set(match["body"])
    second = first if is_plain else sign * _values(comma, digits, power, is_declared)
    is_sure = not re.fullmatch(r"0+E0+|\(0+\)|0+-", shape.text)
    is_scaled = bool(match["e"] or match["percent"])
    is_whole = any(body and not body["fraction"] for body in (point, comma)) and not is_scaled
    unit = PERCENT if match["percent"] else "".join(units)
    return Parsed((first, second), unit, is_sure, is_whole)


def _values(
    body: re.Match[str] | None, digits: np.ndarray, power: np.ndarray, is_declared: bool
) -> np.ndarray:
    n_whole = body["whole"].count("0") if body else 0
    if body is None or n_whole > _EXACT_DIGITS:
        return np.full(digits.shape[1], np.nan)
    values = _nearest(digits, power - (len(digits) - n_whole))
    is_grouped = n_whole < len(body["whole"])
    if n_whole > 1 and (is_grouped or not is_declared):
        values[digits[0] == 0] = np.nan
    return values


def _nearest(digits: np.ndarray, power: np.ndarray) -> np.ndarray:
    """The float64 nearest to `digits * 10**power`, or NaN where that would lose digits."""
    if len(digits) <= _EXACT_DIGITS and np.abs(power).max() < len(_TENS):
        whole, scale = whole_numbers(digits), _TENS[np.abs(power)]
        return np.where(power < 0, whole / scale, whole * scale)  # one rounding of exact terms
    typed = np.ascontiguousarray(digits.T + ord("0")).view(f"S{len(digits)}")[:, 0]
    endings = np.array([b"e%d" % each for each in range(power.min(), power.max() + 1)])
    with np.errstate(over="ignore"):
        values = np.char.add(typed, endings[power - power.min()]).astype(float)
    is_lost = np.isinf(values) | ((values < np.finfo(float).tiny) & digits.any(axis=0))
    for i in np.flatnonzero(digits[:-_PRINTED_DIGITS].any(axis=0)):
        is_lost[i] |= not _holds(values[i], typed[i])
    return np.where(is_lost, np.nan, values)


def _holds(value: float, digits: bytes) -> bool:
    kept = digits.strip(b"0").decode()
    if len(kept) <= _PRINTED_DIGITS:
        return True
    return f"{value:.{len(kept) - 1}e}".replace(".", "").startswith(kept)


def are_codes(shapes: Sequence[Shape], name: Hashable) -> bool:
    """Whether texts that can all be read as numbers are more likely something else."""
    texts = {shape.text for shape in shapes}
    if last_word(name) in _CODE_NAMES:
        return True
    if all(re.fullmatch(r"0{1,2}-?", text) for text in texts):  # grades: 2, 2-
        return any(text.endswith("-") for text in texts)
    if any(map(_are_marked_years, shapes)) and all(map(_YEAR.fullmatch, texts)):
        return True
    if all(re.fullmatch("0+(E0+)?", text) for text in texts):
        return len(set(map(len, texts))) == 1 and any("E" in text for text in texts)
    if all(re.fullmatch(r"0{1,3}(\.000){3}", text) for text in texts):
        return all(map(_are_addresses, shapes))
    return all(re.fullmatch(r"00?\.00?", text) for text in texts) and _are_versions(shapes)


def _are_marked_years(shape: Shape) -> bool:
    """As `1990-` for "since 1990", or `(1990)`. Neither is negative."""
    if shape.text not in ("0000-", "(0000)"):
        return False
    years = whole_numbers(shape.digits)
    return bool(years.min() >= 1500 and years.max() <= 2200)


def _are_addresses(shape: Shape) -> bool:
    parts = np.split(shape.digits, [-9, -6, -3])
    return all(whole_numbers(part).max() < 256 for part in parts)


def _are_versions(shapes: Sequence[Shape]) -> bool:
    """1.9, 1.10, 1.11: a writer of decimals would pad all to one width, or none."""
    long = [whole_numbers(shape.digits[-2:]) for shape in shapes if shape.text.endswith(".00")]
    if len(long) in (0, len(shapes)):
        return False
    minors = np.concatenate(long)
    return bool(minors.min() >= 10 and minors.max() < 40 and (minors % 10 == 0).any())
