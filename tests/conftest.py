"""Fixtures and settings for all tests.

Environment variables:
    CUPREP_REQUIRE_GPU=1        fail the tests that need a real GPU if there is none
    CUPREP_FLIP_THREAD_ORDER=1  run each test's emulated threads in the opposite order
    CUPREP_TEST_DATA=<folder>   where the real data sets are
    CUPREP_TEST_HUGE=1          also run the CPU tests of more than 2**31 cells (18 GB)
    CI                          fail, rather than skip, if the virtual GPU cannot run
"""

import gc
import os
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from tests import thinning
from tests.virtual_gpu import availability

ROOT = Path(__file__).resolve().parents[1]
MARKERS = {
    "cpu": "runs on the CPU, in a form that is forced",
    "virtual": "runs on the virtual GPU",
    "gpu": "needs a real GPU, and is deselected if there is none",
    "rotates(parameter)": "under --thin, each case runs with one of this parameter's values",
}
# The `backend` fixture's parameters, each with its marker and whether ops take their plain form.
BACKENDS = {
    "cpu": ("cpu", False),
    "numpy": ("cpu", True),
    "virtual": ("virtual", False),
    "virtual_plain": ("virtual", True),
    "gpu": ("gpu", False),
    "gpu_plain": ("gpu", True),
}


settings.register_profile(
    "cuprep",
    database=None,
    deadline=None,
    derandomize=True,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("cuprep")


def _is_on(variable):
    return os.environ.get(variable) == "1"


def _why_no_gpu():
    from cuprep_kernels.runtime import gpu

    found = gpu.usable()
    return found.reason if isinstance(found, gpu.NoGpu) else None


def pytest_addoption(parser):
    parser.addoption("--thin", choices=thinning.COVERAGE, help="see tests/thinning.py")


def pytest_configure(config):
    gc.set_threshold(20_000)  # Collecting tests and compiling kernels make many objects that last.
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


def pytest_itemcollected(item):
    fixtures = getattr(item, "fixturenames", ())
    is_self_test = item.path.parent.name == "virtual_gpu" and "backend" not in fixtures
    if is_self_test or "virtual_gpu" in fixtures:
        item.add_marker("virtual")
    if item.path.parent.name == "contracts" and item.path.name != "test_same_results.py":
        item.add_marker(pytest.mark.rotates("backend"))


def pytest_ignore_collect(collection_path, config):
    lacks_driver = not config.pluginmanager.has_plugin("tests.mock_driver.plugin")
    return (lacks_driver and collection_path.name == "mock_driver") or None


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    """Thin before `-m` and `-k` select, so that runs of different parts make up one whole."""
    if config.option.thin:
        on_host = [item for item in items if not item.get_closest_marker("gpu")]
        _deselect(config, items, thinning.redundant(on_host, config.option.thin))
    yield
    on_gpu = {item for item in items if item.get_closest_marker("gpu")}
    if on_gpu and not _is_on("CUPREP_REQUIRE_GPU") and _why_no_gpu():
        _deselect(config, items, on_gpu)


def _deselect(config, items, unwanted):
    config.hook.pytest_deselected(items=list(unwanted))
    items[:] = [item for item in items if item not in unwanted]


def pytest_runtest_logstart():
    """Hide what has lasted from the garbage collector, so that it scans only this test's work."""
    gc.collect()
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("virtual"):
        availability.require()
    if item.get_closest_marker("gpu") and (reason := _why_no_gpu()):
        pytest.fail(f"this test needs a GPU, but {reason}", pytrace=False)


def _selected(name):
    from cuprep_kernels.runtime.settings import config_context

    return config_context(backend=name)


@pytest.fixture
def virtual_gpu(request):
    """The CUDA back end on the virtual GPU. Half of all tests run their threads in reverse."""
    from tests.virtual_gpu.backends import VirtualBackend

    availability.require()
    odd = zlib.crc32(request.node.nodeid.encode()) % 2 == 1
    with pytest.MonkeyPatch.context() as monkeypatch:
        virtual = VirtualBackend(monkeypatch)
        virtual.set_thread_order(reverse=odd != _is_on("CUPREP_FLIP_THREAD_ORDER"))
        with _selected("cuda"):
            yield virtual


@pytest.fixture
def cpu_kernels():
    """The CPU's kernels, however small the table."""
    with _selected("numba"):
        yield


@pytest.fixture(
    params=[
        pytest.param(name, marks=getattr(pytest.mark, marker))
        for name, (marker, _) in BACKENDS.items()
    ]
)
def backend(request):
    """The CPU, the virtual GPU and a real GPU in turn, each with kernels and in plain form."""
    from cuprep_kernels.runtime import gpu
    from tests.virtual_gpu.backends import CpuBackend, CudaBackend

    processor, is_plain = BACKENDS[request.param]
    if processor == "virtual":
        chosen = request.getfixturevalue("virtual_gpu")
    else:
        chosen = CpuBackend(is_plain) if processor == "cpu" else CudaBackend(gpu.current())
    with pytest.MonkeyPatch.context() as monkeypatch, _selected(chosen.setting):
        if is_plain and processor != "cpu":
            chosen.lose_compiler(monkeypatch)
        yield chosen


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data sets, which are too large for the repository."""
    folder = Path(os.environ.get("CUPREP_TEST_DATA") or ROOT.parent / "shared" / "data")
    if not folder.is_dir():
        pytest.skip(f"no data sets at {folder}; set CUPREP_TEST_DATA")
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(0)
