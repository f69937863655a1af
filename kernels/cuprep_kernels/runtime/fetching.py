"""Brings several small results to the host with one wait for the GPU."""

import numpy as np

from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.transfer import to_host


def fetch(*arrays: Array) -> list[np.ndarray]:
    """Return arrays of any types, which lie on one device, as NumPy's."""
    if not is_on_gpu(arrays[0]):
        return list(arrays)
    xp = namespace(arrays[0])
    widest_first = sorted(range(len(arrays)), key=lambda i: -arrays[i].itemsize)  # for alignment
    parts = [xp.ascontiguousarray(arrays[i].ravel()).view(np.uint8) for i in widest_first]
    ends = np.cumsum([len(part) for part in parts])
    found = dict(zip(widest_first, np.split(to_host(xp.concatenate(parts)), ends), strict=False))
    return [found[i].view(each.dtype).reshape(each.shape) for i, each in enumerate(arrays)]
