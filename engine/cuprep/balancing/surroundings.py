"""The neighbours that a class's members have among the rows of all classes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cuprep.algorithms.neighbors import Searched, searched
from cuprep.balancing.oversampler import Growth
from cuprep.balancing.search import Neighbors, count_of, nearest_others
from cuprep_kernels.neighbors import search_work
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.transfer import to_backend


class Surroundings(NamedTuple):
    table: Searched
    members: Array
    is_stranger: Array  # for each row, whether it is of another class


@contextmanager
def surroundings(growth: Growth, neighbors: Neighbors) -> Iterator[Surroundings]:
    table, k = growth.table, count_of(neighbors)
    with searched(table, k, search_work(*table.shape) * len(growth.rows) / table.n_rows) as X:
        members = to_backend(growth.rows, X.backend)
        is_stranger = namespace(members).ones(table.n_rows, bool)
        is_stranger[members] = False
        yield Surroundings(X, members, is_stranger)


def count_strangers(growth: Growth, neighbors: Neighbors) -> Array:
    """Return, for each member, how many of its nearest rows are of other classes."""
    with surroundings(growth, neighbors) as near:
        counts = near.is_stranger[nearest_others(near.table, neighbors, near.members)].sum(axis=1)
        return to_backend(counts, backend_of(growth.rows))
