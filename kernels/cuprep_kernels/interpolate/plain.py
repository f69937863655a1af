import numpy as np

from cuprep_kernels.interpolate import Cloud
from cuprep_kernels.random.plain import draws
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks


def fill(rows: Array, starts: Array, ends: Array, shares: Array, out: Array) -> None:
    for some in in_blocks(len(out), out.shape[1], backend_of(out)):
        a, b = rows[starts[some]], rows[ends[some]]
        out[some] = a + shares[some, None] * (b.astype(np.float64) - a)


def fill_around(cloud: Cloud, out: Array) -> None:
    xp, width = namespace(out), out.shape[1]
    for some in in_blocks(len(out), out.shape[1], backend_of(out)):
        counters = xp.arange(some.start * width, some.stop * width).reshape(-1, width)
        places = draws(cloud.key, counters) * (len(cloud.quantiles) - 1)
        steps, seeds = places.astype(np.int64), cloud.seeds[some]
        below, above = cloud.quantiles[steps], cloud.quantiles[steps + 1]
        normal = below + (places - steps) * (above - below)
        out[some] = xp.clip(cloud.rows[seeds] + normal * cloud.widths[seeds], *cloud.bounds.T)
