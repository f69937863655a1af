"""Target encoding, for columns of many labels that say something about y."""

import operator
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import compress

import numpy as np

from cuprep.accumulators import gather
from cuprep.accumulators.target_sums import TargetSurvey, target_values
from cuprep.algorithms.folds import plain_folds
from cuprep.algorithms.target_means import CrossFit, Target
from cuprep.auto.evidence import smoothing
from cuprep.auto.profile import Profile
from cuprep.auto.scalings import KNEE
from cuprep.auto.treatments import LabelMeans, Treatment
from cuprep.data.categories import UNKNOWN
from cuprep.data.cells import tightened
from cuprep.data.identifiers import code_counts
from cuprep.data.sources import Source
from cuprep.messages import warn
from cuprep.parsing.kinds import FEW, Levels
from cuprep.parsing.quantities import floats
from cuprep.plan import Job
from cuprep.plan.labels import Vocabulary, label_texts
from cuprep.plan.parse import ParseLabels
from cuprep_kernels.features import SCORE, Feature, features
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.matrix import Matrix

_FOLDS = 5


class _FewClasses(TargetSurvey):
    """Whole numbers are classes only if they are few."""

    def collect(self, source: Source) -> Target:
        seen = source.reduce(self._update, self._merge, [0])
        if seen.labels is None or len(seen.labels) <= FEW:
            return self._judge(*seen)
        try:
            return TargetSurvey("continuous").collect(source)
        except ValueError as error:
            raise ValueError(f"y has more than {FEW} classes") from error


def fit_means(source: Source, columns: Sequence[Profile]) -> dict[int, LabelMeans]:
    """Return the means of those columns that predict y, by position."""
    try:
        target = gather(_FewClasses(), source)
    except (TypeError, ValueError) as error:  # a model may still take such a y
        if labelled := [x.label for x in columns if not x.is_quantity]:
            warn(f"{labelled[0]} is not target-encoded, as {error}")
        return {}
    shared = [x.levels.labels[x.levels.counts[1:] > 1] for x in columns]
    vocabularies = [Vocabulary(label_texts(labels), 0.0) for labels in shared]
    readers = [ParseLabels(x.position, x.spelling, x.format) for x in columns]
    held = {x.position: x.levels for x in columns if source.is_in_memory and not x.is_quantity}
    task = partial(_sums, target, list(zip(readers, vocabularies, strict=True)), held)
    all_sums, found = source.reduce(task, _added, [x.position for x in columns]), {}
    for column, labels, sums in zip(columns, shared, all_sums, strict=True):
        amounts = floats(tightened(labels), column.origin) if column.is_quantity else None
        if means := _means(target, label_texts(labels), sums, smoothing(target, sums, amounts)):
            found[column.position] = means
    return found


def with_means(treatment: Treatment, means: LabelMeans) -> Treatment:
    kind, classes, _ = means.target
    ends = [f"_{x}" for x in np.asarray(classes)] if kind == "multiclass" else [""]
    count = len(means.vocabulary.known or ())
    return treatment._replace(
        description=f"{treatment.description}; the mean of y for {count:,} of its values",
        suffixes=(*treatment.suffixes, *(f"_target{end}" for end in ends)),
        means=means,
    )


def cross_fitted(means: LabelMeans, reader: ParseLabels, job: Job) -> Array:
    """Return the scores of the training rows, each from the rows of other folds."""
    codes = _codes(reader.read(job.batch.table, reader.column), means.vocabulary)
    xp, backend, n_rows = namespace(codes), backend_of(codes), len(codes)
    folds = plain_folds(n_rows, min(_FOLDS, n_rows), shuffle=True, seed=0).on(backend)
    values = target_values(job.batch, means.target, backend)
    fit = CrossFit(means.target, values, folds, means.smooth)
    is_trusted = _is_trusted(code_counts(codes, len(means.scores) - 1), means.smooth)
    table, _ = fit.encode(codes, is_trusted, places := xp.empty_like(codes))
    return xp.asarray(_scores(table, means.standard))[places]


def _codes(levels: Levels, vocabulary: Vocabulary) -> Array:
    """Return 0 for a missing cell, and otherwise a label's place from 1. Others come last."""
    places = vocabulary.positions(levels.labels)
    places[places == UNKNOWN] = len(vocabulary.known or ())
    return namespace(levels.codes).asarray(np.append(0, places + 1), np.int32)[levels.codes]


def _sums(
    target: Target,
    columns: Sequence[tuple[ParseLabels, Vocabulary]],
    held: Mapping[int, Levels],
    batch: Source,
) -> list[np.ndarray]:
    sums, values = [], {}
    for reader, vocabulary in columns:
        j = reader.column
        codes = _codes(held.get(j) or reader.read(batch.table, j), vocabulary)
        if (backend := backend_of(codes)) not in values:
            values[backend] = target_values(batch, target, backend)
        sums.append(target.sums(codes, len(vocabulary.known or ()) + 2, values[backend]))
    return sums


def _added(earlier: list[np.ndarray], later: list[np.ndarray]) -> list[np.ndarray]:
    return list(map(operator.add, earlier, later))


def _is_trusted(counts: np.ndarray, smooth: float) -> np.ndarray:
    """Return whether each code has enough rows to outweigh the overall mean. The last never does.

    A model that learns from means that hold its own rows' y overrates them. With this many rows it
    still gains on new ones, and with fewer it would lose.
    """
    return np.append(counts[:-1] >= max(smooth, 2), False)


def _means(target: Target, labels: list[str], sums: np.ndarray, smooth: float) -> LabelMeans | None:
    counts = target.parts(sums)[0][:, 0]
    is_kept = _is_trusted(counts, smooth)
    if not (known := list(compress(labels, is_kept[1:-1]))):
        return None
    means = target.means(sums, is_kept, smooth)
    deviations = np.sqrt(np.average((means - means[-1]) ** 2, axis=0, weights=counts))
    standard = np.array([means[-1], np.where(deviations > 0, deviations, 1)])
    is_kept[[0, -1]] = True
    scores = _scores(means[is_kept], standard)
    return LabelMeans(Vocabulary(known, 0.0), scores, target, smooth, standard)


def _scores(means: np.ndarray, standard: np.ndarray) -> np.ndarray:
    """Return bounded standard scores, as those of any numbers are."""
    out = np.empty(means.shape, order="F")
    wanted = [(c, c, Feature(SCORE, knee=KNEE)) for c in range(means.shape[1])]
    features(Matrix.of((means - standard[0]) / standard[1]), wanted, out)
    return out
