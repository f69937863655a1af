"""The stand-in for `cupy.ndarray`, and the rules that all operations on it follow."""

import math
from dataclasses import dataclass, field
from types import EllipsisType, SimpleNamespace

import numpy as np

from tests.virtual_gpu import cards, heap, layouts, subnormals

# Forwarded to the NumPy array inside.
ATTRIBUTES = "T dtype itemsize mT nbytes ndim shape size strides"
METHODS = """
    all any argmax argmin argsort astype clip copy cumsum diagonal dot fill flatten max mean min
    prod ravel repeat reshape round sort squeeze std sum swapaxes take trace transpose var view
"""
# NumPy's keywords that CuPy's functions of the same names do not take.
NUMPY_ONLY_KEYWORDS = {"correction", "device", "initial", "like", "mean", "mode", "stable", "where"}
_MAKE_VIEWS = int | np.integer | slice | EllipsisType | None
_SEQUENCE, _NUMPY_VALUE = tuple | list, np.ndarray | np.generic
_SORTS = "argsort", "median", "partition", "sort", "unique"


@dataclass
class Counts:
    """Traffic between host and device, and work on the device.

    A download also counts as a sync if the host waits. `calls` are those of CuPy that make no mere
    view, and `operand_bytes` are the sizes of all arrays that they and the launches take and give.
    """

    uploads: int = 0
    upload_bytes: int = 0
    downloads: int = 0
    download_bytes: int = 0
    syncs: int = 0
    launches: int = 0
    calls: int = field(default=0, compare=False)
    operand_bytes: int = field(default=0, compare=False)

    def reset(self):
        self.__init__()

    def add_call(self, *operands):
        self.calls += 1
        self.operand_bytes += sum(map(bytes_in, operands))


def bytes_in(value):
    """The size of the NumPy arrays in `value`, in which a broadcast cell counts once."""
    if not isinstance(value, np.ndarray):
        return sum(map(bytes_in, value)) if isinstance(value, _SEQUENCE) else 0
    if all(value.strides):
        return value.nbytes
    lengths = [n for n, stride in zip(value.shape, value.strides, strict=True) if stride or not n]
    return value.itemsize * math.prod(lengths)


counts = Counts()


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, values, card=None):
        if values.dtype.kind not in "biufc" or not values.dtype.isnative:
            raise ValueError(f"Unsupported dtype {values.dtype}")
        heap.current.charge(values)
        self._values = values
        self._card = cards.current() if card is None else card

    @property
    def device(self):
        from tests.virtual_gpu.strict_cuda import Device

        return Device(self._card)

    @property
    def data(self):
        return SimpleNamespace(ptr=self._values.ctypes.data)

    @property
    def flags(self):
        flags = self._values.flags
        return SimpleNamespace(c_contiguous=flags.c_contiguous, f_contiguous=flags.f_contiguous)

    @property
    def __cuda_array_interface__(self):
        return self._values.__array_interface__ | {"stream": None}

    def __dlpack_device__(self):
        return (2, self._card)

    def __dlpack__(self, **options):
        return Capsule(self)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed: use .get()")

    def __array_ufunc__(self, ufunc, method, *operands, **options):
        if method != "__call__":
            return NotImplemented
        # NumPy turns its scalars into 0-d arrays when they are on the left of a comparison.
        operands = [x[()] if isinstance(x, np.ndarray) and not x.ndim else x for x in operands]
        return on_device(ufunc, n_operands=ufunc.nin)(*operands, **options)

    def __getitem__(self, key):
        key = _index(key)
        picked = self._values[key]
        # One element is a 0-d view, where NumPy would give a scalar.
        picked = picked if isinstance(picked, np.ndarray) else self._values[*key, ...]
        if not all(isinstance(part, _MAKE_VIEWS) for part in key):
            cards.require_current(self._card)
            counts.add_call(key, picked, picked)
            picked = np.asarray(picked, order="C")
        return ndarray(picked, self._card)

    def __setitem__(self, key, value):
        _check_operand(value)
        target, value = storage((self, value))
        with np.errstate(all="ignore"):
            if isinstance(value, np.ndarray) and value.dtype != target.dtype:
                value = subnormals.call(np.ndarray.astype, (value, target.dtype), {})
            target[key := _index(key)] = value
        counts.add_call(key, value, target[key])

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __repr__(self):
        return f"device {self._values!r}"

    def get(self, stream=None, order="C", out=None, blocking=True):
        if out is None:
            out = self._values.copy(order)
        else:
            self._check_transfer(out, target=out)
            out[...] = self._values
        counts.downloads += 1
        counts.download_bytes += self.nbytes
        counts.syncs += bool(blocking)
        return out

    def set(self, arr, stream=None):
        self._check_transfer(arr, target=self)
        self._values[...] = arr
        counts.uploads += 1
        counts.upload_bytes += self.nbytes

    def _check_transfer(self, host, target):
        if not isinstance(host, np.ndarray):
            raise TypeError(f"expected a NumPy array, not {type(host).__name__}")
        if host.dtype != self.dtype:
            raise TypeError(f"dtypes differ: {host.dtype} on the host, {self.dtype} on the device")
        if host.shape != self.shape:
            raise ValueError(f"shapes differ: {host.shape} on the host, {self.shape} on the device")
        if not (target.flags.c_contiguous or target.flags.f_contiguous):
            raise RuntimeError("the target of a transfer must be contiguous")

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __format__(self, spec):
        return format(self.get(), spec)


