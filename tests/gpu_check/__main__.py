"""Run or resume a stage of the checks on a GPU, and write what it found to FOLDER/STAGE.md.

Options that are not listed go to pytest. The exit status is 0 if all passed, 1 if anything failed,
2 if the stage cannot run here, and 3 if nothing failed but more is left.
"""

import argparse
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from tests.gpu_check.runner import Runner
from tests.gpu_check.stages import STAGES, UnavailableError
from tests.gpu_check.summary import Summary

PASSED, FAILED, UNAVAILABLE, UNFINISHED = range(4)
_PROBE = """
import cuprep
from cuprep_kernels.runtime import gpu

cuprep.show_config()
if isinstance(found := gpu.usable(), gpu.NoGpu):
    raise SystemExit(found.reason)
"""
_PROBE_SECONDS = 60


def _parser():
    parser = argparse.ArgumentParser("python -m tests.gpu_check", None, __doc__, allow_abbrev=False)
    add = parser.add_argument
    add("stage", choices=STAGES)
    add("--folder", type=Path, default=Path("build/gpu-check"))
    add("--seconds", type=float, help="the time limit, in place of the stage's own")
    add("--patience", type=float, help="the seconds after which one test counts as hung")
    add("--workers", type=int, default=min(8, os.cpu_count() or 1), help="processes side by side")
    add("--retry", action="store_true", help="also run again what failed")
    add("--fresh", action="store_true", help="discard the stage's earlier results")
    add("--virtual", action="store_true", help="rehearse on the virtual GPU")
    return parser


def _machine():
    """Ask in another process, as a faulty driver may crash or hang."""
    try:
        probe = subprocess.run(
            [sys.executable, "-c", _PROBE], capture_output=True, text=True, timeout=_PROBE_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise UnavailableError(f"CUDA did not start in {_PROBE_SECONDS} s") from None
    if probe.returncode:
        raise UnavailableError(probe.stderr.strip() or f"the probe gave status {probe.returncode}")
    return f"```text\n{probe.stdout}```"


def _sources():
    paths = (p for top in ("engine", "kernels", "tests", "bench") for p in Path(top).rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(paths)))).hexdigest()[:16]


def main(arguments=None):
    started = time.monotonic()
    options, for_pytest = _parser().parse_known_args(arguments)
    stage, name = STAGES[options.stage], options.stage + ("-virtual" if options.virtual else "")
    folder, page = options.folder / name, options.folder / f"{name}.md"
    try:
        machine = (
            "On the virtual GPU. Nothing ran on a real one." if options.virtual else _machine()
        )
        jobs = stage.jobs(folder, "virtual" if options.virtual else "gpu")
    except UnavailableError as error:
        if folder.exists():
            print(f"The stage did not resume: {error}\nIts earlier findings are in {page}")
        else:
            _publish(page, [f"The stage did not run: {error}"], [])
        return UNAVAILABLE

    jobs = [replace(job, arguments=(*job.arguments, *for_pytest)) for job in jobs]
    runner = Runner(folder, options.patience or stage.patience, _sources())
    if options.fresh and folder.exists():
        shutil.rmtree(folder)
    for job in jobs if options.retry else ():
        runner.journal(job).forget_failures()
    seconds = (options.seconds or stage.seconds) - (time.monotonic() - started)
    try:
        runner.run(jobs, seconds, 1 if stage.runs_alone else options.workers)
    finally:
        summary = Summary.of(runner, jobs)
        is_whole = not (summary.jobs_left or summary.is_stale or for_pytest)
        headlines = [*summary.headlines(), *stage.remarks(summary, folder, is_whole)]
        if for_pytest:
            headlines.append(f"pytest was given `{' '.join(for_pytest)}`.")
        _publish(page, headlines, [machine, *summary.details()])
    if summary.failures:
        return FAILED
    return UNFINISHED if summary.jobs_left or not summary.counts["passed"] else PASSED


def _publish(page, headlines, details):
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text("\n\n".join([f"# gpu-check: {page.stem}", *headlines, *details]) + "\n")
    print(*headlines, f"Written to {page}", sep="\n")


if __name__ == "__main__":
    # As for Ctrl-C: end the jobs, and write the page.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    sys.exit(main())
