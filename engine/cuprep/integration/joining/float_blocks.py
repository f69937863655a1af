"""The usual columns of a merge, floats of one type that mostly agree, many at a time."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from cuprep.data import Table
from cuprep.integration.joining.agreement import least_support
from cuprep.integration.joining.alignment import Slot
from cuprep.integration.joining.inputs import InputTable
from cuprep.integration.joining.keys import JoinLayout
from cuprep.integration.joining.merging import Conflict
from cuprep_kernels.runtime.arrays import spans

_CELLS = 2**16  # in a block, which then stays in the cache


def float_blocks(
    slots: Sequence[Slot], sources: Sequence[InputTable], n_rows: int
) -> list[list[Slot]]:
    """Sets of slots with the same sources and type, in which no member is a guess."""
    first, alike = sources[0].table, defaultdict(list)
    types = {x: x.table.float_types() if x.table.shares_library(first) else {} for x in sources}
    for slot in slots:
        held = {types[source].get(j) for source, j in slot.members.items()}
        is_plain = len(slot.members) > 1 and len(held) == 1 and None not in held
        if is_plain and not any(map(slot.is_guess, slot.members)):
            alike[*held, *slot.members].append(slot)
    width = max(_CELLS // max(n_rows, *(source.table.n_rows for source in sources)), 1)
    return [group[part] for group in alike.values() for part in spans(len(group), width)]


def merged_block(
    slots: Sequence[Slot], layout: JoinLayout
) -> dict[Slot, tuple[Table, list[Conflict]]]:
    """As `merging.merged` would, but without those whose conflicts leave a doubt."""
    first, *later = slots[0].members
    held, is_one_thing = _laid_out(slots, first, layout), np.ones(len(slots), bool)
    conflicts: list[list[Conflict]] = [[] for _ in slots]
    for source in later:
        offered, missing = _laid_out(slots, source, layout), np.isnan(held)
        cells = np.flatnonzero((held < offered) | (held > offered))
        borders = cells.searchsorted(np.arange(len(slots) + 1) * held.shape[1])
        if len(cells):
            is_one_thing &= np.diff(borders) <= least_support(held, held == offered)
        rows, kept, other = cells % held.shape[1], held.take(cells), offered.take(cells)
        for k in np.flatnonzero(np.diff(borders)).tolist():
            own = slice(borders[k], borders[k + 1])
            conflicts[k].append(Conflict(source, rows[own], kept[own], other[own]))
        held = np.where(missing, offered, held)
    built = first.table.from_plain
    return {slots[k]: (built(held[k]), conflicts[k]) for k in np.flatnonzero(is_one_thing).tolist()}


def _laid_out(slots: Sequence[Slot], source: InputTable, layout: JoinLayout) -> np.ndarray:
    """A row for each slot, with the source's cells in the order of the result."""
    columns = [source.table.values(slot.members[source]) for slot in slots]
    block = np.empty((len(slots), source.table.n_rows + 1), columns[0].dtype)
    np.stack(columns, out=block[:, :-1])
    block[:, -1] = np.nan  # for row -1
    return block.take(layout.rows[source], axis=1, mode="wrap")
