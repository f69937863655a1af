"""One wait for several small results."""

from itertools import accumulate

import numpy as np

from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.transfer import to_host


def to_host_together(*values: Array | float) -> list[Array]:
    """Return the values on the host. Those from a GPU come in one copy of their bytes."""
    found: list[Array] = list(values)
    sent = [i for i, x in enumerate(found) if hasattr(x, "shape") and is_on_gpu(x)]
    if sent:
        sent.sort(key=lambda i: -found[i].itemsize)  # which keeps each part aligned
        xp = namespace(found[sent[0]])
        flat = [xp.ascontiguousarray(found[i].ravel()).view(np.uint8) for i in sent]
        parts = np.split(to_host(xp.concatenate(flat)), list(accumulate(map(len, flat))))
        for i, part in zip(sent, parts, strict=False):
            found[i] = part.view(found[i].dtype).reshape(found[i].shape)
    return found