@dataclass(frozen=True)
class Capsule:
    """What `__dlpack__` hands over. NumPy cannot open it."""

    array: ndarray


def storage(value):
    """`value` with each device array replaced by the NumPy array inside.

    It refuses host arrays, and those of a card that is not the current one.
    """
    if isinstance(value, ndarray):
        cards.require_current(value._card)
        return value._values
    if isinstance(value, np.ndarray):
        raise TypeError("a NumPy array cannot take part in a device operation: use asarray()")
    if isinstance(value, tuple):
        return tuple(map(storage, value))
    if isinstance(value, list):
        return list(map(storage, value))
    return value


def on_device(function, n_operands=0, syncs=False):
    """A NumPy function for device arrays. It starts with `n_operands` arrays or scalars."""

    def call(*args, **options):
        for operand in args[:n_operands]:
            _check_operand(operand)
        if unknown := NUMPY_ONLY_KEYWORDS.intersection(options):
            raise TypeError(f"CuPy's {function.__name__} takes no {unknown.pop()}=")
        if options.get("kind") not in (None, "stable"):
            raise ValueError("kind can only be None or 'stable'")
        if function.__name__ in _SORTS:
            _require_room_to_sort(args[0])
        with np.errstate(all="ignore"):
            stored = {name: storage(value) for name, value in options.items()}
            result = subnormals.call(function, operands := storage(args), stored)
        result = layouts.arranged(result, function.__name__, operands, stored)
        if not _is_view(function, result, operands):
            counts.add_call(operands, stored.get("out") if result is None else result)
        counts.syncs += syncs
        out = options.get("out")
        return _adopt(result, (*args, *(out if isinstance(out, tuple) else [out])))

    return call


def _is_view(function, result, operands):
    """Whether a call gave its first operand back, or a view of it, with no work."""
    first = operands[0] if operands and not isinstance(function, np.ufunc) else None
    are_arrays = isinstance(first, np.ndarray) and isinstance(result, np.ndarray)
    return are_arrays and np.may_share_memory(first, result)


def _require_room_to_sort(array):
    """Thrust allocates its own scratch, and its failure reaches Python as the plain error."""
    try:
        heap.current.charge(np.empty(array.nbytes, np.uint8))
    except heap.OutOfMemoryError:
        raise MemoryError("std::bad_alloc") from None


def _adopt(result, inputs=()):
    """Put a result on the device. Scalars become 0-d arrays, and inputs keep their identity."""
    if isinstance(result, _SEQUENCE):
        return tuple(_adopt(part, inputs) for part in result)
    if not isinstance(result, _NUMPY_VALUE):
        return result
    for array in inputs:
        if isinstance(array, ndarray) and array._values is result:
            return array
    return ndarray(np.asarray(result))


_OPERAND = ndarray | int | float | complex | _NUMPY_VALUE | None


def _check_operand(value):
    if not isinstance(value, _OPERAND):
        raise TypeError(f"a {type(value).__name__} is not an array operand: use asarray()")


def _index(key):
    parts = storage(key if isinstance(key, tuple) else (key,))
    # The host has to learn how many elements a mask selects.
    counts.syncs += any(isinstance(part, np.ndarray) and part.dtype == bool for part in parts)
    return parts


def _attribute(name):
    if name in ("T", "mT"):
        return property(lambda self: ndarray(getattr(self._values, name), self._card))
    return property(lambda self: getattr(self._values, name))


for _name in ATTRIBUTES.split():
    setattr(ndarray, _name, _attribute(_name))
for _name in METHODS.split():
    setattr(ndarray, _name, on_device(getattr(np.ndarray, _name)))
