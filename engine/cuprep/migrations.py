"""Brings the state that an older format pickled to the current one."""

from collections.abc import Callable
from typing import Any

FORMAT = 2

State = dict[str, Any]

_FROM_FORMAT_1: dict[str, Callable[[State], None]] = {}


def migrated(name: str, state: State) -> State:
    """The pickled state of the public class `name`, as the current format holds it."""
    state = dict(state)
    if (found := state.pop("_format")) > FORMAT:
        raise ValueError(
            f"this {name} was saved in format {found} by a newer cuprep, and this one reads "
            f"formats up to {FORMAT}: upgrade cuprep"
        )
    if found == 1 and name in _FROM_FORMAT_1:
        _FROM_FORMAT_1[name](state)
    return state
