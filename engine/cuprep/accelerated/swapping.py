"""Gives users' imports from scikit-learn and imbalanced-learn the accelerated classes."""

import copyreg
import importlib
import pkgutil
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from cuprep import accelerated

# These rely on the originals' private parts.
_KEEP_ORIGINALS = "cuprep", "imblearn", "sklearn"


class _SwappedModule(ModuleType):
    """Its own names stay as they are: only a look-up from users' code gives another class."""

    def __getattribute__(self, name: str) -> object:
        value = super().__getattribute__(name)
        if name not in accelerated.NAMESAKES[super().__getattribute__("__name__")]:
            return value
        package, *inside = sys._getframe(1).f_globals.get("__name__", "").split(".")
        if package in _KEEP_ORIGINALS and "tests" not in inside:
            return value
        return getattr(accelerated, name)


@dataclass
class _ClassByName:
    """Stands for an original in a pickle, where a look-up would find the swapped class."""

    path: str

    def __reduce__(self) -> tuple[object, ...]:
        return pkgutil.resolve_name, (self.path,)


def _reduce_original(estimator: object) -> tuple[Any, ...]:
    path = f"{type(estimator).__module__}:{type(estimator).__name__}"
    return object.__new__, (_ClassByName(path),), estimator.__getstate__()


def accelerate() -> ExitStack:
    """Swap cuprep's drop-ins into scikit-learn and imbalanced-learn, for code that stays as it is.

    A class that is imported from now on is a subclass of the original, and gives the original's
    containers. Whatever cuprep lacks or refuses goes to the original, as `trace` shows. Names
    that were imported before stay as they were.

    Returns
    -------
    context manager
        At the end of its block, the swap is undone. Without a block, it lasts.

    Examples
    --------
    >>> import cuprep
    >>> with cuprep.accelerate():
    ...     from sklearn.preprocessing import StandardScaler
    >>> with cuprep.trace() as calls:
    ...     StandardScaler().fit_transform([[0.0], [2.0]]).tolist()
    [[-1.0], [1.0]]
    >>> [call.op for call in calls]
    ['moments', 'affine']
    """
    undo = ExitStack()
    for path, names in accelerated.NAMESAKES.items():
        try:
            module = importlib.import_module(path)
        except ImportError:  # imbalanced-learn is optional
            continue
        if isinstance(module, _SwappedModule):
            continue
        undo.callback(setattr, module, "__class__", type(module))
        module.__class__ = _SwappedModule
        for original in (x for x in map(vars(module).__getitem__, names) if x.__module__ == path):
            undo.callback(copyreg.dispatch_table.pop, original)
            copyreg.pickle(original, _reduce_original)
    return undo
