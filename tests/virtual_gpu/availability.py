"""Whether this machine can run the virtual GPU."""

import functools
import importlib.util
import os
import shutil
import sys

import pytest


@functools.cache
def obstacle():
    if sys.platform != "linux":
        return "the virtual GPU needs Linux"
    if shutil.which("cc") is None:
        return "the virtual GPU needs a C compiler named cc"
    if importlib.util.find_spec("numba_cuda") is None:
        return "the virtual GPU needs numba-cuda"
    return None


def require():
    """Skip the test or module if the virtual GPU cannot run. In CI, fail instead."""
    if reason := obstacle():
        if os.environ.get("CI"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason, allow_module_level=True)
