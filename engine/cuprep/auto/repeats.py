"""The columns that say nothing new. A sample rules most out, and all rows judge the rest."""

import operator
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

import cuprep
from cuprep.auto.profile import Profile
from cuprep.auto.survey import Survey
from cuprep.data import Table, as_table
from cuprep.data.headings import names_what_is_counted
from cuprep.data.relabelled import relabelled
from cuprep.data.sources import Source
from cuprep.plan.features import stacked
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host

MOST_LOADED = 2**24  # cells of a table that is not in memory, which are judged together
_INDEPENDENT = 1e-4  # the least eigenvalue of the correlations, far above any rounding

_Reader = Callable[[Table], Array]


def redundant(survey: Survey, profiles: Mapping[int, Profile]) -> dict[int, str]:
    """Return the reason for each such column.

    Categories go first, as codes, since their indicators hold all that a number for each of them
    could. The names of the rows go last, so that they take no measurement's place.
    """
    # Numbers that fill a range, as row numbers and years do, can agree by design.
    numbers = [x for x in profiles.values() if x.verdict.kind == "number"]
    numbers = [x for x in numbers if x.has_missing or x.span + 1 != survey.n_rows]
    kinds = "category", "boolean"
    nominal = [x for x in profiles.values() if x.verdict.kind in kinds and len(x.levels.labels) > 1]
    n_labels = {len(x.levels.labels) for x in nominal}
    codes = [x for x in numbers if x.span + 1 in n_labels]
    chosen = {x.position for x in (*_related(numbers), *codes, *_alike(nominal, codes))}
    columns = sorted((profiles[j] for j in sorted(chosen)), key=_turn)
    if not columns:
        return {}
    judge = partial(
        _judged, [x.label for x in columns], [x.verdict.kind != "number" for x in columns]
    )
    reasons = _over_all_rows(survey, columns, judge)
    return {x.position: reasons[i] for i, x in enumerate(columns) if i in reasons}


def _turn(column: Profile) -> tuple[bool, bool]:
    return column.verdict.kind == "number", names_what_is_counted(column.name, False)


def _related(numbers: list[Profile]) -> list[Profile]:
    """Return all, if any may be constant or repeat others."""
    if not numbers:
        return []
    sample = np.array([to_host(column.sampled) for column in numbers])
    sample = sample[:, np.isfinite(sample).all(axis=0)]
    if sample.shape[1] <= 2 * len(sample) + 8:
        return numbers
    with np.errstate(all="ignore"):
        correlations = np.atleast_2d(np.corrcoef(sample))
        is_flat = np.ptp(sample, axis=1) <= 1e-12 * np.abs(sample).max(axis=1)
    if is_flat.any() or not np.isfinite(correlations).all():
        return numbers
    return numbers if np.linalg.eigvalsh(correlations)[0] < _INDEPENDENT else []


def _alike(nominal: list[Profile], codes: list[Profile]) -> list[Profile]:
    """Return the categories that have the counts of another, or as many labels as some code."""
    sizes = [np.sort(x.levels.counts[x.levels.counts > 0]).tobytes() for x in nominal]
    n_alike, n_codes = Counter(sizes), {x.span + 1 for x in codes}
    pairs = zip(nominal, sizes, strict=True)
    return [x for x, own in pairs if n_alike[own] > 1 or len(x.levels.labels) in n_codes]


def _judged(labels: Sequence[str], are_nominal: Sequence[bool], values: Array) -> dict[int, str]:
    search = cuprep.RedundancyFilter(1, categorical=np.flatnonzero(are_nominal).tolist() or None)
    return search.fit(relabelled(as_table(values), labels)).dropped_  # type: ignore[return-value]


def _over_all_rows(
    survey: Survey, columns: list[Profile], judge: Callable[[Array], dict[int, str]]
) -> dict[int, str]:
    """Beyond `MOST_LOADED`, a relation must hold in the sample together with each batch."""
    source, reads = survey.source, [x.position for x in columns]
    if not source.is_streamed:
        return judge(stacked([x.as_numbers() for x in columns], survey.table).T)
    read = partial(_read, [x.number_reader() for x in columns])
    if survey.n_rows * len(columns) <= MOST_LOADED:
        return judge(np.concatenate(source.reduce(lambda x: [read(x)], operator.add, reads)))
    if not judge(sample := read(Source(survey.sample))):
        return {}
    return source.reduce(lambda x: judge(np.concatenate([sample, read(x)])), _agreed, reads)


def _read(readers: Sequence[_Reader], batch: Source) -> np.ndarray:
    return np.array([to_host(read(batch.table)) for read in readers]).T


def _agreed(earlier: dict[int, str], later: dict[int, str]) -> dict[int, str]:
    return dict(earlier.items() & later.items())
