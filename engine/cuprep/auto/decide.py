"""The second stage: each column's treatment, from its profile and those of the others."""

from collections.abc import Mapping

import numpy as np

from cuprep.auto import labels, numbers
from cuprep.auto.means import fit_means, with_means
from cuprep.auto.profile import Profile
from cuprep.auto.repeats import redundant
from cuprep.auto.survey import Survey
from cuprep.auto.treatments import Preferences, Treatment
from cuprep.plan.parse import ParseLabels, nested_cells, vector_length

_BEYOND_INDICATORS = 13  # whole numbers, of which fewer get an indicator each
_BEYOND_BINS = 256  # which boosted trees cut a feature into


def decide(
    survey: Survey, profiles: Mapping[int, Profile], wanted: Preferences
) -> dict[int, Treatment]:
    """Return each column's treatment, by position."""
    found = {j: _treat(survey, x, wanted) for j, x in profiles.items() if not x.is_quantity}
    found |= numbers.treat_quantities(
        survey, [x for x in profiles.values() if x.is_quantity], wanted
    )
    for j, reason in redundant(survey, profiles).items():
        if profiles[j].may_be_dropped:
            found[j] = Treatment("constant" if reason == "constant" else found[j].kind, reason)
    if survey.source.y is not None:
        columns = [x for j, x in profiles.items() if found[j].suffixes and _has_many(x, wanted)]
        for j, means in fit_means(survey.source, columns).items() if columns else ():
            found[j] = with_means(found[j], means)
    return found


def _has_many(column: Profile, wanted: Preferences) -> bool:
    """Whether it has labels that repeat, and too many for its features to tell each apart."""
    if column.verdict.kind in ("category", "text"):
        least = wanted.width
    elif column.may_be_codes:
        least = _BEYOND_BINS if wanted.for_trees else _BEYOND_INDICATORS
    else:
        return False
    counts = column.levels.counts
    n_labels = np.count_nonzero(counts[column.is_quantity :])  # a missing cell is no number
    return bool(n_labels >= least and (counts[1:] > 1).any())


def _treat(survey: Survey, column: Profile, wanted: Preferences) -> Treatment:
    match column.verdict.kind:
        case "boolean":
            return labels.treat_booleans(column)
        case "category" if wanted.for_trees:
            return labels.treat_codes(column)
        case "category":
            return labels.treat_categories(column, wanted.width)
        case "text":
            return labels.treat_text(column, column.levels, wanted.width)
        case "other":
            return _treat_nested(survey, column, wanted)
    return Treatment(column.verdict.kind, column.verdict.reason)


def _treat_nested(survey: Survey, column: Profile, wanted: Preferences) -> Treatment:
    """Lists of one length count as numbers, and other such cells as their text."""
    table, j = column.table, column.j
    cells = nested_cells(table, j)
    present = [cell for cell in cells if cell is not None]
    if len(present) == len(cells) and all(cell == present[0] for cell in present):
        return Treatment("other", "every row has the same value")
    lengths = set(map(vector_length, present))
    if len(lengths) != 1 or lengths == {0}:
        return labels.treat_text(
            column, ParseLabels(j, is_nested=True).read(table, j), wanted.width
        )
    return numbers.treat_vectors(survey, column, lengths.pop(), wanted)
