"""The frame libraries are optional, so an adapter imports its own only when it first needs it."""

import importlib


class LazyModule:
    """Stands in at run time for a module that is imported under `TYPE_CHECKING`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> object:
        if attribute.startswith("_"):  # tools such as doctest probe every global for these
            raise AttributeError(attribute)
        value = vars(self)[attribute] = getattr(importlib.import_module(self._name), attribute)
        return value
