"""The entries of `changes_`."""

import heapq
from typing import Any

import numpy as np

from cuprep.data.cells import is_missing
from cuprep.data.types import Container

EXAMPLES, _LENGTH = 3, 80


def record(change: str, count: int, old: np.ndarray, new: np.ndarray) -> dict[str, Any]:
    """With examples that do not depend on the order of the rows."""
    texts = list(map(str, old.tolist()))
    firsts = [texts.index(text) for text in dict.fromkeys(heapq.nsmallest(EXAMPLES, texts))]
    examples = [(shown(old[i]), shown(new[i])) for i in firsts]
    return {"change": change, "count": count, "examples": examples}


def shown(cell: Any) -> Container:
    """As plain Python, and of bounded length."""
    if is_missing(cell):
        return None
    cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    return cell if type(cell) in (int, float, bool) else str(cell)[:_LENGTH]
