"""Finding a GPU, and the two things that the CUDA back end needs from it."""

import ctypes
import functools
import importlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from cuprep_kernels.runtime.compiler import why_no_numba

if TYPE_CHECKING:
    from numba.cuda.dispatcher import CUDADispatcher

INSTALL_HINT = 'in a clone of cuprep, run `pip install ".[cuda13]"` (or cuda12, by your driver)'
_OLDEST_CHIP = 75  # for the kernels, and for all of CUDA 13
_OLDEST_CUPY = (14, 2)  # before this, a sort that ran short of memory gave a wrong result

Dimensions = int | tuple[int, ...]  # of a grid of blocks, or of a block of threads


@dataclass(frozen=True)
class Gpu:
    """An array module, and `launch(kernel, grid, block, *args)` for Numba-CUDA kernels."""

    xp: ModuleType
    launch: Callable[..., None]
    no_compiler: str | None = None  # why numba-cuda cannot be used

    @property
    def sparse(self) -> ModuleType:
        """The array module's sparse matrices. CuPy keeps them in its companion, `cupyx`."""
        try:
            importlib.import_module(f"{self.xp.__name__}x.cusparse")  # or a matrix would, later
        except ImportError as error:
            reason = str(error).partition("\n")[0]  # the rest lists every folder that was searched
            raise ImportError(
                f"sparse results on the GPU need cuSPARSE, which does not load ({reason}); "
                f"{INSTALL_HINT}"
            ) from error
        return importlib.import_module(f"{self.xp.__name__}x.scipy.sparse")

    @property
    def has_tensor_cores(self) -> bool:
        """Whether the chip has the `mma.sync` shapes that the kernels use."""
        return int(self.xp.cuda.Device().compute_capability) >= 80

    @property
    def n_multiprocessors(self) -> int:
        return int(self.xp.cuda.Device().attributes["MultiProcessorCount"])

    @property
    def has_slow_float64(self) -> bool:
        """Whether float64 runs at a small share of float32's rate: 1/32 or 1/64 on most cards."""
        return self.xp.cuda.Device().attributes["SingleToDoublePrecisionPerfRatio"] > 4

    @property
    def free_bytes(self) -> int:
        pool = self.xp.get_default_memory_pool()
        free = int(self.xp.cuda.Device().mem_info[0] + pool.free_bytes())
        limit = pool.get_limit()
        return min(free, max(0, limit - pool.used_bytes())) if limit else free


@dataclass(frozen=True)
class NoGpu:
    """Why there is none. `fixable` means that only a package or a variable is at fault."""

    reason: str
    fixable: bool = False

    def error(self) -> RuntimeError:
        return RuntimeError(f"the cuda back end needs a GPU, but {self.reason}")


_found: Gpu | NoGpu | None = None


def probe() -> Gpu | NoGpu:
    """Look for a GPU, once. This starts CUDA, so call it only when one is wanted."""
    global _found
    if _found is None:
        _found = _connect()
    return _found


def has_started() -> bool:
    return isinstance(_found, Gpu)


def current() -> Gpu:
    """Return the GPU, or an error that says why there is none."""
    found = probe()
    if isinstance(found, NoGpu):
        raise found.error()
    return found


def usable(number: int | None = None) -> Gpu | NoGpu:
    """Return the GPU if cuprep can compute on this card (None is the current one), or why not."""
    found = probe()
    if isinstance(found, NoGpu):
        return found
    if number is not None and number >= found.xp.cuda.runtime.getDeviceCount():
        return NoGpu(f"there is no GPU {number}")
    card = found.xp.cuda.Device(number)
    chip = int(card.compute_capability)
    if chip < _OLDEST_CHIP and found.xp.cuda.runtime.runtimeGetVersion() >= 13000:
        reason = f"GPU {card.id} is sm_{chip}, for which CUDA 13 does not compile"
        return NoGpu(f"{reason}; in a new environment, install the extra `cuda12`", fixable=True)
    if os.environ.get("CUPY_TF32", "").strip().lstrip("0"):
        reason = "CUPY_TF32 is set, which cuts CuPy's float32 products to three digits; unset it"
        return NoGpu(reason, fixable=True)
    return found


def why_no_kernels(number: int | None = None) -> NoGpu | None:
    """Return why ops take their plain form on a usable card, or None if they take kernels."""
    found = current()
    card = found.xp.cuda.Device(number)
    if int(chip := card.compute_capability) < _OLDEST_CHIP:
        return NoGpu(f"GPU {card.id} is sm_{chip}, and the kernels need sm_{_OLDEST_CHIP} or later")
    return NoGpu(found.no_compiler, fixable=True) if found.no_compiler else None


