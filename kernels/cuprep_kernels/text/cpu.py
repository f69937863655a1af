"""Cells go through each stage in batches, so that loops have few branches and loads overlap."""

from typing import NamedTuple

import numpy as np

from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.intrinsics import load_word, store_word
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.text import NEW, NULL, Chunk
from cuprep_kernels.text.dictionary import (
    CODE,
    HALF,
    WORD,
    Dictionary,
    capacity,
    hash_term,
    home_slot,
)

READS_VIEWS = True
_TASK_ROWS, _BATCH = 2**18, 512
_LENGTHS = 16  # in words, up to which long cells are put in order
_CACHED = 2**15  # slots
_INLINE = 12  # bytes that a view holds itself
_ALL, _ONE = np.uint64(2**64 - 1), np.uint64(1)


class _Batch(NamedTuple):
    starts: np.ndarray
    sizes: np.ndarray  # -1 for a null
    long: np.ndarray  # the cells of over a word
    counts: np.ndarray
    words: np.ndarray
    homes: np.ndarray
    codes: np.ndarray  # 0 until one is found

    @classmethod
    def empty(cls) -> "_Batch":
        shape = _BATCH + 8  # so that the arrays do not share their cache sets
        return cls(*np.empty((4, shape), np.int64), *np.empty((3, shape), np.uint64))


def split(chunk: Chunk, backend: str) -> list[slice]:
    return spans(chunk.n_rows, _TASK_ROWS)


@cpu_helper
def _long_word(data: Array, start: int, size: int) -> np.uint64:
    word, last = np.uint64(0), size - WORD
    for k in range((size + WORD - 1) >> 3):
        word += hash_term(load_word(data, start + min(k * WORD, last)), np.uint64(k))
    return word


@cpu_helper
def _locate(chunk: Chunk, bounds: Array, first: int, count: int, batch: _Batch) -> int:
    """Find the cells' starts in the chunk's data and their sizes, and return the largest."""
    starts, sizes, longest = batch.starts, batch.sizes, 0
    for i in range(count):
        if bounds.ndim == 1:  # settled as the kernel is compiled
            starts[i], sizes[i] = bounds[i], bounds[i + 1] - bounds[i]
        else:
            starts[i], sizes[i] = 16 * (first + i) + 4, bounds[i, 0]
    for i in range(count if len(chunk.validity) else 0):
        bit = np.uint64(chunk.first_bit + first + i)
        sizes[i] |= np.int64(chunk.validity[bit >> np.uint64(3)] >> (bit & np.uint64(7)) & 1) - 1
    for i in range(count):
        longest = max(longest, sizes[i])
    if bounds.ndim == 2:
        for i in range(count if longest > _INLINE else 0):
            is_apart = np.int64(sizes[i] > _INLINE)
            start = chunk.buffers[np.uint32(bounds[i, 2] * is_apart)] + bounds[i, 3]
            starts[i] += (start - starts[i]) * is_apart
    return longest


@cpu_helper
def _first_words(data: Array, count: int, batch: _Batch, may_overrun: bool) -> None:
    """Read each cell's first eight bytes, with zeros past its end."""
    starts, sizes, words = batch.starts, batch.sizes, batch.words
    if may_overrun:
        for i in range(count):
            words[i] = 0
            for k in range(min(sizes[i], WORD)):
                words[i] |= np.uint64(data[starts[i] + k]) << np.uint64(8 * k)
        return
    for i in range(count):
        words[i] = load_word(data, starts[i])
    for i in range(count):
        half = np.uint64(4 * min(max(sizes[i], 0), WORD))
        words[i] &= ~(_ALL << half << half)


@cpu_helper
def _length_class(size: int) -> np.uint64:
    """Return the words of a cell beyond its first, up to `_LENGTHS`."""
    return np.uint64(min(max(size - 1, 0) >> 3, _LENGTHS))


@cpu_helper
def _list_long(count: int, batch: _Batch) -> int:
    """List the long cells by length, as a loop is predicted only if it is as long as the last."""
    sizes, counts, n_long = batch.sizes, batch.counts, 0
    counts[: _LENGTHS + 1] = 0
    for i in range(count):
        counts[_length_class(sizes[i])] += 1
    for k in range(1, _LENGTHS + 1):
        counts[k], n_long = n_long, n_long + counts[k]
    counts[0] = n_long
    for i in range(count):
        length = _length_class(sizes[i])
        batch.long[np.uint64(counts[length])] = i
        counts[length] += 1
    return n_long


@cpu_helper
def _is_label(data: Array, start: int, size: int, dictionary: Dictionary, code: np.uint64) -> bool:
    label, last = dictionary.offsets[code - _ONE], size - WORD
    differing = load_word(data, start + last) ^ load_word(dictionary.data, label + last)
    for k in range(0, last, WORD):
        differing |= load_word(data, start + k) ^ load_word(dictionary.data, label + k)
    return not differing


@cpu_helper
def _probe(data: Array, batch: _Batch, i: int, dictionary: Dictionary) -> tuple:
    """Return a cell's slot and its code, which is 0 if the slot is free."""
    slots, place, size = dictionary.slots, batch.homes[i], batch.sizes[i]
    while True:
        tag = slots[place, 1]
        has_key = (slots[place, 0] == batch.words[i]) & (tag >> HALF == np.uint64(size))
        if not tag or (
            has_key
            and (size <= WORD or _is_label(data, batch.starts[i], size, dictionary, tag & CODE))
        ):
            return place, tag & CODE
        place = (place + _ONE) & np.uint64(len(slots) - 1)


