"""Clustering by a fuzzy equivalence relation."""

from typing import ClassVar, Literal

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils import Tags

from cuprep.base.arguments import NONE, integer, number, one_of
from cuprep.base.estimator import Estimator
from cuprep.clustering.equivalence.best_cut import best_cut
from cuprep.clustering.equivalence.calibration import (
    SIMILARITIES,
    Links,
    calibrate,
    calibrated,
    differences,
)
from cuprep.clustering.equivalence.closure import Closure
from cuprep.clustering.equivalence.indicators import METHODS, read_similarities, standardise
from cuprep.data import Table
from cuprep.data.sources import Source
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep.messages import warn
from cuprep_kernels.neighbors import search_work
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix

_LEVEL = number(lambda level: 0 <= level <= 1, "from 0 to 1")


class FuzzyClustering(ClusterMixin, Estimator):
    """Standardise, calibrate a fuzzy similarity, take its max-min closure, and cut it.

    The closure is held as a maximum spanning tree, so memory is O(n).

    Parameters
    ----------
    similarity : str, default="euclidean"
        "euclidean", "manhattan" or "chebyshev" (1 - d / max d); "cosine" or "correlation"
        ((r + 1) / 2); "max_min" (Σmin / Σmax), "arithmetic_min" (2Σmin / Σ(x + y)) or
        "geometric_min" (Σmin / Σ√xy), for values of at least 0; or "precomputed".
    standardize : "minmax", "zscore", "max" or None, default="minmax"
        How columns are scaled. A precomputed matrix has no such step.
    level : float or None, default=None
        Where to cut. Entries at or above it are kept, within 1e-9.
    n_clusters : int or None, default=None
        How many classes to cut into. If ties skip that number, there are fewer, with a warning.
        With neither argument, the cut has the largest F statistic of those with 2 to √n classes.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Numbered in order of first appearance.
    level_ : float
    n_clusters_ : int
    levels_ : array
        The closure's distinct values, falling from 1.
    class_counts_, f_statistics_ : arrays like levels_
        Each level's number of classes, and its F if it was a candidate (else NaN).
    linkage_ : array of shape (n_samples - 1, 4)
        The merges in SciPy's form, at heights of 1 - level.

    Examples
    --------
    >>> from cuprep import FuzzyClustering
    >>> model = FuzzyClustering().fit([[0], [1], [6], [8]])
    >>> model.labels_.tolist(), model.levels_.tolist()
    ([0, 0, 1, 1], [1.0, 0.875, 0.75, 0.375])
    """

    _rules: ClassVar = {
        "similarity": one_of(*SIMILARITIES, "precomputed"),
        "standardize": one_of(*METHODS) | NONE,
        "level": _LEVEL | NONE,
        "n_clusters": integer(1) | NONE,
    }
    _closure: tuple[np.ndarray, ...]

    def __init__(
        self,
        similarity: Literal[
            "euclidean",
            "manhattan",
            "chebyshev",
            "cosine",
            "correlation",
            "max_min",
            "arithmetic_min",
            "geometric_min",
            "precomputed",
        ] = "euclidean",
        standardize: Literal["minmax", "zscore", "max"] | None = "minmax",
        level: float | None = None,
        n_clusters: int | None = None,
    ) -> None:
        self.similarity = similarity
        self.standardize = standardize
        self.level = level
        self.n_clusters = n_clusters

    def fit_predict(self, X: TableLike, y: ColumnLike | None = None) -> Container:
        """Fit, and give each row's class on the device that X lies on."""
        with self._fitting(X, y) as source:
            self._learn(source)
            return source.table.array(self.labels_)

    def cut(self, level: float) -> np.ndarray:
        """Return the fitted rows' classes at any level."""
        self._require_fitted()
        _LEVEL.check("level", level)
        return Closure(*self._closure).cut(float(level))

    def equivalence_matrix(self) -> np.ndarray:
        """Return the closure as an n-by-n array. One that cannot fit raises MemoryError at once."""
        self._require_fitted()
        return Closure(*self._closure).matrix()

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return 8 if self.similarity == "precomputed" else 25_000 + 6 * n_rows

    def _fit(self, source: Source) -> None:
        table = source.table
        if self.level is not None and self.n_clusters is not None:
            raise ValueError("give level or n_clusters, not both")
        table.require_rows(self.n_clusters or 1, f"FuzzyClustering(n_clusters={self.n_clusters})")
        is_given = self.similarity == "precomputed"
        work = 8 if is_given else search_work(*table.shape)
        X = source.numbers(work=work, allow_missing=False)
        links, rows = self._given_links(table, X) if is_given else self._links(table, X)
        closure = Closure.of(links)
        self.level_, self.f_statistics_ = self._level(closure, rows)
        self.labels_ = closure.cut(self.level_)
        self.n_clusters_ = int(self.labels_.max()) + 1
        self.levels_, self.class_counts_ = closure.levels, closure.counts
        self.linkage_, self._closure = closure.linkage, tuple(closure)

    def _links(self, table: Table, X: Matrix) -> tuple[Links, Array]:
        """Return the strongest links, and the rows that the F statistic judges cuts on."""
        summary = table.summary(X, for_squares=self.standardize == "zscore")
        indicators = standardise(X, summary, self.standardize)
        return calibrate(table, indicators, self.similarity), differences(indicators)

    def _given_links(self, table: Table, X: Matrix) -> tuple[Links, Array]:
        if self.standardize not in ("minmax", None):
            raise ValueError(f"standardize={self.standardize!r} needs indicators, not similarities")
        similarities = read_similarities(table, X, table.summary(X, for_squares=False))
        return calibrated(similarities), similarities

    def _level(self, closure: Closure, rows: Array) -> tuple[float, np.ndarray]:
        scores = np.full(len(closure.levels), np.nan)
        if self.level is not None:
            return float(self.level), scores
        if self.n_clusters is None:
            place, scores = best_cut(closure, rows)
        else:
            place = int((closure.counts <= self.n_clusters).argmax())
            if (count := closure.counts[place]) < self.n_clusters:
                warn(
                    f"no cut has {self.n_clusters} classes, because similarities tie: "
                    f"the nearest with fewer has {count}"
                )
        return float(closure.levels[place]), scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.similarity == "precomputed"
        return tags
