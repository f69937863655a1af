"""What differs between measuring on a CPU and on a GPU."""

import ctypes
import gc
import os
import platform
import re
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from bench.harness.libraries import cp

N_THREADS = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Cpu:
    section: Literal["CPU", "GPU"] = "CPU"
    backend = "cpu"
    packages = "scikit-learn scikit-learn-intelex imbalanced-learn pandas polars"
    packages += " pyarrow polars-ds gators"

    def synchronize(self) -> None:
        """Wait for the work in flight."""

    def release(self) -> None:
        """Free what the last contender left behind."""
        gc.collect()

    def peak_bytes(self, run: Callable[[], None]) -> int | None:
        """How far `run` raises the memory in use. None where the system cannot tell."""
        if platform.libc_ver()[0] != "glibc" or not os.access("/proc/self/clear_refs", os.W_OK):
            run()
            return None
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the resident set's high-water mark
        before = int(_proc_field("self/status", "VmRSS").removesuffix("kB"))
        run()
        return 1024 * (int(_proc_field("self/status", "VmHWM").removesuffix("kB")) - before)

    def hardware(self) -> str:
        return _proc_field("cpuinfo", "model name") or platform.machine()

    def versions(self) -> str:
        found = [f"Python {platform.python_version()}"]
        for package in ["numpy", "scipy", "numba", *self.packages.split()]:
            found += [f"{package} {each.version}" for each in metadata.distributions(name=package)]
        return ", ".join(dict.fromkeys(found))


class Gpu(Cpu):
    section = "GPU"
    backend = "cuda"
    packages = "numba-cuda cupy-cuda12x cupy-cuda13x torch triton flashlib"

    def synchronize(self) -> None:
        cp.cuda.Device().synchronize()

    def release(self) -> None:
        super().release()
        cp.get_default_memory_pool().free_all_blocks()
        if allocator := _torch_allocator():
            allocator.empty_cache()

    def peak_bytes(self, run: Callable[[], None]) -> int:
        pool, allocator = cp.get_default_memory_pool(), _torch_allocator()
        used = [pool.used_bytes()]

        class Watch(cp.cuda.MemoryHook):
            name = "Watch"

            def malloc_postprocess(self, **_: Any) -> None:
                used.append(pool.used_bytes())

        if allocator:
            allocator.reset_peak_memory_stats()
        before = allocator.memory_allocated() if allocator else 0
        with Watch():
            run()
        after = allocator.max_memory_allocated() if allocator else 0
        return max(used) - used[0] + after - before

    def hardware(self) -> str:
        device = cp.cuda.runtime.getDeviceProperties(cp.cuda.Device().id)
        name, gibibytes = device["name"].decode(), device["totalGlobalMem"] / 2**30
        return f"{name} ({gibibytes:.0f} GiB), {super().hardware()}"


def _torch_allocator() -> Any:
    """`torch.cuda`, once a peer has started it."""
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


def _proc_field(file: str, name: str) -> str:
    path = Path("/proc", file)
    match = path.exists() and re.search(rf"^{name}\s*:\s*(.*)", path.read_text(), re.MULTILINE)
    return match[1] if match else ""
