"""The virtual GPU's memory. Under a limit, it counts the live arrays and refuses one too many."""

import gc
import weakref

import numpy as np


class OutOfMemoryError(MemoryError):
    def __init__(self, size=0, total=0, limit=0):
        super().__init__(f"Out of memory allocating {size:,} bytes")


class Heap:
    def __init__(self, limit=None):
        self.limit = limit
        self.used = self.peak = self.refusals = 0
        self._sizes = {}

    def charge(self, values):
        """Count the memory that `values` lies in, once, until its last view is gone."""
        if self.limit is None:
            return
        while isinstance(values.base, np.ndarray):
            values = values.base
        if not values.flags.owndata or id(values) in self._sizes:
            return
        if self.used + values.nbytes > self.limit:
            gc.collect()  # as CuPy's pool does before it gives up
        if self.used + values.nbytes > self.limit:
            self.refusals += 1
            raise OutOfMemoryError(values.nbytes, self.used, self.limit)
        self._sizes[id(values)] = values.nbytes
        self.used += values.nbytes
        self.peak = max(self.peak, self.used)
        weakref.finalize(values, self._free, id(values))

    def _free(self, key):
        self.used -= self._sizes.pop(key)


current = Heap()
