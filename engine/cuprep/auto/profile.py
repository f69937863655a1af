"""The first stage: what each column holds."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import cast

import numpy as np

from cuprep.auto.treatments import Encoding, Treatment
from cuprep.data import Table, as_table
from cuprep.data.retyping import has_zone
from cuprep.parsing import units
from cuprep.parsing.cells import Cells
from cuprep.parsing.column import Cleaning
from cuprep.parsing.conventions import Given
from cuprep.parsing.dates import LOCAL, ZONED
from cuprep.parsing.errors import Terms
from cuprep.parsing.formats import Format, Read, find_format
from cuprep.parsing.kinds import Kind, Levels, Verdict, examined, levels_of, verdict_on_labels
from cuprep.parsing.percentages import scale_of_numbers
from cuprep.parsing.periods import DAY_NUMBER
from cuprep.parsing.quantities import (
    DURATIONS,
    POINTS,
    first_second,
    floats,
    origin_of,
    seconds,
    typed_times,
)
from cuprep.parsing.reading import DATES, NUMBERS
from cuprep.parsing.years import latest_beside
from cuprep.plan.parse import Spelling, cleaned_levels, for_rows, unreadable
from cuprep.plan.surprises import report_unreadable
from cuprep_kernels.runtime.arrays import Array

ASKED = "overrides says so"
_UNREAD = ("identifier", "drop")
_QUANTITIES = ("number", "date")


class Profile:
    """One column, read and judged. `asked` is the kind that `overrides` gives it, if any."""

    amounts: Array  # of numbers and dates, less `origin` and with NaN where they are missing

    def __init__(self, table: Table, j: int, asked: str | None, given: Given, errors: str) -> None:
        self.table, self.j, self.label = table, j, table.label(j)
        self.name: Hashable = "" if table.names is None else table.names[j]
        self.verdict = Verdict(cast(Kind, asked), ASKED)
        self.origin = 0
        self.format: Format | None = None
        self.spelling: Spelling | None = None
        self.changes: dict[str, int] = {}
        self._asked, self._given, self._errors = asked, given, errors
        if asked in _UNREAD:
            return
        if (held := table.kind(j)) == "text" or (held == "numeric" and asked == "date"):
            self._read_cells()
        elif held == "numeric":
            self._read_numbers()
        else:
            self._read_times()

    @cached_property
    def levels(self) -> Levels:
        return levels_of(self.table, self.j)

    @property
    def may_be_dropped(self) -> bool:
        return self._asked is None

    def treatment(self, encoding: Encoding, suffixes: Sequence[str], description: str) -> Treatment:
        """Return the treatment that reads the column as this profile did, and then encodes it."""
        if changes := [f"{change} {count:,}" for change, count in self.changes.items()]:
            description = f"cells cleaned ({', '.join(changes)}); {description}"
        kind, reason, _ = self.verdict
        return Treatment(
            kind, reason, description, tuple(suffixes), encoding, self.format, self.spelling
        )

    def _examine(self, table: Table, j: int) -> None:
        self.table, self.j = table, j
        if self._asked is None:
            self.verdict, levels = examined(table, j, self.name)
            if levels is not None:
                self.levels = levels

    def _read_numbers(self) -> None:
        self._examine(self.table, self.j)
        self.format = Format("number", units.PLAIN, self._given.way(NUMBERS))
        if self.verdict.kind == "number":
            values = self.table.values(self.j)
            self.origin = origin_of(values)
            self.amounts = floats(values, self.origin)
            self.format = self.format._replace(scale=scale_of_numbers(self.amounts))

    def _read_times(self) -> None:
        self._examine(self.table, self.j)
        if (kind := self.verdict.kind) == "other" or self._asked not in (None, *_QUANTITIES):
            return
        found = typed_times(self.table, self.j, POINTS if kind == "date" else DURATIONS)
        if found is None or kind not in _QUANTITIES:
            if kind != "constant":
                self._read_cells()
            return
        codes, times = found
        if kind == "date":
            self.origin = first_second(times)
            self.format = self._format_of_dates(seconds(times, 0))
        else:
            self.format = Format("number", units.TIME, self._given.way(NUMBERS))
        self.amounts = for_rows(codes, seconds(times, self.origin))

    def _format_of_dates(self, since_1970: np.ndarray) -> Format:
        """Return the format for text that comes later in the place of dates that have a type."""
        zone = ZONED if has_zone(self.table, self.j) else LOCAL
        times = since_1970.astype(np.int64).view("M8[s]")
        style = False, self._given.later_year_first(), latest_beside(times, self.name)
        form = Format("date", {zone: 1.0, DAY_NUMBER: 1.0}, self._given.way(DATES), style)
        return form.around(times)

    def _read_cells(self) -> None:
        kinds = {self.table.key(self.j): "category"}
        terms = Terms(self.label, f"overrides={kinds}", "give AutoPreprocessor", "")
        try:
            cells = Cells(self.table, self.j, terms)
        except TypeError:
            if self._asked is not None:
                raise
            self.verdict = Verdict("other", "its cells are not single values")
            return
        are_categories = self.table.kind(self.j) == "text" and not cells.is_text.any()
        may_be_read = self._asked in _QUANTITIES or (self._asked is None and not are_categories)
        if may_be_read and (found := find_format(cells, self._asked, self._given)):
            self._take_quantities(cells, *found)
            return
        cleaning = Cleaning(cells, is_fit=True)
        rules = cleaning.text_rules(is_declared=False)
        self.levels = cleaned_levels(cleaning, rules)
        self.verdict = self.verdict if self._asked else verdict_on_labels(self.levels, self.name)
        self.spelling = rules.markers, None if self.verdict.kind == "text" else rules.spellings
        self.changes = {each["change"]: each["count"] for each in cleaning.changes}

    def _take_quantities(self, cells: Cells, form: Format, read: Read) -> None:
        counts, is_read = cells.typed.counts, ~np.isnan(read.values)
        if read.is_unread.any() and not is_read.any():
            raise ValueError(
                f"overrides makes {self.label} a {form.kind}, and no cell reads as one"
            )
        if self._errors == "raise":
            report_unreadable(unreadable(cells, read), self.label, self._errors)
        chosen = {"missing": ~is_read & ~read.is_unread, "unreadable": read.is_unread}
        totals = {x: int(counts[rows].sum()) for x, rows in (chosen | {form.kind: is_read}).items()}
        self.changes = {change: count for change, count in totals.items() if count}
        self.format, values = form, read.values
        if form.kind == "date":
            self.origin = first_second(values)
            values = seconds(values, self.origin)
        self.amounts = for_rows(cells.typed.codes, values)
        self._examine(as_table(self.amounts[:, None]), 0)
        if self._asked or self.verdict.kind == "constant":
            return
        if form.kind == "date":
            self.verdict = Verdict("date", "it holds dates")
        elif self.verdict.kind == "number" and (held := units.described(form.factors)):
            self.verdict = self.verdict._replace(reason=f"it holds {held}")
