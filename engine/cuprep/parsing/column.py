"""The rules that `fit` makes for one column's cells, and their cleaning by those rules."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cuprep.data.cells import objects
from cuprep.data.packed import PackedText
from cuprep.messages import warn
from cuprep.parsing import spelling
from cuprep.parsing.cells import Cells
from cuprep.parsing.changes import EXAMPLES, record
from cuprep.parsing.conventions import Given, choice, one_unit, settled
from cuprep.parsing.dates import LOCAL
from cuprep.parsing.markers import text_markers
from cuprep.parsing.percentages import PERCENT, PercentScale
from cuprep.parsing.reading import GRAMMARS, Reading
from cuprep.parsing.shapes import Style
from cuprep.parsing.years import LATEST


class Rules(NamedTuple):
    kind: str
    replace: Mapping[Hashable, Hashable]
    is_declared: bool = False
    way: int | None = None  # which of the kind's conventions, if that is known
    unit: str = ""
    is_whole: bool = False
    markers: frozenset[str] = frozenset()
    spellings: Mapping[str, str] | None = None
    holds_text: bool = False  # so that numbers in its place are text that a file reader converted
    is_padded: bool = False  # so that the reader may have dropped digits
    year_first: bool | None = False
    latest_year: int = LATEST
    scale: tuple[Any, ...] | None = None  # a `PercentScale`, as a pickle may hold it

    @property
    def style(self) -> Style:
        return Style(self.is_declared, self.year_first, self.latest_year)


def _among(texts: list[str], wanted: frozenset[str]) -> np.ndarray:
    return np.fromiter(map(wanted.__contains__, texts), bool, len(texts))


class Cleaning:
    """In a fit, `changes` grows as the cells are cleaned."""

    def __init__(self, cells: Cells, is_fit: bool) -> None:
        self.cells, self.typed, self.is_fit = cells, cells.typed, is_fit
        self.changes: list[dict[str, Any]] = []

    @cached_property
    def _texts(self) -> tuple[np.ndarray, list[str]]:
        """Where the text is that `replace` did not write, and that text made tidy."""
        rows = np.flatnonzero(self.cells.is_text & ~self.cells.is_replaced)
        return rows, spelling.tidied(self.cells.mended[rows].tolist())

    # Fitting

    def rules(self, declared: str | None, given: Given) -> Rules:
        style = Style(declared is not None, bool(given.yearfirst))
        for kind, grammar in GRAMMARS.items():
            if declared == kind or (declared is None and self._holds(kind, style)):
                return self._value_rules(self.cells.reading(grammar, style), given)
        return self.text_rules(is_declared=declared is not None)

    def text_rules(self, is_declared: bool) -> Rules:
        rows, texts = self._texts
        markers = text_markers(texts, self.cells.name)
        if (is_marker := _among(texts, markers)).any():
            rows, texts = rows[~is_marker], objects(texts)[~is_marker].tolist()
        return Rules(
            "text",
            self.cells.replace,
            markers=markers,
            spellings=spelling.usual_spellings(texts, self.typed.counts[rows], self.cells.name),
            holds_text=bool(is_declared or (texts and self.typed.is_text.all())),
            is_padded=spelling.has_padded_numbers(texts),
        )

    def _value_rules(self, reading: Reading, given: Given) -> Rules:
        reading, style, way = settled(self.cells, reading, given)
        kind = reading.grammar.kind
        unit = one_unit(self.cells, reading.units) or (LOCAL if kind == "date" else "")
        rules = Rules(kind, self.cells.replace, style.is_declared, way, unit)
        if kind == "date":
            return rules._replace(year_first=style.year_first, latest_year=style.latest_year)
        values = reading.values(way)
        if unit in ("", PERCENT):
            is_percent = reading.has_unit(PERCENT)
            is_typed = ~(self.cells.is_replaced | self._numbers_to_replace(values))
            typed = np.where(is_typed, values, np.nan)
            if scale := PercentScale.fit(typed, is_percent, self.typed.counts):
                rules = rules._replace(unit=PERCENT if scale.has_sign else "", scale=tuple(scale))
        return rules._replace(is_whole=reading.is_whole and _are_whole(values))

    def _holds(self, kind: str, style: Style) -> bool:
        grammar, cells = GRAMMARS[kind], self.cells
        if cells.holds_only(grammar, style):
            return True
        if cells.may_hold(grammar, style) and (reading := cells.reading(grammar, style)).is_sure:
            counts = self.typed.counts
            if 0 < 4 * counts[reading.is_unread].sum() < counts[~reading.is_blank].sum():
                self._note("kept as text", reading.is_unread, cells.mended)
                self._warn_of_strays(kind, reading.is_unread)
        return False

    def _warn_of_strays(self, kind: str, is_unread: np.ndarray) -> None:
        """Many different cells, or digits such as "007", show codes rather than slips."""
        cells, strays = self.cells, set(map(str, self.typed.at(np.flatnonzero(is_unread))))
        if len(strays) <= EXAMPLES and not any(text.strip().isdigit() for text in strays):
            warn(
                f"{cells.terms.column} stays text, because {cells.first(is_unread)} is no {kind}: "
                f"map it with replace, or pass types={{{cells.name!r}: {kind!r}}} and "
                'errors="missing"',
            )

    # Cleaning

    def cleaned(self, rules: Rules, errors: str = "raise") -> np.ndarray | None:
        """A new value for each distinct cell, or None if the column stays as it is."""
        if self.cells.were_numbers and rules.is_padded and len(self.typed):
            raise ValueError(
                f"{self.cells.terms.column} is fitted for text with digits that numbers drop, "
                "such as leading zeros, and holds numbers: load it as text"
            )
        new = self._as_text(rules) if rules.kind == "text" else self._as_values(rules, errors)
        if new is not None:
            self._note("replaced", self.cells.is_replaced, new)
        return new

    def _as_text(self, rules: Rules) -> np.ndarray | None:
        cells = self.cells
        only_tidies = not cells.replace and rules.spellings is None
        if only_tidies and _is_clean(self.typed.held, rules.markers):
            return None
        rows, texts = self._texts
        tidy = cells.mended.copy()
        tidy[rows] = objects(texts)
        new, is_marker = tidy.copy(), np.zeros(len(tidy), bool)
        if rules.spellings:
            new[rows] = objects(list(map(rules.spellings.get, spelling.lowered(texts), texts)))
        is_marker[rows] = _among(texts, rules.markers)
        new[is_marker] = None
        if cells.replace:
            cells.replace_in(new, new.copy())
        is_kept = ~(is_marker | cells.is_replaced)
        if self.is_fit and rules.spellings is not None:
            has_twin = is_kept & cells.is_text
            has_twin[has_twin] = spelling.differ_in_case(new[has_twin].tolist())
            self._note("case kept", has_twin, new)
        if not (cells.were_numbers or (new != self.typed.cells).any()):
            return None
        self._note("missing", is_marker, new)
        self._note("spacing", is_kept & (tidy != self.typed.cells), tidy)
        self._note("case", is_kept & (new != tidy), new)
        return new

    def _as_values(self, rules: Rules, errors: str) -> np.ndarray:
        cells = self.cells
        reading = cells.reading(GRAMMARS[rules.kind], rules.style)
        values = written = reading.values(rules.way, (rules.unit or PERCENT,))
        if rules.scale and (rules.unit or PERCENT in reading.units):
            scaled = PercentScale(*rules.scale).apply(written, reading.has_unit(PERCENT))
            is_final = cells.is_replaced | self._numbers_to_replace(written)
            values = np.where(is_final, written, scaled)
        is_broken = np.isnan(values) & ~reading.is_blank
        if errors == "raise" and is_broken.any():
            raise ValueError(self._refusal(rules, reading, is_broken, ~np.isnan(written)))
        if rules.kind == "number":
            self._replace_numbers(values)
        is_typed = cells.is_text & ~cells.is_replaced
        self._note("missing", reading.is_blank & is_typed, values)
        self._note("unreadable", is_broken, values)
        self._note(rules.kind, ~np.isnan(values) & is_typed, values)
        return values

    @cached_property
    def _number_replacements(self) -> dict[float, float]:
        return {
            old: np.nan if new is None else new
            for old, new in self.cells.replace.items()
            if isinstance(old, int | float) and isinstance(new, int | float | None)
        }

    def _numbers_to_replace(self, values: np.ndarray) -> np.ndarray:
        return np.isin(values, np.array(list(self._number_replacements), np.float64))

    def _replace_numbers(self, values: np.ndarray) -> None:
        """So that -999 also stands for "-999" and "-999,0"."""
        for old, new in self._number_replacements.items():
            found = (values == old) & ~self.cells.is_replaced
            values[found] = new
            self.cells.is_replaced |= found

    def _refusal(
        self, rules: Rules, reading: Reading, is_broken: np.ndarray, is_read: np.ndarray
    ) -> str:
        first, terms, grammar = self.cells.first, self.cells.terms, reading.grammar
        if rules.way is None and (is_open := is_broken & reading.is_ambiguous).any():
            return (
                f"{terms.column} holds {first(is_open)}, which reads two ways, and no cell "
                f"settled it in fit: {terms.give} {choice(grammar)}"
            )
        remedy = f'map it{terms.with_replace}, or set errors="missing"'
        if (is_open := is_broken & is_read).any():
            return (
                f"{terms.column} mixes percentages with bare numbers, and the scale of "
                f"{first(is_open)} is in doubt: {remedy}"
            )
        marks = [rules.unit] if rules.unit else []
        if rules.way is not None:
            marks.append(f"{grammar.argument}={grammar.conventions[rules.way]!r}")
        fitted = f"{rules.kind}s with {' and '.join(marks)}" if marks else f"{rules.kind}s"
        return f"{terms.column} is fitted for {fitted}, and holds {first(is_broken)}: {remedy}"

    def _note(self, change: str, chosen: np.ndarray, new: np.ndarray) -> None:
        if not (self.is_fit and chosen.any()):
            return
        rows = np.flatnonzero(chosen)
        count = int(self.typed.counts[rows].sum())
        if change in GRAMMARS and len(rows) > EXAMPLES:  # the least values, which are quick to find
            ranks = new[rows] if change == "number" else new[rows].view(np.int64)
            rows = rows[ranks <= np.partition(ranks, EXAMPLES - 1)[EXAMPLES - 1]]
        self.changes.append(record(change, count, self.typed.at(rows), new[rows]))


def _is_clean(cells: np.ndarray | PackedText, markers: frozenset[str]) -> bool:
    """Whether the bytes show, with no object for each cell, that there is nothing to tidy."""
    if not isinstance(cells, PackedText) or not spelling.are_tidy(cells.data):
        return False
    short = np.flatnonzero(cells.ends - cells.starts <= max(map(len, markers)))
    return markers.isdisjoint(cells.texts(short))


def _are_whole(values: np.ndarray) -> bool:
    return bool((np.isnan(values) | (values == np.rint(values))).all())
