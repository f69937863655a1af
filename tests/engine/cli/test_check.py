"""`python -m cuprep check` covers every op, and its verdicts can be trusted."""

import re
import sys

import numpy as np
import pytest

from cuprep.__main__ import main
from cuprep.cli import check
from cuprep_kernels.runtime import gpu
from tests.kernels.test_completeness import OPS


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs the command on some ops, and gives its status, its verdicts and all that it printed."""

    def run(*ops):
        monkeypatch.setattr(sys, "argv", ["cuprep", "check"])
        monkeypatch.setattr(check, "CASES", {op: check.CASES[op] for op in ops})
        status, printed = main(), capsys.readouterr().out
        return status, dict(re.findall(r"^  (\w+) +(\w+)", printed, re.MULTILINE)), printed

    return run


@pytest.mark.parametrize("op", OPS)
def test_each_op_folder_is_reached_and_agrees(virtual_gpu, run, op):
    status, verdicts, printed = run(op)
    assert (status, verdicts) == (0, {op: "ok"}), printed


@pytest.mark.parametrize(
    "spoil",
    [lambda x: x + 0.1, lambda x: x * np.nan, lambda x: x + np.inf],
    ids=["off", "nan", "inf"],
)
def test_one_wrong_cell_from_a_kernel_is_caught(virtual_gpu, run, monkeypatch, spoil):
    from cuprep_kernels.fill import cuda

    right = cuda.fill

    def wrong(chunk, values, out):
        overflowed = right(chunk, values, out)
        out[-1:, :1] = spoil(out[-1:, :1])
        return overflowed

    monkeypatch.setattr(cuda, "fill", wrong)
    status, verdicts, printed = run("fill", "moments")
    assert (status, verdicts) == (1, {"fill": "FAILED", "moments": "ok"})
    assert "float32 differs by" in printed


def test_an_error_fails_its_op_and_the_rest_still_run(virtual_gpu, run, monkeypatch):
    monkeypatch.setitem(check.CASES, "fill", lambda sample: 1 / 0)
    status, verdicts, printed = run("fill", "moments")
    assert (status, verdicts) == (1, {"fill": "FAILED", "moments": "ok"})
    assert "ZeroDivisionError" in printed


def test_a_call_that_misses_its_op_fails(virtual_gpu, run, monkeypatch):
    monkeypatch.setitem(check.CASES, "fill", check.CASES["moments"])
    status, _, printed = run("fill")
    assert status == 1
    assert "did not run" in printed


def test_no_gpu_is_said_and_is_no_success(run, monkeypatch):
    monkeypatch.setattr(gpu, "_found", gpu.NoGpu("no NVIDIA driver is installed"))
    status, verdicts, printed = run(*OPS)
    assert (status, verdicts) == (2, {})
    assert "no GPU to check, because no NVIDIA driver is installed" in printed
