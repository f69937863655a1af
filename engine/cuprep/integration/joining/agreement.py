"""Whether the rows in which two columns agree show them to be one thing.

Agreement on the commonest value shows nothing: two unrelated counts are both 0 in most rows.
"""

from collections.abc import Callable

import numpy as np

from cuprep.data import Table, cells
from cuprep.data.reconciling import concat_columns

_GLANCE = 2**6  # rows


def has_support(
    column: Table, rows: np.ndarray, needed: int, disputed: Callable[[], list[Table]]
) -> bool:
    """Whether at least `needed` of the agreeing `rows` of a column are off their commonest value.

    A value is not common if it occurs once, even with the `disputed` cells of both sides counted.
    """
    if len(rows) < needed:
        return False
    first = _codes(column.reindex(rows[: 2 * needed + _GLANCE]))  # these mostly suffice
    if len(first) - np.bincount(first).max() >= needed:
        return True
    codes = _codes(concat_columns([column.reindex(rows), *disputed()]))
    is_repeated = np.bincount(codes) > 1
    agreed = np.bincount(codes[: len(rows)], minlength=len(is_repeated))
    return bool(len(rows) - agreed[is_repeated].max(initial=0) >= needed)


def least_support(values: np.ndarray, agrees: np.ndarray) -> np.ndarray:
    """A quick lower bound on the agreeing cells that are off the commonest value, for each row.

    Of two neighbours that differ, at least one is.
    """
    changes = (values[:, 1:] != values[:, :-1]) & agrees[:, 1:] & agrees[:, :-1]
    return np.array(list(map(np.count_nonzero, changes))) // 2


def _codes(column: Table) -> np.ndarray:
    try:
        return column.codes()
    except (TypeError, NotImplementedError):  # lists and the like, which have no hash
        return cells.factorize_cells(cells.objects(list(map(repr, column.plain))))[0]
