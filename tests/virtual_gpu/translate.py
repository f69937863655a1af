"""Rewrites a kernel's LLVM IR so that it runs on this processor, against the C runtime."""

import itertools
import re
from pathlib import Path

import llvmlite.binding as llvm

from tests.virtual_gpu import contraction

ENTRY = "emu_entry"

# Inline PTX by its opcode: the function that replaces it, and arguments to put before its own.
INLINE_PTX = {
    "cvt.rn.f16x2.f32": "@emu_cvt_f16x2(",
    "cvt.rna.tf32.f32": "@emu_cvt_tf32(",
    "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32": "@emu_mma_sync(i32 0, ",
    "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32": "@emu_mma_sync(i32 1, ",
}
_INLINE_PTX_DECLARATIONS = """
declare i32 @emu_cvt_f16x2(float, float)
declare i32 @emu_cvt_tf32(float)
declare {float, float, float, float} @emu_mma_sync(
    i32, i32, i32, i32, i32, i32, i32, float, float, float, float)
"""
_CHECK_DECLARATIONS = """
declare void @emu_check(ptr, i64, i64, i32)
declare void @emu_memset(ptr, i8, i64, i1)
declare void @emu_memmove(ptr, ptr, i64, i1)
"""
_ACCESS = re.compile(
    r"^ +(?:\S+ = load|store) (?:volatile )?"
    r"(?:<(?P<count>\d+) x )?(?P<kind>i\d+|half|float|double)>?"
    r"(?: <[^>\n]*>| [^,\n]+)?, (?P<pointer>ptr .*), align (?P<alignment>\d+)",
    re.MULTILINE,
)
_FLOAT_BITS = {"half": 16, "float": 32, "double": 64}


def for_host(lowered, machine):
    """A module whose function `ENTRY` runs one thread. Its shared arrays are left undefined."""
    layout = f'target datalayout = "{machine.target_data}"\ntarget triple = "{machine.triple}"\n'
    module = llvm.parse_assembly(layout + Path(__file__).with_name("intrinsics.ll").read_text())
    for text in lowered.library.llvm_strs:
        module.link_in(llvm.parse_assembly(layout + _retarget(text)))
    _optimise(module, lowered.entry_name, machine)
    entry = _entry(module.get_function(lowered.entry_name))
    module = llvm.parse_assembly(_check_accesses(contraction.fused(str(module))) + entry)
    module.verify()
    return module


def _retarget(text):
    from numba.cuda.cudadrv.nvvm import llvm_replace

    text = llvm_replace(text)  # Defines the atomics that Numba builds from compare-and-swap.
    text = re.sub(r'^(target |!nvvm|@"llvm\.used).*', "", text, flags=re.MULTILINE)
    text = re.sub(r"(?:llvm\.nvvm\.|\b__nv_)([\w.]+)", _runtime_name, text)
    text = re.sub(r'\basm [a-z ]*"\s*([^\s";]*)[^"]*", "[^"]*"\s*\(', _ptx_call, text)
    text = re.sub(r"= (addrspace\(3\) global .*) undef", r"= external \1", text)
    # The linker would discard a linkonce function that arrives before its first caller.
    return text.replace("linkonce_odr", "weak_odr") + _INLINE_PTX_DECLARATIONS


def _runtime_name(match):
    return "emu_" + match[1].replace(".", "_")


def _ptx_call(match):
    if match[1] not in INLINE_PTX:
        raise NotImplementedError(f"the emulator has no model of the PTX instruction {match[1]}")
    return INLINE_PTX[match[1]]


def _optimise(module, kernel_name, machine):
    for function in module.functions:
        if not function.is_declaration and function.name != kernel_name:
            function.linkage = "internal"
    options = llvm.create_pipeline_tuning_options(speed_level=1)
    options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = False
    builder = llvm.create_pass_builder(machine, options)
    # Threads never run at once, so atomics can be plain loads and stores, and be checked as such.
    plain = llvm.create_new_module_pass_manager()
    plain.add_lower_atomic_pass()
    plain.run(module, builder)
    builder.getModulePassManager().run(module, builder)
    for variable in module.global_variables:
        variable.linkage = "external"  # The emulator looks up the addresses of constant arrays.


def _check_accesses(text):
    sites = itertools.count()

    def checked(access):
        bits = _FLOAT_BITS.get(access["kind"]) or int(access["kind"][1:])
        size = (int(access["count"] or 1) * bits + 7) // 8
        details = f"i64 {size}, i64 {access['alignment']}, i32 {next(sites)}"
        return f"  call void @emu_check({access['pointer']}, {details})\n{access[0]}"

    text = re.sub(r"call void @llvm\.memset[\w.]+", "call void @emu_memset", text)
    text = re.sub(r"call void @llvm\.mem(cpy|move)[\w.]+", "call void @emu_memmove", text)
    return _ACCESS.sub(checked, text) + _CHECK_DECLARATIONS


def _entry(kernel):
    """A function that calls `kernel` with arguments read from consecutive 8-byte slots."""
    lines, arguments = [f"define void @{ENTRY}(ptr %slots) {{"], []
    for i, argument in enumerate(kernel.arguments):
        lines.append(f"%slot{i} = getelementptr i64, ptr %slots, i64 {i}")
        lines.append(f"%value{i} = load {argument.type}, ptr %slot{i}")
        arguments.append(f"{argument.type} %value{i}")
    lines += [f'call void @"{kernel.name}"({", ".join(arguments)})', "ret void", "}"]
    return "\n".join(lines)
