"""Launches every CUDA kernel, on small tables. Each module here has a `run(dtype)`.

The compile test runs this on the virtual GPU, and `make gpu-sanitize` on a real one.
"""

import importlib
import pkgutil


def run(dtype):
    for module in pkgutil.iter_modules(__path__):
        if module.name != "__main__":
            importlib.import_module(f"{__name__}.{module.name}").run(dtype)
