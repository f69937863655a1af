"""Repeats each emulated launch through cuprep's launcher and numba-cuda, down to the driver."""

import threading

import cupy
from numba import types

from cuprep_kernels.runtime import gpu
from tests.mock_driver import library
from tests.mock_driver.twins import twin
from tests.virtual_gpu import cards, compiler, emulator
from tests.virtual_gpu.arguments import Arguments

_one_at_a_time = threading.Lock()  # the driver reports to one watcher


def mirror(monkeypatch, findings):
    emulate, lower = emulator.launch, compiler.lower

    def launch(kernel, grid, block, *args):
        found = _on_driver(kernel, grid, block, args)
        emulate(kernel, grid, block, *args)
        arguments = Arguments(args)
        slots = [arguments.slots[i : i + 8] for i in range(0, len(arguments.slots), 8)]
        expected = _outline(cards.current(), grid, block, arguments.types, slots)
        findings.compare(f"{kernel.__name__}{arguments.types}", expected, found, is_launch=True)

    monkeypatch.setattr(emulator, "launch", launch)
    # The emulator takes the IR that the launch has just made, which halves the time.
    monkeypatch.setattr(compiler, "lower", lambda k, ts: k.overloads.get(ts) or lower(k, ts))


def _on_driver(kernel, grid, block, args):
    argtypes = Arguments(args).types
    try:
        with (
            _one_at_a_time,
            cupy.cuda.Device(cards.current()),
            library.watching_launches(_sizes(argtypes)) as launches,
        ):
            gpu._launch(kernel, grid, block, *twin(args))
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    (launch,) = launches
    (chosen,) = (ts for ts, form in kernel.overloads.items() if form.entry_name == launch.name)
    return _outline(launch.card, launch.grid, launch.block, chosen, launch.values)


def _sizes(kind):
    """The bytes of each parameter that a value of this Numba type becomes."""
    if isinstance(kind, types.Array):
        return [8] * (5 + 2 * kind.ndim)
    if isinstance(kind, tuple | types.BaseTuple):
        return [size for member in kind for size in _sizes(member)]
    return [1 if kind == types.boolean else kind.bitwidth // 8]


def _outline(card, grid, block, argtypes, values):
    shapes = [(*x, 1, 1)[:3] if isinstance(x, tuple | list) else (x, 1, 1) for x in (grid, block)]
    numbers = iter([int.from_bytes(value, "little", signed=False) for value in values])
    return card, *shapes, argtypes, _unpack(argtypes, numbers)


def _unpack(kind, numbers):
    """Group the parameters by argument, less the addresses and strides that reach no cell."""
    if isinstance(kind, tuple | types.BaseTuple):
        return [_unpack(member, numbers) for member in kind]
    if not isinstance(kind, types.Array):
        return next(numbers)
    _, _, size, itemsize, address, *rest = (next(numbers) for _ in _sizes(kind))
    shape, strides = rest[: kind.ndim], rest[kind.ndim :]
    steps = [stride for n, stride in zip(shape, strides, strict=True) if n > 1]
    return (size, itemsize, shape, address, steps) if size else (size, itemsize, shape)
