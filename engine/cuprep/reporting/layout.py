"""The findings and the steps as one HTML document."""

from collections.abc import Hashable

from cuprep.reporting import charts
from cuprep.reporting.associations import LEAST_ROWS, Pair
from cuprep.reporting.beside import drift_table, severity, side_by_side
from cuprep.reporting.columns import TOP, ColumnSummary
from cuprep.reporting.drifting.comparisons import ColumnDrift
from cuprep.reporting.findings import MOST_COLUMNS, Findings
from cuprep.reporting.markup import Html, counted, figure, percent, shown, tag
from cuprep.reporting.remarks import listed, remarks
from cuprep.reporting.script import SCRIPT, SCRIPT_HASH
from cuprep.reporting.style import STYLE
from cuprep.reporting.suggestions import Step

_POLICY = (
    f"default-src 'none'; script-src '{SCRIPT_HASH}'; style-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'"
)
_HEAD = Html(
    f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    f"<title>Data report</title><style>{STYLE}</style>"
)
_MOST_BARS, _MOST_PAIRS = 15, 8
_NARROW_MAP = 11  # columns, which fit half the page
_KINDS = {"boolean": "two values", "text": "free text"}
_ENDS = ("min", "max", "first", "last")
_ORDERS = {
    "": "Table order",
    "name": "Name",
    "kind": "Kind",
    "missing": "Most missing",
    "distinct": "Most distinct",
    "outliers": "Most outliers",
}


def document(found: Findings, steps: list[Step]) -> str:
    sentences = [tag("li", remark) for remark in remarks(found)]
    main = tag(
        "main",
        tag("h1", "Data report"),
        _overview(found),
        _section("Findings", tag("ul.card.remarks", sentences)) if sentences else None,
        _section("Drift", drift_table(found.drift)) if found.drift else None,
        _sample_rows(found),
        _target(found),
        _columns(found),
        tag("div.halves", _missing(found), tag("div", _duplicates(found), _outliers(found))),
        _associations(found),
        _steps(found, steps),
    )
    body = tag("body", main, tag("script", Html(SCRIPT)))
    return f"<!DOCTYPE html>\n{tag('html', tag('head', _HEAD), body, lang='en')}\n"


def _section(title: str, *content: object) -> Html:
    return tag("section", tag("h2", title), content)


def _terms(terms: dict[str, str], name: str = "div") -> list[Html]:
    return [tag(name, tag("dt", term), tag("dd", value)) for term, value in terms.items()]


def _overview(found: Findings) -> Html:
    terms = {
        "Rows": f"{found.n_all_rows:,}",
        **({"Rows drawn for this page": f"{found.n_rows:,}"} if found.is_sample else {}),
        "Columns": f"{len(found.labels):,}",
        "Missing cells": percent(sum(found.missing), found.n_rows * len(found.labels)),
        "Repeated rows": f"{found.duplicates:,}",
    }
    return tag("dl.tiles", _terms(terms, "div.card"))


def _sample_rows(found: Findings) -> Html | None:
    if not found.sample_rows:
        return None
    names = [shown(column.label) for column in found.columns.values()]
    gap = tag("i", "missing")
    rows = [[gap if cell is None else shown(cell) for cell in row] for row in found.sample_rows]
    note = tag("p.note", "Cells are as they were given, before any cleaning.")
    return _section("Sample rows", tag("div.card", charts.grid(names, rows), note))


def _target(found: Findings) -> Html | None:
    if (target := found.target) is None:
        return None
    if found.classes:
        missing = [("(missing)", target.missing)] if target.missing else []
        bars = charts.count_bars([*found.classes, *missing], found.n_rows)
        own = tag("div.card", tag("h3", f"Class balance of {shown(target.label)}"), bars)
    else:
        own = _card(target, found.n_rows)
    labels, pairs = found.associations
    pairs = [pair for pair in pairs if found.is_target_associated and not pair.left]
    related = _pair_bars("Most associated with it", [(shown(labels[x.right]), x) for x in pairs])
    return _section("Target", tag("div.halves", own, related))


def _columns(found: Findings) -> Html:
    note = None
    if n_cut := len(found.labels) - len(found.columns):
        extra = " and those that drifted" if found.drift else ""
        note = tag(
            "p.warn",
            f"Only the first {MOST_COLUMNS} columns{extra} are summarised, and "
            f"{n_cut:,} more are left out. Cleaning, missing values and duplicates cover them all.",
        )
    drift = {each.position: each for each in found.drift}
    cards = [_card(column, found.n_rows, drift.get(j)) for j, column in found.columns.items()]
    return _section("Columns", note, _tools(bool(drift)), tag("div.cards", cards))


def _tools(has_drift: bool) -> Html:
    """They stay hidden unless the script runs."""
    orders = _ORDERS | ({"drift": "Most drift"} if has_drift else {})
    options = [tag("option", text, value=key) for key, text in orders.items()]
    hint = "Search by name or kind"
    search = tag("input", type="search", placeholder=hint, aria_label=hint)
    order = tag("select", options, aria_label="Sort the columns")
    return tag("div.tools", search, order, tag("output"), hidden="")


