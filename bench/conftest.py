"""The benchmarks' options and fixtures."""

import datetime
import gc
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import cuprep
from bench import report
from bench.harness.comparison import Comparison
from bench.harness.from_host import run_from_host
from bench.harness.libraries import cp
from bench.harness.machines import N_THREADS, Cpu, Gpu
from bench.harness.records import Case, Run
from bench.harness.tables import Tables

SAVING_SECONDS = 5
RUN = pytest.StashKey[Run]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--gpu", action="store_true", help="run the GPU cases instead of the CPU's")
    parser.addoption("--scale", type=float, default=1.0, help="multiply every table's rows by this")
    parser.addoption("--results", type=Path, help="the JSON file to write, for bench.report")
    parser.addoption("--resume", action="store_true", help="add to that file, after every case")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    gpu = config.option.gpu
    items[:] = [item for item in items if bool(item.get_closest_marker("gpu")) == gpu]


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if RUN in config.stash:
        terminalreporter.section("milliseconds")
        terminalreporter.write_line(report.summary(config.stash[RUN]))


@pytest.fixture(scope="session")
def machine(pytestconfig: pytest.Config) -> Cpu:
    return Gpu() if pytestconfig.option.gpu else Cpu()


@pytest.fixture(scope="session")
def record(pytestconfig: pytest.Config, machine: Cpu) -> Iterator[Callable[[Case], None]]:
    """Adds a case to the run. That is saved as it goes, so one cut short keeps its results."""
    options = pytestconfig.option
    command = "make gpu-bench" if options.gpu else "make bench"
    if options.keyword or options.scale != 1:
        variable = "GPU_ARGS" if options.gpu else "BENCH_ARGS"
        command += f' {variable}="--scale={options.scale:g} -k {options.keyword!r}"'
    setup = {
        "Hardware": machine.hardware(),
        "CPU threads": str(N_THREADS),
        "Versions": machine.versions(),
        "Date": datetime.date.today().isoformat(),
        "Command": f"`{command}`",
    }
    run = pytestconfig.stash[RUN] = Run(machine.section, setup)

    if options.resume and options.results.exists():
        run.cases = Run.load(options.results).cases
    saved_at = 0.0

    def add(case: Case) -> None:
        nonlocal saved_at
        if options.resume:  # a test that was cut short runs again from its first case
            run.cases = [other for other in run.cases if _key(other) != _key(case)]
        run.cases.append(case)
        if options.results and (options.resume or time.monotonic() > saved_at + SAVING_SECONDS):
            run.save(options.results)
            saved_at = time.monotonic()

    yield add
    if options.results:
        run.save(options.results)


def _key(case: Case) -> tuple[str, ...]:
    return case.area, case.work, case.table, case.variation


@pytest.fixture
def compare(
    request: pytest.FixtureRequest, benchmark: Any, machine: Cpu, record: Callable[[Case], None]
) -> Iterator[Comparison]:
    area = request.path.stem.removeprefix("test_").capitalize()
    machine.release()
    gc.freeze()  # so that collecting between contenders passes over the loaded libraries
    with cuprep.config_context(backend=machine.backend, progress=False):
        yield Comparison(benchmark, machine, area, min(request.config.option.scale, 1), record)


@pytest.fixture
def from_host(compare: Comparison) -> Callable[..., None]:
    return partial(run_from_host, compare)


@pytest.fixture
def tables(request: pytest.FixtureRequest) -> Tables:
    """Tables on the GPU for its cases, except for those that start from the host."""
    on_device = request.config.option.gpu and "from_host" not in request.fixturenames
    return Tables(cp if on_device else np, request.config.option.scale)
