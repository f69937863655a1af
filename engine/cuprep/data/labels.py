"""The labels of a column whose rows come in parts, each of which holds only some of them."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from cuprep.data import cells


def as_times(labels: np.ndarray, other: np.dtype) -> np.ndarray:
    """Dates and durations that are objects, in the form in which other libraries hold them."""
    if other.kind not in "mM" or labels.dtype != object or cells.kind_of_cells(labels) != "other":
        return labels
    try:
        return cells.objects(list(map(_in_utc, labels))).astype(f"{other.kind}8")
    except (TypeError, ValueError):
        return labels


def _in_utc(time: object) -> object:
    if isinstance(time, datetime) and time.tzinfo:
        return time.astimezone(UTC).replace(tzinfo=None)
    return time


def concat_labels(lists: Sequence[np.ndarray]) -> np.ndarray:
    """Labels end to end, in a type that changes none of them. An empty list has no say in it."""
    lists = [each for each in lists if len(each)] or lists[:1]
    if times := [each.dtype for each in lists if each.dtype.kind in "mM"]:
        lists = [as_times(each, times[0]) for each in lists]
    kinds = {each.dtype.kind for each in lists}
    if len(kinds) == 1 or (kinds <= set("fiub") and all(map(cells.fits_float, lists))):
        return np.concatenate(lists)
    return np.concatenate([cells.objects(each) for each in lists])


def union_labels(*lists: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct labels in order, and the positions among them of each list's own."""
    every = concat_labels(lists)
    if every.dtype == object:
        places, labels = cells.factorize_cells(every)
        order = cells.label_order(labels)
        labels, places = labels[order], order.argsort()[places]
    else:
        labels, places = np.unique(every, return_inverse=True)
    return labels, np.split(places, np.cumsum([len(each) for each in lists[:-1]], dtype=int))
