"""The rows of each source under those of the one before."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cuprep.data.reconciling import ClashError, becomes_text, loosened, meeting, reconciled
from cuprep.integration.joining.alignment import Slot
from cuprep.integration.joining.inputs import InputTable


def are_alike(slots: Sequence[Slot], sources: Sequence[InputTable]) -> bool:
    """Whether the library can concatenate the sources as they are."""
    first = sources[0]
    if any(x.library is not first.library for x in sources):
        return False
    in_place = [(label, dict.fromkeys(sources, j)) for j, label in enumerate(first.labels)]
    if [(slot.name, slot.members) for slot in slots] != in_place:
        return False
    schema = first.library.schema(first.table)
    return schema is not None and all(x.library.schema(x.table) == schema for x in sources[1:])


def stacked(slot: Slot, sources: Sequence[InputTable]) -> Any:
    """One column of the result."""
    library = sources[0].library
    columns = [source.column(j) for source, j in slot.members.items()]
    try:
        alike = reconciled(columns, library)
        if becomes_text(columns):
            slot.warn_of_type("text", meeting(columns))
    except ClashError as error:
        alike = loosened(columns, library, f"column {slot.name!r}")
        slot.warn_of_type("objects" if library.holds_objects else "text", str(error))
    slot.note_guesses()
    parts = dict(zip(slot.members, alike, strict=True))
    model = next(iter(parts.values())).native
    return library.joined(
        [
            parts[x].native if x in parts else library.taken(model, np.full(x.table.n_rows, -1))
            for x in sources
        ]
    )
