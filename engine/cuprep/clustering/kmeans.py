"""k-means clustering."""

from collections.abc import Callable
from functools import cached_property
from itertools import count
from operator import add
from typing import ClassVar, Literal

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from cuprep.algorithms.clusters import Run, ScoredClustering, nearest_clusters, tightest
from cuprep.algorithms.lloyd import MAX_ROUNDS, TOLERANCE, lloyd
from cuprep.algorithms.seeding import random_rows, spread_rows, weighted_rows
from cuprep.base.arguments import BOOLEAN, SEED, Rule, Seed, integer, number, one_of, stream_keys
from cuprep.base.transformer import Transformer
from cuprep.base.weighted import Weighted
from cuprep.clustering.clusterer import CENTRES, Clusterer, given_centres, warn_if_unused
from cuprep.data import Table
from cuprep.data.sources import Source
from cuprep.data.sources.lazy import first_row
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep.messages import warn
from cuprep.plan import Plan, ReadNumbers, WriteNew
from cuprep.plan.fusion import Takes
from cuprep.plan.project import Distances
from cuprep_kernels.assign import assign
from cuprep_kernels.moments import Moments, moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.progress import Progress
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.runtime.transfer import dense

_RANDOM_STARTS = 10
_USUAL_ROUNDS = 20


