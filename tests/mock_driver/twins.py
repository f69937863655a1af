"""Real CuPy arrays that lie in the memory of the stand-in's."""

import cupy

from tests.virtual_gpu import device_array


def twin(value):
    """`value` with each of the stand-in's arrays replaced by CuPy's, on the same card."""
    if isinstance(value, device_array.ndarray):
        memory = cupy.cuda.UnownedMemory(value.data.ptr, 2**62, value, value.device.id)
        start = cupy.cuda.MemoryPointer(memory, 0)
        return cupy.ndarray(value.shape, value.dtype, start, value.strides)
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))(map(twin, value))
    if isinstance(value, dict):
        return {name: twin(member) for name, member in value.items()}
    return value
