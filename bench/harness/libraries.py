"""Libraries that may be absent. Each loads on first use, and a peer that lacks one shows as n/a."""

import importlib
from typing import Any


class _Lazy:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # pytest probes every global of a test module
            raise AttributeError(name)
        return getattr(importlib.import_module(self._module), name)


cp = _Lazy("cupy")
cupyx = _Lazy("cupyx")
flashlib = _Lazy("flashlib")
imblearn_combine = _Lazy("imblearn.combine")
imblearn_under_sampling = _Lazy("imblearn.under_sampling")
imblearn_over_sampling = _Lazy("imblearn.over_sampling")
pd = _Lazy("pandas")
pl = _Lazy("polars")
sklearnex_covariance = _Lazy("sklearnex.preview.covariance")
sklearnex_decomposition = _Lazy("sklearnex.decomposition")
sklearnex_neighbors = _Lazy("sklearnex.neighbors")
torch = _Lazy("torch")
