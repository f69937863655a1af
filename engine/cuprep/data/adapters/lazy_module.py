"""The frame libraries are optional, so an adapter imports its own only when it first needs it."""

import importlib
import sys


class LazyModule:
    """Stands in at run time for a module that is imported under `TYPE_CHECKING`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> object:
        if attribute.startswith("_"):  # tools such as doctest probe every global for these
            raise AttributeError(attribute)
        module = sys.modules.get(self._name) or importlib.import_module(self._name)
        return getattr(module, attribute)
