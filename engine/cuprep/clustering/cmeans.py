"""Fuzzy c-means clustering."""

from functools import partial
from typing import ClassVar, Literal

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cuprep.algorithms.clusters import Clusters, tightest
from cuprep.algorithms.lloyd import lloyd
from cuprep.algorithms.seeding import spread_rows
from cuprep.base.arguments import SEED, Seed, integer, number, one_of, stream_keys
from cuprep.base.estimator import row_wise
from cuprep.clustering.clusterer import CENTRES, Clusterer, given_centres
from cuprep.data.sources import Source
from cuprep.data.types import Container, TableLike
from cuprep.messages import warn
from cuprep_kernels.membership import Pull, memberships, pull, require_room_for_memberships
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.progress import Progress
from cuprep_kernels.runtime.transfer import to_host

_SEEDINGS = 3
_USUAL_ROUNDS = 30
_SAME_PLACE = 0.01  # of the smaller radius; centres that merge only ever approach each other


class FuzzyCMeans(Clusterer):
    """Find centres in which every row has a share, by Bezdek's fuzzy c-means.

    It makes the sum of `membership ** m * distance ** 2` small, where a row's memberships sum
    to 1. A `ConvergenceWarning` tells of centres that still move, or that have merged.

    Parameters
    ----------
    n_clusters : int, default=8
    m : float, default=2
        The fuzziness, above 1. Near 1, the result is that of k-means.
    init : "k-means++" or array, default="k-means++"
        The starting centres. Unless they are given, the fitted centres come sorted.
    max_iter : int, default=1000
    tol : float, default=1e-5
        Stop when no centre moves by more than this share of its cluster's radius.
    random_state : int, RandomState, Generator or None, default=None

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features_in_)
    membership_ : array of shape (n_samples, n_clusters)
    labels_ : array of shape (n_samples,)
        Each row's nearest centre, in which its membership is largest.
    objective_ : float
        The sum above, at the fitted centres.
    n_iter_ : int

    Examples
    --------
    >>> from cuprep import FuzzyCMeans
    >>> model = FuzzyCMeans(2, random_state=0).fit([[1], [3], [10], [12]])
    >>> model.labels_.tolist(), model.predict_proba([[6.5]]).round(3).tolist()
    ([0, 0, 1, 1], [[0.5, 0.5]])
    """

    _centres_name = "cluster_centers_"
    _fitted_m: float
    _rules: ClassVar = {
        "n_clusters": integer(1),
        "m": number(lambda m: 1 < m < np.inf, "above 1"),
        "init": one_of("k-means++") | CENTRES,
        "max_iter": integer(1),
        "tol": number(lambda tol: 0 <= tol < np.inf, "of at least 0"),
        "random_state": SEED,
    }

    def __init__(
        self,
        n_clusters: int = 8,
        m: float = 2,
        *,
        init: Literal["k-means++"] | TableLike = "k-means++",
        max_iter: int = 1000,
        tol: float = 1e-5,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @row_wise
    def predict_proba(self, X: TableLike) -> Container:
        """Return each row's membership in each cluster."""
        with self._reading(X) as source:
            numbers, centres = self._rows_and_centres(source, work=4)
            return source.table.array(memberships(numbers, centres, self._fitted_m))

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return int(self.n_clusters) * (20 * min(int(self.max_iter), _USUAL_ROUNDS) if is_fit else 4)

    def _n_passes(self, is_fit: bool) -> float:
        return 2 + is_fit * min(int(self.max_iter), _USUAL_ROUNDS)

    def _fit(self, source: Source) -> None:
        table, k, m = source.table, int(self.n_clusters), float(self.m)
        X = source.numbers(work=self._work(*table.shape, is_fit=True), allow_missing=False)
        table.require_rows(k, f"FuzzyCMeans with n_clusters={k}")
        require_room_for_memberships(X, k, "cpu")
        summary, is_drawn = table.summary(X), isinstance(self.init, str)
        starts = self._drawn_starts(X, summary) if is_drawn else given_centres(self.init, X, k)
        centres, found, n_rounds, is_settled = self._run(X, starts, m)
        if not is_settled:
            warn(
                f"FuzzyCMeans did not converge in {n_rounds} rounds: raise max_iter or tol.",
                ConvergenceWarning,
            )
        if (n_distinct := _n_distinct(centres, found.radii)) < k:
            warn(
                f"Number of distinct clusters ({n_distinct}) found smaller than the {k} asked "
                f"for: centres have collapsed into one. Either X has too few distinct rows, or "
                f"m={m:g} is too fuzzy for it: try an m nearer 1, or fewer clusters.",
                ConvergenceWarning,
            )
        if is_drawn:
            centres = centres[np.lexsort(centres.T[::-1])]
        self._set_centres(X, centres, Clusters(X, centres))
        self.membership_ = to_host(memberships(X, centres, m))
        self.objective_, self.n_iter_, self._fitted_m = found.objective, n_rounds, m

    def _drawn_starts(self, X: Matrix, summary: Moments) -> np.ndarray:
        """Return means of rows, since at a large m a centre that starts on a row stays there."""
        keys = stream_keys(self.random_state, _SEEDINGS)
        seedings = (spread_rows(X, summary, int(self.n_clusters), key) for key in keys)
        return tightest(lloyd(partial(Clusters, X), rows, 1, 0) for rows in seedings)[0]

    def _run(self, X: Matrix, centres: np.ndarray, m: float) -> tuple[np.ndarray, Pull, int, bool]:
        found, done, is_settled = pull(X, centres, m), 0, False
        with Progress(self.max_iter) as progress:
            while not is_settled and done < self.max_iter:
                is_settled = all(_are_short(found.steps, centres, self.tol * found.radii))
                centres, done = centres + found.steps, done + 1
                found = pull(X, centres, m)
                progress.reach(done)
        return centres, found, done, is_settled


def _are_short(steps: np.ndarray, centres: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Return whether each step is within its limit, apart from the centres' rounding."""
    excess = np.maximum(np.abs(steps) - 2 * np.spacing(np.abs(centres)), 0)
    largest = excess.max(axis=1)  # in these units, no square overflows or vanishes
    excess /= np.where(largest > 0, largest, 1)[:, None]
    return largest * np.sqrt(np.vecdot(excess, excess)) <= limits


def _n_distinct(centres: np.ndarray, radii: np.ndarray) -> int:
    limits = _SAME_PLACE * radii
    return len(centres) - sum(
        any(_are_short(centres[:c] - centres[c], centres[c], np.minimum(limits[:c], limits[c])))
        for c in range(1, len(centres))
    )
