"""A batch of cells is hashed first, so that their slots are on their way when they are probed."""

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
_TASK_ROWS, _BATCH = 2**18, 128
_INLINE = 12  # bytes that a view holds itself
_ALL, _ONE = np.uint64(2**64 - 1), np.uint64(1)


class _Batch(NamedTuple):
    starts: np.ndarray
    sizes: np.ndarray  # -1 for a null
    words: np.ndarray
    homes: np.ndarray

    @classmethod
    def empty(cls) -> "_Batch":
        return cls(*np.empty((2, _BATCH), np.int64), *np.empty((2, _BATCH), np.uint64))


def split(chunk: Chunk, backend: str) -> list[slice]:
    return spans(chunk.n_rows, _TASK_ROWS)


@cpu_helper
def _long_word(data: Array, start: int, size: int) -> np.uint64:
    word, n_whole = np.uint64(0), (size - 1) >> 3
    for k in range(n_whole):
        word += hash_term(load_word(data, start + k * WORD), np.uint64(k))
    return word + hash_term(load_word(data, start + size - WORD), np.uint64(n_whole))


@cpu_helper
def _short_word(data: Array, start: int, size: int) -> np.uint64:
    if start + WORD <= len(data):
        return load_word(data, start) & ~(_ALL << np.uint64(4 * size) << np.uint64(4 * size))
    word = np.uint64(0)
    for k in range(size):
        word |= np.uint64(data[start + k]) << np.uint64(8 * k)
    return word


@cpu_helper
def _place_of(bounds: Array, buffers: Array, row: np.uint64) -> tuple:
    """Return a cell's start in its chunk's data, and its size."""
    if bounds.ndim == 1:  # settled as the kernel is compiled
        return np.int64(bounds[row]), np.int64(bounds[row + _ONE] - bounds[row])
    size = np.int64(bounds[row, 0])
    if size > _INLINE:
        return buffers[np.uint32(bounds[row, 2])] + bounds[row, 3], size
    return 16 * np.int64(row) + 4, size


@cpu_helper
def _read(chunk: Chunk, first: int, count: int, slots: Array, batch: _Batch) -> None:
    """Find the keys of some cells, and start to fetch their slots."""
    bounds, data, buffers, validity, first_bit = chunk
    for i in range(count):
        row, bit = np.uint64(first + i), np.uint64(first_bit + first + i)
        if len(validity) and not validity[bit >> np.uint64(3)] >> (bit & np.uint64(7)) & 1:
            batch.sizes[i] = -1
            continue
        start, size = _place_of(bounds, buffers, row)
        word = _short_word(data, start, size) if size <= WORD else _long_word(data, start, size)
        home = home_slot(word, np.uint64(size), len(slots))
        simd.prefetch(slots, 2 * np.int64(home))
        batch.starts[i], batch.sizes[i], batch.words[i], batch.homes[i] = start, size, word, home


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


@cpu_kernel
def _look_up(
    chunk: Chunk, dictionary: Dictionary, batch: _Batch, entries: Array, out: Array
) -> int:
    has_null = has_new = False
    last = np.uint64(len(entries) - 1)
    for first in range(0, len(out), _BATCH):
        results = out[first : first + _BATCH]
        _read(chunk, first, len(results), dictionary.slots, batch)
        for i in range(len(results)):
            if batch.sizes[i] < 0:
                results[i], has_null = entries[0], True
                continue
            code = _probe(chunk.data, batch, i, dictionary)[1]
            results[i], has_new = entries[code if code else last], has_new | (not code)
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
        _read(chunk, first, len(results), slots, batch)
        for i in range(len(results)):
            size, code = batch.sizes[i], np.uint64(0)
            if size >= 0:
                place, code = _probe(chunk.data, batch, i, dictionary)
                if not code:
                    at = offsets[n]
                    if n == most or (at + size) // WORD + 2 > len(stored):
                        return first + i, n, size
                    store_word(stored, at, batch.words[i])
                    for k in range(0, size if size > WORD else 0, WORD):
                        offset = min(k, size - WORD)
                        store_word(
                            stored, at + offset, load_word(chunk.data, batch.starts[i] + offset)
                        )
                    n += 1
                    code, offsets[n] = np.uint64(n), at + size
                    slots[place, 0], slots[place, 1] = (
                        batch.words[i],
                        np.uint64(size) << HALF | code,
                    )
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
