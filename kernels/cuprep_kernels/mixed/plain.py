import functools

import numpy as np

from cuprep_kernels.mixed import Space
from cuprep_kernels.neighbors.candidates import ProductFilter, nearest_within, slack
from cuprep_kernels.neighbors.exact import Lists
from cuprep_kernels.random.plain import draws
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks
from cuprep_kernels.runtime.progress import Progress
from cuprep_kernels.runtime.rounding import sum_of_squares


def fill_lists(space: Space, lists: Lists) -> None:
    (tree, leaves, n_numbers, penalty), xp = space, namespace(space.leaves)
    width, length = leaves.shape[1], lists.rows.shape[1]
    rows = tree.rows[xp.argsort(tree.ids), :width]
    numbers = xp.hstack([xp.zeros((len(rows), 1)), rows[:, :n_numbers]])  # there may be none
    products, categories = ProductFilter(numbers), xp.ascontiguousarray(rows[:, n_numbers:].T)

    def measure(first: int, i: Array, j: Array) -> Array:
        total = sum_of_squares(xp.ascontiguousarray((numbers[first + i] - numbers[j]).T))
        for codes in categories:
            total += penalty * (codes[first + i] != codes[j])
        return total

    with Progress(len(rows)) as progress:
        for some in in_blocks(len(rows), len(rows), tree.backend):
            lower, upper = products.bounds(numbers[some])
            penalties = penalty * sum(codes[some, None] != codes for codes in categories)
            lower += penalties * (1 - slack(width))
            upper += penalties * (1 + slack(width))
            exact = functools.partial(measure, some.start)
            found = nearest_within(lower, upper, exact, width, length, length)
            lists.distances[some], lists.rows[some] = found
            progress.reach(some.stop)


def fill_winners(codes: Array, neighbors: Array, seeds: Array, key: int, out: Array) -> None:
    """Write each column's and seed's `winner`."""
    xp, k = namespace(codes), neighbors.shape[1]
    is_later = xp.triu(xp.ones((k, k), bool))
    for some in in_blocks(len(seeds), k * k, backend_of(codes)):
        voters, counters = neighbors[seeds[some]], xp.arange(some.start, some.stop)
        for j in range(len(codes)):
            held = codes[j][voters]
            votes = ((held[:, :, None] == held[:, None]) & is_later).sum(axis=2)
            n_tied = (votes == votes.max(axis=1, keepdims=True)).cumsum(axis=1)
            skipped = (draws(key, j * len(seeds) + counters) * n_tied[:, -1]).astype(np.int64)
            out[j, some] = voters[
                xp.arange(len(voters)), (n_tied > skipped[:, None]).argmax(axis=1)
            ]
