"""Starting centres. Every draw comes from the `random` op, so both back ends start alike."""

import math
import operator
from typing import Any

import numpy as np

from cuprep.base.arguments import Rule
from cuprep.clustering.groups import rows_at
from cuprep.data import as_table
from cuprep.distributed.kmeans import partitioned_rows_at
from cuprep_kernels import random
from cuprep_kernels.assign import assign, squared_distances
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartitionedMatrix
from cuprep_kernels.runtime.transfer import dense, to_backend, to_host

CENTRES = Rule(lambda v: hasattr(v, "__len__") and not isinstance(v, str), "an array of centres")
_LEAST_SAMPLE = 2**14
_SAMPLE_A_CENTRE = 256
_TIE = 1 + 1e-9  # costs within this factor are equal, whatever order they were summed in


def draws(X: Matrix, key: int, count: int) -> Array:
    return random.uniform(X.xp.empty(0), key, count)


def given_centres(given: Any, X: Matrix, k: int) -> np.ndarray:
    """The caller's `init`, checked, and relative to X's origin."""
    try:
        centres = as_table(given).matrix()
    except ValueError as error:
        raise ValueError(f"init must be a table of centres: {error}") from None
    if centres.shape != (k, X.n_columns):
        wrong = "clusters" if centres.n_rows != k else "features of the data"
        raise ValueError(
            f"The shape of the initial centers {centres.shape} does not match the number of "
            f"{wrong} {k if centres.n_rows != k else X.n_columns}."
        )
    starts = to_host(dense(centres)) + (centres.origin - X.origin)
    if not np.isfinite(starts).all():
        raise ValueError("init has missing (NaN) or infinite values")
    return starts


def random_rows(X: Matrix, count: int, key: int) -> np.ndarray:
    """Different rows, each as likely as any other, by Floyd's algorithm."""
    chosen: dict[int, None] = {}
    for last, draw in enumerate(to_host(draws(X, key, count)), X.n_rows - count):
        place = int(draw * (last + 1))
        chosen[last if place in chosen else place] = None
    places = np.array(list(chosen))
    return (
        partitioned_rows_at(X, places)
        if isinstance(X, PartitionedMatrix)
        else to_host(rows_at(X, places))
    )


def spread_rows(X: Matrix, summary: Moments, count: int, key: int) -> np.ndarray:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007), on a weighted sample of a large table."""
    n_trials = 2 * (2 + int(math.log(count)))  # twice the usual, to make up for sampling
    xp, uniform = X.xp, draws(X, key, count * n_trials)
    rows, weights = _sample(X, summary, count, key ^ 1)
    sample = Matrix.of(rows)
    centres, nearest = np.empty((count, X.n_columns)), None
    for c in range(count):
        chances = weights if nearest is None else weights * nearest
        trials = uniform[c * n_trials : (c + 1) * n_trials if c else 1]
        candidates = to_host(rows[_pick(chances, trials)])
        squares = squared_distances(sample, candidates)
        if nearest is not None:
            xp.minimum(squares, nearest, out=squares)
        costs = to_host((squares * weights).sum(axis=1))  # `@` would wake BLAS's threads
        best = int((costs <= costs.min() * _TIE).argmax())
        centres[c], nearest = candidates[best], squares[best]
    return centres


def _pick(chances: Array, uniform: Array) -> Array:
    """For each draw from [0, 1), a place, with odds in proportion to its chance."""
    xp, running = namespace(chances), chances.cumsum()
    return xp.minimum(xp.searchsorted(running, uniform * running[-1], "right"), len(chances) - 1)


def _sample(X: Matrix, summary: Moments, n_centres: int, key: int) -> tuple[Array, Array]:
    """Rows on the back end, and how many each stands for.

    Half of a row's chance goes by its squared distance from the mean, so that a few far rows
    are not missed: the lightweight coreset of Bachem, Lucic and Krause (2018).
    """
    xp, size = X.xp, max(_LEAST_SAMPLE, _SAMPLE_A_CENTRE * n_centres)
    if isinstance(X, PartitionedMatrix):
        return _parted_sample(X, summary, size, key)
    if X.n_rows <= size:
        return to_backend(dense(X), X.backend), xp.ones(X.n_rows)
    about_mean = assign(X, summary.mean[None])
    chances = _chances(about_mean.squares, 1, about_mean.inertia, X.n_rows)
    places = _pick(chances, _strata(X, key, size))
    weights = 1 / chances[places]
    return to_backend(rows_at(X, places, X.dtype), X.backend), weights / weights.sum()


def _chances(squares: Array, sizes: Any, inertia: float, n_rows: int) -> Array:
    """Of runs of `sizes` rows, whose squared distances from the mean add up to `squares`."""
    return squares / (inertia or 1) + sizes / n_rows


def _strata(X: Any, key: int, size: int) -> Array:
    """A draw from each of `size` equal parts of [0, 1)."""
    return (X.xp.arange(size) + draws(X, key, size)) / size


def _parted_sample(
    X: PartitionedMatrix, summary: Moments, size: int, key: int
) -> tuple[Array, Array]:
    """The same sample in two passes: one weighs the partitions, and one picks rows in each."""
    n_rows, mean, sizes = X.n_rows, summary.mean[None], np.array(X.sizes)
    if n_rows <= size:
        return partitioned_rows_at(X, np.arange(n_rows)), np.ones(n_rows)
    squares = np.zeros(len(sizes))
    squares[sizes > 0] = X.partitions.reduce(
        lambda part: [assign(part, mean).inertia], operator.add
    )
    inertia = squares.sum()
    shares = _chances(squares, sizes, inertia, n_rows)
    ends = shares.cumsum()
    points = np.minimum(_strata(X, key, size) * ends[-1], np.nextafter(ends[-1], 0))
    pieces = np.split(points, np.searchsorted(points, ends[:-1]))
    uniform = [(piece - ends[i]) / (shares[i] or 1) + 1 for i, piece in enumerate(pieces)]

    def pick(part: Matrix, uniform: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        if not len(uniform):
            return []
        chances = _chances(assign(part, mean).squares, 1, inertia, n_rows)
        places = _pick(chances, part.xp.asarray(uniform))
        return [(to_host(rows_at(part, places)), 1 / to_host(chances[places]))]

    picked = X.partitions.reduce(pick, operator.add, uniform)
    rows, weights = map(np.concatenate, zip(*picked, strict=True))
    return rows, weights / weights.sum()
