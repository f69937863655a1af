"""Each column of a reference beside the same column of a current table, and what has changed."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cuprep.data import Table
from cuprep.data.sources import Source, open_source
from cuprep.data.sources.scan import HEAD_ROWS
from cuprep.data.types import TableLike
from cuprep.reporting.drifting import measures
from cuprep.reporting.drifting.gauges import (
    Gauge,
    LabelGauge,
    PresenceGauge,
    QuantityGauge,
    Tally,
    gauges_of,
    tallies_of,
)
from cuprep.reporting.reading import is_nested

THRESHOLD, ALPHA = 0.1, 0.001
_UNREAD: Gauge = PresenceGauge("")  # for a new column, or one of lists
_QUANTILES = 10
_LEAST_SHARE = 0.01  # of a bin of labels, in the PSI


class Shift(NamedTuple):
    """How the values of a column differ. `cause` is empty unless that counts as drift."""

    psi: float = np.nan
    statistic: float = np.nan
    p_value: float = np.nan
    unseen: float = np.nan
    cause: str = ""


@dataclass(frozen=True)
class ColumnDrift:
    label: Hashable
    position: int | None  # in the current table
    gauge: Gauge
    reference: Tally | None
    current: Tally | None
    shift: Shift

    @property
    def missing(self) -> list[float]:
        """The share of missing cells in each table."""
        return [x.n_missing / x.n_rows if x else np.nan for x in (self.reference, self.current)]


def compare(
    reference: TableLike, current: TableLike, threshold: float = THRESHOLD, alpha: float = ALPHA
) -> tuple[list[ColumnDrift], Table]:
    """Return the reference's columns and then any new ones, and the reference's first rows."""
    with open_source(reference) as source:
        gauges, ours = gauges_of(source), _first_rows(source)
        before = tallies_of(source, dict(enumerate(gauges)))
    with open_source(current, reading="one pass") as source:
        places = _places(ours, theirs := _first_rows(source))
        adapted = dict.fromkeys(range(theirs.n_columns), _UNREAD)
        for i, j in enumerate(places):
            if j is not None and (theirs.is_exact(j) or not is_nested(theirs, j)):
                adapted[j] = gauges[i].for_current(before[i], theirs, j)
        after = tallies_of(source, adapted)
    found = []
    for i, j in enumerate(places):
        if j is None:
            shift = Shift(cause="absent")
        elif adapted[j] is _UNREAD and gauges[i].kind not in ("other", "empty"):
            shift = Shift(cause="type")
        else:
            shift = _shift(gauges[i], before[i], after[j], threshold, alpha)
            if shift.cause and _types_differ(ours, i, theirs, j):
                shift = shift._replace(cause="type")
        tally = None if j is None else after[j]
        found.append(ColumnDrift(ours.key(i), j, gauges[i], before[i], tally, shift))
    for j in sorted(after.keys() - set(places)):
        found.append(ColumnDrift(theirs.key(j), j, _UNREAD, None, after[j], Shift(cause="new")))
    return found, ours


def _first_rows(source: Source) -> Table:
    head = source.head
    return head.copy_rows(np.arange(min(head.n_rows, HEAD_ROWS)))


def _places(reference: Table, current: Table) -> list[int | None]:
    """Return where the current table has each column. Equal names are paired in their order."""
    if reference.names is not None and current.names is not None:
        places = {name: iter(columns) for name, columns in current.positions.items()}
        return [next(places.get(name, iter(())), None) for name in reference.names]
    if reference.n_columns != current.n_columns:
        raise ValueError(
            f"reference has {reference.n_columns} columns and the current table has "
            f"{current.n_columns}, and an array has no names to match them by"
        )
    return list(range(current.n_columns))


def _types_differ(ours: Table, i: int, theirs: Table, j: int) -> bool:
    """A column with no values has whatever type its reader gave it."""
    if ours.kind(i) == theirs.kind(j):
        return False
    return not (ours.missing_mask(i).all() or theirs.missing_mask(j).all())


def _shift(gauge: Gauge, before: Tally, after: Tally, threshold: float, alpha: float) -> Shift:
    shift, counts = Shift(), np.array([before.counts, after.counts])
    if before.n_values and after.n_values:
        if isinstance(gauge, QuantityGauge):
            shift = _of_quantities(counts, gauge.kind == "date", threshold, alpha)
        elif isinstance(gauge, LabelGauge):
            shift = _of_labels(counts, threshold, alpha)
    missing, n_rows = np.array([(x.n_missing, x.n_rows) for x in (before, after)]).T
    return (
        shift._replace(cause="missing") if measures.share_changed(missing, n_rows, alpha) else shift
    )


def _of_quantities(counts: np.ndarray, are_dates: bool, threshold: float, alpha: float) -> Shift:
    """A value that fills most of a column, such as zero, would hide a change in the others."""
    shift, others = _of_distribution(counts, are_dates, threshold, alpha), counts.copy()
    others[:, counts[0].argmax()] = 0
    if not shift.cause and others.any(axis=1).all() and 2 * others[0].sum() < counts[0].sum():
        of_others = _of_distribution(others, are_dates, threshold, alpha)
        shift = of_others if of_others.cause else shift
    below, *_, above = counts[1].tolist()
    # A new row is as likely to set a record as the reference's own two extremes were.
    if not shift.cause and _are_too_many(below if are_dates else below + above, 2, counts, alpha):
        shift = shift._replace(cause="unseen")
    return shift._replace(unseen=(below + above) / counts[1].sum())


def _of_distribution(counts: np.ndarray, are_dates: bool, threshold: float, alpha: float) -> Shift:
    """Time moves on, so later dates are no drift, if some reach the reference's last tenth."""
    parts = np.add.reduceat(counts, measures.quantile_starts(counts[0], _QUANTILES), 1)
    psi, (gap, p_value) = measures.psi(parts), measures.kolmogorov_smirnov(counts)
    has_moved_on = are_dates and gap > 0 and parts[1, np.flatnonzero(parts[0])[-1] :].any()
    is_drift = psi >= threshold and p_value < alpha and not has_moved_on
    return Shift(psi, abs(gap), p_value, cause="distribution" if is_drift else "")


def _of_labels(counts: np.ndarray, threshold: float, alpha: float) -> Shift:
    ranked, n_values = measures.by_frequency(counts), counts.sum(axis=1)
    bins = measures.in_runs(ranked, measures.shares(ranked).mean(axis=0), _LEAST_SHARE)
    psi, (statistic, p_value), cause = measures.psi(bins), measures.chi_square(ranked), ""
    # Good and Turing: unseen labels are about as common as those that were seen once.
    n_expected = np.count_nonzero(counts[0, :-1] == 1) + counts[0, -1]
    # The chi-square test cannot see a rare label grow in a small batch.
    is_significant = p_value < alpha or any(
        measures.share_changed(each, n_values, alpha / bins.shape[1]) for each in bins.T
    )
    if _are_too_many(counts[1, -1], n_expected, counts, alpha):
        cause = "unseen"
    elif psi >= threshold and is_significant:
        cause = "distribution"
    return Shift(psi, statistic, p_value, counts[1, -1] / n_values[1], cause)


def _are_too_many(n_unseen: int, n_expected: int, counts: np.ndarray, alpha: float) -> bool:
    """`n_expected` is for as many values as the reference has."""
    n_values = counts.sum(axis=1)
    parts = np.minimum([n_expected, n_unseen], n_values)
    has_risen = np.diff(parts / n_values)[0] > 0
    return has_risen and measures.share_changed(parts, n_values, alpha)
