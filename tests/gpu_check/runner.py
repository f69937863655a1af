"""Runs jobs side by side until they end or time is up. A crash or a hang costs one test."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import pytest

from tests.gpu_check.journal import Entry, Journal
from tests.gpu_check.plugin import START_AGAIN

_PYTEST = "-m pytest -p tests.gpu_check.plugin -p no:cacheprovider -q --tb=short"
_CLEAN = pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED
_SECONDS_TO_DIE = 2
_LOG_LINES = 60


@dataclass(frozen=True)
class Job:
    name: str
    arguments: tuple[str, ...]  # pytest's
    tool: tuple[str, ...] = ()  # a command that runs Python, and whose exit status judges it


class Runner:
    """`patience` is the seconds for one test, and `sources` names the version of the code."""

    def __init__(self, folder, patience, sources):
        self.folder, self.patience, self.sources = folder, patience, sources
        self._stop = threading.Event()

    def journal(self, job):
        return Journal(self.folder / f"{job.name}.jsonl")

    def log(self, job):
        return self.folder / f"{job.name}.log"

    def has_ended(self, job):
        """Whether it has run to its end, and with these arguments, which may select tests."""
        return _end_of(job) in self.journal(job).entries()

    def run(self, jobs, seconds, n_workers):
        self.folder.mkdir(parents=True, exist_ok=True)
        self._stop.clear()
        deadline = time.monotonic() + seconds
        with ThreadPoolExecutor(n_workers) as pool:
            try:
                for work in [pool.submit(self._finish, job, deadline) for job in jobs]:
                    work.result()
            finally:
                self._stop.set()  # on an interrupt

    def _finish(self, job, deadline):
        if self.has_ended(job):
            return
        journal = self.journal(job)
        if job.tool:  # An outcome says nothing without the tool's verdict, which was cut off.
            journal.clear()
        while not self._is_time_up(deadline):
            journal.add(Entry("launched", job.name, self.sources))
            status, printed = self._launch(job, deadline)
            if status == "stopped":
                return
            entries = journal.entries()
            has_exited = entries[-1].event == "exited"
            last = entries[-2 if has_exited else -1]
            if last.event == "started":
                journal.add(Entry("hung" if status == "hung" else "crashed", last.name, printed))
            elif status != START_AGAIN:
                if fault := _fault(status, has_exited, bool(journal.failures())):
                    journal.add(Entry(fault, job.name, printed))
                journal.add(_end_of(job))
                print(f"{job.name}: {'FAILED' if journal.failures() else 'ok'}", flush=True)
                return

    def _launch(self, job, deadline):
        """Give the exit status, "hung" or "stopped", and an excerpt of what was printed."""
        journal = self.journal(job)
        options = [f"--journal={journal.path}", "--continue-on-collection-errors", *job.arguments]
        with self.log(job).open("ab+") as log:
            start = log.tell()
            process = subprocess.Popen(
                [*job.tool, sys.executable, *_PYTEST.split(), *options],
                env={**os.environ, "CUPREP_REQUIRE_GPU": "1"},  # or a lost GPU would pass
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            try:
                status = self._watch(process, journal, deadline)
            finally:
                _end(process)
            log.seek(start)
            lines = log.read().decode(errors="replace").splitlines()
        if len(lines) > _LOG_LINES:
            lines[_LOG_LINES // 2 : -_LOG_LINES // 2] = ["..."]
        cause = f"nothing ended in {self.patience:g} s" if status == "hung" else f"status {status}"
        return status, "\n".join([*lines, cause])

    def _watch(self, process, journal, deadline):
        size, changed_at = journal.size(), time.monotonic()
        while process.poll() is None:
            if self._is_time_up(deadline):
                return "stopped"
            if journal.size() != size:
                size, changed_at = journal.size(), time.monotonic()
            elif time.monotonic() > changed_at + self.patience:
                return "hung"
            time.sleep(0.05)
        return process.returncode

    def _is_time_up(self, deadline):
        return self._stop.is_set() or time.monotonic() > deadline


def _fault(status, has_exited, has_failures):
    """What befell a process outside its tests, if anything did."""
    if status == "hung":
        return "hung"
    if not has_exited or status < 0:  # The sanitizer may give 0 for a process that died.
        return "crashed"
    is_explained = status == pytest.ExitCode.TESTS_FAILED and has_failures
    return None if status in _CLEAN or is_explained else "failed"


def _end_of(job):
    return Entry("ended", job.name, " ".join(job.arguments))


def _end(process):
    """End it with all that it started. One that is stuck in the driver may ignore even SIGKILL."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(_SECONDS_TO_DIE)
