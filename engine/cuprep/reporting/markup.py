"""HTML in which everything is text unless `tag` made it, and values as people read them."""

import html
import math
import re
from functools import cache

import numpy as np

_LONGEST = 80  # characters of a name or a cell
# Control characters, those that turn the direction of the text around them, and lone surrogates.
_UNSHOWABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Html(str):
    """Markup, which is not escaped again."""


def tag(name: str, *children: object, **attributes: object) -> Html:
    """Return an element, from a name such as "div.card.wide". Children may be lists, or None."""
    start, end = _ends(name)
    for key, value in attributes.items():
        start += f' {key.replace("_", "-")}="{_escaped(value)}"'
    return Html(f"{start}>{_joined(children)}{end}")


@cache
def _ends(name: str) -> tuple[str, str]:
    name, *classes = name.split(".")
    start = f'<{name} class="{" ".join(classes)}"' if classes else f"<{name}"
    return start, "" if name == "input" else f"</{name}>"


def _joined(child: object) -> str:
    if isinstance(child, list | tuple):
        return "".join(map(_joined, child))
    return "" if child is None else child if isinstance(child, Html) else _escaped(child)


def _escaped(value: object) -> str:
    if type(value) in (int, float):
        return str(value)
    return html.escape(_UNSHOWABLE.sub(lambda found: ascii(found[0])[1:-1], str(value)))


def shown(value: object) -> str:
    """Return the text of a name or a cell, which is never rounded."""
    if isinstance(value, np.datetime64):
        value = np.datetime_as_string(value, "auto").replace("T", " ")
    elif isinstance(value, float | np.floating):
        value = str(value).removesuffix(".0")
    text = str(value)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"


def figure(value: object, spread: float | None = None) -> str:
    """Return a statistic to four digits, or as many more as show two of its `spread`.

    Four whole digits get no separator, since they may be a year.
    """
    if value is None or value != value:
        return "none"
    if not isinstance(value, int | float | np.integer | np.floating):
        return shown(value)
    digits, size = 4, abs(float(value))
    comma = "," if size >= 9999.5 else ""
    if isinstance(value, int | np.integer):
        return f"{value:{comma}d}"
    if spread and 0 < spread < size < math.inf:
        digits = min(max(digits, math.ceil(math.log10(size) - math.log10(spread)) + 2), 17)
    return format(
        value, f"{comma}.0f" if 10 ** (digits - 1) <= size < 1e15 else f"{comma}.{digits}g"
    )


def percent(part: float, whole: int) -> str:
    """Return a percentage that is never 0% for some, nor 100% for fewer than all."""
    text = f"{part / whole:.1%}"
    if 0 < part < whole:
        return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text)
    return text.replace(".0", "")


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
