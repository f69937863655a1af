"""Types and flattens a kernel's arguments as a numba-cuda launch does."""

import functools
import struct

import numba
import numpy as np
from numba import types

from tests.virtual_gpu import device_array


class Arguments:
    def __init__(self, values):
        self.slots = bytearray()  # eight bytes for each flattened value
        self.extents = []  # the start and end address of each array
        self.n_bytes = 0  # of all the arrays
        self.positions = []  # for each array, the argument that it came in
        self.types = tuple(self._add(value, position) for position, value in enumerate(values))

    def _add(self, value, position):
        if isinstance(value, device_array.ndarray):
            self.positions.append(position)
            return self._add_array(device_array.storage(value))
        if isinstance(value, tuple):
            members = [self._add(member, position) for member in value]
            return types.BaseTuple.from_types(members, type(value))
        if isinstance(value, int | float | np.bool_ | np.integer | np.floating):
            self.slots += np.asarray(value).tobytes().ljust(8, b"\0")
            return numba.typeof(value)
        if isinstance(value, np.ndarray):
            raise TypeError(f"kernel argument {position} is a host array")
        raise TypeError(f"kernel argument {position} cannot be a {type(value).__name__}")

    def _add_array(self, array):
        start = end = address = array.ctypes.data
        if array.size:
            for length, stride in zip(array.shape, array.strides, strict=True):
                start += min(stride, 0) * (length - 1)
                end += max(stride, 0) * (length - 1)
            end += array.itemsize
        self.extents += [start, end]
        self.n_bytes += device_array.bytes_in(array)

        meminfo = parent = 0
        fields = (meminfo, parent, array.size, array.itemsize, address, *array.shape)
        self.slots += struct.pack(f"{len(fields) + array.ndim}q", *fields, *array.strides)
        layout = "C" if array.flags.c_contiguous else "F" if array.flags.f_contiguous else "A"
        return _array_type(array.dtype, array.ndim, layout)


@functools.cache
def _array_type(dtype, ndim, layout):
    return types.Array(numba.from_dtype(dtype), ndim, layout)
