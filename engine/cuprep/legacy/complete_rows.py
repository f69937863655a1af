"""What estimators share on Dask collections, if they take only rows with no missing cell."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cuprep.data import Table


class CompleteRows:
    def _example_result(self, method: str, example: Any) -> Any:
        """Dask's second made-up row has a gap in each nullable column."""
        return getattr(self, method)(example.iloc[:1] if hasattr(example, "iloc") else example[:1])


def total(table: Any, task: Callable[..., Any], *beside: Any) -> np.ndarray:
    """The sum of the numbers that `task(part, ...)` gives for each partition, in one pass."""

    def floats(part: Table, *others: Any) -> np.ndarray:
        return np.asarray(task(part, *others), np.float64)

    found = table.partitions.reduce(floats, np.add, *beside)
    if found is None:
        raise ValueError("the table is empty: it has no rows (0 samples)")
    return found
