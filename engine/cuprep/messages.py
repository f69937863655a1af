"""Warnings that point at the caller's line, and hints for errors."""

import difflib
import inspect
import os
import warnings
from collections.abc import Iterable


def did_you_mean(given: object, known: Iterable[object]) -> str:
    """Return the end of a message that offers the nearest known name, if any is near."""
    names = {name.casefold(): name for name in known if isinstance(name, str)}
    near = (
        difflib.get_close_matches(given.casefold(), names, 1, 0.7) if isinstance(given, str) else []
    )
    return f". Did you mean {names[near[0]]!r}?" if near else ""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the caller's line, not at one of ours."""
    ours = os.path.dirname(__file__)
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith(ours):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
