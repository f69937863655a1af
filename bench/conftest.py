"""The benchmarks' options and fixtures."""

import datetime
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import cuprep
from bench import report
from bench.harness import sweeps
from bench.harness.comparison import Comparison
from bench.harness.libraries import cp
from bench.harness.machines import N_THREADS, Cpu, Gpu
from bench.harness.records import Case, Run
from bench.harness.tables import Tables

RUN = pytest.StashKey[Run]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--gpu", action="store_true", help="run the GPU cases instead of the CPU's")
    parser.addoption("--scale", type=float, default=1.0, help="multiply every table's rows by this")
    parser.addoption("--results", type=Path, help="the JSON file to write, for bench.report")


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
def record(pytestconfig: pytest.Config, machine: Cpu) -> Callable[[Case], None]:
    """Adds a case to the run and saves it at once, so a run that is cut short keeps its results."""
    options = pytestconfig.option
    command = "make gpu-bench" if options.gpu else "make bench"
    if options.keyword or options.scale != 1:
        command += f' BENCH_ARGS="--scale={options.scale:g} -k {options.keyword!r}"'
    setup = {
        "Hardware": machine.hardware(),
        "CPU threads": str(N_THREADS),
        "Versions": machine.versions(),
        "Date": datetime.date.today().isoformat(),
        "Command": f"`{command}`",
    }
    run = pytestconfig.stash[RUN] = Run(machine.section, setup)

    def add(case: Case) -> None:
        run.cases.append(case)
        if options.results:
            run.save(options.results)

    return add


@pytest.fixture
def compare(
    request: pytest.FixtureRequest, benchmark: Any, machine: Cpu, record: Callable[[Case], None]
) -> Iterator[Comparison]:
    area = request.path.stem.removeprefix("test_").capitalize()
    machine.release()
    with cuprep.config_context(backend=machine.backend, progress=False):
        yield Comparison(benchmark, machine, area, min(request.config.option.scale, 1), record)


@pytest.fixture(params=sweeps.VARIANTS)
def sweep(request: pytest.FixtureRequest, compare: Comparison) -> Callable[..., None]:
    """`sweep(work, make, rows, columns)`: one case for each form, a small one, and growth."""
    if request.param in ("pandas", "polars"):
        pytest.importorskip(request.param)
    return partial(sweeps.run_variant, compare, request.param)


@pytest.fixture
def from_host(compare: Comparison) -> Callable[..., None]:
    return partial(sweeps.run_from_host, compare)


@pytest.fixture
def tables(request: pytest.FixtureRequest) -> Tables:
    """Tables on the GPU for its cases, except for those that start from the host."""
    on_device = request.config.option.gpu and "from_host" not in request.fixturenames
    return Tables(cp if on_device else np, request.config.option.scale)
