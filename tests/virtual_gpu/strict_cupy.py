"""A stand-in for CuPy, built on NumPy, that is strict about where data lives.

Host arrays and device arrays never mix, `empty` returns NaN or -1, and `counts` records the
traffic. It has two cards (`cards.py`), flushes float32 subnormals (`subnormals.py`) and lays out
its results as CuPy does (`layouts.py`).
To offer another of CuPy's functions, add its name to the list that fits it.
"""

from types import SimpleNamespace as _Namespace

import numpy as _np

from tests.virtual_gpu import device_array as _device
from tests.virtual_gpu import heap as _heap
from tests.virtual_gpu.device_array import counts, ndarray
from tests.virtual_gpu.strict_cuda import cuda as cuda

__version__ = "14.2.0+virtual"

# The same objects as NumPy's.
SHARED = """
    bool_ dtype finfo float16 float32 float64 iinfo inf int8 int16 int32 int64 intp nan newaxis pi
    uint8 uint16 uint32 uint64
"""
# Functions whose operands are arrays or scalars.
ELEMENTWISE = """
    abs absolute add bitwise_and bitwise_or bitwise_xor ceil copysign divide equal exp exp2 floor
    floor_divide fmax fmin frexp greater greater_equal isfinite isinf isnan ldexp left_shift less
    less_equal log log1p log2 logical_and logical_not logical_or matmul maximum minimum multiply
    negative not_equal power reciprocal right_shift rint sign signbit sqrt square subtract
    arcsin arcsinh cos expm1 sin
"""
# Functions that start with one array, with two, with a sequence of arrays, and with none.
OF_AN_ARRAY = """
    all any argmax argmin argsort around ascontiguousarray asfortranarray broadcast_to cumsum diag
    diagonal diff expand_dims flip full_like max mean median min moveaxis nan_to_num nanmax nanmin
    nansum ones_like partition prod ravel repeat reshape sort squeeze std sum swapaxes take tile
    trace transpose tril triu var zeros_like
"""
OF_TWO_ARRAYS = "clip copyto dot fill_diagonal outer searchsorted take_along_axis"
OF_A_SEQUENCE = "column_stack concatenate hstack stack vstack"
CREATING = "arange eye full linspace ones zeros"
# Functions that make the host wait, because the size of the result depends on the data.
SYNCING = "bincount flatnonzero nonzero unique"
LINALG = "cholesky eigh eigvalsh inv norm qr solve svd"


def asarray(a, dtype=None, order=None, *, blocking=False):
    if isinstance(a, ndarray):
        a = a if a.device == cuda.Device() else ndarray(a._values.copy("K"))
        return _device.on_device(_np.asarray)(a, dtype, order)
    if hasattr(a, "__cuda_array_interface__"):
        foreign = _Namespace(__array_interface__=a.__cuda_array_interface__, owner=a)
        return ndarray(_np.asarray(foreign, dtype, order))
    if order not in ("C", "F"):
        order = "F" if isinstance(a, _np.ndarray) and _np.isfortran(a) else "C"
    values = _np.array(a, dtype, order=order)
    uploaded = ndarray(values.astype(values.dtype.newbyteorder("="), copy=False))
    counts.uploads += 1
    counts.upload_bytes += uploaded.nbytes
    return uploaded


def asnumpy(a, stream=None, order="C", out=None, *, blocking=True):
    if isinstance(a, ndarray):
        return a.get(stream, order, out, blocking)
    return _np.asarray(a, order=order)


def from_dlpack(array, *, copy=None):
    capsule = array.__dlpack__()
    if not isinstance(capsule, _device.Capsule):
        raise BufferError("from_dlpack needs an array on the GPU")
    return capsule.array.copy("K") if copy else capsule.array[...]


def empty(shape, dtype=float, order="C"):
    return _poisoned(_np.empty(shape, dtype, order))


def empty_like(prototype, dtype=None, order="K", shape=None):
    return _poisoned(_np.empty_like(_device.storage(prototype), dtype, order, shape=shape))


def _poisoned(values):
    array = ndarray(values)
    values.ravel("K").view(_np.uint8).fill(1 if values.dtype == bool else 0xFF)
    return array


def count_nonzero(a, axis=None):
    return _device.on_device(_np.not_equal, 1)(a, 0).sum(axis)


def get_default_memory_pool():
    return _Namespace(
        free_bytes=lambda: 0,
        free_all_blocks=lambda: None,
        get_limit=lambda: _heap.current.limit or 0,
        used_bytes=lambda: _heap.current.used,
    )


def _of_a_sequence(function):
    def call(arrays, *args, **options):
        for array in arrays:
            if not isinstance(array, ndarray):
                raise TypeError(f"{function.__name__} takes only device arrays")
        return _device.on_device(function)(arrays, *args, **options)

    return call


def _offer(names, adapt, source=_np):
    return {name: adapt(getattr(source, name)) for name in names.split()}


def einsum(subscripts, *operands):
    return _device.on_device(lambda *arrays: _np.einsum(subscripts, *arrays), 2)(*operands)


def _with_at(ufunc):
    """CuPy's `at` is an atomic, which exists for these types alone."""

    def at(array, places, values):
        if array.dtype.name not in ("int32", "uint32", "uint64", "float32", "float64"):
            raise TypeError(f"cupy.{ufunc.__name__}.at does not support {array.dtype}")
        _device.on_device(ufunc.at, 3)(array, places, values)

    function = _device.on_device(ufunc, 2)
    function.at = at
    return function


where = _device.on_device(_np.where, 3)
linalg = _Namespace(
    LinAlgError=_np.linalg.LinAlgError,
    **_offer(LINALG, lambda f: _device.on_device(f, 1), _np.linalg),
)
globals().update(
    **_offer(SHARED, lambda same: same),
    **_offer(ELEMENTWISE, lambda f: _device.on_device(f, f.nin)),
    **_offer(OF_AN_ARRAY, lambda f: _device.on_device(f, 1)),
    **_offer(OF_TWO_ARRAYS, lambda f: _device.on_device(f, 2)),
    **_offer(OF_A_SEQUENCE, _of_a_sequence),
    **_offer(CREATING, _device.on_device),
    **_offer(SYNCING, lambda f: _device.on_device(f, 1, syncs=True)),
)
globals().update(_offer("add maximum minimum", _with_at))
