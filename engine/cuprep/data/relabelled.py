"""A table whose columns go by other words in messages."""

import copy
from collections.abc import Sequence

from cuprep.data.table import Table


def relabelled(table: Table, labels: Sequence[str]) -> Table:
    """Return the same cells, with `labels[j]` as `label(j)`.

    A step that hands another some derived columns thus gets messages about the caller's own.
    """
    result = copy.copy(table)
    vars(result)["label"] = labels.__getitem__
    return result
