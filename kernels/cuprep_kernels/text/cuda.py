"""A thread probes the table for each cell. New labels are added as in the plain form."""

import functools

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.text import plain
from cuprep_kernels.text.dictionary import CODE, HALF, WORD, Dictionary, hash_term, home_slot
from cuprep_kernels.text.plain import READS_VIEWS as READS_VIEWS
from cuprep_kernels.text.plain import TextCells
from cuprep_kernels.text.plain import split as split

cuda = import_cuda()

_ALL = np.uint64(2**64 - 1)


@gpu_helper
def _word_at(data: Array, start: int) -> np.uint64:
    """Return eight bytes from any address, by two aligned loads."""
    shift, place = np.uint64((start & 7) * 8), start >> 3
    return data[place] >> shift | data[place + 1] << np.uint64(1) << np.uint64(63) - shift


@gpu_helper
def _key_word(data: Array, start: int, size: int) -> np.uint64:
    if size <= WORD:
        return _word_at(data, start) & ~(_ALL << np.uint64(4 * size) << np.uint64(4 * size))
    word = np.uint64(0)
    for k in range((size + WORD - 1) // WORD):
        word += hash_term(_word_at(data, start + min(k * WORD, size - WORD)), np.uint64(k))
    return word


@gpu_helper
def _is_label(data: Array, start: int, size: int, dictionary: Dictionary, code: int) -> bool:
    for k in range(0, size if size > WORD else 0, WORD):
        offset = min(k, size - WORD)
        label = _word_at(dictionary.data, dictionary.offsets[code - 1] + offset)
        if _word_at(data, start + offset) != label:
            return False
    return True


@gpu_kernel
def _find(cells: TextCells, dictionary: Dictionary, codes: Array) -> None:
    i = cuda.grid(1)
    if i >= len(codes):
        return
    start, size, slots = cells.starts[i], cells.sizes[i], dictionary.slots
    if size < 0:
        codes[i] = 0
        return
    word = _key_word(cells.data, start, size)
    place = np.int64(home_slot(word, np.uint64(size), len(slots)))
    while slots[place, 1]:
        code = np.int64(slots[place, 1] & CODE)
        has_key = slots[place, 0] == word and slots[place, 1] >> HALF == np.uint64(size)
        if has_key and _is_label(cells.data, start, size, dictionary, code):
            codes[i] = code
            return
        place = (place + 1) & (len(slots) - 1)
    codes[i] = -1


def _codes(cells: TextCells, dictionary: Dictionary) -> Array:
    codes = namespace(cells.data).empty(len(cells.sizes), np.int32)
    launch_each(_find, len(codes), cells, dictionary, codes)
    return codes


learn = functools.partial(plain.learn, find=_codes)
look_up = functools.partial(plain.look_up, find=_codes)
