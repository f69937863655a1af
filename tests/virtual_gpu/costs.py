"""What a call costs on the virtual GPU, in counts that hold on any card."""

import gc
from dataclasses import dataclass, replace

from tests.virtual_gpu.device_array import counts


@dataclass(frozen=True)
class Costs:
    """The floats are in tables: the growth of those bytes over the table's own.

    `peak` is all the device's memory. `scratch` leaves out the input, and what the call returns.
    """

    launches: int
    calls: int
    syncs: int
    passes: float
    bus: float
    peak: float
    scratch: float


def measure(virtual_gpu, prepare, n_rows):
    """Compare a call on `n_rows` rows with the same on twice as many.

    `prepare(n_rows)` gives the table's size in bytes, and the call. Its own work is not counted.
    """
    runs = []
    for n in (n_rows, 2 * n_rows):
        heap = virtual_gpu.limit_memory(2**40)
        n_bytes, call = prepare(n)
        heap.peak = heap.used
        counts.reset()
        result = call()
        gc.collect()
        runs.append((n_bytes, replace(counts), heap.peak, heap.peak - heap.used))
        del call, result
    (few_bytes, few, low, low_scratch), (many_bytes, many, high, high_scratch) = runs
    growth = many_bytes - few_bytes
    moved = many.upload_bytes + many.download_bytes - few.upload_bytes - few.download_bytes
    return Costs(
        launches=many.launches,
        calls=many.calls,
        syncs=many.syncs,
        passes=(many.operand_bytes - few.operand_bytes) / growth,
        bus=moved / growth,
        peak=(high - low) / growth,
        scratch=(high_scratch - low_scratch) / growth,
    )
