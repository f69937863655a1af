"""The bins that the reference sets for each column, and the counting of any table in them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from cuprep.auto.profile import Profile
from cuprep.auto.survey import SAMPLE_ROWS, Survey
from cuprep.data import Table, as_table
from cuprep.data.categories import UNKNOWN, positions_among
from cuprep.data.cells import missing_mask, objects
from cuprep.data.headings import names_key
from cuprep.data.relabelled import relabelled
from cuprep.data.retyping import holds_dates
from cuprep.data.sources import Source
from cuprep.parsing.cells import Cells
from cuprep.parsing.column import Cleaning, Rules
from cuprep.parsing.conventions import Given
from cuprep.parsing.errors import cleaner_terms
from cuprep.plan.labels import Vocabulary, label_texts
from cuprep.plan.parse import ParseLabels, ParseQuantity
from cuprep_kernels.bucketize import count_between
from cuprep_kernels.runtime.arrays import namespace
from cuprep_kernels.runtime.transfer import to_host

_LOWEST = float(np.finfo(np.float64).min)
_ROUNDING = 4 * float(np.finfo(np.float64).eps)  # as a sum or a CSV file may change a value
_MARGIN = 0.05  # of the reference's range, by which a number must lie outside it to be unseen
_MANY_KEYS = 100  # labels, beyond which a column that is named as a key holds identifiers
_ROWS_A_KEY = 20  # unless each has so many rows on average
_SEARCH_WORK = 64  # multiply-adds that take as long as finding a cell's bin


class Tally(NamedTuple):
    """One column's rows in each bin. Those in no bin are missing."""

    counts: np.ndarray
    n_rows: int
    low: float = np.inf  # of a quantity's finite values
    high: float = -np.inf

    @property
    def n_values(self) -> int:
        return int(self.counts.sum())

    @property
    def n_missing(self) -> int:
        return self.n_rows - self.n_values

    def merge(self, other: "Tally") -> "Tally":
        ends = min(self.low, other.low), max(self.high, other.high)
        return Tally(self.counts + other.counts, self.n_rows + other.n_rows, *ends)


@dataclass(frozen=True)
class Gauge(ABC):
    kind: str

    @abstractmethod
    def tally(self, table: Table, j: int) -> Tally: ...

    def for_current(self, reference: Tally, head: Table, j: int) -> Self:
        """Return the gauge for column `j` of the current table, which starts with `head`."""
        return self


@dataclass(frozen=True)
class PresenceGauge(Gauge):
    """Has one bin, for cells whose values cannot be compared."""

    markers: frozenset[str] = frozenset()  # of missing cells, in text

    def tally(self, table: Table, j: int) -> Tally:
        n_values = table.n_rows - int(table.missing_mask(j).sum())
        if self.markers and table.kind(j) == "text":
            cleaning = Cleaning(Cells(table, j, cleaner_terms(table, j)), is_fit=False)
            if (cells := cleaning.cleaned(Rules("text", {}, markers=self.markers))) is not None:
                n_values = cleaning.typed.counts[~missing_mask(cells)].sum()
        return Tally(np.array([n_values]), table.n_rows)


@dataclass(frozen=True)
class LabelGauge(Gauge):
    """Has a bin for each of the reference's labels, and a last one for all others."""

    reader: ParseLabels
    labels: list[str]

    def tally(self, table: Table, j: int) -> Tally:
        levels = self.reader.read(table, j)
        if self.reader.spelling and table.kind(j) == "text":
            places = positions_among(objects(label_texts(levels.labels)), objects(self.labels))
        else:  # a file reader may have converted them
            places = Vocabulary(self.labels, 0.0).positions(levels.labels)
        counts = np.zeros(len(self.labels) + 1, np.int64)
        np.add.at(counts, np.where(places == UNKNOWN, len(self.labels), places), levels.counts[1:])
        return Tally(counts, table.n_rows)


