"""What becomes of one column: the treatment that `fit` chooses, and the features that it gives."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cuprep.auto import labels, nested, numbers, text
from cuprep.auto.custom import custom_features
from cuprep.auto.numbers import Features
from cuprep.auto.profile import Profile
from cuprep.auto.surprises import Surprises, report_unreadable, report_unseen
from cuprep.data import Table
from cuprep.data.cells import objects
from cuprep.parsing.column import Cleaning, Rules
from cuprep.parsing.formats import Format, read
from cuprep.parsing.kinds import Levels, levels_of
from cuprep.parsing.quantities import DURATIONS, POINTS, floats, seconds, typed_times
from cuprep.parsing.units import FULL_CLOCK
from cuprep_kernels.runtime.arrays import Array

_OF_LABELS = ("boolean", "category", "text")


class Treatment(NamedTuple):
    kind: str
    reason: str
    description: str = "dropped"
    suffixes: tuple[str, ...] = ()
    state: Any = None
    format: tuple[Any, ...] | None = None  # a `Format`, as a pickle may hold it
    spelling: tuple[Any, ...] | None = None  # the markers and usual spellings of text


def treatment_for(column: Profile, width: int) -> Treatment:
    """For any kind but numbers. `width` is the most indicators."""
    match column.verdict.kind:
        case "boolean":
            return _treatment(column, labels.fit_booleans(column.levels, column.label))
        case "category":
            return _treatment(column, labels.fit_categories(column.levels, width))
        case "text":
            return _treatment(column, labels.fit_text(column.levels, width))
        case "date":
            fitted = numbers.fit_dates(column.amounts, column.origin, column.label)
            return _treatment(column, fitted)
        case "other":
            return _nested_treatment(column, width)
    return Treatment(column.verdict.kind, column.verdict.reason)


def number_treatments(columns: Sequence[Profile], width: int) -> list[Treatment]:
    found = numbers.fit_numbers(
        [column.amounts for column in columns],
        [column.label for column in columns],
        [not column.verdict.has_levels for column in columns],
    )
    return [_with_levels(column, each, width) for column, each in zip(columns, found, strict=True)]


def _with_levels(column: Profile, fitted: Features, width: int) -> Treatment:
    state, suffixes, description = fitted
    state.update(origin=column.origin, levels=[])
    if column.verdict.has_levels:
        whole = column.levels.labels.tolist()[:width]
        state["levels"] = [float(int(x) - column.origin) for x in whole]
        suffixes += [f"_{int(x)}" for x in whole]
        description += ", and an indicator for each value"
    return _treatment(column, Features(state, suffixes, description))


def _nested_treatment(column: Profile, width: int) -> Treatment:
    cells = nested.nested_cells(column.table, column.j)
    present = [cell for cell in cells if cell is not None]
    if len(present) == len(cells) and all(cell == present[0] for cell in present):
        return Treatment("other", "every row has the same value")
    lengths = set(map(nested.vector_length, present))
    if len(lengths) > 1 or lengths == {0}:
        return _treatment(column, labels.fit_text(nested.as_levels(cells), width))
    vectors, _ = nested.as_vectors(cells, *lengths)
    n = vectors.shape[1]
    found = numbers.fit_numbers(list(vectors.T), [column.label] * n, [False] * n)
    suffixes = [f"_{i}{suffix}" for i, each in enumerate(found) for suffix in each.suffixes]
    state = {"places": [each.state for each in found]}
    return _treatment(column, Features(state, suffixes, f"its {n} numbers, each standardised"))


def _treatment(column: Profile, fitted: Features) -> Treatment:
    (kind, reason, _), (state, suffixes, description) = column.verdict, fitted
    if changes := [f"{change} {count:,}" for change, count in column.changes.items()]:
        description = f"cells cleaned ({', '.join(changes)}); {description}"
    form = column.format and tuple(column.format)
    return Treatment(kind, reason, description, tuple(suffixes), state, form, column.spelling)


def fitted_features(treatment: Treatment, column: Profile) -> list[Array]:
    """Of the column that `fit` has read."""
    if treatment.kind == "other":
        return _nested_features(treatment, column.table, column.j, "missing")
    if treatment.kind in _OF_LABELS:
        return _label_features(treatment, column.levels, column.label, "missing")
    return _amount_features(treatment, column.amounts, column.label)


def new_features(treatment: Treatment, table: Table, j: int, name: str, errors: str) -> list[Array]:
    """Of a column that `fit` did not see, and knew by this name."""
    if treatment.kind == "custom":
        return [custom_features(treatment.state, table, j, name)]
    if treatment.kind == "other":
        return _nested_features(treatment, table, j, errors)
    if treatment.kind in _OF_LABELS:
        return _label_features(treatment, _levels(treatment, table, j), table.label(j), errors)
    return _amount_features(treatment, _amounts(treatment, table, j, errors), table.label(j))


def _levels(treatment: Treatment, table: Table, j: int) -> Levels:
    if table.kind(j) == "text" and treatment.spelling:
        markers, spellings = treatment.spelling
        rules = Rules("text", {}, markers=markers, spellings=spellings)
        return text.cleaned_levels(Cleaning(text.cells_of(table, j), is_fit=False), rules)
    if table.kind(j) == "text" and treatment.format:
        cells = text.cells_of(table, j)
        return text.numbered_levels(cells, read(cells, Format._make(treatment.format)))
    return levels_of(table, j)  # labels that came as another type are matched as they are


def _amounts(treatment: Treatment, table: Table, j: int, errors: str) -> Array:
    form, origin = Format._make(treatment.format or ()), treatment.state["origin"]
    if table.kind(j) == "numeric" and form.takes_bare_numbers_as_they_are:
        return floats(table.values(j), origin)
    if form.kind == "date" or FULL_CLOCK in form.factors:
        found = typed_times(table, j, POINTS if form.kind == "date" else DURATIONS)
        if found is not None:
            return text.for_rows(found[0], seconds(found[1], origin))
    cells = text.cells_of(table, j)
    each = read(cells, form)
    report_unreadable(
        text.unreadable(cells, each), table.label(j), errors, form.strays, form.stray_share
    )
    values = seconds(each.values, origin) if form.kind == "date" else floats(each.values, origin)
    return text.for_rows(cells.typed.codes, values)


def _amount_features(treatment: Treatment, amounts: Array, label: str) -> list[Array]:
    if treatment.kind == "date":
        return numbers.date_features(treatment.state, amounts, label)
    indicators = [amounts[:, None] == x for x in treatment.state["levels"]]
    return numbers.number_features(treatment.state, amounts, label) + indicators


def _label_features(treatment: Treatment, levels: Levels, label: str, errors: str) -> list[Array]:
    state = treatment.state
    if treatment.kind == "text":
        return labels.text_features(state, levels)
    codes, counts = labels.fitted_codes(state, levels), levels.counts[1:]
    if (is_unseen := codes[1:] == labels.UNSEEN).any():
        found = Surprises(levels.labels[is_unseen], counts[is_unseen], int(counts.sum()))
        if state["known"] is None:  # neither yes nor no
            report_unreadable(found, label, errors)
        else:
            report_unseen(found, label, errors, state["novelty"])
    if treatment.kind == "boolean":
        return labels.boolean_features(state, levels, codes)
    return labels.category_features(state, levels, codes)


def _nested_features(treatment: Treatment, table: Table, j: int, errors: str) -> list[Array]:
    cells, label = nested.nested_cells(table, j), table.label(j)
    if (places := treatment.state.get("places")) is None:
        return labels.text_features(treatment.state, nested.as_levels(cells))
    vectors, is_unread = nested.as_vectors(cells, len(places))
    strays = objects([cells[i] for i in np.flatnonzero(is_unread)])
    n_values = sum(cell is not None for cell in cells)
    report_unreadable(Surprises(strays, np.ones(len(strays)), n_values), label, errors, (), 0.0)
    pairs = zip(places, vectors.T, strict=True)
    return [block for pair in pairs for block in numbers.number_features(*pair, label)]
