"""What the `backend` and `virtual_gpu` fixtures give to a test."""

from dataclasses import replace

import numpy as np

from cuprep_kernels.runtime import gpu
from tests.virtual_gpu import cards, heap


class CpuBackend:
    """`name` is the processor, and `setting` is the back end that forces this form on it."""

    name = "cpu"
    emulated = False
    xp = np

    def __init__(self, is_plain=False):
        self.is_plain, self.setting = is_plain, "numpy" if is_plain else "numba"

    @property
    def traced(self):
        """What `trace` gives as the back end."""
        return "numpy" if self.setting == "numpy" else self.name

    def put(self, array):
        return array

    def get(self, array):
        """A NumPy array, from the host or the device, in the order that it had."""
        if hasattr(array, "__cuda_array_interface__"):
            return array.get(order="A")
        return np.asarray(array)


class CudaBackend(CpuBackend):
    name = setting = "cuda"
    is_plain = False

    def __init__(self, device):
        self.xp = device.xp
        self.launch = device.launch

    def lose_compiler(self, monkeypatch):
        """Make the ops take their plain form, as they do where numba-cuda does not load."""
        self.is_plain = True
        monkeypatch.setattr(gpu, "_found", replace(gpu.current(), no_compiler="the test says so"))

    def put(self, array):
        """A copy on the device that is C-ordered, F-ordered or strided if `array` is."""
        array = np.asarray(array)
        if array.flags.c_contiguous or array.flags.f_contiguous:
            return self.xp.asarray(array, order="C" if array.flags.c_contiguous else "F")
        strided = self.xp.empty((*array.shape, 2), array.dtype)[..., 0]
        strided[...] = self.xp.asarray(array)
        return strided


class VirtualBackend(CudaBackend):
    """Makes the virtual GPU the one that cuprep finds, for as long as `monkeypatch` lasts."""

    emulated = True

    def __init__(self, monkeypatch):
        from tests.virtual_gpu import emulator, strict_cupy

        device = gpu.Gpu(strict_cupy, emulator.launch)
        super().__init__(device)
        self._emulator = emulator
        self._patch = monkeypatch.setattr
        self._patch(gpu, "_found", device)
        self.counts = strict_cupy.counts
        self.counts.reset()

    def set_thread_order(self, *, reverse):
        self._patch(self._emulator, "reverse", reverse)

    def set_compute_capability(self, capability, second=None):
        """Of both cards, unless the `second` has its own. "75" has no tensor cores for the kernels,
        and "70" is too old for them all."""
        self._patch(cards, "capabilities", (str(capability), str(second or capability)))

    def limit_memory(self, n_bytes):
        """As the limit of CuPy's pool: new arrays beyond it fail. Gives the heap, which counts."""
        self._patch(heap, "current", heap.Heap(n_bytes))
        return heap.current

    def set_free_memory(self, n_bytes):
        """What the device reports. Allocations succeed regardless."""
        self._patch(self.xp.cuda.Device, "mem_info", (n_bytes, self.xp.cuda.Device.mem_info[1]))
