"""What a call costs on the virtual GPU, in counts that hold on any card."""

import gc
from dataclasses import dataclass, replace

from tests.virtual_gpu.device_array import counts


@dataclass(frozen=True)
class Costs:
    """`passes`, `bus` and `peak` are in tables: the growth of those bytes over the table's own."""

    launches: int
    calls: int
    syncs: int
    passes: float
    bus: float
    peak: float


def measure(virtual_gpu, prepare, n_rows):
    """Compare a call on `n_rows` rows with the same on twice as many.

    `prepare(n_rows)` gives the table's size in bytes, and the call. Its own work is not counted.
    """
    runs = []
    for n in (n_rows, 2 * n_rows):
        n_bytes, call = prepare(n)
        heap = virtual_gpu.limit_memory(2**40)
        counts.reset()
        call()
        runs.append((n_bytes, replace(counts), heap.peak))
        del call
        gc.collect()
    (few_bytes, few, low), (many_bytes, many, high) = runs
    growth = many_bytes - few_bytes
    moved = many.upload_bytes + many.download_bytes - few.upload_bytes - few.download_bytes
    return Costs(
        launches=many.launches,
        calls=many.calls,
        syncs=many.syncs,
        passes=(many.operand_bytes - few.operand_bytes) / growth,
        bus=moved / growth,
        peak=(high - low) / growth,
    )
