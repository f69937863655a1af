"""The four stages, whose limits add up to under half an hour."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench import report
from bench.harness.records import Run
from cuprep.cli.check import CASES
from tests.gpu_check.runner import Job
from tests.kernels import workload
from tests.kernels.cuda_kernels import CUDA_MODULES, kernels_in, name_of

_SMOKE = "tests/gpu_check/smoke.py"
_SMOKE_JOBS = 8  # each pays for starting Python and CUDA
_BENCH_RESULTS = "gpu.json"


class UnavailableError(Exception):
    """The machine lacks something that a stage needs."""


@dataclass(frozen=True)
class Stage:
    jobs: Callable  # of the stage's folder and the marker of the tests to run
    seconds: int  # these leave 15 for the start and the summary
    patience: int  # seconds for one test, its compiling included
    remarks: Callable = lambda summary, folder, is_whole: []
    runs_alone: bool = False


def _smoke_jobs(folder, marker):
    """First every kernel, and then each op beside the CPU."""
    jobs = []
    for test, cases in (("launches", workload.PARTS), ("agrees", list(CASES))):
        for i in range(min(_SMOKE_JOBS, len(cases))):
            tests = [f"{_SMOKE}::test_{test}[{case}-{marker}]" for case in cases[i::_SMOKE_JOBS]]
            jobs.append(Job(f"{test}-{i}", tuple(tests)))
    return jobs


def _kernels_reached(summary, folder, is_whole):
    every = set(map(name_of, kernels_in(*CUDA_MODULES)))
    lists = (entry.properties.get("kernels", ()) for entry, _ in summary.outcomes)
    missed = sorted(every.difference(*lists))
    reached = f"{len(every) - len(missed)} of {len(every)} kernels were launched."
    return [reached, *([f"Not launched: {', '.join(missed)}."] if missed else [])]


def _test_jobs(folder, marker):
    """A job for each file, with the kernels' first."""
    paths = sorted(Path("tests").rglob("test_*.py"), key=lambda p: (p.parts[1] != "kernels", p))
    return [
        Job(".".join(path.with_suffix("").parts[1:]), (str(path), "-m", marker))
        for path in paths
        if path.parent.name not in ("gpu_check", "mock_driver")
    ]


def _sanitizer_jobs(folder, marker):
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    program = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=toolkit)
    if not program:
        raise UnavailableError(f"compute-sanitizer is neither on the PATH nor in {toolkit}")
    # The libraries make calls that are meant to fail, as when they ask if a context is current.
    options = "--error-exitcode", "99", "--report-api-errors", "no"
    options += ("--require-cuda-init", "no") if marker == "virtual" else ()
    return [
        Job(
            f"{tool}-{part}",
            (f"{_SMOKE}::test_unpooled[{part}-{marker}]",),
            (program, "--tool", tool, *options),
        )
        for tool in ("memcheck", "racecheck")
        for part in workload.PARTS
    ]


def _bench_jobs(folder, marker):
    if marker != "gpu":
        raise UnavailableError("the virtual GPU's times would mean nothing")
    return [Job("bench", ("bench", "--gpu", "--resume", f"--results={folder / _BENCH_RESULTS}"))]


def _times(summary, folder, is_whole):
    if not (results := folder / _BENCH_RESULTS).exists():
        return []
    run, page = Run.load(results), Path("docs/benchmarks.md")
    remarks = [f"Milliseconds:\n\n```text\n{report.summary(run)}\n```"]
    if is_whole:
        report.write(run, page)
        remarks.append(f"The GPU's section of `{page}` was rewritten.")
    return remarks


STAGES = {
    "smoke": Stage(_smoke_jobs, 105, 90, _kernels_reached),
    "test": Stage(_test_jobs, 455, 150),
    "sanitize": Stage(_sanitizer_jobs, 455, 240, _kernels_reached),
    "bench": Stage(_bench_jobs, 455, 240, _times, runs_alone=True),
}
