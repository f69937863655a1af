"""One wait for several small results."""

from itertools import accumulate

import numpy as np

from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.transfer import to_host


def to_host_together(*values: Array | float) -> list[Array]:
    """Return the values on the host. Those from a GPU come in one copy, by way of float64."""
    found: list[Array] = list(values)
    sent = {i: x for i, x in enumerate(found) if hasattr(x, "shape") and is_on_gpu(x)}
    if sent:
        flat = [x.ravel().astype(np.float64, copy=False) for x in sent.values()]
        whole = to_host(namespace(flat[0]).concatenate(flat))
        parts = np.split(whole, list(accumulate(map(len, flat))))
        for (i, x), part in zip(sent.items(), parts, strict=False):
            found[i] = part.reshape(x.shape).astype(x.dtype)
    return found
