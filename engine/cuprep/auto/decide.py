"""The second stage: each column's treatment, from its profile and those of the others."""

from collections.abc import Mapping

import numpy as np

import cuprep
from cuprep.auto import labels, numbers
from cuprep.auto.profile import Profile
from cuprep.auto.treatments import Treatment
from cuprep.data import as_table
from cuprep.data.headings import names_what_is_counted
from cuprep.data.relabelled import relabelled
from cuprep.plan.features import CELLS_AT_ONCE
from cuprep.plan.parse import ParseLabels, ParseVectors, nested_cells, vector_length
from cuprep_kernels.runtime.arrays import Array, namespace, spans
from cuprep_kernels.runtime.transfer import to_host

_SAMPLE, _LEAST_STEP = 2**12, 16  # rows
_INDEPENDENT = 1e-4  # the least eigenvalue of the correlations, far above any rounding


def decide(profiles: Mapping[int, Profile], width: int, n_rows: int) -> dict[int, Treatment]:
    """Return each column's treatment, by position. `width` is the most indicators for one."""
    together = [j for j, column in profiles.items() if column.verdict.kind == "number"]
    found = {j: _treat(x, width) for j, x in profiles.items() if x.verdict.kind != "number"}
    for batch in spans(len(together), max(CELLS_AT_ONCE // n_rows, 1)):
        treated = numbers.treat_numbers([profiles[j] for j in together[batch]], width)
        found.update(zip(together[batch], treated, strict=True))
    for j, reason in _redundant(profiles, n_rows).items():
        if profiles[j].may_be_dropped:
            found[j] = Treatment("constant" if reason == "constant" else found[j].kind, reason)
    return found


def _treat(column: Profile, width: int) -> Treatment:
    match column.verdict.kind:
        case "boolean":
            return labels.treat_booleans(column)
        case "category":
            return labels.treat_categories(column, width)
        case "text":
            return labels.treat_text(column, column.levels, width)
        case "date":
            return numbers.treat_dates(column)
        case "other":
            return _treat_nested(column, width)
    return Treatment(column.verdict.kind, column.verdict.reason)


def _treat_nested(column: Profile, width: int) -> Treatment:
    """Lists of one length count as numbers, and other such cells as their text."""
    table, j = column.table, column.j
    cells = nested_cells(table, j)
    present = [cell for cell in cells if cell is not None]
    if len(present) == len(cells) and all(cell == present[0] for cell in present):
        return Treatment("other", "every row has the same value")
    lengths = set(map(vector_length, present))
    if len(lengths) != 1 or lengths == {0}:
        return labels.treat_text(column, ParseLabels(j, is_nested=True).read(table, j), width)
    return numbers.treat_vectors(column, ParseVectors(j, lengths.pop(), "missing").read(table, j))


def _is_sequence(values: Array) -> bool:
    """Whether these fill a range, as row numbers and years do. Any two such can agree by design."""
    return float(values.max()) - float(values.min()) + 1 == len(values)


def _unrelated(profiles: Mapping[int, Profile], n_rows: int) -> list[int]:
    """Return the numbers that a sample of a long table shows to repeat no other column.

    An exact relation holds in any complete rows too. Whole numbers may still code a category.
    """
    columns = [j for j, column in profiles.items() if column.verdict.kind == "number"]
    if not columns or (step := n_rows // _SAMPLE) < _LEAST_STEP:
        return []
    sample = np.array([to_host(profiles[j].amounts[::step]) for j in columns])
    sample = sample[:, np.isfinite(sample).all(axis=0)]
    if sample.shape[1] <= 2 * len(sample):
        return []
    with np.errstate(all="ignore"):
        correlations = np.atleast_2d(np.corrcoef(sample))
    if not np.isfinite(correlations).all() or np.linalg.eigvalsh(correlations)[0] < _INDEPENDENT:
        return []
    return [j for j, values in zip(columns, sample, strict=True) if (values % 1).any()]


def _redundant(profiles: Mapping[int, Profile], n_rows: int) -> dict[int, str]:
    """Return the reason for each column that says nothing new. Categories are compared as codes.

    They go first, since their indicators hold all that a number for each of them could. The
    names of the rows go last, so that they take no measurement's place.
    """

    def turn(j: int) -> tuple[bool, bool]:
        return profiles[j].verdict.kind == "number", names_what_is_counted(profiles[j].name, False)

    unrelated = set(_unrelated(profiles, n_rows))
    values: dict[int, Array] = {}
    nominal = []
    for j in sorted((j for j in profiles if j not in unrelated), key=turn):
        column, kind = profiles[j], profiles[j].verdict.kind
        if kind == "number" and not _is_sequence(column.amounts):
            values[j] = column.amounts
        elif kind in ("category", "boolean") and len(column.levels.labels) > 1:
            nominal.append(len(values))
            codes = column.levels.codes
            values[j] = namespace(codes).where(codes > 0, codes, np.nan)
    if not values:
        return {}
    places, arrays = list(values), list(values.values())
    table = as_table(namespace(arrays[0]).stack(arrays).T)
    search = cuprep.RedundancyFilter(1, categorical=nominal or None)
    reasons = search.fit(relabelled(table, [profiles[j].label for j in places])).dropped_
    return {j: reasons[i] for i, j in enumerate(places) if i in reasons}
