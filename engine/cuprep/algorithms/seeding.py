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
from cuprep_kernels.scatter.classes import rows_at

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


def spread_rows(X: Matrix, summary: Moments, count: int, key: int) -> np.ndarray:
    """Return rows by greedy k-means++ (Arthur and Vassilvitskii, 2007), run on a coreset."""
    n_trials = 2 * (2 + int(math.log(count)))  # twice the usual, to make up for sampling
    xp, uniform = X.xp, draws(X, key, count * n_trials)
    rows, weights = coreset(X, summary, max(_LEAST_SAMPLE, _SAMPLE_A_CENTRE * count), key ^ 1)
    sample = Matrix.of(rows)
    # Each centre depends on the last, but nothing here makes the host wait for a GPU.
    chosen, nearest, overflowed = [], None, False
    for c in range(count):
        chances = weights if nearest is None else weights * nearest
        places = pick(chances, uniform[c * n_trials : (c + 1) * n_trials if c else 1])
        squares, failed = squared_distances(sample, unflushed(rows[places]))
        if nearest is not None:
            xp.minimum(squares, nearest, out=squares)
        costs = (squares * weights).sum(axis=1)  # `@` would wake BLAS's threads
        best = (costs <= costs.min() * _TIE).argmax()[None]
        nearest, overflowed = squares[best][0], overflowed | failed
        chosen.append(places[best])
    require_finite(overflowed)
    return np.ascontiguousarray(to_host(rows[xp.concatenate(chosen)]), np.float64)


def pick(chances: Array, uniform: Array) -> Array:
    """Return a place for each draw from [0, 1), with odds in proportion to its chance."""
    xp, running = namespace(chances), chances.cumsum()
    return xp.minimum(xp.searchsorted(running, uniform * running[-1], "right"), len(chances) - 1)


@singledispatch
def coreset(X: Matrix, summary: Moments, size: int, key: int) -> tuple[Array, Array]:
    """Return at most `size` rows on the back end, and how many each stands for.

    Half of a row's chance goes by its squared distance from the mean, so that a few far rows
    are not missed: the lightweight coreset of Bachem, Lucic and Krause (2018).
    """
    if X.n_rows <= size:
        return to_backend(dense(X), X.backend), X.xp.ones(X.n_rows)
    about_mean = assign(X, summary.mean[None])
    chances = coreset_chances(about_mean.squares, 1, about_mean.inertia, X.n_rows)
    places = pick(chances, (X.xp.arange(size) + draws(X, key, size)) / size)
    weights = 1 / chances[places]
    return to_backend(dense(rows_at(X, places)), X.backend), weights / weights.sum()


def coreset_chances(squares: Array, sizes: np.ndarray | int, inertia: float, n_rows: int) -> Array:
    """Return those of runs of `sizes` rows, whose squared distances add up to `squares`."""
    return squares / (inertia or 1) + sizes / n_rows