@cpu_helper
def _is_unsettled(batch: _Batch, i: int) -> bool:
    return not batch.codes[i] | np.uint64(batch.sizes[i] >> 63)  # one branch, whatever is null


@cpu_kernel
def _find(chunk: Chunk, first: int, count: int, dictionary: Dictionary, batch: _Batch) -> None:
    """Give the batch the keys of some cells, and the codes of those in their first slot."""
    starts, sizes, long, _, words, homes, codes = batch
    data, slots = chunk.data, dictionary.slots
    longest = _locate(chunk, chunk.bounds[first:], first, count, batch)
    n_long = _list_long(count, batch) if longest > WORD else 0
    may_overrun = chunk.bounds.ndim == 1 and starts[count - 1] + WORD > len(data)
    _first_words(data, count, batch, may_overrun)
    for i in long[:n_long]:
        words[np.uint64(i)] = _long_word(data, starts[np.uint64(i)], sizes[np.uint64(i)])
    for i in range(count):
        homes[i] = home_slot(words[i], np.uint64(sizes[i]), len(slots))
    for i in range(count if len(slots) > _CACHED else 0):
        simd.prefetch(slots, 2 * np.int64(homes[i]))
    for i in range(count):
        tag = slots[homes[i], 1]
        differing = slots[homes[i], 0] ^ words[i] | tag >> HALF ^ np.uint64(sizes[i])
        codes[i] = tag & CODE * np.uint64(differing == 0)
    for i in range(count if n_long and len(slots) > _CACHED else 0):
        simd.prefetch(dictionary.offsets, np.int64(codes[i]) - 1)
    for i in range(count if n_long and len(slots) > _CACHED else 0):
        label = dictionary.offsets[max(codes[i], _ONE) - _ONE]
        simd.prefetch(dictionary.data, label >> 3)
        simd.prefetch(dictionary.data, (label + sizes[i]) >> 3)
    for i in long[:n_long]:
        at = np.uint64(i)
        if codes[at] and not _is_label(data, starts[at], sizes[at], dictionary, codes[at]):
            codes[at] = 0


@cpu_kernel
def _look_up(
    chunk: Chunk, dictionary: Dictionary, batch: _Batch, entries: Array, out: Array
) -> int:
    has_null = has_new = False
    sizes, codes, last = batch.sizes, batch.codes, np.uint64(len(entries) - 1)
    for first in range(0, len(out), _BATCH):
        results = out[first : first + _BATCH]
        _find(chunk, first, len(results), dictionary, batch)
        for i in range(len(results)):
            code = codes[i]
            if _is_unsettled(batch, i):
                code = _probe(chunk.data, batch, i, dictionary)[1]
                code, has_new = code if code else last, has_new | (not code)
            results[i], has_null = entries[code], has_null | (sizes[i] < 0)
    return NULL * has_null | NEW * has_new


def look_up(chunk: Chunk, dictionary: Dictionary, entries: np.ndarray, out: np.ndarray) -> int:
    return _look_up(chunk, dictionary, _Batch.empty(), entries, out)


@cpu_kernel
def _learn(chunk: Chunk, start: int, dictionary: Dictionary, batch: _Batch, out: Array) -> tuple:
    """Code the rows from `start`, until one finds no room.

    Returns that row, the number of labels, and the bytes that it needs.
    """
    slots, offsets, stored, n = dictionary
    most = min(capacity(len(slots)), len(offsets) - 1)
    for first in range(start, len(out), _BATCH):
        results = out[first : first + _BATCH]
        _find(chunk, first, len(results), dictionary, batch)
        for i in range(len(results)):
            results[i] = batch.codes[i]
            if not _is_unsettled(batch, i):
                continue
            size, at = batch.sizes[i], offsets[n]
            place, code = _probe(chunk.data, batch, i, dictionary)
            if not code:
                if n == most or (at + size) // WORD + 2 > len(stored):
                    return first + i, n, size
                store_word(stored, at, batch.words[i])
                for k in range(0, size if size > WORD else 0, WORD):
                    offset = min(k, size - WORD)
                    store_word(stored, at + offset, load_word(chunk.data, batch.starts[i] + offset))
                n += 1
                code, offsets[n] = np.uint64(n), at + size
                slots[place, 0], slots[place, 1] = batch.words[i], np.uint64(size) << HALF | code
            results[i] = code
    return len(out), n, 0


@cpu_kernel
def _place(slots: Array, entries: Array) -> None:
    for i in range(len(entries)):
        if entries[i, 1]:
            place = home_slot(entries[i, 0], entries[i, 1] >> HALF, len(slots))
            while slots[place, 1]:
                place = (place + _ONE) & np.uint64(len(slots) - 1)
            slots[place, 0], slots[place, 1] = entries[i, 0], entries[i, 1]


def learn(chunk: Chunk, dictionary: Dictionary, out: np.ndarray) -> Dictionary:
    batch, row = _Batch.empty(), 0
    while True:
        row, n_labels, n_bytes = _learn(chunk, row, dictionary, batch, out)
        dictionary = dictionary._replace(n_labels=n_labels)
        if row == len(out):
            return dictionary
        dictionary = dictionary.with_room(1, n_bytes, _place)
