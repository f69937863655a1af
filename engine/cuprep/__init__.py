"""cuprep turns large, messy tables into model-ready data, on a GPU or the CPU.

Names load on first use, so importing cuprep touches neither CUDA, Numba nor scikit-learn.
"""

# SciPy, scikit-learn and the pool need these two, which cannot load once the main thread has ended.
import concurrent.futures.process
import concurrent.futures.thread  # noqa: F401
import importlib.util

from cuprep.base.registry import MODULES

__version__ = "0.1.0"
__all__ = list(MODULES)  # without `plot`, so that `import *` needs no Matplotlib

_OTHER_NAMES = {
    "IncrementalPCA": "PCA",
    "IterativeImputer": "ModelImputer",
    "LDA": "LinearDiscriminantAnalysis",
    "LabelEncoder": "OrdinalEncoder",
    "SequentialFeatureSelector": "SubsetSelector",
    "TableVectorizer": "AutoPreprocessor",
}


def __getattr__(name: str) -> object:
    if name == "plot":
        return importlib.import_module("cuprep.plot")
    if name not in MODULES:
        from cuprep.messages import did_you_mean

        hint = did_you_mean(_OTHER_NAMES.get(name, name), MODULES)
        raise AttributeError(f"module 'cuprep' has no attribute {name!r}{hint}", name=name)
    value = getattr(importlib.import_module(MODULES[name]), name)
    if MODULES[name].startswith("cuprep.") and not isinstance(value, type):
        from cuprep.base.devices import on_device

        value = on_device(value)
        value.__module__ = "cuprep"  # where a pickle finds it
    return globals().setdefault(name, value)


def _new(name: str) -> object:
    """Return an empty public estimator. Pickles call this, so its name must never change."""
    return object.__new__(__getattr__(name))


def __dir__() -> list[str]:
    # `help` and `inspect` fetch every name that is listed, so `plot` is listed only if it loads.
    return [*__all__, "__version__", *["plot"] * bool(importlib.util.find_spec("matplotlib"))]
