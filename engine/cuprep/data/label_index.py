"""A fit's labels, indexed once for all later calls."""

import weakref
from functools import cached_property

import numpy as np

from cuprep.data import cells
from cuprep.data.adapters.arrow_text import dictionary_of
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.text.dictionary import Dictionary


class LabelIndex:
    """Each form is built when it is first needed. None is pickled, or outlives the labels."""

    def __init__(self, labels: np.ndarray) -> None:
        key = id(labels)
        self._labels = weakref.ref(labels, lambda _: _indexes.pop(key, None))
        self._on_cards: dict[int, tuple[bytes, Dictionary, Array]] = {}

    @cached_property
    def places(self) -> dict[object, int]:
        """The position of each label, for labels that are Python objects."""
        return places_of(np.asarray(self._labels()))

    @cached_property
    def dictionary(self) -> Dictionary | None:
        """The table for the `text` op, or None unless all labels are text."""
        return dictionary_of(np.asarray(self._labels()))

    def on_card(self, dictionary: Dictionary, entries: np.ndarray) -> tuple[Dictionary, Array]:
        """Return `dictionary` and its labels' entries on the current GPU, where both then stay."""
        xp = gpu.current().xp
        card, contents = xp.cuda.runtime.getDevice(), entries.dtype.str.encode() + entries.tobytes()
        kept = self._on_cards.get(card)
        if kept is None or kept[0] != contents:
            kept = contents, kept[1] if kept else dictionary.moved(xp.asarray), xp.asarray(entries)
            gpu.synchronize()  # as the next call may come on another stream
            self._on_cards[card] = kept
        return kept[1:]


_indexes: dict[int, LabelIndex] = {}


def index_of(labels: np.ndarray) -> LabelIndex:
    """Return the index of an array that nobody will change."""
    return _indexes.get(id(labels)) or _indexes.setdefault(id(labels), LabelIndex(labels))


def places_of(labels: np.ndarray) -> dict[object, int]:
    return dict(zip(cells.objects(labels), range(len(labels)), strict=True))
