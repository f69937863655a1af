"""Runs Numba-CUDA kernels, from their own LLVM IR, on the arrays of `strict_cupy`.

It shows wrong results, missing barriers, reads of unset shared memory, warps that deadlock, and
accesses that are misaligned or outside every array. It cannot show a missing atomic, a race
between blocks, an overrun of a local array, or all of a GPU's rounding: the assembler may fuse
fewer sums than `contraction.py` does, and mathematical functions come from the C library.
"""

import ctypes
import inspect
import math
import operator
import struct

from tests.virtual_gpu import cards, compiler, loader
from tests.virtual_gpu.arguments import Arguments
from tests.virtual_gpu.device_array import counts

reverse = False  # whether blocks, warps and lanes run from last to first
launched = set()  # every (kernel, argtypes) so far

_MAX_GRID = (2**31 - 1, 65535, 65535)
_MAX_BLOCK = (1024, 1024, 64)
_DEADLOCK, _OUT_OF_BOUNDS, _MISALIGNED = 1, 2, 3


class KernelError(RuntimeError):
    """The kernel did something that would hang a GPU, crash it, or corrupt its memory."""


class _Launch(ctypes.Structure):
    _fields_ = (
        ("kernel", ctypes.c_void_p),
        ("arguments", ctypes.c_char_p),
        ("regions", ctypes.c_char_p),
        ("n_regions", ctypes.c_int32),
        ("n_shared", ctypes.c_int32),
        ("grid", ctypes.c_int32 * 3),
        ("block", ctypes.c_int32 * 3),
        ("reverse", ctypes.c_int32),
        ("thread", ctypes.c_int32),
        ("block_rank", ctypes.c_int64),
        ("address", ctypes.c_size_t),
    )


def launch(kernel, grid, block, *args):
    grid, block = _dimensions(grid, _MAX_GRID), _dimensions(block, _MAX_BLOCK)
    if math.prod(block) > 1024:
        raise ValueError(f"invalid launch: a block of {block} has over 1024 threads")
    arguments = Arguments(args)
    program = loader.load(kernel, arguments.types)
    chip = int(cards.capabilities[cards.current()])
    if chip < min(compiler.CHIPS):
        raise KernelError(f"the compiler does not support sm_{chip}")
    if program.needs_tensor_cores and chip < compiler.FIRST_WITH_TENSOR_CORES:
        raise KernelError(f"{kernel.__name__} needs tensor cores, which sm_{chip} lacks")
    launched.add((kernel, arguments.types))
    counts.launches += 1
    counts.operand_bytes += arguments.n_bytes

    bounds = program.shared + program.constants + arguments.extents
    request = _Launch(
        kernel=program.entry,
        arguments=bytes(arguments.slots),
        regions=struct.pack(f"{len(bounds)}Q", *bounds),
        n_regions=len(bounds) // 2,
        n_shared=len(program.shared) // 2,
        grid=grid,
        block=block,
        reverse=reverse,
    )
    if outcome := loader.runtime().run(ctypes.byref(request)):
        if outcome == _DEADLOCK:
            what = "deadlock: it waits for lanes that never come"
        else:
            fault = "misaligned" if outcome == _MISALIGNED else "out-of-bounds"
            what = f"{fault} access at {_locate(request.address, kernel, program, arguments)}"
        where = f"block {request.block_rank}, thread {request.thread}"
        raise KernelError(f"{kernel.__name__}, {where}: {what}")


def _dimensions(shape, limits):
    lengths = tuple(map(operator.index, shape if isinstance(shape, tuple | list) else (shape,)))
    lengths += (1,) * (3 - len(lengths))
    if not all(1 <= length <= limit for length, limit in zip(lengths, limits, strict=True)):
        raise ValueError(f"invalid launch: {shape} is not between 1 and {limits}")
    return lengths


def _locate(address, kernel, program, arguments):
    """Describe an address by the array nearest to it."""
    parameters = list(inspect.signature(kernel.py_func).parameters)
    names = ["a shared array"] * (len(program.shared) // 2)
    names += [f"`{parameters[position]}`" for position in arguments.positions]
    bounds = program.shared + arguments.extents
    if not bounds:
        return hex(address)
    start, end, name = min(
        zip(bounds[::2], bounds[1::2], names, strict=True),
        key=lambda array: max(array[0] - address, address - array[1]),
    )
    return f"byte {address - start} of {name}, which spans {end - start} bytes"