def _card(column: ColumnSummary, n_rows: int, drift: ColumnDrift | None = None) -> Html:
    facts: list[str] = [] if column.distinct is None else [f"{column.distinct:,} distinct · "]
    kind, note = _KINDS.get(column.kind, column.kind), None
    if column.kind == "boolean" and column.distinct == 1:
        kind = "one value or none"
    missing = f"{column.missing:,} missing ({percent(column.missing, n_rows)})"
    facts.append(tag("span.warn", missing) if column.missing else "none missing")
    figures = {name: figure(x, column.figures.get("std")) for name, x in column.figures.items()}
    if column.bins:
        chart = charts.histogram(column.bins, [figures.pop(x) for x in _ENDS if x in figures])
    elif column.is_numeric and not column.fault:
        chart = charts.count_bars(sorted(column.top), n_rows)
    elif len(column.top) <= TOP + 1:
        chart = charts.count_bars(column.top, n_rows)
    else:
        chart = charts.count_bars(column.top[:TOP], n_rows)
        rest = n_rows - column.missing - sum(count for _, count in column.top[:TOP])
        n_others = (column.distinct or 0) - TOP
        note = f"And {n_others:,} other values, in {percent(rest, n_rows)} of the rows."
    return tag(
        "article.card",
        tag("div.head", tag("h3", shown(column.label)), tag("span.kind", kind)),
        tag("p.note", facts),
        chart,
        note and tag("p.note", note),
        tag("dl.figures", _terms(figures)),
        drift and side_by_side(drift),
        data_name=shown(column.label),
        data_kind=kind,
        data_missing=column.missing,
        data_distinct=column.distinct or 0,
        data_outliers=column.outliers,
        data_drift=severity(drift) if drift else 0,
    )


def _ranked(counts: list[tuple[Hashable, int]], n_rows: int) -> list[Html | None]:
    counts = sorted((each for each in counts if each[1]), key=lambda each: -each[1])
    n_cut = len(counts[_MOST_BARS:])
    note = tag("p.note", f"And {counted(n_cut, 'more column')}.") if n_cut else None
    return [charts.count_bars(counts[:_MOST_BARS], n_rows), note]


def _missing(found: Findings) -> Html:
    text = "No cell is missing."
    if count := found.incomplete_rows:
        text = f"Gaps in {counted(count, 'row')} ({percent(count, found.n_rows)})."
    counts = list(zip(found.labels, found.missing, strict=True))
    return _section(
        "Missing values", tag("div.card", tag("p", text), _ranked(counts, found.n_rows))
    )


def _duplicates(found: Findings) -> Html:
    text = "No row repeats another."
    if count := found.duplicates:
        text = f"Repeats of an earlier row: {count:,} ({percent(count, found.n_rows)})."
        if found.copies:
            text += f" Chance does not explain {found.n_copies:,} of them."
        else:
            text += " Each may be an observation of its own, so the steps below keep them."
    note = tag("p.note", "Columns of nested values are not compared.") if found.nested else None
    return _section("Duplicates", tag("div.card", tag("p", text), note))


def _outliers(found: Findings) -> Html:
    counts = [(column.label, column.outliers) for column in found.columns.values()]
    text = "Numbers that lie" if any(count for _, count in counts) else "No number lies"
    scope = ", in the columns above" if len(found.columns) < len(found.labels) else ""
    rule = tag("p", f"{text} far outside the bulk of the column{scope}.")
    note = None
    if peaked := [column.label for column in found.columns.values() if column.is_peaked]:
        lead = "Where one value fills most of a column, its other values are judged by themselves: "
        note = tag("p.note", lead, listed(peaked), ".")
    return _section("Outliers", tag("div.card", rule, _ranked(counts, found.n_rows), note))


def _pair_bars(title: str, pairs: list[tuple[str, Pair]]) -> Html | None:
    pairs = [(name, pair) for name, pair in pairs if round(pair.value, 2)]
    rows = [(name, abs(pair.value), charts.strength(pair)) for name, pair in pairs[:_MOST_PAIRS]]
    return tag("div.card", tag("h3", title), charts.bars(rows)) if rows else None


def _associations(found: Findings) -> Html:
    labels, pairs = found.associations
    if not pairs:
        text = f"No two columns of numbers, categories or dates vary over {LEAST_ROWS} shared rows."
        return _section("Associations", tag("p.card", text))
    note = (
        "Pearson's r between numbers. Otherwise Cramér's V, from 0 to 1 and less what chance would "
        "give, with numbers and dates cut into tenths. Values under 0.1 are not written."
    )
    if found.n_unassociated:
        note += f" There is no room for {counted(found.n_unassociated, 'later column')}."
    layout = "div.halves" if len(labels) <= _NARROW_MAP else "div.stack"
    named = [(f"{shown(labels[x.left])} ↔ {shown(labels[x.right])}", x) for x in pairs]
    heat = tag("div.card", charts.heat_map(found.associations), tag("p.note", note))
    return _section("Associations", tag(layout, _pair_bars("Strongest pairs", named), heat))


def _steps(found: Findings, steps: list[Step]) -> Html:
    if not steps:
        return _section("Next steps", tag("p.card", "No column gives a model anything to learn."))
    names = "the table as X and the target as y" if found.is_target_apart else "the table as X"
    lead = f"The code runs in order, with {names}."
    items = [tag("li", tag("p", step.reason), tag("pre", tag("code", step.code))) for step in steps]
    return _section("Next steps", tag("p", lead), tag("ol.card.steps", items))
