"""Training a Kohonen layer, for tables and for single columns."""

import numpy as np

from cuprep.algorithms.clusters import Clusters, host_rows
from cuprep.algorithms.seeding import draws, spread_rows
from cuprep_kernels.assign.competition import compete
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import spans
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.progress import Progress

LEARNING_RATE = 0.1
_STEPS_A_UNIT = 1000
_LEAST_STEPS, _MOST_STEPS = 20_000, 200_000  # a small cluster needs its share of them too
_BATCH_CELLS = 2**18  # of the rows that are on the host at one time


def trained(
    X: Matrix,
    summary: Moments,
    n_units: int,
    key: int,
    rate: float = LEARNING_RATE,
    n_steps: int | None = None,
) -> tuple[np.ndarray, Clusters]:
    """Return the weights, relative to X's origin, and the rows grouped by them."""
    n_steps = n_steps or min(max(_STEPS_A_UNIT * n_units, _LEAST_STEPS), _MOST_STEPS)
    weights, wins = spread_rows(X, summary, n_units, key), np.ones(n_units)
    places = (draws(X, key ^ 2, n_steps) * X.n_rows).astype(np.int64)
    with Progress(n_steps) as progress:
        for steps in spans(n_steps, max(1, _BATCH_CELLS // X.n_columns)):
            compete(host_rows(X, places[steps]), weights, wins, rate, steps.start, n_steps)
            progress.reach(steps.stop)
    return weights, _revive(X, weights)


def _revive(X: Matrix, weights: np.ndarray) -> Clusters:
    """Move any unit that wins no row onto the farthest row, which it then wins for good."""
    groups = Clusters(X, weights)
    while not groups.counts.all() and groups.inertia:
        weights[groups.counts.argmin()] = groups.farthest(1)[0][0]
        groups = Clusters(X, weights)
    return groups
