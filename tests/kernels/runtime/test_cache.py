"""The cache of compiled kernels never serves an old or a damaged one, and never stops a call."""

import errno
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numba
import pytest

import cuprep_kernels
from cuprep_kernels.runtime import cache, progress

KERNEL = """
from cuprep_kernels.runtime.jit import {decorator}

@{decorator}
def double(x):
    return 2 * x
"""


@pytest.fixture
def load(monkeypatch, tmp_path):
    """Return a function that gives a kernel as a new process would find it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def load(decorator="cpu_kernel"):
        (source := tmp_path / "doubling.py").write_text(KERNEL.format(decorator=decorator))
        spec = importlib.util.spec_from_file_location("doubling", source)
        monkeypatch.setitem(sys.modules, "doubling", importlib.util.module_from_spec(spec))
        spec.loader.exec_module(sys.modules["doubling"])
        return sys.modules["doubling"].double

    return load


def is_compiled(kernel, x=3):
    assert kernel(x) == 2 * x
    return not kernel.stats.cache_hits


def cache_files(folder):
    return sorted(folder.rglob("*.nb[ci]"))


def test_a_new_helper_in_another_file_takes_effect_and_leaves_no_old_file(tmp_path):
    package = tmp_path / "cuprep_kernels"
    source = Path(cuprep_kernels.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "user.py").write_text(
        "from cuprep_kernels.helper import answer\n"
        "from cuprep_kernels.runtime.jit import cpu_kernel\n"
        "kernel = cpu_kernel(lambda: answer())\n"
    )

    def run(answer):
        (package / "helper.py").write_text(
            "from cuprep_kernels.runtime.compiler import shared\n"
            f"answer = shared(lambda: {answer})\n"
        )
        code = "from cuprep_kernels.user import kernel as k; print(k(), len(k.stats.cache_hits))"
        command, settings = [sys.executable, "-B", "-c", code], {"NUMBA_CACHE_DIR": ""}
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | settings).split()

    assert [run(1), run(1)] == [[b"1", b"0"], [b"1", b"1"]]
    (package / "__pycache__" / "user.renamed-9.py312.nbi").touch()  # as Numba itself writes them
    assert run(2) == [b"2", b"0"]
    assert len(cache_files(package)) == 1


def test_only_compiling_counts_towards_the_notice(load, monkeypatch):
    events = []
    for name in ("start", "stop"):
        monkeypatch.setattr(progress.compiling, name, lambda name=name: events.append(name))
    assert [is_compiled(load()), is_compiled(load())] == [True, False]
    assert events == ["start", "stop"]


def test_each_signature_is_compiled_once(load):
    assert [is_compiled(load(), x) for x in (3, 0.5, 3, 0.5)] == [True, True, False, False]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:],
        lambda data: bytes(len(data)),
    ],
    ids=["empty", "truncated", "one bit", "zeros"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(load, tmp_path, damage):
    assert is_compiled(load())
    (path,) = cache_files(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    assert [is_compiled(load()), is_compiled(load())] == [True, False]


def test_a_full_disk_gives_a_result_and_keeps_no_part_of_a_file(load, monkeypatch, tmp_path):
    def write_bytes(path, data):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    assert is_compiled(load())
    assert cache_files(tmp_path) == []


def test_a_disk_that_is_or_becomes_read_only_gives_a_result(load, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    loaded_before = load()
    monkeypatch.setattr(os, "makedirs", refuse)
    assert is_compiled(loaded_before)
    assert is_compiled(load())


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK), (numba, "__version__", "0.0.1")],
    ids=["bounds checks", "Numba's release"],
)
def test_a_kernel_that_was_compiled_otherwise_is_not_used(load, monkeypatch, owner, name, value):
    assert is_compiled(load())
    monkeypatch.setattr(owner, name, value)
    assert is_compiled(load())


def test_a_process_that_was_upgraded_while_it_ran_saves_nothing(load, monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "hash_sources", lambda: "another release")
    assert is_compiled(load())
    assert cache_files(tmp_path) == []


def test_cuda_kernels_are_kept_in_the_same_way(virtual_gpu, load, monkeypatch, tmp_path):
    """Loading machine code needs a driver, so a name stands for it."""
    from numba.cuda import dispatcher

    codegen = SimpleNamespace(magic_tuple=lambda: (13, (9, 0)))
    context = SimpleNamespace(refresh=lambda: None, codegen=lambda: codegen)
    compiled = SimpleNamespace(codegen=codegen, _reduce_states=lambda: {"code": "old"})
    monkeypatch.setattr(dispatcher._Kernel, "_rebuild", lambda code: code)

    def found():
        return load("gpu_kernel")._cache.load_overload((numba.int64,), context)

    load("gpu_kernel")._cache.save_overload((numba.int64,), compiled)
    assert found() == "old"
    with monkeypatch.context() as upgraded:
        upgraded.setattr(cache, "SOURCES", "another release")
        assert found() is None
    (path,) = cache_files(tmp_path)
    path.write_bytes(path.read_bytes()[:-1])
    assert found() is None
