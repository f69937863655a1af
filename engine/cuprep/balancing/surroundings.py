"""The neighbours that a class's members have among the rows of all classes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from cuprep.balancing.oversampler import Growth
from cuprep_kernels.neighbors import nearest, search_work
from cuprep_kernels.neighbors.exact import EUCLIDEAN
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.transfer import dense, to_backend


class Surroundings(NamedTuple):
    cells: Array  # of the whole table, relative to `origin`
    origin: np.ndarray
    members: Array
    is_stranger: Array  # for each row, whether it is of another class

    def neighbors(self, rows: Array, k: int) -> Array:
        """The `k` other rows nearest to each of these. Ties go to the earlier row."""
        xp, found = namespace(rows), nearest(self.cells, self.cells[rows], k + 1, EUCLIDEAN).rows
        past_itself = xp.cumsum(found[:, :k] == rows[:, None], axis=1) > 0
        return xp.where(past_itself, found[:, 1:], found[:, :k])


@contextmanager
def surroundings(growth: Growth) -> Iterator[Surroundings]:
    table = growth.table
    with table.numbers(work=search_work(*table.shape) * len(growth.rows) / table.n_rows) as X:
        members, is_stranger = to_backend(growth.rows, X.backend), X.xp.ones(X.n_rows, bool)
        is_stranger[members] = False
        yield Surroundings(dense(X), X.origin, members, is_stranger)


def count_strangers(growth: Growth, k: int) -> Array:
    """For each member, how many of its `k` nearest rows are of other classes."""
    with surroundings(growth) as near:
        counts = near.is_stranger[near.neighbors(near.members, k)].sum(axis=1)
        return to_backend(counts, backend_of(growth.rows))
