"""The groups of `describe`, and the order of labels."""

from collections.abc import Sequence

import numpy as np

from cuprep.data import Table
from cuprep.data.nominal import coded
from cuprep_kernels.grouped import Grouping, counts_of
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_backend


def ranked(table: Table, j: int, backend: str) -> tuple[Array, np.ndarray]:
    """Return codes (0 where missing) and labels, in the order that the type declares, if any."""
    with coded(table, columns=[j]) as ((codes,), (labels,)):
        if declared := table.declared_order(j):
            places = {label: i for i, label in enumerate(declared)}
            order = np.argsort([places[label] for label in labels])
            ranks = np.append(0, order.argsort() + 1).astype(codes.dtype)
            codes, labels = namespace(codes).asarray(ranks)[codes], labels[order]
        return to_backend(codes, backend), labels


def groups_of(table: Table, keys: Sequence[int], backend: str) -> Grouping | None:
    """Return the combinations that occur, in order, with missing values last."""
    grouping = None
    for j in keys:
        codes, labels = ranked(table, j, backend)
        xp, missing = namespace(codes), codes == 0
        codes, size = codes.astype(np.int32) - 1, len(labels)
        if missing.any():
            codes[missing], size = size, size + 1
        if grouping is not None:
            codes, size = grouping.codes.astype(np.int64) * size + codes, grouping.n_groups * size
            if size <= table.n_rows:
                ranks = xp.cumsum(counts_of(codes, size) > 0)
                codes, size = (ranks - 1)[codes], int(ranks[-1])
            else:
                distinct, codes = xp.unique(codes, return_inverse=True)
                size = len(distinct)
        grouping = Grouping(codes, size)
    return grouping
