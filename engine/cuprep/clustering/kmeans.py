"""k-means clustering."""

from functools import cached_property
from itertools import count
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from cuprep.algorithms.lloyd import MAX_ROUNDS, TOLERANCE, lloyd
from cuprep.base.arguments import BOOLEAN, SEED, Rule, integer, number, one_of, stream_keys
from cuprep.clustering.clusterer import Clusterer, warn_if_unused
from cuprep.clustering.groups import Clusters, tightest
from cuprep.clustering.seeding import CENTRES, given_centres, random_rows, spread_rows
from cuprep.data import Table, is_dask
from cuprep.distributed.kmeans import PartitionedClusters
from cuprep.legacy.complete_rows import CompleteRows, total
from cuprep.legacy.estimator import Transformer
from cuprep.messages import warn
from cuprep_kernels.assign import assign, distances
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.progress import Progress
from cuprep_kernels.runtime.transfer import dense

_RANDOM_STARTS = 10
_USUAL_ROUNDS = 20


class KMeans(ClassNamePrefixFeaturesOutMixin, CompleteRows, Clusterer, Transformer, public=True):
    """Find the centres that make the sum of squared distances small, by Lloyd's algorithm.

    Each row goes to its exactly nearest centre, and sums are float64, however far from the
    origin the data lies.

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
        The sum of the rows' squared distances to their centres.
    n_iter_ : int

    Examples
    --------
    >>> from cuprep import KMeans
    >>> model = KMeans(2, init=[[0], [5]]).fit([[1], [3], [10], [12]])
    >>> model.cluster_centers_.tolist(), model.inertia_
    ([[2.0], [11.0]], 4.0)
    """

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
        init: Any = "k-means++",
        n_init: Any = "auto",
        max_iter: int = MAX_ROUNDS,
        tol: float = TOLERANCE,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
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

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Find the centres, and give the same rows' distances to them."""
        return self._fit(X, lambda table, numbers, _: self._distances(table, numbers))

    def transform(self, X: Any) -> Any:
        """Each row's distance to each centre."""
        table = self._check_columns(X)
        with table.numbers(work=4 * self._n_features_out, near=self._origin) as numbers:
            return self._distances(table, numbers)

    def score(self, X: Any, y: Any = None) -> float:
        """The inertia of these rows, negated."""
        table = self._check_columns(X)
        return -float(total(table, self._inertia)) if is_dask(X) else -self._inertia(table)

    @cached_property
    def labels_(self) -> np.ndarray:  # type: ignore[override]
        """Each fitted row's cluster. A fit in memory stores them in place of this property."""
        self._require_fitted()
        raise AttributeError("a fit on a Dask collection keeps no labels_: call predict(X)")

    def _inertia(self, table: Table) -> float:
        with table.numbers(work=self._n_features_out, near=self._origin) as numbers:
            return assign(numbers, self._centres(numbers)).inertia

    def _table_to_fit(self, X: Any) -> Table:
        table: Any = super()._table_to_fit(X)
        if is_dask(X) and callable(self.init):
            raise TypeError(
                "a callable init needs the whole table in memory, and X is a Dask collection: "
                "pass X.compute(), or give init an array of centres"
            )
        if is_dask(X) and not isinstance(self.init, str):  # refuse bad centres before any pass
            given_centres(self.init, table.example.matrix(), int(self.n_clusters))
        return table

    @property
    def _n_features_out(self) -> int:
        return len(self._public_centres)

    def _work_to_fit(self) -> float:
        return int(self.n_clusters) * min(int(self.max_iter), _USUAL_ROUNDS)

    def _learn(self, table: Table, X: Matrix) -> Clusters:
        table.require_rows(self.n_clusters, f"KMeans with n_clusters={self.n_clusters}")
        summary, keys = table.summary(X), stream_keys(self.random_state, self._n_starts())
        tolerance = self.tol * summary.squares.mean() / X.n_rows
        runs = (self._run(X, self._start(table, X, summary, key), tolerance) for key in keys)
        centres, groups, n_rounds = tightest(runs)
        warn_if_unused(groups)
        inertia = groups.found.inertia
        self._keep_centres(table, X, centres, groups, inertia_=inertia, n_iter_=n_rounds)
        return groups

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

    def _start(self, table: Table, X: Matrix, summary: Moments, key: int) -> np.ndarray:
        k, given = int(self.n_clusters), self.init
        if isinstance(given, str):
            return random_rows(X, k, key) if given == "random" else spread_rows(X, summary, k, key)
        if callable(given):
            rows = _numbers(table)
            given = given(rows, k, random_state=np.random.RandomState(key % 2**32))
        return given_centres(given, X, k)

    def _run(self, X: Matrix, starts: np.ndarray, tolerance: float) -> tuple[Any, Clusters, int]:
        rounds = count()
        grouped: Any = PartitionedClusters if X.backend == "dask" else Clusters

        def group(centres: np.ndarray) -> Clusters:
            groups, done = grouped(X, centres), next(rounds)
            progress.reach(done)
            if self.verbose:
                print(f"Iteration {done}, inertia {groups.found.inertia}.")
            return groups

        with Progress(self.max_iter) as progress:
            return lloyd(group, starts, self.max_iter, tolerance)

    def _distances(self, table: Table, X: Matrix) -> Any:
        found = distances(X, self._centres(X))
        return self._new_columns(table, found)


def _numbers(table: Table) -> Any:
    """A copy for the caller's own code, as one float array where the table lies."""
    X = table.matrix()
    return dense(X) + X.xp.asarray(X.origin, X.dtype)