@dataclass(frozen=True)
class QuantityGauge(Gauge):
    """Has a bin for each of some `values` and each gap beside them, and then one at either end.

    Those two are beyond the `bounds`. Value `i` has bin `2 * i + 2`, so ties are counted exactly.
    """

    reader: ParseQuantity
    values: np.ndarray  # ascending
    rounding: float  # the relative difference within which two values tie
    bounds: tuple[float, float] = (_LOWEST, np.inf)

    def tally(self, table: Table, j: int) -> Tally:
        amounts = self.reader.read(table, j)
        with as_table(amounts[:, None]).numbers(_SEARCH_WORK, allow_missing=True) as X:
            counts = to_host(count_between(X, self._edges()))
        finite = amounts[namespace(amounts).isfinite(amounts)]
        ends = (float(finite.min()), float(finite.max())) if len(finite) else ()
        return Tally(counts, table.n_rows, *ends)

    def for_current(self, reference: Tally, head: Table, j: int) -> Self:
        low, high, rounding = reference.low, reference.high, max(self.rounding, _rounding(head, j))
        margin = _MARGIN * high - _MARGIN * low + rounding * max(-low, high)
        bounds = (low - margin, np.nextafter(high + margin, np.inf)) if low <= high else self.bounds
        return replace(self, rounding=rounding, bounds=bounds)

    def _edges(self) -> np.ndarray:
        slack = self.rounding * np.abs(self.values)
        with np.errstate(over="ignore"):
            sides = self.values - slack, np.nextafter(self.values + slack, np.inf)
        return np.sort(np.concatenate([[_LOWEST, *self.bounds, np.inf], *sides]).clip(_LOWEST))


def gauges_of(source: Source) -> list[Gauge]:
    """Return a gauge for each column of the reference, read as `AutoPreprocessor` reads it."""
    columns = range(source.table.n_columns)
    survey = _DrawnSurvey(source, columns)
    return [_gauge(survey, j) for j in columns]


def tallies_of(source: Source, gauges: Mapping[int, Gauge]) -> dict[int, Tally]:
    """Count these columns in one pass."""
    return source.reduce(partial(_tally_batch, gauges), _merge, sorted(gauges))


class _DrawnSurvey(Survey):
    """Rows at even steps would miss whole ranges of values, where those come by turns."""

    @cached_property
    def sample(self) -> Table:
        size = min(self.n_rows, SAMPLE_ROWS)
        rows = np.sort(np.random.default_rng(0).choice(self.n_rows, size, replace=False))
        labels = list(map(self.table.label, range(self.table.n_columns)))
        return relabelled(self.source.take(rows), labels)


def _gauge(survey: Survey, j: int) -> Gauge:
    try:
        profile = Profile(survey, j, None, Given(), "missing")
        if profile.verdict.kind == "constant" and holds_dates(profile.table, profile.j):
            profile = Profile(survey, j, "date", Given(), "missing")
    except ValueError:  # dates or numbers that read two ways
        return PresenceGauge("text")
    kind: str = profile.verdict.kind
    if kind == "other":
        return PresenceGauge(kind)
    if kind == "constant" and profile.format and len(profile.levels.labels):
        kind = profile.format.kind
    if kind in ("number", "date") and not profile.verdict.has_levels:
        drawn = to_host(profile.reader.read(survey.sample, j))
        values = np.unique(drawn[np.isfinite(drawn)])
        return QuantityGauge(kind, profile.reader, values, _rounding(survey.sample, j))
    markers = profile.spelling[0] if profile.spelling else frozenset()
    n_labels = len(profile.levels.labels)
    most_labels = max(_MANY_KEYS, profile.levels.counts[1:].sum() / _ROWS_A_KEY)
    if n_labels > most_labels and names_key(profile.name):
        kind = "identifier"
    if kind in ("identifier", "text") or not n_labels:
        return PresenceGauge(kind if n_labels else "empty", markers)
    # Spellings stay apart, since an encoder takes "PARIS" for a new label.
    reader = ParseLabels(j, profile.spelling and (markers, None), profile.format)
    return LabelGauge("category", reader, label_texts(reader.read(profile.table, profile.j).labels))


def _rounding(table: Table, j: int) -> float:
    precision = np.finfo(table.dtype_of(j)).eps if table.is_float(j) else 0
    return max(float(precision), _ROUNDING)


def _tally_batch(gauges: Mapping[int, Gauge], batch: Source) -> dict[int, Tally]:
    return {j: gauge.tally(batch.table, j) for j, gauge in gauges.items()}


def _merge(earlier: dict[int, Tally], later: dict[int, Tally]) -> dict[int, Tally]:
    return {j: tally.merge(later[j]) for j, tally in earlier.items()}
