"""The rows of each source under those of the one before."""

from collections.abc import Sequence

import numpy as np

from cuprep.data import Table
from cuprep.data.reconciling import (
    ClashError,
    becomes_text,
    concat_columns,
    loosened,
    meeting,
    reconciled,
)
from cuprep.integration.joining.alignment import Slot
from cuprep.integration.joining.inputs import InputTable


def are_alike(slots: Sequence[Slot], sources: Sequence[InputTable]) -> bool:
    """Whether the library can concatenate the sources as they are."""
    first = sources[0]
    in_place = [(label, dict.fromkeys(sources, j)) for j, label in enumerate(first.labels)]
    if [(slot.name, slot.members) for slot in slots] != in_place:
        return False
    return first.table.shares_schema([source.table for source in sources[1:]])


def stacked(slot: Slot, sources: Sequence[InputTable]) -> Table:
    """Return one column of the result."""
    first = sources[0].table
    columns = [source.table.column(j) for source, j in slot.members.items()]
    try:
        alike = reconciled(columns, first)
        if becomes_text(columns):
            slot.warn_of_type("text", meeting(columns))
    except ClashError as error:
        alike = loosened(columns, first, f"column {slot.name!r}")
        slot.warn_of_type("objects" if first.holds_objects else "text", str(error))
    slot.note_guesses()
    parts = dict(zip(slot.members, alike, strict=True))
    return concat_columns(
        [parts[x] if x in parts else alike[0].reindex(np.full(x.table.n_rows, -1)) for x in sources]
    )
