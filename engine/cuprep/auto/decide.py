"""The second stage: each column's treatment, from its profile and those of the others."""

from collections.abc import Mapping

from cuprep.auto import labels, numbers
from cuprep.auto.profile import Profile
from cuprep.auto.repeats import redundant
from cuprep.auto.survey import Survey
from cuprep.auto.treatments import Treatment
from cuprep.plan.parse import ParseLabels, nested_cells, vector_length


def decide(survey: Survey, profiles: Mapping[int, Profile], width: int) -> dict[int, Treatment]:
    """Return each column's treatment, by position. `width` is the most indicators for one."""
    found = {j: _treat(survey, x, width) for j, x in profiles.items() if not x.is_quantity}
    found |= numbers.treat_quantities(
        survey, [x for x in profiles.values() if x.is_quantity], width
    )
    for j, reason in redundant(survey, profiles).items():
        if profiles[j].may_be_dropped:
            found[j] = Treatment("constant" if reason == "constant" else found[j].kind, reason)
    return found


def _treat(survey: Survey, column: Profile, width: int) -> Treatment:
    match column.verdict.kind:
        case "boolean":
            return labels.treat_booleans(column)
        case "category":
            return labels.treat_categories(column, width)
        case "text":
            return labels.treat_text(column, column.levels, width)
        case "other":
            return _treat_nested(survey, column, width)
    return Treatment(column.verdict.kind, column.verdict.reason)


def _treat_nested(survey: Survey, column: Profile, width: int) -> Treatment:
    """Lists of one length count as numbers, and other such cells as their text."""
    table, j = column.table, column.j
    cells = nested_cells(table, j)
    present = [cell for cell in cells if cell is not None]
    if len(present) == len(cells) and all(cell == present[0] for cell in present):
        return Treatment("other", "every row has the same value")
    lengths = set(map(vector_length, present))
    if len(lengths) != 1 or lengths == {0}:
        return labels.treat_text(column, ParseLabels(j, is_nested=True).read(table, j), width)
    return numbers.treat_vectors(survey, column, lengths.pop())
