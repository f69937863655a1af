"""Every row within a radius of each query, as a sparse matrix of distances on the host."""

import numpy as np
import scipy.sparse

from cuprep_kernels.neighbors import rows_within
from cuprep_kernels.neighbors.exact import Lists
from cuprep_kernels.neighbors.tree import Tree
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_backend, to_host

_LEAST_ROOM, _MOST_ROOM = 32, 256  # for each query in the first search
_PLACES = 2**22  # in all, where that is between them


def within(tree: Tree, queries: Array, radii: np.ndarray, metric: int) -> scipy.sparse.csr_array:
    """Return a row for each query, which stores its neighbours' distances in their rows' order.

    A query that has more neighbours than the first search has room for is searched again.
    """
    first_room = min(max(_PLACES // len(radii), _LEAST_ROOM), _MOST_ROOM, len(tree.ids))
    counts, first = _listed(tree, queries, radii, np.full(len(radii), first_room), metric)
    is_crowded = counts > first_room
    is_filled = (np.arange(first_room) < (counts * ~is_crowded)[:, None]).ravel()
    found = Lists(*(part[is_filled] for part in first))
    if is_crowded.any():
        again = to_backend(np.flatnonzero(is_crowded), tree.backend)
        _, second = _listed(tree, queries[again], radii[is_crowded], counts[is_crowded], metric)
        places = np.repeat((counts * is_crowded).cumsum(), counts * ~is_crowded)
        found = Lists(*(np.insert(b, places, a) for a, b in zip(found, second, strict=True)))
    graph = scipy.sparse.csr_array((*found, _starts(counts)), (len(radii), len(tree.ids)))
    graph.sort_indices()
    return graph


def _starts(counts: np.ndarray) -> np.ndarray:
    return np.append(0, counts.cumsum())


def _listed(
    tree: Tree, queries: Array, radii: np.ndarray, room: np.ndarray, metric: int
) -> tuple[np.ndarray, Lists]:
    radii, starts = (to_backend(each, tree.backend) for each in (radii, _starts(room)))
    counts, found = rows_within(tree, queries, radii, starts, metric)
    return to_host(counts), Lists(*map(to_host, found))
