"""Parts of CuPy that cannot run on the mock, or take too long, replaced by ones that do nothing.

CuPy's own code around them still checks the arguments, and makes the results.
"""

import importlib

import cupy
from cupy_backends.cuda import libs

_CUBLAS_VERSION = 130000


class _Library:
    """cuBLAS or cuSOLVER, with its constants. Each function gives 1, as a handle or a size."""

    def __init__(self, name):
        self._real = importlib.import_module(f"{libs.__name__}.{name}")

    def __getattr__(self, name):
        if name == "getVersion":
            return lambda handle: _CUBLAS_VERSION
        found = getattr(self._real, name)
        if not callable(found) or isinstance(found, type):
            return found
        has_two_sizes = name.startswith("x") and name.endswith("_bufferSize")
        return lambda *arguments: (1, 1) if has_two_sizes else 1


def replace_libraries(monkeypatch):
    for name in ("cublas", "cusolver"):
        monkeypatch.setitem(vars(libs), name, _Library(name))
    for name in ("sort", "argsort", "lexsort"):
        monkeypatch.setattr(cupy.cuda.thrust, name, lambda *arguments: None)


def replace_compiler(monkeypatch):
    """NVRTC takes a large part of a second for each of CuPy's kernels, and there are thousands."""

    def load_nothing(*arguments, **options):
        module = cupy.cuda.function.Module()
        module.load(b"")
        return module

    monkeypatch.setattr(cupy.cuda.compiler, "_compile_module_with_cache", load_nothing)
