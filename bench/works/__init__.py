"""Each public name's call, reference and peers. A module enters its names in `SUBJECTS`."""

import importlib
import pkgutil
from collections.abc import Iterator

from bench.harness.subjects import Subject


def subjects() -> Iterator[tuple[str, Subject]]:
    """Each with the name of its module."""
    for found in pkgutil.iter_modules(__path__, f"{__name__}."):
        for subject in getattr(importlib.import_module(found.name), "SUBJECTS", ()):
            yield found.name, subject
