"""Runs a script or a module as Python would, under `accelerate`."""

import runpy
import sys
from pathlib import Path

import cuprep


def run_program(program: str, arguments: list[str], is_module: bool) -> int:
    """Run it as `__main__`, with these arguments."""
    cuprep.accelerate()
    sys.argv = [program, *arguments]
    if is_module:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(Path(program).resolve().parent)
        runpy.run_path(program, run_name="__main__")
    return 0
