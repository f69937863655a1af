"""Starting centres. Every draw comes from the `random` op, so both back ends start alike."""

import math
from functools import singledispatch

import numpy as np

from cuprep.algorithms.clusters import host_rows
from cuprep_kernels import random
from cuprep_kernels.assign import assign, require_finite, squared_distances
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.rounding import unflushed
from cuprep_kernels.runtime.transfer import dense, to_backend, to_host
from cuprep_kernels.scatter.classes import dense_rows, rows_at

_LEAST_SAMPLE = 2**14
_SAMPLE_A_CENTRE = 256
_TIE = 1 + 1e-9  # costs within this factor are equal, whatever order they were summed in


def draws(X: Matrix, key: int, count: int) -> Array:
    return random.uniform(X.xp.empty(0), key, count)


def random_rows(X: Matrix, count: int, key: int) -> np.ndarray:
    """Return different rows, each as likely as any other, by Floyd's algorithm."""
    chosen: dict[int, None] = {}
    for last, draw in enumerate(to_host(draws(X, key, count)), X.n_rows - count):
        place = int(draw * (last + 1))
        chosen[last if place in chosen else place] = None
    return host_rows(X, np.array(list(chosen)))


def weighted_rows(X: Matrix, count: int, key: int, weights: Array) -> np.ndarray:
    """Return different rows, with their weights as odds: Efraimidis and Spirakis (2006)."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        waits = -X.xp.log1p(-draws(X, key, X.n_rows)) / weights
    return host_rows(X, X.xp.argsort(waits)[:count])


def spread_rows(
    X: Matrix, summary: Moments, count: int, key: int, weights: Array | None = None
) -> np.ndarray:
    """Return rows by greedy k-means++ (Arthur and Vassilvitskii, 2007), run on a coreset."""
    n_trials = 2 * (2 + int(math.log(count)))  # twice the usual, to make up for sampling
    xp, uniform = X.xp, draws(X, key, count * n_trials)
    size = max(_LEAST_SAMPLE, _SAMPLE_A_CENTRE * count)
    sample, weights = coreset(X, summary, size, key ^ 1, weights)
    # Each centre depends on the last, but nothing here makes the host wait for a GPU.
    chosen, nearest, overflowed = [], None, False
    for c in range(count):
        chances = weights if nearest is None else weights * nearest
        places = pick(chances, uniform[c * n_trials : (c + 1) * n_trials if c else 1])
        squares, failed = squared_distances(sample, unflushed(dense_rows(sample, places)))
        if nearest is not None:
            xp.minimum(squares, nearest, out=squares)
        costs = (squares * weights).sum(axis=1)  # `@` would wake BLAS's threads
        best = (costs <= costs.min() * _TIE).argmax()[None]
        nearest, overflowed = squares[best][0], overflowed | failed
        chosen.append(places[best])
    require_finite(overflowed)
    return host_rows(sample, xp.concatenate(chosen))


def pick(chances: Array, uniform: Array) -> Array:
    """Return a place for each draw from [0, 1), with odds in proportion to its chance."""
    xp, running = namespace(chances), chances.cumsum()
    return xp.minimum(xp.searchsorted(running, uniform * running[-1], "right"), len(chances) - 1)


@singledispatch
def coreset(
    X: Matrix, summary: Moments, size: int, key: int, weights: Array | None
) -> tuple[Matrix, Array]:
    """Return at most `size` rows on the back end, and how many each stands for.

    Half of a row's chance goes by its squared distance from the mean, so that a few far rows
    are not missed: the lightweight coreset of Bachem, Lucic and Krause (2018).
    """
    if X.n_rows <= size:
        return _gathered(X), X.xp.ones(X.n_rows) if weights is None else weights
    about_mean, each = assign(X, summary.mean[None], weights), 1 if weights is None else weights
    chances = coreset_chances(
        about_mean.squares * each, each, about_mean.inertia, summary.n_values[0]
    )
    places = pick(chances, (X.xp.arange(size) + draws(X, key, size)) / size)
    stands_for = (1 if weights is None else weights[places]) / chances[places]
    return _gathered(rows_at(X, places)), stands_for / stands_for.sum()


def _gathered(X: Matrix) -> Matrix:
    return X if X.is_sparse else Matrix.of(to_backend(dense(X), X.backend))


def coreset_chances(squares: Array, sizes: Array | int, inertia: float, n_rows: float) -> Array:
    """Return those of runs of `sizes` rows, whose squared distances add up to `squares`."""
    return squares / (inertia or 1) + sizes / n_rows
