"""Step 4: the max-min transitive closure of a similarity, and its cuts.

The closure of a pair is the weakest link on its path in the maximum spanning tree. With the rows
in the dendrogram's order, that is the weakest seam between neighbours on the way, and every
class of every cut is a run of rows.
"""

from typing import NamedTuple, Self

import numpy as np

from cuprep.clustering.equivalence.calibration import Links
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.spanning_tree.merges import merge, steps, weakest_seams

TOLERANCE = 1e-9


class Closure(NamedTuple):
    order: np.ndarray  # of the rows
    seams: np.ndarray  # the closure of each row in that order and the next
    runs: np.ndarray  # merge i joins the runs from [i, 0] to [i, 1] and from there to [i, 2]
    linkage: np.ndarray
    levels: np.ndarray
    counts: np.ndarray  # of classes at each level

    @classmethod
    def of(cls, links: Links) -> Self:
        n_rows, turns = len(links.left) + 1, np.argsort(-links.similarities, kind="stable")
        strengths = links.similarities[turns]
        pairs, sizes, starts = merge(links.left[turns], links.right[turns])
        runs = np.column_stack([starts[pairs], starts[n_rows:] + sizes[n_rows:]])
        seams = np.empty(n_rows - 1)
        seams[runs[:, 1] - 1] = strengths
        falling = np.append(1.0, strengths)
        firsts = steps(falling, TOLERANCE)
        return cls(
            np.argsort(starts[:n_rows]),
            seams,
            runs,
            np.column_stack([pairs, 1 - strengths, sizes[n_rows:]]),
            falling[firsts],
            n_rows + 1 - np.append(firsts[1:], n_rows),
        )

    def cut(self, level: float) -> np.ndarray:
        """Return labels from 0, in order of first appearance."""
        is_start = np.append(True, self.seams < level - TOLERANCE)
        firsts = np.minimum.reduceat(self.order, np.flatnonzero(is_start))
        labels = np.empty(len(self.order), np.int64)
        labels[self.order] = np.argsort(np.argsort(firsts))[np.cumsum(is_start) - 1]
        return labels

    def matrix(self) -> np.ndarray:
        n_rows = len(self.order)
        require_room(f"the equivalence matrix of {n_rows:,} rows", 8 * n_rows**2)
        return weakest_seams(self.order, self.seams)
