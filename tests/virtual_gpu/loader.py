"""Turns a kernel into machine code in this process, linked to the C runtime."""

import ctypes
import functools
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np

from tests.virtual_gpu import compiler, translate

_GAP = 4096  # around each shared array, so that overrunning one does not reach the next


@dataclass(frozen=True)
class Program:
    entry: int
    shared: list  # the start and end address of each shared array
    constants: list  # likewise
    needs_tensor_cores: bool
    owners: list  # of the memory at all these addresses


@functools.cache
def runtime():
    sources = sorted(Path(__file__).parent.glob("*.c"))
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "runtime.so")
        # A fortified longjmp refuses to change stacks, and so does a shadow stack.
        flags = ["-O2", "-shared", "-fPIC", "-U_FORTIFY_SOURCE", "-fcf-protection=none"]
        subprocess.run(["cc", *flags, *sources, "-lm", "-o", library], check=True)
        return ctypes.PyDLL(library)  # Keeping the GIL lets only one launch run at a time.


@functools.cache
def load(kernel, argtypes):
    machine = _host_machine()
    module = translate.for_host(compiler.lower(kernel, argtypes), machine)
    for function in module.functions:
        if function.is_declaration and not function.name.startswith("llvm."):
            llvm.add_symbol(function.name, _address_of(function.name))

    engine = llvm.create_mcjit_compiler(module, machine)
    owners, shared, constant_sizes = [engine], [], {}
    for variable in module.global_variables:
        size = machine.target_data.get_abi_size(variable.global_value_type)
        if not variable.is_declaration:
            constant_sizes[variable.name] = size
        elif size:
            memory, start = _allocate(size, int(re.search(r"align (\d+)", str(variable))[1]))
            engine.add_global_mapping(variable, start)
            owners.append(memory)
            shared += [start, start + size]
        else:
            raise NotImplementedError("the emulator has no model of dynamic shared memory")
    engine.finalize_object()

    constants = []
    for name, size in constant_sizes.items():
        start = engine.get_global_value_address(name)
        constants += [start, start + size]
    entry = engine.get_function_address(translate.ENTRY)
    return Program(entry, shared, constants, compiler.needs_tensor_cores(kernel, argtypes), owners)


def _host_machine():
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(),
        features=llvm.get_host_cpu_features().flatten(),
        opt=1,
        jit=True,
    )


def _address_of(name):
    """A function of the runtime or, failing that, its namesake in the C library."""
    for candidate in (name, name.removeprefix("emu_")):
        if hasattr(runtime(), candidate):
            return ctypes.cast(runtime()[candidate], ctypes.c_void_p).value
    raise NotImplementedError(f"the emulator has no model of {name.removeprefix('emu_')}")


def _allocate(size, alignment):
    """Memory, and an address in it that is no better aligned than the kernel asked for."""
    memory = np.empty(size + 2 * _GAP + 2 * alignment, np.uint8)
    start = memory.ctypes.data + _GAP
    return memory, start + (alignment - start) % (2 * alignment)
