"""The labels of a column whose rows come in parts, each of which holds only some of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuprep.tables import cells


def joined(lists: Sequence[np.ndarray]) -> np.ndarray:
    """Labels end to end, in a type that changes none of them. An empty list has no say in it."""
    lists = [each for each in lists if len(each)] or lists[:1]
    kinds = {each.dtype.kind for each in lists}
    if len(kinds) == 1 or (kinds <= set("fiub") and all(map(cells.fits_float, lists))):
        return np.concatenate(lists)
    return np.concatenate([cells.objects(each) for each in lists])


def united(*lists: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct labels in order, and the positions among them of each list's own."""
    every = joined(lists)
    if every.dtype == object:
        places, labels = cells.factorize_cells(every)
        order = cells.label_order(labels)
        labels, places = labels[order], order.argsort()[places]
    else:
        labels, places = np.unique(every, return_inverse=True)
    return labels, np.split(places, np.cumsum([len(each) for each in lists[:-1]], dtype=int))


class Tally(NamedTuple):
    labels: np.ndarray  # sorted
    has_missing: bool
    counts: np.ndarray | None  # of missing cells and then of each label, if they were wanted
    order: np.ndarray | None  # that the column's type declares

    def merge(self, other: "Tally", name: str) -> "Tally":
        labels, places = united(self.labels, other.labels)
        counts = None
        if self.counts is not None and other.counts is not None:
            counts = np.zeros(len(labels) + 1, np.int64)
            for own, added in zip(places, (self.counts, other.counts), strict=True):
                np.add.at(counts, np.append(0, own + 1), added)
        has_missing = self.has_missing or other.has_missing
        return Tally(labels, has_missing, counts, self._order_with(other, name))

    def _order_with(self, other: "Tally", name: str) -> np.ndarray | None:
        if not (len(self.labels) and len(other.labels)):
            return self.order if len(self.labels) else other.order
        if self.order is None or other.order is None:
            return None
        shorter, longer = sorted((self.order, other.order), key=len)
        remaining = iter(longer)
        if not all(label in remaining for label in shorter):
            raise ValueError(
                f"the parts of {name} declare different orders of categories: give them one type"
            )
        return longer
