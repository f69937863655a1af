import numpy as np

from cuprep_kernels.random import FEW, GOLDEN, network, scramble
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks
from cuprep_kernels.runtime.transfer import to_host


def _words(key: int | np.uint64, counters: Array) -> Array:
    return scramble(
        (counters.astype(np.uint64) + np.uint64(1)) * GOLDEN + np.uint64(int(key) % 2**64)
    )


def draws(key: int, counters: Array) -> Array:
    """Return `draw` for each of these counters."""
    return (_words(key, counters) >> np.uint64(11)).astype(np.int64) * 2.0**-53


def fill(key: int, out: Array) -> None:
    for some in in_blocks(len(out), 1, backend_of(out)):
        out[some] = draws(key, namespace(out).arange(some.start, some.stop))


def _shuffled(key: int, stop: int) -> np.ndarray:
    """Return Fisher and Yates's permutation of `range(stop)`."""
    places, order = np.arange(stop), list(range(stop))
    partners = places + (draws(key, places) * (stop - places)).astype(np.int64)
    for i, j in enumerate(partners.tolist()):
        order[i], order[j] = order[j], order[i]
    return np.array(order, np.int64)


def _permuted(key: int, places: Array, stop: int) -> Array:
    """Return `permuted` for each of these places."""
    if stop <= FEW:
        return namespace(places).asarray(_shuffled(key, stop))[places]
    (bits, n_high, n_rounds), half = network(stop), np.uint64(32)
    mask = (1 << bits) - 1
    high, low = places >> bits, places & mask
    for turn in _words(key, np.arange(n_rounds)):
        step = (_words(turn, low) >> half) * np.uint64(n_high) >> half
        high = (high + step.astype(np.int64)) % n_high
        low = (low + (_words(~turn, high) >> half).astype(np.int64)) & mask
    values = (high << bits) | low
    if len(again := namespace(values).flatnonzero(values >= stop)):
        values[again] = _permuted(key, values[again], stop)
    return values


def permute(key: int, first: int, stop: int, out: Array) -> None:
    for some in in_blocks(len(out), 1, backend_of(out)):
        out[some] = _permuted(key, first + namespace(out).arange(some.start, some.stop), stop)


def permute_groups(key: int, groups: Array, ranks: Array, stops: Array, out: Array) -> None:
    order, sizes = namespace(out).argsort(groups, kind="stable"), to_host(stops)
    present, counts = np.unique(to_host(groups), return_counts=True)
    keys, starts = _words(key, present) >> np.uint64(1), counts.cumsum() - counts
    for own_key, stop, start, count in zip(keys, sizes[present], starts, counts, strict=True):
        own = order[start : start + count]
        out[own] = _permuted(own_key, ranks[own], int(stop))


def fill_slots(key: int, first: int, size: int, out: Array) -> None:
    rows = first + namespace(out).arange(len(out))
    slots = (draws(key, rows) * (rows + 1)).astype(np.int64)
    out[...] = namespace(out).where(rows < size, rows, slots)
