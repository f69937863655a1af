"""Builds the mock driver and puts it under the real libraries. Do that before CuPy is imported."""

import ctypes
import functools
import importlib.util
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HOPPER, AMPERE, VOLTA = range(3)  # the cards: sm_90, sm_86, and sm_70, which CUDA 13 has dropped
_NOT_SUPPORTED = 801

_OnLaunch = ctypes.CFUNCTYPE(
    None,
    ctypes.c_char_p,
    ctypes.c_int,
    ctypes.POINTER(ctypes.c_uint),
    ctypes.c_size_t,
    ctypes.POINTER(ctypes.c_void_p),
)
_kept = []  # what C holds the address of


@dataclass(frozen=True)
class Launch:
    """What the driver was asked for."""

    name: str
    card: int
    grid: tuple
    block: tuple
    stream: int
    values: list  # the bytes of each parameter


@functools.cache
def driver():
    if "cupy" in sys.modules:
        raise RuntimeError("CuPy was imported before the mock driver")
    here = Path(__file__).parent
    headers = Path(importlib.util.find_spec("nvidia.cu13").submodule_search_locations[0], "include")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "libcuda.so.1")
        flags = ["-O1", "-Wall", "-shared", "-fPIC", f"-Wl,-Bsymbolic,-soname,{path.name}"]
        sources = ["-I", here, "-isystem", headers, *sorted(here.glob("*.c"))]
        subprocess.run(["cc", *flags, *sources, "-ldl", "-pthread", "-o", path], check=True)
        library = ctypes.CDLL(path)  # From now on, the loader gives it to all who ask by name.
    ctypes.c_void_p.in_dll(library, "mock_refusal").value = _address(_refusal)
    _replace_runtime(library)
    os.environ["CUPY_ACCELERATORS"] = ""  # CUB is linked to a runtime that cannot be replaced.
    return library


def _replace_runtime(library):
    """Point the table from which CuPy takes the runtime's calls at the mock.

    The real runtime is linked into `cuda.bindings`, and needs undocumented parts of a driver.
    """
    from cuda.bindings import cyruntime

    name_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)
    capsule_of = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)
    name_of = name_of(("PyCapsule_GetName", ctypes.pythonapi))
    capsule_of = capsule_of(("PyCapsule_New", ctypes.pythonapi))
    table = cyruntime.__pyx_capi__
    for name in [name for name in table if name.startswith("cuda")]:
        function = _address(library[name]) if hasattr(library, name) else _refusal(name.encode())
        table[name] = capsule_of(function, name_of(table[name]), None)


def _address(function):
    return ctypes.cast(function, ctypes.c_void_p).value


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
def _refusal(name):
    """The address of a stand-in for a call that the mock lacks."""

    @ctypes.CFUNCTYPE(ctypes.c_int)
    def refuse():
        print(f"the mock driver has no {name.decode()}", file=sys.stderr)
        return _NOT_SUPPORTED

    _kept.append(refuse)
    return _address(refuse)


@contextmanager
def _variable(kind, name, value):
    variable = kind.in_dll(driver(), name)
    before, variable.value = variable.value, value
    try:
        yield
    finally:
        variable.value = before


def failing_to_start(error):
    """Within this block, asking for the cards gives the error of that number."""
    return _variable(ctypes.c_int, "mock_start_error", error)


@contextmanager
def watching_launches(sizes=()):
    """List the launches of Numba's kernels, whose first parameters have `sizes` bytes."""
    launches = []

    @_OnLaunch
    def note(name, card, shape, stream, values):
        read = [ctypes.string_at(values[i], size) for i, size in enumerate(sizes)]
        launches.append(Launch(name.decode(), card, (*shape[:3],), (*shape[3:6],), stream, read))

    with _variable(ctypes.c_void_p, "mock_on_launch", _address(note)):
        yield launches


@contextmanager
def dry():
    """Within this block, this thread's copies leave the cards' memory alone, and download zeros."""
    driver().mock_set_dry(1)
    try:
        yield
    finally:
        driver().mock_set_dry(0)
