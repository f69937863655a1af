"""The labels of a column whose rows come in parts, each of which holds only some of them."""

from collections.abc import Sequence
from datetime import UTC
from typing import Any, NamedTuple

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


def _in_utc(time: Any) -> Any:
    return time.astimezone(UTC).replace(tzinfo=None) if getattr(time, "tzinfo", None) else time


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


def added(
    labels: Sequence[np.ndarray], counts: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels of some lists, in order, and the total of each one's counts."""
    distinct, places = union_labels(*labels)
    totals = np.zeros(len(distinct), np.int64)
    np.add.at(totals, np.concatenate(places), np.concatenate(counts))
    return distinct, totals


class Tally(NamedTuple):
    labels: np.ndarray  # sorted
    has_missing: bool
    counts: np.ndarray | None  # of missing cells and then of each label, if they were wanted
    order: np.ndarray | None  # that the column's type declares

    def merge(self, other: "Tally", name: str) -> "Tally":
        sides = self.labels, other.labels
        if self.counts is None or other.counts is None:
            labels, counts = union_labels(*sides)[0], None
        else:
            labels, totals = added(sides, (self.counts[1:], other.counts[1:]))
            counts = np.append(self.counts[0] + other.counts[0], totals)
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
