"""`show_config`: what was found, what is used and why."""

import os
import platform
from importlib import metadata

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.compiler import why_no_numba
from cuprep_kernels.runtime.forms import SMALL_TABLE
from cuprep_kernels.runtime.memory import format_bytes, working_bytes
from cuprep_kernels.runtime.settings import get_config, keeps_to_cpu, thread_count

_PACKAGES = "cuprep numpy numba scipy scikit-learn narwhals cupy-cuda12x cupy-cuda13x numba-cuda"


def show_config() -> None:
    """Print the hardware and libraries found, and the back end in use with the reason.

    Unless the back end is set to keep to the CPU, this looks for a GPU, which starts CUDA.
    """
    settings = get_config()
    found = gpu.NoGpu("not looked for") if keeps_to_cpu() else gpu.probe()
    usable = found if keeps_to_cpu() else gpu.usable(settings["device"])
    lines = {
        "back end": _choice(settings["backend"], usable, settings["device"]),
        "CPU form": _cpu_form(settings["backend"]),
        "GPU": found.reason if isinstance(found, gpu.NoGpu) else _cards(found),
        **({} if isinstance(found, gpu.NoGpu) else {"GPU, sparse": _sparse(found)}),
        "CPU": f"{platform.machine()}, {thread_count()} of {os.cpu_count()} cores in use",
        "working memory": f"{format_bytes(working_bytes('cpu'))} on the host",
        "settings": ", ".join(f"{name}={value!r}" for name, value in settings.items()),
        "versions": ", ".join([f"Python {platform.python_version()}", *_versions()]),
    }
    print("\n".join(f"{label:<16}{text}" for label, text in lines.items()))


def _choice(backend: str, found: gpu.Gpu | gpu.NoGpu, device: int | None) -> str:
    if keeps_to_cpu():
        return f"{backend}, as set"
    if isinstance(found, gpu.NoGpu):
        outcome = "cpu" if backend == "auto" else "none: cuda is set, and every op will fail"
        return f"{outcome}, because {found.reason}"
    if lack := gpu.why_no_kernels(device):
        where = "cuda, as set" if backend == "cuda" else "cuda for GPU data, else cpu"
        return f"{where}; the GPU runs plain CuPy, because {lack.reason}"
    if backend == "cuda":
        return "cuda, as set"
    return "cuda for GPU data and for host data whose work outweighs the transfer, else cpu"


def _cpu_form(backend: str) -> str:
    if backend == "numpy":
        return "NumPy, as set"
    if reason := why_no_numba():
        return f"{'none' if backend == 'numba' else 'NumPy'}, because {reason}"
    if backend == "numba":
        return "Numba's kernels, as set"
    return f"NumPy up to {SMALL_TABLE:,} cells, and Numba's kernels for larger work"


def _cards(found: gpu.Gpu) -> str:
    runtime = found.xp.cuda.runtime
    cards = [runtime.getDeviceProperties(i) for i in range(runtime.getDeviceCount())]
    return ", ".join(f"{i}: {card['name'].decode()}" for i, card in enumerate(cards))


def _sparse(found: gpu.Gpu) -> str:
    try:
        _ = found.sparse
    except ImportError as error:
        return str(error)
    return "cuSPARSE loads"


def _versions() -> list[str]:
    found = [p for name in _PACKAGES.split() for p in metadata.distributions(name=name)]
    return list(dict.fromkeys(f"{package.name} {package.version}" for package in found))
