"""A column's categories, and how the labels found in a table are matched with them."""

from collections.abc import Sequence
from itertools import repeat
from numbers import Integral
from typing import NamedTuple

import numpy as np

from cuprep.data import cells
from cuprep.data.label_index import index_of, places_of
from cuprep.data.labels import as_times
from cuprep.data.types import Container

INFREQUENT = "infrequent_sklearn"  # scikit-learn's name, which reaches the names of columns
UNKNOWN = -1


class Categories(NamedTuple):
    """Each category has a *group*: the frequent ones in order, and then all others as one."""

    known: np.ndarray  # without the missing category, which follows them
    has_missing: bool
    infrequent: np.ndarray  # a mask over all

    @property
    def labels(self) -> np.ndarray:
        """All of them, with NaN (NaT among times) for the missing one."""
        known, kind = self.known, self.known.dtype.kind
        if not self.has_missing:
            return known
        if kind in "fmM":
            return np.append(known, np.array("nan" if kind == "f" else "NaT", known.dtype))
        if kind in "iu" and cells.fits_float(known):
            return np.append(known, np.nan)
        return np.append(cells.objects(known), np.nan)

    @property
    def n_frequent(self) -> int:
        return len(self.infrequent) - int(np.count_nonzero(self.infrequent))

    @property
    def has_infrequent(self) -> bool:
        return self.n_frequent < len(self.infrequent)

    @property
    def n_groups(self) -> int:
        return self.n_frequent + self.has_infrequent

    @property
    def groups(self) -> np.ndarray:
        if not self.has_infrequent:
            return np.arange(len(self.infrequent))
        return np.where(self.infrequent, self.n_frequent, (~self.infrequent).cumsum() - 1)

    @property
    def group_labels(self) -> np.ndarray:
        if not self.has_infrequent:
            return self.labels
        return cells.objects([*cells.objects(self.labels[~self.infrequent]), INFREQUENT])

    def positions(self, found: np.ndarray) -> np.ndarray:
        """The category, or UNKNOWN, of each code of a column whose labels are `found`."""
        missing = len(self.known) if self.has_missing else UNKNOWN
        return np.concatenate([[missing], positions_among(found, self.known, is_fitted=True)])

    def as_shown(self, labels: np.ndarray, pooled: np.ndarray | None, c: int) -> "Categories":
        """These, unless `categories_[c]` or `infrequent_categories_[c]` now say otherwise."""
        name, shown = f"column {c} of categories_", self
        if not self._are_listed(labels, self.known, self.has_missing):
            shown = given_categories(labels, np.asarray(labels).dtype, name)
        elif not self.has_infrequent if pooled is None else self._pools(pooled):
            return self
        infrequent = np.zeros(len(shown.infrequent) + 1, bool)  # the last is for UNKNOWN
        if pooled is not None and len(pooled):
            rare = given_categories(pooled, shown.known.dtype, f"infrequent_{name}")
            infrequent[shown.positions(rare.known)[not rare.has_missing :]] = True
        return shown._replace(infrequent=infrequent[:-1])

    def _pools(self, labels: np.ndarray) -> bool:
        has_missing = self.has_missing and bool(self.infrequent[-1])
        return self._are_listed(labels, self.known[self.infrequent[: len(self.known)]], has_missing)

    @staticmethod
    def _are_listed(labels: object, known: np.ndarray, has_missing: bool) -> bool:
        if not isinstance(labels, np.ndarray) or labels.shape != (len(known) + has_missing,):
            return False
        if has_missing and not cells.is_missing(labels[-1]):
            return False
        listed = labels[: len(known)]
        if listed.dtype == known.dtype and listed.tobytes() == known.tobytes():
            return True  # for objects, their addresses tell far sooner than their values
        return np.array_equal(listed, known)

    def without_missing(self) -> "Categories":
        return Categories(self.known, False, self.infrequent[: len(self.known)])


def all_frequent(known: np.ndarray, has_missing: bool) -> Categories:
    return Categories(known, has_missing, np.zeros(len(known) + has_missing, bool))


def positions_among(labels: np.ndarray, known: np.ndarray, is_fitted: bool = False) -> np.ndarray:
    """Where each label is, or UNKNOWN. Values match exactly, whatever types hold them.

    `is_fitted` says that `known` never changes, so that its index can be kept.
    """
    if labels is known:
        return np.arange(len(known))
    if not len(labels) or not len(known):
        return np.full(len(labels), UNKNOWN)
    labels, known = as_times(labels, known.dtype), as_times(known, labels.dtype)
    kind = labels.dtype.kind
    if kind == known.dtype.kind and kind in "fiubmM":
        if labels.dtype == known.dtype and labels.tobytes() == known.tobytes():
            return np.arange(len(known))
        order = known.argsort()
        nearest = order.take(known[order].searchsorted(labels), mode="clip")
        return np.where(known[nearest] == labels, nearest, UNKNOWN)
    places = index_of(known).places if is_fitted else places_of(known)
    return np.fromiter(map(places.get, cells.objects(labels), repeat(UNKNOWN)), int, len(labels))


def given_categories(given: Container, dtype: np.dtype, label: str) -> Categories:
    """The caller's list for a column, in the type of the column's own labels where that fits."""
    if isinstance(given, str) or not hasattr(given, "__len__") or not len(given):
        raise ValueError(f"categories must hold a list of values for {label}, not {given!r}")
    given = given.to_pylist() if hasattr(given, "to_pylist") else given
    listed = cells.objects(given if isinstance(given, np.ndarray) else list(given))
    missing = [cells.is_missing(value) for value in listed]
    if any(missing[:-1]):
        raise ValueError(f"Nan should be the last element in the categories given for {label}")
    known = listed[: len(listed) - missing[-1]]
    if dtype.kind in "fiub":
        known = cells.tightened(known)
        if known.dtype != object:
            with np.errstate(invalid="ignore", over="ignore"):
                cast = known.astype(dtype)
            is_rounding = dtype.kind == known.dtype.kind == "f"  # 0.1 stands for float32's 0.1
            known = cast if is_rounding or cast.tolist() == known.tolist() else known
    known = cells.plain(as_times(known, dtype))
    if len(set(cells.objects(known))) < len(known):
        raise ValueError(f"the categories given for {label} contain duplicate elements")
    return all_frequent(known, missing[-1])


def find_infrequent(
    counts: np.ndarray, n_rows: int, min_frequency: float | None, max_categories: int | None
) -> np.ndarray:
    """A mask. Of categories that are equally common, the later ones keep a place."""
    least = min_frequency if isinstance(min_frequency, Integral) else (min_frequency or 0) * n_rows
    infrequent = counts < least
    if max_categories is not None and max_categories <= np.count_nonzero(~infrequent):
        infrequent[counts.argsort(kind="stable")[: len(counts) - max_categories + 1]] = True
    return infrequent


def shown(labels: Sequence[object] | np.ndarray, limit: int = 10) -> str:
    """Some labels, for a message."""
    texts = [repr(str(x)) if isinstance(x, str) else str(x) for x in labels[:limit]]
    more = f", and {len(labels) - limit:,} more" if len(labels) > limit else ""
    return f"[{', '.join(texts)}{more}]"
