import numpy as np

from cuprep_kernels.random import FEW, draw, group_key, mixed, network, permuted, slot_of, word
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import over_rows

_TILE = 1024
_ROUND_COST = 8


@cpu_kernel
def _fill(start: int, stop: int, key: int, out: np.ndarray) -> None:
    for i in range(start, stop):
        out[i] = draw(key, i)


def fill(key: int, out: np.ndarray) -> None:
    over_rows(_fill, len(out), 1, key, out)


@cpu_helper
def _permute_tile(key: int, stop: int, tile: Array) -> None:
    """Apply `permuted` in place. The whole tile takes each round together, which vectorises."""
    bits, n_high, n_rounds = network(stop)
    for turn in range(n_rounds if stop > FEW else 0):
        round_key = word(key, turn)
        for i in range(len(tile)):
            tile[i] = mixed(tile[i], round_key, bits, n_high)
    for i in range(len(tile)):
        if tile[i] >= stop or stop <= FEW:
            tile[i] = permuted(key, tile[i], stop)


@cpu_kernel
def _permute(start: int, end: int, key: int, first: int, stop: int, out: Array) -> None:
    for low in range(start, end, _TILE):
        tile = out[low : min(low + _TILE, end)]
        for i in range(len(tile)):
            tile[i] = first + low + i
        _permute_tile(key, stop, tile)


def permute(key: int, first: int, stop: int, out: Array) -> None:
    over_rows(_permute, len(out), _ROUND_COST, key, first, stop, out)


@cpu_kernel
def _permute_groups(
    start: int, end: int, key: int, groups: Array, ranks: Array, stops: Array, out: Array
) -> None:
    low = start
    for i in range(start, end):
        out[i], group = ranks[i], groups[i]
        if i + 1 == min(low + _TILE, end) or groups[i + 1] != group:
            _permute_tile(group_key(key, group), stops[group], out[low : i + 1])
            low = i + 1


def permute_groups(key: int, groups: Array, ranks: Array, stops: Array, out: Array) -> None:
    over_rows(_permute_groups, len(out), _ROUND_COST, key, groups, ranks, stops, out)


@cpu_kernel
def fill_slots(key: int, first: int, size: int, out: Array) -> None:
    for i in range(len(out)):
        out[i] = slot_of(key, first + i, size)
