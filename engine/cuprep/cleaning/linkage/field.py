"""A column as it is compared: each pair of its cells falls at one level of agreement."""

from abc import ABC, abstractmethod
from typing import TypeAlias

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host

EQUAL, CLOSE, SIMILAR, DIFFERENT, MISSING = range(5)

Cells: TypeAlias = tuple[Array, ...]
"""The codes of some cells, and then whatever else their field needs to know of them."""


class Field(ABC):
    """`codes` has one for each distinct row: 0 where missing, else the value's place in order."""

    traits: tuple[Array, ...]  # each by code

    def __init__(self, codes: Array, n_values: int) -> None:
        self.codes, self.xp = codes, namespace(codes)
        self.counts = to_host(self.xp.bincount(codes, minlength=n_values + 1)).astype(np.float64)
        self.counts[0] = 0
        self.n_present = max(float(self.counts.sum()), 1)
        self._shares = self.xp.asarray(self.share(self.counts).astype(np.float32))

    def share(self, n_rows: Array) -> Array:
        """The chance of meeting one of so many rows. The pair being judged counts as half a row."""
        return namespace(n_rows).maximum(n_rows - 1.5, 0.5) / self.n_present

    def cells(self, rows: Array) -> Cells:
        codes = self.codes.take(rows)
        return codes, self._shares.take(codes), *(trait.take(codes) for trait in self.traits)

    def levels(self, a: Cells, b: Cells, *, at_best: bool = False) -> Array:
        """With `at_best`, a quick answer that is CLOSE wherever the full one might be."""
        is_missing = (a[0] == 0) | (b[0] == 0)
        is_unequal = a[0] != b[0]
        levels = self._unequal_levels(a, b, is_unequal & ~is_missing, at_best) * is_unequal
        return self.xp.maximum(levels, is_missing * np.uint8(MISSING))

    @abstractmethod
    def around(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each code, the lowest and highest of those near it that may be close to it."""

    @abstractmethod
    def _unequal_levels(self, a: Cells, b: Cells, wanted: Array, at_best: bool) -> Array:
        """CLOSE, SIMILAR or DIFFERENT as bytes, at least where `wanted`."""

    @abstractmethod
    def chance_of_close(self, a: Cells, b: Cells) -> Array:
        """A lower bound on the chance that unrelated rows are as close as these."""
