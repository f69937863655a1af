"""Builds kernels for real chips, with no driver, and reports what they would use there."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest import mock

from cuprep_kernels.runtime.gpu import import_cuda

CHIPS = (75, 80, 90, 120)
FIRST_WITH_TENSOR_CORES = 80
SHARED_LIMIT = 48 * 1024


@dataclass(frozen=True)
class Report:
    registers: int
    spill_bytes: int
    local_bytes: int
    shared_bytes: int
    make_ptx: Callable = field(repr=False)

    @functools.cached_property
    def ptx(self):
        """It is made on demand, because that takes a second link."""
        return self.make_ptx()

    @property
    def f64_instructions(self):
        return len(re.findall(r"^\s*(?:@\S+\s+)?\w[\w.]*\.f64\b", self.ptx, re.MULTILINE))

    def problems(self, *, allow_f64=False, allow_local=False):
        """What would make the kernel slow, or stop it from launching."""
        found = []
        if self.spill_bytes:
            found.append(f"spills {self.spill_bytes} bytes of registers")
        if self.local_bytes and not allow_local:
            found.append(f"uses {self.local_bytes} bytes of local memory")
        if self.shared_bytes > SHARED_LIMIT:
            found.append(f"uses {self.shared_bytes} bytes of static shared memory")
        if not allow_f64 and self.f64_instructions:
            found.append(f"has {self.f64_instructions} float64 instructions")
        return found


@functools.cache
def lower(kernel, argtypes):
    """The kernel as numba-cuda's LLVM IR, which is the same for all of `CHIPS`."""
    import_cuda()
    from numba.cuda import codegen, dispatcher

    device = SimpleNamespace(compute_capability=(8, 0))
    with (
        mock.patch.object(dispatcher, "get_current_device", return_value=device),
        # Numba makes PTX here only to look for calls to its C++ helpers, which kernels avoid.
        mock.patch.object(codegen.CUDACodeLibrary, "get_asm_str", return_value=""),
    ):
        return dispatcher._Kernel(kernel.py_func, argtypes, **kernel.targetoptions)


def needs_tensor_cores(kernel, argtypes):
    return any("mma.sync" in text for text in lower(kernel, tuple(argtypes)).library.llvm_strs)


def chips_for(kernel, argtypes):
    """Those of `CHIPS` that have all the kernel's instructions."""
    oldest = FIRST_WITH_TENSOR_CORES if needs_tensor_cores(kernel, argtypes) else 0
    return tuple(chip for chip in CHIPS if chip >= oldest)


@functools.cache
def compile_kernel(kernel, argtypes, chip):
    """Compile and link as a launch on `sm_<chip>` does."""
    library = lower(kernel, argtypes).library
    target = (*divmod(chip, 10), "a" if chip >= 90 else "")
    log = _link(library, target)
    make_ptx = library.get_lto_ptx if library._lto else library.get_asm_str
    return Report(
        registers=max(_figures(log, "registers")),
        spill_bytes=max(_figures(log, "bytes spill stores")),
        local_bytes=max(_figures(log, "bytes stack frame")),
        shared_bytes=max(_figures(log, "bytes smem"), default=0),
        make_ptx=lambda: make_ptx(target),
    )


def _link(library, target):
    """Link to machine code, and return the assembler's statistics."""
    from cuda.core import Linker, LinkerOptions
    from numba.cuda.cudadrv import driver

    gathered = driver._Linker(cc=target, lto=library._lto)
    library._link_all(gathered, target)
    linker = Linker(
        *gathered._object_codes,
        options=LinkerOptions(
            arch=gathered.arch,
            link_time_optimization=library._lto or None,
            max_register_count=library._max_registers,
            no_cache=True,  # Cached links come without statistics.
            ptxas_options=["-v"],
            verbose=True,
        ),
    )
    linker.link("cubin")
    return linker.get_info_log()


def _figures(log, unit):
    return [int(figure) for figure in re.findall(rf"(\d+) {unit}", log)]
