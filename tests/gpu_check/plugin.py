"""Has pytest note each test's start and outcome, and leave out those that have an outcome."""

import faulthandler
import os
import signal
from pathlib import Path

import pytest

from cuprep_kernels.runtime import gpu
from tests.gpu_check.journal import Entry, Journal

START_AGAIN = 75  # an exit status


def pytest_addoption(parser):
    parser.addoption("--journal", type=Path, required=True, help="the file of a gpu-check job")


def pytest_configure(config):
    config.pluginmanager.register(_Keeper(Journal(config.option.journal)))
    # The runner ends a hung test by this signal. Capture would swallow what went to descriptor 2.
    faulthandler.register(signal.SIGTERM, os.dup(2), chain=True)


class _Keeper:
    def __init__(self, journal):
        self.journal, self.reports = journal, []

    def pytest_collectreport(self, report):
        if not report.passed:
            self.journal.add(Entry(report.outcome, report.nodeid, report.longreprtext))

    def pytest_collection_modifyitems(self, config, items):
        done = self.journal.outcomes()
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in done])
        items[:] = [item for item in items if item.nodeid not in done]

    def pytest_runtest_logstart(self, nodeid):
        self.reports = []
        self.journal.add(Entry("started", nodeid))

    def pytest_runtest_logreport(self, report):
        self.reports.append(report)

    def pytest_runtest_logfinish(self, nodeid):
        worst = max(self.reports, key=lambda report: (report.failed, report.skipped))
        properties = dict(self.reports[-1].user_properties)
        self.journal.add(Entry(worst.outcome, nodeid, worst.longreprtext, properties))
        if worst.failed and not _gpu_still_works():
            pytest.exit("CUDA no longer works in this process", START_AGAIN)

    def pytest_sessionfinish(self):
        self.journal.add(Entry("exited", "pytest"))


def _gpu_still_works():
    """After a kernel's illegal access, every CUDA call fails until the process ends."""
    try:
        if gpu.has_started():
            gpu.synchronize()
    except RuntimeError:
        return False
    return True
