"""Settles how a column writes its numbers or dates, or says which argument would."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cuprep.parsing import years
from cuprep.parsing.cells import Cells
from cuprep.parsing.reading import Grammar, Reading
from cuprep.parsing.shapes import Style


class Given(NamedTuple):
    """The user's arguments for one column."""

    decimal: str | None = None
    dayfirst: bool | None = None
    yearfirst: bool | None = None

    def later_year_first(self) -> bool | None:
        """Where a short year stands, should one come after dates that had theirs first."""
        return False if self.yearfirst is None and self.dayfirst is not None else self.yearfirst

    def way(self, grammar: Grammar) -> int | None:
        """Which of the grammar's two conventions was asked for."""
        given = getattr(self, grammar.argument)
        return None if given is None else list(grammar.conventions).index(given)


def settled(cells: Cells, reading: Reading, given: Given) -> tuple[Reading, Style, int | None]:
    """The reading with its years in their century, its style, and any convention that it needs."""
    style = reading.style
    if reading.short_years:
        if given.yearfirst is None and given.dayfirst is None and not style.year_first:
            _require_year_last(cells, reading)
        latest = years.latest_year(np.concatenate(reading.short_years), cells.name)
        style = style._replace(latest_year=latest)
        reading = cells.reading(reading.grammar, style)
    elif reading.grammar.kind == "date":
        style = style._replace(latest_year=years.latest_beside(reading.ways[0], cells.name))
        if all(shape.text.startswith("0000") for shape in reading.shapes):
            style = style._replace(year_first=given.later_year_first())
    return reading, style, _convention(cells, reading, given.way(reading.grammar))


def one_unit(cells: Cells, units: Iterable[str]) -> str:
    """The currency or zoning that a column's cells share, if they have any."""
    if len(found := sorted(units)) > 1:
        raise ValueError(
            f"{cells.terms.column} mixes cells with {found[0]} and with {found[1]}: make them "
            f"agree, or pass {cells.terms.keep_as_text}"
        )
    return "".join(found)


def choice(grammar: Grammar) -> str:
    one, other = grammar.conventions
    return f"{grammar.argument}={one!r} or {grammar.argument}={other!r}"


def _require_year_last(cells: Cells, reading: Reading) -> None:
    """Dates such as 23/08/27 have their year last only if that puts them far closer together."""
    if len(reading.short_years) < len(reading.shapes):
        return
    other = cells.reading(reading.grammar, Style(reading.style.is_declared, year_first=True))
    is_read = reading.fits[0] | reading.fits[1]
    first, last = other.ways[0][is_read], np.where(reading.fits[0], *reading.ways)[is_read]
    if not is_read.any() or np.isnat(first).any() or other.is_ambiguous.any():
        return
    if (first == last).all() and not reading.is_ambiguous.any():
        return
    is_like_iso = all(shape.text.startswith("00-00-00") for shape in reading.shapes)
    has_names = any(shape.text[3:4].isalpha() for shape in reading.shapes)
    spans = years.span(first), years.span(last)
    is_closer = 2 * spans[0] < spans[1] if has_names else spans[0] <= 2 * spans[1]
    if is_like_iso or is_closer or (not has_names and years.are_periods(first)):
        raise ValueError(
            f"{cells.terms.column} holds {cells.first(is_read)}, whose year may come first or "
            f"last: {cells.terms.give} yearfirst=True or, if it comes last, "
            f"{choice(reading.grammar)}"
        )


def _convention(cells: Cells, reading: Reading, given: int | None) -> int | None:
    terms, argument = cells.terms, reading.grammar.argument
    needed = [way for way in (0, 1) if reading.needs(way).any()]
    is_open = reading.is_ambiguous.any()
    if given is not None:
        if 1 - given not in needed:
            return given
        if is_open:
            raise ValueError(
                f"{terms.column} holds {cells.first(reading.needs(1 - given))}, which contradicts "
                f"{argument}={reading.grammar.conventions[given]!r}: mend it{terms.with_replace}, "
                f"or give {argument} a dict of columns"
            )
    if len(needed) == 1 or not is_open:
        return needed[0] if len(needed) == 1 else None
    fault = f"{terms.column} holds {cells.first(reading.is_ambiguous)}, which reads two ways"
    if needed:
        others = " and ".join(cells.first(reading.needs(way)) for way in needed)
        raise ValueError(
            f"{fault}, and {others} disagree on {argument}: mend one{terms.with_replace}, or pass "
            f"{terms.keep_as_text}"
        )
    raise ValueError(
        f"{fault}, and no other cell settles it: {terms.give} {choice(reading.grammar)}"
    )
