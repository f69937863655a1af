"""`pytest -p tests.mock_driver.plugin` repeats the virtual GPU's work on the real libraries.

A test fails if they would have done otherwise. The mock computes nothing, so cuprep finds it only
in the tests that ask for `mock_gpu`.
"""

import pytest

from cuprep_kernels.runtime import gpu
from tests.mock_driver import library
from tests.virtual_gpu import availability


class Findings:
    def __init__(self):
        self.calls, self.launches = set(), set()
        self.differences = {}

    def compare(self, form, virtual, real, is_launch=False):
        """Note a difference. To raise here would let the code under test catch it."""
        (self.launches if is_launch else self.calls).add(form)
        if virtual != real:
            self.differences.setdefault(form, f"  virtual: {virtual}\n  real:    {real}")


findings = Findings()


def pytest_addoption(parser):
    parser.addoption("--nvrtc", action="store_true", help="compile CuPy's kernels in every test")


def pytest_configure(config):
    if reason := availability.obstacle():
        raise pytest.UsageError(reason)
    library.driver()
    from tests.mock_driver import blanks, calls, launches

    monkeypatch = pytest.MonkeyPatch()
    config.add_cleanup(monkeypatch.undo)
    monkeypatch.setattr(gpu, "_found", gpu.NoGpu("no NVIDIA driver is installed"))
    blanks.replace_libraries(monkeypatch)
    calls.mirror(monkeypatch, findings)
    launches.mirror(monkeypatch, findings)


@pytest.fixture(autouse=True)
def _cupys_compiler(request):
    from tests.mock_driver import blanks

    with pytest.MonkeyPatch.context() as monkeypatch:
        if not request.config.option.nvrtc and "mock_gpu" not in request.fixturenames:
            blanks.replace_compiler(monkeypatch)
        yield


@pytest.fixture
def mock_gpu(monkeypatch):
    """What cuprep's own probe finds on the mock driver."""
    monkeypatch.setattr(gpu, "_found", None)
    return gpu.current()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        result = yield
    finally:
        differences, findings.differences = findings.differences, {}
    if differences:
        listed = "\n".join(f"{form}\n{both}" for form, both in differences.items())
        pytest.fail(f"the real libraries differ from the virtual GPU in\n{listed}", pytrace=False)
    return result


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(
        f"Repeated on the mock driver: {len(findings.calls)} forms of CuPy's calls, "
        f"and {len(findings.launches)} of cuprep's kernels."
    )
