"""Small pictures, in CSS and SVG."""

from collections.abc import Iterable, Sequence

import numpy as np

from cuprep.reporting.associations import Associations, Pair
from cuprep.reporting.columns import HistogramBin
from cuprep.reporting.markup import Html, counted, figure, percent, shown, tag

_HEIGHT, _LEAST_HEIGHT = 60, 1.2  # a bin with any rows stays in sight


def bars(rows: Iterable[tuple[str, float, str]]) -> Html:
    """Return a line for each label, share of the full length, and figure."""
    lines = [
        tag(
            "li",
            tag("span.label", label),
            tag("span.track", tag("span.fill", style=f"width:{share:.1%}")),
            tag("span.amount", amount),
        )
        for label, share, amount in rows
    ]
    return tag("ul.bars", lines)


def count_bars(counts: Iterable[tuple[object, int]], whole: int) -> Html:
    return bars((shown(x), n / whole, f"{n:,} · {percent(n, whole)}") for x, n in counts)


def paired_bars(rows: Sequence[tuple[str, np.ndarray]], wholes: tuple[int, int]) -> Html:
    """Return a line for each label, with its count in the reference and in the current table."""
    lines, longest = [], max((counts / wholes).max() for _, counts in rows)
    for label, counts in rows:
        fills = [tag("span.fill", style=f"width:{x:.1%}") for x in counts / wholes / longest]
        amounts = [tag("span.amount", text) for text in map(percent, counts, wholes)]
        lines.append(tag("li", tag("span.label", label), tag("span", fills), amounts))
    key = tag("li", tag("span.then", "reference"), tag("span.now", "current"))
    return tag("ul.bars.paired", key, lines)


def grid(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> Html:
    """Return a table that scrolls sideways if it is too wide."""
    head = tag("tr", [tag("th", text) for text in headings])
    body = [tag("tr", [tag("td", cell) for cell in row]) for row in rows]
    return tag("div.scroll", tag("table.grid", head, body), tabindex=0)


def histogram(bins: Sequence[HistogramBin], ends: Iterable[str]) -> Html:
    tallest, blocks = max(count for _, _, count in bins), []
    for i, (low, high, count) in enumerate(bins):
        if count:
            height = round(max(_HEIGHT * count / tallest, _LEAST_HEIGHT), 1)
            width = high - low if isinstance(low, float) else None
            span = " to ".join(figure(end, width) for end in (low, high))
            hint = tag("title", f"{span}: {counted(count, 'row')}")
            place = {"x": 10 * i + 0.5, "y": round(_HEIGHT - height, 1)}
            blocks.append(tag("rect", hint, **place, width=9, height=height))
    picture = tag(
        "svg",
        blocks,
        viewBox=f"0 0 {10 * len(bins)} {_HEIGHT}",
        preserveAspectRatio="none",
        role="img",
        aria_label="Histogram",
    )
    return tag("figure", picture, tag("figcaption", [tag("span", end) for end in ends]))


def strength(pair: Pair) -> str:
    return f"{pair.measure} = {pair.value:z.2f}"


def heat_map(found: Associations) -> Html:
    """Return the lower triangle. Columns go by the numbers of their rows, to keep it narrow."""
    names = list(map(shown, found.labels))
    cells = np.full((len(names), len(names)), tag("td"), object)
    for pair in found.pairs:
        colour, weight = "minus" if pair.value < 0 else "plus", abs(pair.value)
        cells[pair.right, pair.left] = tag(
            "td.strong" if weight > 0.7 else "td",
            f"{pair.value:.2f}".replace("0.", ".").replace("1.00", "1") if weight >= 0.1 else "",
            style=f"background:rgb(var(--{colour})/{0.04 + 0.96 * weight:.2f})",
            title=f"{names[pair.left]} and {names[pair.right]}: {strength(pair)}",
        )
    rows = [
        tag("tr", tag("th", name, title=name), list(cells[i, :i]), tag("td.key", i + 1))
        for i, name in enumerate(names)
    ]
    foot = tag("tr", tag("td"), [tag("td.key", i) for i in range(1, len(names))])
    return tag("div.scroll", tag("table.heat", rows, foot))
