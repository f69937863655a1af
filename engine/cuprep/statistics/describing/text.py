"""Text with many distinct values, which the frame's library counts faster than it can be coded."""

import numpy as np

from cuprep.data import Table
from cuprep.statistics.describing.table import Described
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.summary import GroupLayout

_SAMPLE = 2**11  # cells


def describe_if_varied(table: Table, j: int, layout: GroupLayout) -> Described | None:
    """Return None unless the column is such text."""
    if table.n_rows < 8 * _SAMPLE or table.kind(j) != "text":
        return None
    if (text := table.text_column(j)) is None or text.sample(_SAMPLE)[1] < _SAMPLE // 4:
        return None
    if layout.grouping is None:
        groups, found, labels = text.counts()
    else:
        groups, found, labels = text.counts_by(to_host(layout.grouping.codes))
    n_groups = len(layout.sizes)
    counts, picks = np.zeros((2, n_groups), np.int64), np.zeros((3, n_groups), np.int64)
    counts[:, groups], picks[:, groups] = found, np.arange(1, len(labels) + 1).reshape(3, -1)
    return Described(j, counts, np.full((6, n_groups), np.nan), picks, labels, is_numeric=False)
