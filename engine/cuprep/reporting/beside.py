"""The parts of the page that show a table beside its reference."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from cuprep.reporting import charts
from cuprep.reporting.columns import TOP
from cuprep.reporting.drifting.comparisons import ColumnDrift
from cuprep.reporting.drifting.gauges import LabelGauge, QuantityGauge
from cuprep.reporting.drifting.measures import quantile_starts
from cuprep.reporting.markup import Html, counted, figure, percent, shown, tag

_MOST_ROWS = 100
_DAYS = 3 * 86_400  # seconds of spread, beyond which a bin's ends need no time of day
_CAUSES = {
    "absent": "absent",
    "new": "new column",
    "type": "another type",
    "missing": "missing cells",
    "unseen": "unseen values",
    "distribution": "distribution",
}
_HEADINGS = "Column", "Change", "PSI", "p-value", "Missing", "Unseen"


def severity(column: ColumnDrift) -> float:
    """Return a key by which drifted columns come first, and then those with a greater PSI."""
    psi = float(np.nan_to_num(column.shift.psi))
    return round(bool(column.shift.cause) + psi / (1 + psi), 6)


def drift_table(columns: list[ColumnDrift]) -> Html:
    """Return the columns that have drifted, the worst first."""
    drifted = sorted((x for x in columns if x.shift.cause), key=severity, reverse=True)
    n_rows = next(x.reference.n_rows for x in columns if x.reference)
    against = f"from the reference, which has {counted(n_rows, 'row')}."
    if not drifted:
        return tag("p.card", f"No column has drifted {against}")
    n_cut = len(drifted[_MOST_ROWS:])
    return tag(
        "div.card",
        tag("p", f"{counted(len(drifted), 'column')} of {len(columns):,} drifted {against}"),
        charts.grid(_HEADINGS, map(_row, drifted[:_MOST_ROWS])),
        tag("p.note", f"And {counted(n_cut, 'more column')}.") if n_cut else None,
    )


def _row(column: ColumnDrift) -> list[str]:
    psi, _, p_value, unseen, cause = column.shift
    sides = column.reference, column.current
    missing = " → ".join(percent(x.n_missing, x.n_rows) for x in sides if x)
    if np.isnan(psi):
        return [shown(column.label), _CAUSES[cause], "", "", missing, ""]
    chance = "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
    return [shown(column.label), _CAUSES[cause], f"{psi:.2f}", chance, missing, percent(unseen, 1)]


def side_by_side(column: ColumnDrift) -> Html:
    """Return a column's verdict, and the share of each table's rows in a few bins."""
    before, after, psi = column.reference, column.current, column.shift.psi
    lead = tag("p.note", _verdict(column), None if np.isnan(psi) else f" · PSI {psi:.2f}")
    if not (before and after):
        return tag("div.beside", lead)
    bins = [] if np.isnan(psi) else list(_bins(column, np.array([before.counts, after.counts])))
    bins.append(("(missing)", np.array([before.n_missing, after.n_missing])))
    bins = [(label, counts) for label, counts in bins if counts.any()]
    chart = charts.paired_bars(bins, (before.n_rows, after.n_rows)) if bins else None
    return tag("div.beside", lead, chart)


def _verdict(column: ColumnDrift) -> str:
    if cause := column.shift.cause:
        return tag("b.warn", f"Drifted: {_CAUSES[cause]}")
    if np.isnan(column.shift.psi):
        return "No drift in missing cells. Values are not compared."
    return "No drift, as dates may grow later" if column.gauge.kind == "date" else "No drift"


def _bins(column: ColumnDrift, counts: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(gauge := column.gauge, LabelGauge):
        order = np.argsort(-(counts / counts.sum(axis=1)[:, None])[:, :-1].max(axis=0), stable=True)
        yield from ((shown(gauge.labels[i]), counts[:, i]) for i in sorted(order[:TOP]))
        yield "(others)", counts[:, order[TOP:]].sum(axis=1)
        yield "(unseen)", counts[:, -1]
    elif isinstance(gauge, QuantityGauge) and len(gauge.values):
        starts = quantile_starts(counts[0], TOP).tolist()
        for start, stop in zip_longest(starts, starts[1:]):
            yield _span(gauge, start, stop), counts[:, start:stop].sum(axis=1)


def _span(gauge: QuantityGauge, start: int, stop: int | None) -> str:
    """Name a run of bins. Each even bin is one value, and the next is the gap above it."""
    values, origin = gauge.values, gauge.reader.origin
    spread = values[-1 - len(values) // 4] / 2 - values[len(values) // 4] / 2  # half the IQR

    def border(place: int) -> str:
        value = float(values.take(place // 2 - 1, mode="clip"))
        if gauge.kind == "date":
            time = np.datetime64(round(value) + origin, "s")
            return shown(time.astype("M8[D]") if spread > _DAYS else time)
        return figure(round(value) + origin if origin else value, spread)

    if stop is None:
        return f"{'>' if start % 2 else '≥'} {border(start)}"
    if not start:
        return f"{'≤' if stop % 2 else '<'} {border(stop)}"
    return " to ".join(dict.fromkeys([border(start), border(stop)]))
