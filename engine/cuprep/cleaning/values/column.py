"""One column's distinct cells: the plan that `fit` makes for them, and their cleaning by it."""

import re
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cuprep.cleaning.values import numbers, spelling
from cuprep.cleaning.values.changes import EXAMPLES, record, shown
from cuprep.cleaning.values.dates import LOCAL, may_start_with_year
from cuprep.cleaning.values.distinct import Distinct, are_text
from cuprep.cleaning.values.errors import ColumnError, cleaner_terms
from cuprep.cleaning.values.markers import text_markers
from cuprep.cleaning.values.reading import GRAMMARS, Reading
from cuprep.estimator import warn
from cuprep.tables import Table
from cuprep.tables.cells import objects
from cuprep.tables.packed import Packed

_GLANCE = 64  # distinct cells, which show most columns to be text
_DIGIT = re.compile(r"\d")


class Plan(NamedTuple):
    kind: str
    replace: Mapping[Any, Any]
    is_declared: bool = False
    way: int | None = None  # which of the kind's conventions, if that is known
    unit: str = ""
    is_whole: bool = False
    markers: frozenset[str] = frozenset()
    spellings: Mapping[str, str] | None = None
    holds_text: bool = False  # so that numbers in its place are text that a file reader converted
    is_padded: bool = False  # so that the reader may have dropped digits


def _among(texts: list[str], wanted: frozenset[str]) -> np.ndarray:
    return np.fromiter(map(wanted.__contains__, texts), bool, len(texts))