def _why_no_numba_cuda() -> str | None:
    if reason := why_no_numba():
        return reason
    try:
        import numba_cuda  # noqa: F401

        import_cuda()
    except Exception as error:  # a release that does not suit Numba or NumPy fails in any way
        return f"numba-cuda does not load ({error}); {INSTALL_HINT}"
    return None


def _connect() -> Gpu | NoGpu:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return NoGpu("no NVIDIA driver is installed")
    try:
        import cupy
    except ImportError as error:
        return NoGpu(f"CuPy does not load ({error}); {INSTALL_HINT}", fixable=True)
    if tuple(map(int, cupy.__version__.split(".")[:2])) < _OLDEST_CUPY:
        reason = "CuPy {} is older than {}.{}".format(cupy.__version__, *_OLDEST_CUPY)
        return NoGpu(f"{reason}; {INSTALL_HINT}", fixable=True)
    try:
        cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        hidden = any(word in str(error) for word in ("NoDevice", "InitializationError"))
        if hidden:
            return NoGpu(f"this process can see no CUDA device ({error})")
        return NoGpu(f"CuPy does not work with this driver ({error}); {INSTALL_HINT}", fixable=True)
    return Gpu(cupy, _launch, _why_no_numba_cuda())


def _disown_after_fork() -> None:
    global _found
    if has_started():
        _found = NoGpu("this process was forked after CUDA had started (use spawn)")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_after_fork)


@functools.cache
def import_cuda() -> ModuleType:
    """Import and return `numba.cuda`.

    It refers to `np.row_stack`, which NumPy 2.5 lacks, while it loads.
    """
    from numba import cuda

    if not hasattr(np, "row_stack"):
        vars(np)["row_stack"] = np.vstack
        try:
            import numba.cuda.np.arrayobj  # noqa: F401
        finally:
            del vars(np)["row_stack"]
    return cuda


def synchronize() -> None:
    current().xp.cuda.get_current_stream().synchronize()


def launch(kernel: "CUDADispatcher", grid: Dimensions, block: Dimensions, *args: object) -> None:
    found = current()
    _require_on_device(args, found.xp.cuda.runtime.getDevice(), found.xp.ndarray)
    found.launch(kernel, grid, block, *args)


def _require_on_device(values: tuple, number: int, array_type: type[Any]) -> None:
    """Refuse arrays on another card, whose addresses a kernel would take for its own."""
    for value in values:
        if isinstance(value, tuple):
            _require_on_device(value, number, array_type)
        elif isinstance(value, array_type) and value.device.id != number:
            raise ValueError(f"a kernel on GPU {number} was given data on GPU {value.device.id}")


def launch_each(kernel: "CUDADispatcher", n_threads: int, *args: object, block: int = 256) -> None:
    """Launch at least `n_threads` threads, in one dimension."""
    if n_threads:
        launch(kernel, -(-n_threads // block), block, *args)


def _launch(kernel: "CUDADispatcher", grid: Dimensions, block: Dimensions, *args: object) -> None:
    """Launch on CuPy's current stream, which orders the kernel with CuPy's own work."""
    import cupy
    from cuda.core.utils import StridedMemoryView

    def plain(value: Any) -> object:
        if isinstance(value, np.ndarray):  # Numba would copy it there and back, in silence
            raise TypeError("a host array was passed to a CUDA kernel")
        if isinstance(value, cupy.ndarray):  # neither form synchronises
            if value.flags.c_contiguous or value.flags.f_contiguous:
                return StridedMemoryView.from_dlpack(value, stream_ptr=-1)
            return import_cuda().as_cuda_array(value, sync=False)  # slower, but it may be strided
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(map(plain, value))
        return value

    stream = import_cuda().external_stream(cupy.cuda.get_current_stream().ptr)
    _configure(kernel, grid, block, stream)(*map(plain, args))


def _configure(
    kernel: "CUDADispatcher", grid: Dimensions, block: Dimensions, stream: object
) -> Callable[..., None]:
    """Return `kernel[grid, block, stream]`, without Numba's warning about a small grid."""
    config = import_cuda().config
    warns, config.CUDA_LOW_OCCUPANCY_WARNINGS = config.CUDA_LOW_OCCUPANCY_WARNINGS, False
    try:
        return kernel[grid, block, stream]
    finally:
        config.CUDA_LOW_OCCUPANCY_WARNINGS = warns
