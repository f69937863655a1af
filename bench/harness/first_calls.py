"""What a new process pays before its first result."""

import os
import subprocess
import sys

_SETUP = """
import numba, numpy, scipy.linalg, sklearn.base
from cuprep import {name}
from bench.harness.subjects import USUAL, VARIATIONS
from bench.harness.tables import Tables
from {module} import SUBJECTS
(subject,) = (each for each in SUBJECTS if each.name == "{name}")
data = VARIATIONS[USUAL].data(subject, Tables(numpy, {rows} / subject.rows))
"""
ROWS = 5000


def seconds_in_a_new_process(statement: str, setup: str = "", **variables: str) -> float:
    script = f"import timeit; print(timeit.timeit({statement!r}, {setup!r}, number=1))"
    variables |= {"PYTHONPATH": os.pathsep.join(sys.path), "CUPREP_BACKEND": "cpu"}
    command = [sys.executable, "-c", script]
    return float(subprocess.check_output(command, env=os.environ | variables))


def first_call_seconds(module: str, name: str, numba_cache: os.PathLike[str]) -> float:
    """A public name's first call, beyond its imports."""
    setup = _SETUP.format(module=module, name=name, rows=ROWS)
    call = "subject.work.call(*data)"
    return seconds_in_a_new_process(call, setup, NUMBA_CACHE_DIR=os.fspath(numba_cache))
