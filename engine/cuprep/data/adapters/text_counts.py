"""Counts of a column's labels over many batches, by one hash table that grows."""

import numpy as np

from cuprep.data.adapters.arrow_text import ArrowText, labels_of, pa
from cuprep.data.types import Container
from cuprep_kernels.text import learn
from cuprep_kernels.text.dictionary import Dictionary


class GrowingCounts:
    def __init__(self) -> None:
        self._dictionary = Dictionary.empty(np)
        self._counts = np.zeros(1, np.int64)  # of nulls and then of each label, with room to spare

    def __len__(self) -> int:
        return self._dictionary.n_labels + bool(self._counts[0])

    def add(self, column: ArrowText, counts: np.ndarray | int = 1) -> None:
        codes, self._dictionary = learn(column, self._dictionary)
        if (size := self._dictionary.n_labels + 1) > len(self._counts):
            self._counts = np.concatenate([self._counts, np.zeros(size, np.int64)])
        if size <= len(codes) and isinstance(counts, int):
            self._counts[:size] += counts * np.bincount(codes, minlength=size)
        else:
            np.add.at(self._counts, codes, counts)

    def cells(self, name: str) -> tuple[Container, np.ndarray]:
        """Return a pyarrow table of the labels, with any null last, and their counts."""
        labels = labels_of(self._dictionary)
        counts = np.roll(self._counts[: len(labels) + 1], -1)[: len(self)]
        nulls = pa.nulls(len(counts) - len(labels), labels.type)
        return pa.table([pa.concat_arrays([labels, nulls])], [name]), counts
