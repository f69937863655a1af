"""Counter-based draws: draw `i` of a stream depends on its key and on `i` alone.

So the numbers are the same on either back end, in any order and with any number of threads.
"""

import operator
from types import ModuleType

import numpy as np

from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace, spans
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import costly_op, op
from cuprep_kernels.runtime.pool import fold

# Numba turns uint64 into int64 or float64 when it meets a plain integer, so all are typed.
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)

FEW = 256  # up to here a permutation is Fisher and Yates's, as a Feistel network's would be biased
_SLOTS_AT_ONCE = {False: 2**16, True: 2**24}  # on the host, and on a GPU


@shared
def scramble(bits: np.uint64) -> np.uint64:
    """Apply SplitMix64's output function (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


@shared
def word(key: int | np.uint64, counter: int) -> np.uint64:
    return scramble(np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * GOLDEN)


@shared
def draw(key: int, counter: int | np.ndarray) -> float:
    return np.int64(word(key, counter) >> np.uint64(11)) * 2.0**-53


@shared
def network(stop: int) -> tuple[int, int, int]:
    """Return the low bits, high values and rounds of a Feistel network that just covers `stop`.

    Two places keep their distance through a round with a chance of 2**-bits at most, so these
    rounds leave the chance of any pair within about a millionth of its due.
    """
    bits = 1
    while stop >> 2 * bits > 3:
        bits += 1
    return bits, ((stop - 1) >> bits) + 1, 2 + (19 + bits) // bits


@shared
def mixed(place: np.int64, key: np.uint64, bits: int, n_high: int) -> np.int64:
    """Apply one Feistel round, in which each coordinate moves by a draw from the other."""
    high, mask = place >> bits, (1 << bits) - 1
    share = word(key, place & mask) >> np.uint64(32)
    high += np.int64(share * np.uint64(n_high) >> np.uint64(32))
    high = high - n_high if high >= n_high else high
    return (high << bits) | ((place + np.int64(word(~key, high) >> np.uint64(32))) & mask)


@shared
def permuted(key: int, place: int, stop: int) -> int:
    """Return the value at one place of a random permutation of `range(stop)`."""
    if stop <= FEW:  # the swaps that led to this place, undone
        value = place + int(draw(key, place) * (stop - place))
        for swap in range(place - 1, -1, -1):
            if value == swap + int(draw(key, swap) * (stop - swap)):
                value = swap
        return value
    bits, n_high, n_rounds = network(stop)
    while True:  # a value off the end goes through again
        for turn in range(n_rounds):
            place = mixed(place, word(key, turn), bits, n_high)
        if place < stop:
            return place


@shared
def group_key(key: int, group: int) -> np.int64:
    return np.int64(word(key, group) >> np.uint64(1))


@shared
def slot_of(key: int, row: int, size: int) -> int:
    """Return the reservoir slot of a stream's row, by Vitter's algorithm R (1985).

    A slot from `size` on means that the row is not kept.
    """
    return row if row < size else int(draw(key, row) * (row + 1))


@op
def uniform(kernels: ModuleType, beside: Array, key: int, count: int) -> Array:
    """Return the first `count` draws from [0, 1) of a stream, on the device of `beside`."""
    out = namespace(beside).empty(count)
    kernels.fill(key, out)
    return out


def integers(beside: Array, key: int, count: int, stop: int) -> Array:
    return (uniform(beside, key, count) * stop).astype(np.int64)


def integers_at(places: np.ndarray, key: int, stop: int) -> np.ndarray:
    """Return the draws that `integers` would have at these places, on the host."""
    return (np.asarray(draw(key, places)) * stop).astype(np.int64)


@op
def distinct(
    kernels: ModuleType, beside: Array, key: int, count: int, stop: int, first: int = 0
) -> Array:
    """Return `count` different integers below `stop`, in random order, in O(`count`) time.

    They are one permutation's values from place `first` on, so a sample can be drawn in parts.
    """
    if first + count > stop:
        raise ValueError(f"cannot draw {first + count:,} distinct values of {stop:,}")
    out = namespace(beside).empty(count, np.int64)
    kernels.permute(key, int(first), int(stop), out)
    return out


@costly_op(lambda beside, key, counts, *_, **__: 1e-4 * len(counts))
def within_groups(
    kernels: ModuleType,
    beside: Array,
    key: int,
    counts: np.ndarray,
    sizes: np.ndarray,
    replace: bool,
    only: np.ndarray | None = None,
) -> Array:
    """Draw `counts[g]` positions in each group `g`, where groups of these sizes lie end to end.

    Given `only`, just those places of the result are drawn, at a cost that follows their number.
    """
    xp, ends = namespace(beside), counts.cumsum()
    if only is None:
        groups = xp.asarray(np.repeat(np.arange(len(counts)), counts))
    else:
        groups = xp.asarray(np.searchsorted(ends, only, "right"))
    stops, starts = xp.asarray(sizes), xp.asarray(sizes.cumsum() - sizes)
    if replace:
        shares = uniform(beside, key, len(groups)) if only is None else xp.asarray(draw(key, only))
        out = (shares * stops[groups]).astype(np.int64)
    elif (counts > sizes).any():
        raise ValueError("cannot draw more distinct values than a group has")
    else:
        out = xp.empty(len(groups), np.int64)
        places = xp.arange(len(groups)) if only is None else xp.asarray(only)
        kernels.permute_groups(key, groups, places - xp.asarray(ends - counts)[groups], stops, out)
    return out + starts[groups]


@op
def entrants(
    kernels: ModuleType, beside: Array, key: int, first: int, count: int, size: int
) -> Array:
    """Return the rows from `first` on that enter a reservoir, stacked above their slots."""
    xp, on_gpu = namespace(beside), is_on_gpu(beside)

    def find(rows: slice) -> list[Array]:
        slots = xp.empty(rows.stop - rows.start, np.int64)
        kernels.fill_slots(key, first + rows.start, size, slots)
        found = xp.flatnonzero(slots < size)
        return [xp.stack([found + (first + rows.start), slots[found]])]

    pieces = spans(count, _SLOTS_AT_ONCE[on_gpu])
    return xp.concatenate(fold(find, operator.iadd, pieces, 1 if on_gpu else len(pieces)), axis=1)