class _WeightArgument(Weighted, Transformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """scikit-learn's `KMeans` also takes `sample_weight` by position in this method."""

    def fit_transform(  # type: ignore[override]
        self,
        X: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        **fit_params: object,
    ) -> Container:
        """Fit, and return each row's distance to each centre."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return super().fit_transform(X, y, **weights, **fit_params)


class KMeans(ClassNamePrefixFeaturesOutMixin, Clusterer, _WeightArgument):
    """Find the centres that make the sum of squared distances small, by Lloyd's algorithm.

    Each row goes to its exactly nearest centre, and sums are float64, however far from the
    origin the data lies. `transform` gives each row's distance to each centre.

    A Dask collection is read once to check it, once or twice for each start that is drawn, and
    once a round (twice if a cluster is empty), so persist it if it fits. In a round, each partition
    sends twice as much as the centres. k-means++ brings at most `max(16384, 256 * n_clusters)`
    rows to the client. `predict` and `transform` are lazy, and a callable `init` is refused.

    Parameters
    ----------
    n_clusters : int, default=8
    init : "k-means++", "random", array or callable, default="k-means++"
        The starting centres. A callable is called as `init(X, n_clusters, random_state=...)`.
    n_init : "auto" or int, default="auto"
        How many starts to try. "auto" is 10 for "random" or a callable, and otherwise 1.
    max_iter : int, default=300
    tol : float, default=1e-4
        Stop when the centres' squared movement is at most this share of a column's mean variance.
    verbose : int, default=0
        Whether to print the inertia of each round.
    random_state : int, RandomState, Generator or None, default=None
    copy_x, algorithm
        As in scikit-learn. Every value gets the same answer, and the input is never changed.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features_in_)
    labels_ : array of shape (n_samples,)
        Not kept after a fit on a Dask collection: `predict(X)` gives the same, lazily.
    inertia_ : float
        The sum of the rows' squared distances to their centres, times any `sample_weight`.
    n_iter_ : int

    Examples
    --------
    >>> from cuprep import KMeans
    >>> model = KMeans(2, init=[[0], [5]]).fit([[1], [3], [10], [12]])
    >>> model.cluster_centers_.tolist(), model.inertia_
    ([[2.0], [11.0]], 4.0)
    """

    _reads, _takes_sparse = "passes", True
    _centres_name = "cluster_centers_"
    _rules: ClassVar = {
        "n_clusters": integer(1),
        "init": one_of("k-means++", "random") | CENTRES | Rule(callable, "a callable"),
        "n_init": one_of("auto") | integer(1),
        "max_iter": integer(1),
        "tol": number(lambda tol: 0 <= tol < np.inf, "of at least 0"),
        "verbose": BOOLEAN | integer(0),
        "random_state": SEED,
        "copy_x": BOOLEAN,
        "algorithm": one_of("lloyd", "elkan"),
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Literal["k-means++", "random"] | TableLike | Callable[..., TableLike] = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = MAX_ROUNDS,
        tol: float = TOLERANCE,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: Literal["lloyd", "elkan"] = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        k, rounds = int(self.n_clusters), min(int(self.max_iter), _USUAL_ROUNDS)
        return (55 + 3 * k) * rounds if is_fit else 20 + 5 * k

    def _n_passes(self, is_fit: bool) -> float:
        return 2 + is_fit * min(int(self.max_iter), _USUAL_ROUNDS)

    @property
    def _takes(self) -> Takes | None:
        return None if callable(self.init) else "numbers"

    @property
    def _needs_rows(self) -> bool:
        return callable(self.init)

    def _fit(self, source: Source) -> None:
        table, k = source.table, int(self.n_clusters)
        if source.is_streamed and not isinstance(self.init, str):
            given_centres(self.init, source.schema.matrix(), k)  # refuse bad ones before any pass
        X = source.numbers(work=self._work(0, 0, is_fit=True), allow_missing=False)
        table.require_rows(k, f"KMeans with n_clusters={k}")
        summary, keys = table.summary(X), stream_keys(self.random_state, self._n_starts())
        if (weights := source.weights(X.backend)) is not None:
            summary = moments(X, weights)
        tolerance = self.tol * summary.squares.mean() / summary.n_values[0]
        starts = (self._seeds(table, X, weights, summary, key) for key in keys)
        centres, groups, self.n_iter_ = tightest(
            self._run(X, weights, x, tolerance) for x in starts
        )
        warn_if_unused(groups)
        self._set_centres(X, centres, groups)
        self.inertia_ = groups.inertia

    def _plan(self) -> Plan:
        read = ReadNumbers(near=self._origin, work=4 * self._n_features_out, allow_missing=False)
        return Plan(read, Distances(*self._exact_centres()), WriteNew())

    def fit_predict(
        self, X: TableLike, y: ColumnLike | None = None, sample_weight: ColumnLike | None = None
    ) -> Container:
        """Fit, and give each row's cluster on the device that X lies on."""
        return self._fit_predict(X, y, sample_weight)

    def score(
        self, X: TableLike, y: ColumnLike | None = None, sample_weight: ColumnLike | None = None
    ) -> float:
        """Return the inertia of these rows, negated."""

        def inertia(batch: Source) -> float:
            rows, centres = self._rows_and_centres(batch)
            return assign(rows, centres, batch.weights(rows.backend)).inertia

        with self._reading(X, weight=sample_weight) as source:
            return -source.reduce(inertia, add)

    @cached_property
    def labels_(self) -> np.ndarray:  # type: ignore[override]
        """Each fitted row's cluster. A fit in memory stores them in place of this property."""
        self._require_fitted()
        raise AttributeError("a fit on a Dask collection keeps no labels_: call predict(X)")

    def _example_result(self, method: str, example: Container) -> Container:
        return self._own_method(method)(first_row(example))

    @property
    def _n_features_out(self) -> int:
        return len(self._exact_centres()[0])

    def _n_starts(self) -> int:
        if isinstance(self.init, str) or callable(self.init):
            usual = 1 if self.init == "k-means++" else _RANDOM_STARTS
            return usual if self.n_init == "auto" else int(self.n_init)
        if self.n_init not in ("auto", 1):
            warn(
                "Explicit initial center position passed: performing only one init in KMeans "
                f"instead of n_init={self.n_init}.",
                RuntimeWarning,
            )
        return 1

    def _seeds(
        self, table: Table, X: Matrix, weights: Array | None, summary: Moments, key: int
    ) -> np.ndarray:
        k, given = int(self.n_clusters), self.init
        if isinstance(given, str):
            if given != "random":
                return spread_rows(X, summary, k, key, weights)
            return random_rows(X, k, key) if weights is None else weighted_rows(X, k, key, weights)
        if callable(given):
            own = table.matrix()  # the caller's code gets a float copy, where the table lies
            if isinstance(own, SparseMatrix):
                rows = own.csr.copy()
            else:
                rows = dense(own) + own.xp.asarray(own.origin, own.dtype)
            given = given(rows, k, random_state=np.random.RandomState(key % 2**32))
        return given_centres(given, X, k)

    def _run(self, X: Matrix, weights: Array | None, seeds: np.ndarray, tolerance: float) -> Run:
        rounds = count()

        def group(centres: np.ndarray) -> ScoredClustering:
            groups, done = nearest_clusters(X, centres, weights), next(rounds)
            progress.reach(done)
            if self.verbose:
                print(f"Iteration {done}, inertia {groups.inertia}.")
            return groups

        with Progress(self.max_iter) as progress:
            return lloyd(group, seeds, self.max_iter, tolerance)
