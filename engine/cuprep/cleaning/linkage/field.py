"""A column as it is compared: each pair of its cells falls at one level of agreement."""

from abc import ABC, abstractmethod

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host

EQUAL, CLOSE, SIMILAR, DIFFERENT, MISSING = range(5)
_NEARLY_ALL = 0.9


class Field(ABC):
    """`codes` has one for each distinct row: 0 where missing, else the value's place in order.

    Methods take the codes of pairs of cells as `a` and `b`.
    """

    def __init__(self, codes: Array, n_values: int) -> None:
        self.codes, self.xp = codes, namespace(codes)
        self.counts = to_host(self.xp.bincount(codes, minlength=n_values + 1)).astype(np.float64)
        self.chance_of_tie = float(self.counts @ self.counts) / len(codes) ** 2  # missing or not
        self.counts[0] = 0
        self.n_present = max(float(self.counts.sum()), 1)
        # The chance of meeting each value. The pair being judged counts as half a row.
        shares = np.maximum(self.counts - 1.5, 0.5) / self.n_present
        self.shares = self.xp.asarray(shares.astype(np.float32))

    @property
    def is_key(self) -> bool:
        """Whether it holds names or codes, of which nearly every row has its own."""
        n_values = int(np.count_nonzero(self.counts))
        return n_values >= _NEARLY_ALL * self.n_present and self._can_name()

    def at(self, rows: Array) -> Array:
        """Their codes, in the type that indexes fastest."""
        return self.codes.take(rows).astype(np.intp)

    def levels(self, a: Array, b: Array, *, at_best: bool = False) -> Array:
        """With `at_best`, a quick answer that is CLOSE wherever the full one might be."""
        is_missing = (a == 0) | (b == 0)
        is_unequal = a != b
        levels = self._unequal_levels(a, b, is_unequal & ~is_missing, at_best) * is_unequal
        return self.xp.maximum(levels, is_missing * np.uint8(MISSING))

    def all_pairs(self) -> np.ndarray | None:
        """How many are at each level but MISSING, if that is known with no pair compared."""
        return None

    @abstractmethod
    def _can_name(self) -> bool:
        """Whether the values have the form of names or codes, and not of notes or amounts."""

    @abstractmethod
    def around(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each code, the lowest and highest of those near it that may be close to it."""

    @abstractmethod
    def _unequal_levels(self, a: Array, b: Array, wanted: Array, at_best: bool) -> Array:
        """CLOSE, SIMILAR or DIFFERENT as bytes, at least where `wanted`."""

    @abstractmethod
    def chance_of_close(self, a: Array, b: Array) -> Array:
        """A lower bound on the chance that unrelated rows are as close as these."""
