"""The first stage: what each column holds."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import cast

import numpy as np

from cuprep.auto.survey import Survey
from cuprep.auto.treatments import Encoding, Treatment
from cuprep.data import Table, as_table
from cuprep.data.cells import tightened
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
from cuprep.plan.labels import Vocabulary, label_texts
from cuprep.plan.parse import (
    ParseLabels,
    ParseQuantity,
    Spelling,
    cleaned_levels,
    for_rows,
    unreadable,
)
from cuprep.plan.surprises import report_unreadable
from cuprep_kernels.runtime.arrays import Array, namespace

ASKED = "overrides says so"
_UNREAD = ("identifier", "drop")
_QUANTITIES = ("number", "date")


class Profile:
    """One column, read and judged. `asked` is the kind that `overrides` gives it, if any."""

    table: Table  # which shows the column's cells, at the place `j`
    j: int
    span: float  # of a quantity, once it is scaled
    has_missing: bool

    def __init__(
        self, survey: Survey, position: int, asked: str | None, given: Given, errors: str
    ) -> None:
        names, self.position, self._survey = survey.table.names, position, survey
        self.name: Hashable = "" if names is None else names[position]
        self.label = survey.table.label(position)
        self.verdict = Verdict(cast(Kind, asked), ASKED)
        self.origin = 0
        self.format: Format | None = None
        self.spelling: Spelling | None = None
        self.changes: dict[str, int] = {}
        self._asked, self._given, self._errors = asked, given, errors
        if asked in _UNREAD:
            return
        self.table, self.j = survey.cells(position, is_quantity=asked in (None, "number"))
        if (held := self.table.kind(self.j)) == "text" or (held == "numeric" and asked == "date"):
            self._read_cells()
        elif held == "numeric":
            self._read_numbers()
        else:
            self._read_times()

    @cached_property
    def levels(self) -> Levels:
        return levels_of(self.table, self.j)

    @cached_property
    def amounts(self) -> Array:
        """The cells of `table` as numbers, less `origin` and with NaN where they are missing."""
        return floats(self.table.values(self.j), self.origin)

    @cached_property
    def sampled(self) -> Array:
        """The amounts in the survey's sample."""
        if self._survey.source.is_streamed or "amounts" not in vars(self):
            return self.reader.read(self._survey.sample, self.position)
        return self.amounts[:: self._survey.step]

    @property
    def is_quantity(self) -> bool:
        return self.verdict.kind in _QUANTITIES

    @property
    def reader(self) -> ParseQuantity:
        """Reads any rows of a quantity. It is silent about the cells that `fit` cannot read."""
        assert self.format is not None
        errors = "raise" if self._errors == "raise" else "missing"
        return ParseQuantity(self.position, self.format, self.origin, errors)

    def every_amount(self) -> Array:
        """Return cells among which is each of the column's values."""
        survey = self._survey
        if not survey.source.is_streamed:
            return self.as_numbers()
        census = survey.census(self.position)
        return self.sampled if census is None else self.reader.read(census.as_table(self.label), 0)

    def as_numbers(self) -> Array:
        """Return the amounts or the codes of all rows, of a column that is in memory."""
        if not self.is_quantity:
            return _numbered(self.levels.codes)
        is_read = "amounts" in vars(self) and self.table is not self._survey.sample
        return self.amounts if is_read else self.reader.read(self._survey.table, self.position)

    def number_reader(self) -> Callable[[Table], Array]:
        """Return the function that gives `as_numbers` for a batch."""
        if self.is_quantity:
            return partial(self.reader.read, j=self.position)
        reader = ParseLabels(self.position, self.spelling, self.format)
        return partial(_codes_in, reader, Vocabulary(label_texts(self.levels.labels), 0.0))

    @property
    def may_be_codes(self) -> bool:
        """Whether it holds whole numbers, and so few that any source would count each of them."""
        if self.verdict.kind != "number" or "levels" not in vars(self) or self.format is None:
            return False
        labels, counts = tightened(self.levels.labels), self.levels.counts
        is_plain = self.format.takes_bare_numbers_as_they_are and labels.dtype.kind in "iuf"
        return is_plain and self._survey.counts_each(counts) and bool((labels % 1 == 0).all())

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
            self.origin = origin_of(self.table.values(self.j))
            self.format = self.format._replace(scale=scale_of_numbers(self.sampled))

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
        table = as_table(self.amounts[:, None])
        table.row_counts = self.table.row_counts
        self._examine(table, 0)
        if self._asked or self.verdict.kind == "constant":
            return
        if form.kind == "date":
            self.verdict = Verdict("date", "it holds dates")
        elif self.verdict.kind == "number" and (held := units.described(form.factors)):
            self.verdict = self.verdict._replace(reason=f"it holds {held}")


def _numbered(codes: Array) -> Array:
    return namespace(codes).where(codes > 0, codes, np.nan)


def _codes_in(reader: ParseLabels, vocabulary: Vocabulary, table: Table) -> Array:
    codes, labels, _ = reader.read(table, reader.column)
    places = np.append(0, vocabulary.positions(labels) + 1)
    return _numbered(namespace(codes).asarray(places)[codes])
