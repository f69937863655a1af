"""The findings that deserve a sentence at the top of the page."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from cuprep.reporting.findings import Findings
from cuprep.reporting.markup import Html, counted, percent, shown, tag

_MOST_NAMES = 8
_NEAR_COPY = 0.95
_CHANGES = {
    "missing": "Markers read as missing",
    "spacing": "Stray spaces removed",
    "case": "Spellings merged that differ only in case",
    "number": "Text read as numbers",
    "date": "Text read as dates",
    "kept as text": "Cells that keep a column of numbers or dates as text",
    "case kept": "Short spellings kept apart that differ only in case",
}
_KINDS = {
    "empty": "No values at all",
    "constant": "One value in every row",
    "identifier": "Identifiers, which tell a model nothing",
}


def remarks(found: Findings) -> Iterator[list[object]]:
    """Yield each sentence as a list of text and markup."""
    yield from _on_reading(found)
    yield from _on_columns(found)
    if found.is_target_untidy:
        yield ["The target has gaps or untidy values. Make it a column for code that cleans it."]
    if found.is_unbalanced:
        label, count = found.classes[-1]
        share = percent(count, found.n_rows)
        yield ["The classes are unbalanced: ", _quoted(label), f" has {share} of the rows."]
    labels, pairs = found.associations
    for pair in [pair for pair in pairs if abs(pair.value) >= _NEAR_COPY][:_MOST_NAMES]:
        left, right = _quoted(labels[pair.left]), _quoted(labels[pair.right])
        # V is 1 if either column settles the other, so neither need be a copy.
        scope = (
            f", in the {pair.n_rows:,} rows that have both" if pair.n_rows < found.n_rows else ""
        )
        is_leak = found.is_target_associated and not pair.left
        advice = " It may give the target away: check that it is known in time." if is_leak else ""
        yield [right, " goes almost perfectly with ", left, f"{scope}.{advice}"]


def _on_reading(found: Findings) -> Iterator[list[object]]:
    labels = found.labels
    if found.is_renamed:
        yield ["Column names repeat or are not text, so each column goes by a name of its own."]
    by_change = defaultdict(list)
    for entry in found.changes:
        by_change[entry["change"]].append(entry)
    for change, wording in _CHANGES.items():
        if entries := by_change[change]:
            cells = counted(sum(entry["count"] for entry in entries), "cell")
            example = _quoted(repr(entries[0]["examples"][0][0]))
            names = listed([labels[entry["column"]] for entry in entries])
            yield [f"{wording}: {cells}, such as ", example, ", in ", names, "."]
    if found.infinite:
        cells = counted(sum(found.infinite.values()), "cell")
        names = listed([labels[j] for j in found.infinite])
        yield [f"Infinity counted as missing: {cells} in ", names, "."]
    for j, cause in list(found.refusals.items())[:_MOST_NAMES]:
        yield [_quoted(labels[j]), f" stays text, as {cause}."]
    if found.nested:
        names = listed([labels[j] for j in found.nested])
        yield ["Lists or other objects, which are not summarised: ", names, "."]


def _on_columns(found: Findings) -> Iterator[list[object]]:
    columns = found.columns.values()
    groups = {text: [x for x in columns if x.kind == kind] for kind, text in _KINDS.items()}
    groups["Mostly missing"] = [x for x in columns if found.n_rows / 2 < x.missing < found.n_rows]
    for wording, members in groups.items():
        if members:
            yield [f"{wording}: ", listed([column.label for column in members]), "."]
    for column in [column for column in columns if column.fault][:_MOST_NAMES]:
        yield [_quoted(column.label), f" is not measured, as {column.fault}."]


def _quoted(value: object) -> Html:
    return tag("code", shown(value))


def listed(labels: Sequence[Hashable]) -> list[str | None]:
    parts = [part for label in labels[:_MOST_NAMES] for part in (", ", _quoted(label))][1:]
    return [*parts, f" and {len(labels) - _MOST_NAMES:,} more" if labels[_MOST_NAMES:] else None]
