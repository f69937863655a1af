"""All cells of a piece probe the table together, a slot each in each round."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cuprep_kernels.factorize import group_rows
from cuprep_kernels.runtime.arrays import Array, Flag, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks
from cuprep_kernels.runtime.transfer import to_backend
from cuprep_kernels.text import NEW, NULL, Chunk
from cuprep_kernels.text.dictionary import CODE, HALF, WORD, Dictionary, hash_term, home_slot

READS_VIEWS = False
_MASKS = np.array([256**size - 1 for size in range(WORD + 1)], np.uint64)


class TextCells(NamedTuple):
    """Text on the back end."""

    starts: Array  # in bytes
    sizes: Array  # -1 for a null
    data: Array  # uint64, with a word to spare

    @classmethod
    def of(cls, chunk: Chunk, backend: str) -> "TextCells":
        offsets, skipped = chunk.bounds.astype(np.int64), chunk.first_bit % 8
        sizes, own = np.diff(offsets), chunk.data[offsets[0] : offsets[-1]]
        if len(chunk.validity):
            bytes_ = chunk.validity[chunk.first_bit // 8 :][: len(sizes) // 8 + 2]
            sizes[np.unpackbits(bytes_, bitorder="little")[skipped:][: len(sizes)] == 0] = -1
        data = np.zeros(len(own) // WORD + 2, np.uint64)
        data.view(np.uint8)[: len(own)] = own
        return cls(*(to_backend(x, backend) for x in (offsets[:-1] - offsets[0], sizes, data)))

    def take(self, rows: Array) -> "TextCells":
        return TextCells(self.starts[rows], self.sizes[rows], self.data)


def split(chunk: Chunk, backend: str) -> list[slice]:
    n_words = int(chunk.bounds[-1] - chunk.bounds[0]) // WORD
    return in_blocks(chunk.n_rows, 1 + n_words // max(chunk.n_rows, 1), backend)


def _words_at(data: Array, starts: Array) -> Array:
    shifts, places = (starts % WORD * 8).astype(np.uint64), starts // WORD
    return data[places] >> shifts | data[places + 1] << np.uint64(1) << np.uint64(63) - shifts


def first_words(cells: TextCells) -> Array:
    """Return each cell's first eight bytes, with zeros past its end."""
    masks = namespace(cells.data).asarray(_MASKS)[cells.sizes.clip(0, WORD)]
    return _words_at(cells.data, cells.starts) & masks


def _spread(counts: Array) -> tuple[Array, Array]:
    """Lay runs of these lengths end to end, and return each place's run and its position in it."""
    xp, ends = namespace(counts), counts.cumsum()
    places = xp.arange(int(ends[-1]))
    owners = xp.searchsorted(ends, places, "right")
    return owners, places - (ends - counts)[owners]


def _sum_over_words(sizes: Array, term: Callable[[Array, Array, Array], Array]) -> Array:
    """Add up `term(cell, offset in the cell, position)` over the words of long cells."""
    counts = (sizes + WORD - 1) // WORD
    owners, positions = _spread(counts)
    offsets = namespace(sizes).minimum(positions * WORD, sizes[owners] - WORD)
    running = term(owners, offsets, positions.astype(np.uint64)).cumsum()[counts.cumsum() - 1]
    running[1:] -= running[:-1].copy()
    return running


def _key_words(cells: TextCells) -> Array:
    words = first_words(cells)
    if len(long := namespace(words).flatnonzero(cells.sizes > WORD)):
        starts, sizes, data = cells.take(long)
        words[long] = _sum_over_words(
            sizes, lambda i, offset, k: hash_term(_words_at(data, starts[i] + offset), k)
        )
    return words


def _are_labels(cells: TextCells, dictionary: Dictionary, codes: Array) -> Array:
    """Return whether long cells have the bytes of these labels, whose sizes they have."""
    own, theirs = cells.starts, dictionary.offsets[codes - 1]

    def differs(i: Array, offset: Array, _: Array) -> Array:
        return _words_at(cells.data, own[i] + offset) != _words_at(
            dictionary.data, theirs[i] + offset
        )

    return _sum_over_words(cells.sizes, differs) == 0


def find(cells: TextCells, dictionary: Dictionary) -> Array:
    """Return each cell's code: 0 for a null, and -1 for a new label."""
    xp, slots = namespace(cells.data), dictionary.slots
    codes, rows = -(cells.sizes >= 0).astype(np.int32), xp.flatnonzero(cells.sizes >= 0)
    words, sizes = _key_words(cells)[rows], cells.sizes[rows].astype(np.uint64)
    places = home_slot(words, sizes, len(slots)).astype(np.int64)
    while len(rows):
        held, tags = slots.take(places, axis=0).T
        found = (tags & CODE).astype(np.int32)
        is_found = (held == words) & (tags >> HALF == sizes) & (found > 0)
        if len(long := xp.flatnonzero(is_found & (sizes > WORD))):
            is_found[long] = _are_labels(cells.take(rows[long]), dictionary, found[long])
        codes[rows] = xp.where(is_found, found, -1)
        left = xp.flatnonzero(~is_found & (found > 0))
        rows, words, sizes, places = rows[left], words[left], sizes[left], places[left] + 1
        places %= len(slots)
    return codes


def _place(slots: Array, entries: Array) -> None:
    """Put the entries that are not free into free slots. Of several that want one, any gets it."""
    words, tags = entries[entries[:, 1] != 0].T
    places = home_slot(words, tags >> HALF, len(slots)).astype(np.int64)
    while len(places):
        is_free = slots[places, 1] == 0
        slots[places[is_free], 1] = tags[is_free]
        has_won = slots[places, 1] == tags
        slots[places[has_won], 0] = words[has_won]
        words, tags, places = words[~has_won], tags[~has_won], (places[~has_won] + 1) % len(slots)


def _added(cells: TextCells, words: Array, dictionary: Dictionary) -> Dictionary:
    xp, (starts, sizes, data), n = namespace(words), cells, dictionary.n_labels
    dictionary, end = dictionary.with_room(len(words), int(sizes.sum()), _place), n + len(words)
    dictionary.offsets[n + 1 : end + 1] = dictionary.offsets[n] + sizes.cumsum()
    owners, positions = _spread(sizes)
    stored = dictionary.data.view(np.uint8)[int(dictionary.offsets[n]) :]
    stored[: len(owners)] = data.view(np.uint8)[starts[owners] + positions]
    tags = (sizes << 32 | xp.arange(n + 1, end + 1)).astype(np.uint64)
    _place(dictionary.slots, xp.column_stack([words, tags]))
    return dictionary._replace(n_labels=end)


def learn(
    chunk: Chunk, dictionary: Dictionary, out: Array, find: Callable[..., Array] = find
) -> Dictionary:
    """Add the first new cell with each key. A second round is for labels that share a key."""
    xp, cells = namespace(out), TextCells.of(chunk, backend_of(out))
    out[...] = find(cells, dictionary)
    while len(rows := xp.flatnonzero(out < 0)):
        new = cells.take(rows)
        words = _key_words(new)
        firsts = group_rows(xp.column_stack([words, new.sizes.astype(np.uint64)])).firsts
        dictionary = _added(new.take(firsts), words[firsts], dictionary)
        out[rows] = find(new, dictionary)
    return dictionary


def look_up(
    chunk: Chunk,
    dictionary: Dictionary,
    entries: Array,
    out: Array,
    find: Callable[..., Array] = find,
) -> Flag:
    codes = find(TextCells.of(chunk, backend_of(out)), dictionary)
    out[...] = entries[codes]
    return NULL * (codes == 0).any() | NEW * (codes < 0).any()
