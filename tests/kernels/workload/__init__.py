"""Launches every CUDA kernel, on small tables. Each module here has a `run(dtype)`.

The compile test runs this on the virtual GPU, and `make gpu-check` on a real one.
"""

import importlib
import pkgutil

PARTS = [module.name for module in pkgutil.iter_modules(__path__)]


def run(dtype, parts=PARTS):
    for part in parts:
        importlib.import_module(f"{__name__}.{part}").run(dtype)