class Column:
    """`changes` grows as the cells are cleaned, unless a `fitted` plan is given."""

    def __init__(
        self, table: Table, j: int, replace: Mapping[Any, Any], fitted: Plan | None = None
    ) -> None:
        self.terms, self.replace, self.is_fit = cleaner_terms(table, j), replace, fitted is None
        self.name: Hashable = j if table.names is None else table.names[j]
        self.typed = Distinct(table, j)
        self.was_numbers = bool(fitted and fitted.holds_text and table.kind(j) == "numeric")
        if self.was_numbers:
            self.typed.spell_out()
        self.is_text, self.is_replaced = self.typed.is_text, np.zeros(len(self.typed), bool)
        self.changes: list[dict[str, Any]] = []
        self._readings: dict[str, Reading] = {}
        self._mended: np.ndarray | None = None  # the cells after `replace`
        if replace:
            self._mended = self.typed.cells.copy()
            self._replace(self._mended, self.typed.cells)
            self._replace(self._mended, objects(list(map(_tidy, self.typed.cells))))
            self.is_text = are_text(self._mended)

    @property
    def cells(self) -> np.ndarray:
        return self.typed.cells if self._mended is None else self._mended

    def _replace(self, cells: np.ndarray, keys: np.ndarray) -> None:
        """No cell is replaced twice, so two values can be swapped."""
        found = np.fromiter(map(self.replace.__contains__, keys), bool, len(keys))
        found &= ~self.is_replaced
        cells[found] = objects([self.replace[key] for key in keys[found]])
        self.is_replaced |= found

    def _reading(self, kind: str, is_declared: bool) -> Reading:
        if kind not in self._readings:
            cells = self.typed.held if self._mended is None else self._mended
            self._readings[kind] = Reading(kind, cells, self.is_text, is_declared)
        return self._readings[kind]

    @cached_property
    def _texts(self) -> tuple[np.ndarray, list[str]]:
        """Where the text is that `replace` did not write, and that text made tidy."""
        rows = np.flatnonzero(self.is_text & ~self.is_replaced)
        return rows, spelling.tidied(self.cells[rows].tolist())

    def _first(self, chosen: np.ndarray) -> str:
        return repr(shown(min(map(str, self.typed.at(np.flatnonzero(chosen))))))

    def _error(self, template: str, **facts: object) -> ColumnError:
        return ColumnError(template, self.terms, facts)

    # Fitting

    def plan(self, declared: str | None, given: Mapping[str, Any]) -> Plan:
        """`given` holds this column's `decimal` and `dayfirst`."""
        for kind, grammar in GRAMMARS.items():
            if declared == kind or (declared is None and self._holds(kind)):
                reading = self._reading(kind, declared is not None)
                way = self._convention(reading, given[grammar.argument])
                if len(units := sorted(reading.units)) > 1:
                    raise self._error(
                        "{column} mixes cells with {units[0]} and with {units[1]}: make them "
                        "agree, or pass {keep_as_text}",
                        units=units,
                    )
                unit = "".join(units) or (LOCAL if kind == "date" else "")
                values = reading.values(way, unit)
                is_whole = kind == "number" and reading.is_whole and _are_whole(values)
                return Plan(kind, self.replace, bool(declared), way, unit, is_whole)
        rows, texts = self._texts
        markers = text_markers(texts, self.name)
        if (is_marker := _among(texts, markers)).any():
            rows, texts = rows[~is_marker], objects(texts)[~is_marker].tolist()
        usual = spelling.usual_spellings(texts, self.typed.counts[rows], self.name)
        return Plan(
            "text",
            self.replace,
            markers=markers,
            spellings=usual,
            holds_text=bool(declared or (texts and self.typed.is_text.all())),
            is_padded=spelling.has_padded_numbers(texts),
        )

    def _holds(self, kind: str) -> bool:
        rows = np.arange(min(len(self.typed), _GLANCE))
        cells = self.typed.at(rows) if self._mended is None else self._mended[rows]
        if (
            len(rows) == len(self.typed)
            and self.is_text.all()
            and not _DIGIT.search("".join(cells))
        ):
            return False
        glance = Reading(kind, cells, self.is_text[rows], False)
        if len(rows) == len(self.typed):
            self._readings[kind] = glance
        if 4 * glance.is_unread.sum() > 3 * len(rows):
            return False
        reading = self._reading(kind, False)
        if reading.is_sure and reading.is_unread.any():
            counts = self.typed.counts
            if 4 * counts[reading.is_unread].sum() < counts[~reading.is_blank].sum():
                self._note("kept as text", reading.is_unread, self.cells)
                self._warn_of_strays(kind, reading.is_unread)
        if reading.is_unread.any() or not reading.is_sure:
            return False
        if kind == "date" or not reading.shapes:
            return True
        return len(reading.units) < 2 and not numbers.are_codes(reading.shapes, self.name)

    def _warn_of_strays(self, kind: str, is_unread: np.ndarray) -> None:
        """Many different cells, or digits such as "007", show codes rather than slips."""
        strays = set(map(str, self.typed.at(np.flatnonzero(is_unread))))
        if len(strays) <= EXAMPLES and not any(text.strip().isdigit() for text in strays):
            warn(
                f"{self.terms.column} stays text, because {self._first(is_unread)} is no {kind}: "
                f"map it with replace, or pass types={{{self.name!r}: {kind!r}}} and "
                'errors="missing"',
            )

    def _convention(self, reading: Reading, given: Any) -> int | None:
        argument, conventions = reading.grammar.argument, reading.grammar.conventions
        needed = [way for way in (0, 1) if reading.needs(way).any()]
        is_open = reading.is_ambiguous.any()
        if given is not None:
            way = conventions.index(given)
            if 1 - way not in needed:
                return way
            if is_open:
                raise self._error(
                    "{column} holds {cell}, which contradicts {argument}={given!r}: mend "
                    "it{with_replace}, or give {argument} a dict of columns",
                    cell=self._first(reading.needs(1 - way)),
                    argument=argument,
                    given=given,
                )
        if given is None and reading.shapes and all(map(may_start_with_year, reading.shapes)):
            raise self._error(
                "{column} holds {cell}, whose year may come first or last: write years in full "
                "or, if it comes last, {give} {choice}",
                cell=self._first(~reading.is_blank),
                choice=_choice(reading),
            )
        if len(needed) == 1 or not is_open:
            return needed[0] if len(needed) == 1 else None
        cell = self._first(reading.is_ambiguous)
        if needed:
            raise self._error(
                "{column} holds {cell}, which reads two ways, and {others} disagree on "
                "{argument}: mend one{with_replace}, or pass {keep_as_text}",
                cell=cell,
                others=" and ".join(self._first(reading.needs(way)) for way in needed),
                argument=argument,
            )
        raise self._error(
            "{column} holds {cell}, which reads two ways, and no other cell settles it: "
            "{give} {choice}",
            cell=cell,
            choice=_choice(reading),
        )

    # Cleaning

    def cleaned(self, plan: Plan, errors: str) -> np.ndarray | None:
        """A new value for each distinct cell, or None if the column stays as it is."""
        if self.was_numbers and plan.is_padded and len(self.typed):
            raise self._error(
                "{column} is fitted for text with digits that numbers drop, such as leading "
                "zeros, and holds numbers: load it as text"
            )
        new = self._as_text(plan) if plan.kind == "text" else self._as_values(plan, errors)
        if new is not None:
            self._note("replaced", self.is_replaced, new)
        return new

    def _as_text(self, plan: Plan) -> np.ndarray | None:
        if not self.replace and plan.spellings is None and _is_clean(self.typed.held, plan.markers):
            return None
        rows, texts = self._texts
        tidy = self.cells.copy()
        tidy[rows] = objects(texts)
        new, is_marker = tidy.copy(), np.zeros(len(tidy), bool)
        if plan.spellings:
            new[rows] = objects(list(map(plan.spellings.get, spelling.lowered(texts), texts)))
        is_marker[rows] = _among(texts, plan.markers)
        new[is_marker] = None
        if self.replace:
            self._replace(new, new.copy())
        is_kept = ~(is_marker | self.is_replaced)
        if self.is_fit and plan.spellings is not None:
            has_twin = is_kept & self.is_text
            has_twin[has_twin] = spelling.differ_in_case(new[has_twin].tolist())
            self._note("case kept", has_twin, new)
        if not (self.was_numbers or (new != self.typed.cells).any()):
            return None
        self._note("missing", is_marker, new)
        self._note("spacing", is_kept & (tidy != self.typed.cells), tidy)
        self._note("case", is_kept & (new != tidy), new)
        return new

    def _as_values(self, plan: Plan, errors: str) -> np.ndarray:
        reading = self._reading(plan.kind, plan.is_declared)
        values = reading.values(plan.way, plan.unit)
        is_broken = np.isnan(values) & ~reading.is_blank
        if errors == "raise" and is_broken.any():
            raise self._refusal(plan, reading, is_broken)
        if plan.kind == "number":
            self._replace_numbers(values)
        is_typed = self.is_text & ~self.is_replaced
        self._note("missing", reading.is_blank & is_typed, values)
        self._note("unreadable", is_broken, values)
        self._note(plan.kind, ~np.isnan(values) & is_typed, values)
        return values

    def _replace_numbers(self, values: np.ndarray) -> None:
        """So that -999 also stands for "-999" and "-999,0"."""
        for old, new in self.replace.items():
            if isinstance(old, int | float) and isinstance(new, int | float | None):
                found = (values == old) & ~self.is_replaced
                values[found] = np.nan if new is None else new
                self.is_replaced |= found

    def _refusal(self, plan: Plan, reading: Reading, is_broken: np.ndarray) -> ColumnError:
        if plan.way is None and (is_open := is_broken & reading.is_ambiguous).any():
            return self._error(
                "{column} holds {cell}, which reads two ways, and no cell settled it in fit: "
                "{give} {choice}",
                cell=self._first(is_open),
                choice=_choice(reading),
            )
        terms = [plan.unit] * bool(plan.unit)
        if plan.way is not None:
            terms.append(f"{reading.grammar.argument}={reading.grammar.conventions[plan.way]!r}")
        return self._error(
            "{column} is fitted for {fitted}, and holds {cell}: map it{with_replace}, or set "
            'errors="missing"',
            fitted=f"{plan.kind}s" + f" with {' and '.join(terms)}" * bool(terms),
            cell=self._first(is_broken),
        )

    def _note(self, change: str, chosen: np.ndarray, new: np.ndarray) -> None:
        if not (self.is_fit and chosen.any()):
            return
        rows = np.flatnonzero(chosen)
        count = int(self.typed.counts[rows].sum())
        if change in GRAMMARS and len(rows) > EXAMPLES:  # the least values, which are quick to find
            ranks = new[rows] if change == "number" else new[rows].view(np.int64)
            rows = rows[ranks <= np.partition(ranks, EXAMPLES - 1)[EXAMPLES - 1]]
        self.changes.append(record(change, count, self.typed.at(rows), new[rows]))


def _tidy(cell: Any) -> Any:
    return spelling.tidy(cell) if isinstance(cell, str) else cell


def _is_clean(cells: np.ndarray | Packed, markers: frozenset[str]) -> bool:
    """Whether the bytes show, with no object for each cell, that there is nothing to tidy."""
    if not isinstance(cells, Packed) or not spelling.are_tidy(cells.data):
        return False
    short = np.flatnonzero(cells.ends - cells.starts <= max(map(len, markers)))
    return markers.isdisjoint(cells.texts(short))


def _choice(reading: Reading) -> str:
    argument, (one, other) = reading.grammar.argument, reading.grammar.conventions
    return f"{argument}={one!r} or {argument}={other!r}"


def _are_whole(values: np.ndarray) -> bool:
    return bool((np.isnan(values) | (values == np.rint(values))).all())
