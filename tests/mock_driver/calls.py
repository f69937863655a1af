"""Repeats each call of the CuPy stand-in on the real CuPy, and notes where the two differ.

The mock computes nothing, so values are not compared. The stand-in may refuse more than CuPy does.
"""

import functools
import operator
import threading
import warnings

import cupy
import numpy as np

from tests.mock_driver import library
from tests.mock_driver.twins import twin
from tests.virtual_gpu import cards, device_array, strict_cupy

_BINARY = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
_OTHER = "lt le eq ne gt ge neg abs invert getitem setitem bool int float"
_OPERATORS = [
    *(f"__{side}{name}__" for name in _BINARY.split() for side in ("", "r", "i")),
    *(f"__{name}__" for name in _OTHER.split()),
]
_METHODS = [*device_array.METHODS.split(), "get", "set", "item", "tolist"]
_ARRAYS = cupy.ndarray | device_array.ndarray | np.ndarray


class _Thread(threading.local):
    is_in_a_call = False


_thread = _Thread()


def mirror(monkeypatch, findings):
    def replace(owner, name, real):
        mirrored = _mirrored(name, getattr(owner, name), real, findings)
        monkeypatch.setattr(owner, name, mirrored)

    for name in [*_METHODS, *_OPERATORS]:
        replace(device_array.ndarray, name, _method(name))
    for ours, theirs in ((strict_cupy, cupy), (strict_cupy.linalg, cupy.linalg)):
        for name, function in list(vars(ours).items()):
            if _computes(name, function):
                if hasattr(function, "at"):
                    replace(function, "at", getattr(theirs, name).at)
                replace(ours, name, getattr(theirs, name))


def _computes(name, member):
    is_function = callable(member) and not isinstance(member, type)
    return is_function and not name.startswith(("_", "get_", "from_dlpack"))


def _method(name):
    return lambda array, *args, **options: operator.methodcaller(name, *args, **options)(array)


def _mirrored(name, stand_in, real, findings):
    @functools.wraps(stand_in)
    def call(*args, **options):
        if _thread.is_in_a_call or _has_foreign_array(args):
            return stand_in(*args, **options)
        _thread.is_in_a_call = True
        try:
            # CuPy goes first, as its downloads overwrite the host's arrays with zeros.
            expected = _on_cupy(name, real, args, options)
            result = stand_in(*args, **options)
        finally:
            _thread.is_in_a_call = False
        if result is not NotImplemented:
            found = _outline(result, name, args)
            findings.compare(f"{name}{_kind((*args, options))}", found, expected)
        return result

    return call


def _has_foreign_array(args):
    """Whether a test's stand-in for another library's array is among them. It has no twin."""
    return any(
        hasattr(x, "__dlpack__") or hasattr(x, "__cuda_array_interface__")
        for x in args
        if not isinstance(x, _ARRAYS | np.generic | type)
    )


def _on_cupy(name, function, args, options):
    try:
        with cupy.cuda.Device(cards.current()), library.dry(), warnings.catch_warnings():
            warnings.simplefilter("error")
            args = twin(args)
            return _outline(function(*args, **twin(options)), name, args)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def _outline(result, name, args):
    """All that a caller can tell of a result but for its values."""
    if isinstance(result, tuple) or (isinstance(result, list) and name != "tolist"):
        return f"({', '.join(_outline(part, name, args) for part in result)})"
    if not isinstance(result, _ARRAYS):
        return type(result).__name__
    if _shape_rests_on_values(name, args):
        return f"{result.dtype} in {result.ndim} dimensions"
    if isinstance(result, np.ndarray):
        return f"{_kind(result)} of {result.shape}"
    if name == "einsum":  # whose layout follows the order in which CuPy contracts
        return f"{result.dtype} of {result.shape}"
    first = args[0] if args else None
    is_view = result.size and isinstance(first, type(result)) and _holds(first, result.data.ptr)
    return f"{_kind(result)} of {result.shape}{', a view' if is_view else ''}"


def _shape_rests_on_values(name, args):
    if name == "__getitem__":
        key = args[1] if isinstance(args[1], tuple) else args[1:]
        return any(isinstance(part, _ARRAYS) and part.dtype == bool for part in key)
    return name in strict_cupy.SYNCING.split() or (name == "where" and len(args) == 1)


def _holds(array, address):
    reaches = [(n - 1) * stride for n, stride in zip(array.shape, array.strides, strict=True)]
    low, high = sum(min(0, x) for x in reaches), sum(max(0, x) for x in reaches)
    return low <= address - array.data.ptr <= high


def _kind(value):
    """What tells one form of a call from another."""
    if isinstance(value, _ARRAYS):
        order = "C" if value.flags.c_contiguous else "F" if value.flags.f_contiguous else "strided"
        return f"{'host ' * isinstance(value, np.ndarray)}{value.dtype}[{value.ndim}, {order}]"
    if isinstance(value, dict):
        return ", ".join(f"{name}={_kind(member)}" for name, member in value.items())
    if isinstance(value, tuple | list):
        return f"({', '.join(filter(None, map(_kind, value[:6])))})"
    if isinstance(value, type | np.dtype):
        return np.dtype(value).name
    return repr(value) if isinstance(value, str | bool | None) else type(value).__name__
