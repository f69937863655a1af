"""Warnings that point at the caller's line."""

import inspect
import os
import warnings


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the caller's line, not at one of ours."""
    ours = os.path.dirname(__file__)
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith(ours):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
