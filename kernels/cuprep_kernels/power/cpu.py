import numpy as np

from cuprep_kernels.power import (
    N_SUMS,
    NEAR_ZERO,
    growth_quotients,
    growth_series,
    likelihood_terms,
    or_refusal,
    own_branches,
    placed_on,
)
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.column_tiles import read_tile, row_count, write_tile
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.elementary import expm1, log
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.runs import Runs, runs_of, runs_of_array

_TILE = 256


@cpu_kernel
def _fill(runs: Runs, table: Array, scratch: Array, out: Runs) -> bool:
    infinite, n_rows = False, row_count(runs)
    for row in range(0, n_rows, _TILE):
        tile = scratch[: n_rows - row]
        for j in range(table.shape[1]):
            split, upper, lower = own_branches(j, table)
            read_tile(runs, row, j, tile)
            for i in range(len(tile)):
                ratio, gap, power, gain, offset = placed_on(tile[i], split, upper, lower)
                s = log(ratio, gap)
                z = expm1(power * s) / power if power else s
                tile[i] = or_refusal(offset + gain * z, ratio)
            infinite |= write_tile(tile, out, row, j)
    return infinite


def fill(chunk: Matrix, table: Array, out: Array) -> bool:
    table, scratch = np.ascontiguousarray(table), np.empty(_TILE)
    return _fill(runs_of(chunk), table, scratch, runs_of_array(out, chunk.order))


@cpu_helper
def _total(values: Array, start: int, count: int) -> float:
    total = simd.zeros(values)
    for i in range(0, count, simd.lanes(values)):
        total = simd.add(total, simd.load_wide(values, start + i, count - i))
    return simd.total(total)


@cpu_kernel
def _add_up(runs: Runs, table: Array, scratch: Array, totals: Array) -> None:
    """The scratch has a tile for each sum's terms, at fixed distances so that none can overlap."""
    n_rows = row_count(runs)
    for row in range(0, n_rows, _TILE):
        count = min(_TILE, n_rows - row)
        for j in range(table.shape[1]):
            split, upper, lower = own_branches(j, table)
            read_tile(runs, row, j, scratch[:count])
            for i in range(count):
                ratio, gap, power, gain, _ = placed_on(scratch[i], split, upper, lower)
                s = log(ratio, gap) if ratio == ratio else 0.0
                scratch[i] = 1.0 if ratio == ratio else 0.0
                scratch[_TILE + i], scratch[2 * _TILE + i] = gain * s, power * s
            for i in range(count):
                u, w = scratch[_TILE + i], scratch[2 * _TILE + i]
                near, far = growth_series(w), growth_quotients(w, expm1(w))
                growth = near if abs(w) < NEAR_ZERO else far
                terms = likelihood_terms(scratch[i], u, *growth)
                for k in range(N_SUMS):
                    scratch[k * _TILE + i] = terms[k]
            for k in range(N_SUMS):
                totals[k, j] += _total(scratch, k * _TILE, count)


def sums(chunk: Matrix, table: Array) -> Array:
    totals = np.zeros((N_SUMS, chunk.n_columns))
    _add_up(runs_of(chunk), table, simd.aligned_zeros(N_SUMS * _TILE, totals.dtype), totals)
    return totals
