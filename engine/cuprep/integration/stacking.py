"""The rows of each source under those of the one before."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cuprep.integration.alignment import Slot
from cuprep.integration.reconciling import ClashError, becomes_text, families, reconciled
from cuprep.integration.inputs import Source


def are_alike(slots: Sequence[Slot], sources: Sequence[Source]) -> bool:
    """Whether the library can concatenate the sources as they are."""
    first = sources[0]
    if any(x.library is not first.library for x in sources):
        return False
    in_place = [(label, dict.fromkeys(sources, j)) for j, label in enumerate(first.labels)]
    if [(slot.name, slot.members) for slot in slots] != in_place:
        return False
    schema = first.library.schema(first.table)
    return schema is not None and all(x.library.schema(x.table) == schema for x in sources[1:])


def stacked(slot: Slot, sources: Sequence[Source]) -> Any:
    """One column of the result."""
    library = sources[0].library
    columns = [source.column(j) for source, j in slot.members.items()]
    try:
        parts = dict(zip(slot.members, reconciled(columns, library), strict=True))
    except ClashError as error:
        raise refusal(slot, error) from None
    if becomes_text(columns):
        warn_of_text(slot, families(columns))
    model = next(iter(parts.values())).native
    return library.joined(
        [
            parts[x].native if x in parts else library.taken(model, np.full(x.table.n_rows, -1))
            for x in sources
        ]
    )


def refusal(slot: Slot, error: ClashError) -> ValueError:
    return ValueError(
        f"{_members(slot)} cannot be one column: {error}. "
        "Convert one of them, or keep it apart by mapping it to None"
    )


def warn_of_text(slot: Slot, held: Sequence[str]) -> None:
    message = f"{_members(slot)} hold {' and '.join(held)}, so {slot.name!r} is text in the result"
    list(slot.members)[-1].warnings.append(message)


def _members(slot: Slot) -> str:
    return " and ".join(source.label(j) for source, j in slot.members.items())
