"""The treatments of numbers and dates: filled, scaled, and marked where they were missing."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from cuprep.auto.profile import Profile
from cuprep.auto.scalings import Amounts, Scaled, fit_scalings
from cuprep.auto.survey import Survey
from cuprep.auto.treatments import Preferences, QuantityEncoding, Treatment, VectorEncoding
from cuprep.data.sources import Source
from cuprep.plan.features import CELLS_AT_ONCE, stacked
from cuprep.plan.parse import ParseQuantity, ParseVectors
from cuprep_kernels.features import DAY
from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.transfer import to_host

YEAR = 365.2425  # days
_FARTHEST = 2**16  # deviations from zero, where float32 still has over 100 steps in each
_LARGEST = 1e30  # in float32, with room to spare
_LEAST_KEPT = 0.99  # of the distinct values in a sample
_WEEKDAYS = ("thursday", "friday", "saturday", "sunday", "monday", "tuesday", "wednesday")
_CYCLE_SUFFIXES = {
    "season": ["_season_sin", "_season_cos"],
    "weekday": [f"_{day}" for day in _WEEKDAYS],
    "week": ["_week_sin", "_week_cos"],
    "time of day": ["_hour_sin", "_hour_cos"],
}


def treat_quantities(
    survey: Survey, columns: Sequence[Profile], wanted: Preferences
) -> dict[int, Treatment]:
    """Return the treatments of numbers and dates."""
    found = {}
    for group, amounts in _amounts_of(survey, columns):
        may_log = [x.verdict.kind == "number" and not x.verdict.has_levels for x in group]
        for column, scaled in zip(group, _scalings(amounts, may_log, wanted), strict=True):
            column.span, column.has_missing = scaled.span, scaled.scaling.marks_missing
            treat = _of_dates if column.verdict.kind == "date" else _of_numbers
            found[column.position] = treat(column, scaled, wanted)
    return found


def _scalings(amounts: Amounts, may_log: Sequence[bool], wanted: Preferences) -> list[Scaled]:
    if wanted.for_trees:
        return list(map(_unscaled, fit_scalings(amounts, [False] * len(may_log))))
    return fit_scalings(amounts, may_log)


def _unscaled(scaled: Scaled) -> Scaled:
    """Numbers that float32 would blur, as it does small changes in a large one, stay scores."""
    mean, _, deviation = scaled.scaling.standard
    if abs(mean) > _FARTHEST * deviation or not 1 / _LARGEST < deviation < _LARGEST:
        return scaled
    return scaled._replace(scaling=scaled.scaling._replace(knee=_LARGEST, standard=[0.0, 0.0, 1.0]))


def needs_float64(column: Profile, treatment: Treatment) -> bool:
    """Whether float32 would merge its values, as it would numbers of eight digits or more."""
    if not isinstance(treatment.encoding, QuantityEncoding):
        return False
    (mean, _, deviation), values = treatment.encoding.scaling.standard, to_host(column.sampled)
    scores = (np.unique(values[np.isfinite(values)]) - mean) / deviation
    return len(np.unique(scores.astype(np.float32))) < _LEAST_KEPT * len(scores)


def _amounts_of(
    survey: Survey, columns: Sequence[Profile]
) -> Iterator[tuple[list[Profile], Amounts]]:
    """Yield the columns in groups. Plain numbers are read where they lie."""
    source, table = survey.source, survey.table

    def amounts(group: list[Profile], source: Source, places: Sequence[int]) -> Amounts:
        return Amounts(
            source,
            places,
            [column.label for column in group],
            lambda k: to_host(group[k].sampled),
            lambda k: group[k].every_amount(),
        )

    plain = [x for x in columns if x.reader.reads_as_it_lies(source.schema)]
    parsed = [x for x in columns if not x.reader.reads_as_it_lies(source.schema)]
    at_once = len(columns) if source.is_streamed else max(CELLS_AT_ONCE // survey.n_rows, 1)
    for span in spans(len(plain), len(plain) if source.is_in_memory else at_once) if plain else ():
        yield plain[span], amounts(plain[span], source, [x.position for x in plain[span]])
    for group in (parsed[span] for span in (spans(len(parsed), at_once) if parsed else ())):
        labels, reads = [x.label for x in group], [x.position for x in group]
        if source.is_streamed:
            derived = source.derived(partial(_read, [x.reader for x in group]), labels, reads)
        else:
            derived = source.derived(lambda _: stacked([x.amounts for x in group], table).T, labels)  # noqa: B023
        with derived:
            yield group, amounts(group, derived, range(len(group)))


def _read(readers: Sequence[ParseQuantity], batch: Source) -> Array:
    return stacked([x.read(batch.table, x.column) for x in readers], batch.table).T


def _of_numbers(column: Profile, scaled: Scaled, wanted: Preferences) -> Treatment:
    (suffixes, description), whole = _described(scaled), []
    if column.verdict.has_levels and not wanted.for_trees:
        whole = list(map(int, column.levels.labels.tolist()[: wanted.width]))
        suffixes += [f"_{x}" for x in whole]
        description += ", and an indicator for each value"
    levels = tuple(float(x - column.origin) for x in whole)
    encoding = QuantityEncoding(scaled.scaling, column.origin, levels)
    return column.treatment(encoding, suffixes, description)


def _of_dates(column: Profile, scaled: Scaled, wanted: Preferences) -> Treatment:
    """A cycle is used only if the dates go round it, since a model could learn no more of it."""
    known, days = column.amounts[column.amounts == column.amounts], scaled.span / DAY
    is_used = {
        "season": days >= 0.9 * YEAR,
        "week" if wanted.for_trees else "weekday": days >= 6,
        "time of day": days >= 0.9 and bool((known % DAY != known[0] % DAY).any()),
    }
    cycles = tuple(filter(is_used.get, is_used))
    suffixes, description = _described(scaled)
    return column.treatment(
        QuantityEncoding(scaled.scaling, column.origin, cycles=cycles),
        ["_time", *suffixes[1:], *(x for cycle in cycles for x in _CYCLE_SUFFIXES[cycle])],
        ", ".join([f"time ({description})", *cycles]),
    )


def treat_vectors(survey: Survey, column: Profile, n: int, wanted: Preferences) -> Treatment:
    """Return the treatment of lists of `n` numbers."""
    reader, labels = ParseVectors(column.position, n, "missing"), [column.label] * n
    seen = reader.read(column.table, column.j).T
    with survey.source.derived(partial(_read_vectors, reader), labels, [column.position]) as source:
        amounts = Amounts(source, range(n), labels, seen.__getitem__, seen.__getitem__)
        found = _scalings(amounts, [False] * n, wanted)
    suffixes = [f"_{i}{x}" for i, each in enumerate(found) for x in _described(each)[0]]
    encoding = VectorEncoding(tuple(each.scaling for each in found))
    description = f"its {n} numbers" if wanted.for_trees else f"its {n} numbers, each standardised"
    return column.treatment(encoding, suffixes, description)


def _read_vectors(reader: ParseVectors, batch: Source) -> np.ndarray:
    return reader.read(batch.table, reader.column)


def _described(scaled: Scaled) -> tuple[list[str], str]:
    """Return the suffixes of the features that a scaling gives, and its steps in words."""
    suffixes, description = [""], "standardised" if scaled.scaling.knee < _LARGEST else "not scaled"
    if scaled.scaling.marks_missing:
        suffixes.append("_missing")
        description = f"gaps filled with the {scaled.strategy} and marked, {description}"
    if scaled.scaling.log_unit is not None:
        suffixes.append("_log")
        description += ", also on a log scale for its long tail"
    return suffixes, description
