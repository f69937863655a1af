"""A fit's labels, indexed once for all later calls."""

import weakref
from functools import cached_property

import numpy as np

from cuprep.data import cells
from cuprep.data.adapters.arrow_text import dictionary_of
from cuprep_kernels.text.dictionary import Dictionary


class LabelIndex:
    """Each form is built when it is first needed. None is pickled, or outlives the labels."""

    def __init__(self, labels: np.ndarray) -> None:
        key = id(labels)
        self._labels = weakref.ref(labels, lambda _: _indexes.pop(key, None))

    @cached_property
    def places(self) -> dict[object, int]:
        """The position of each label, for labels that are Python objects."""
        return places_of(np.asarray(self._labels()))

    @cached_property
    def dictionary(self) -> Dictionary | None:
        """The table for the `text` op, or None unless all labels are text."""
        return dictionary_of(np.asarray(self._labels()))


_indexes: dict[int, LabelIndex] = {}


def index_of(labels: np.ndarray) -> LabelIndex:
    """Return the index of an array that nobody will change."""
    return _indexes.get(id(labels)) or _indexes.setdefault(id(labels), LabelIndex(labels))


def places_of(labels: np.ndarray) -> dict[object, int]:
    return dict(zip(cells.objects(labels), range(len(labels)), strict=True))
