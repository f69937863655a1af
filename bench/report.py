"""Writes docs/benchmarks.md: `python -m bench.report RESULTS.json`.

A results file holds a CPU run or a GPU run, and replaces that section alone.
"""

import argparse
import itertools
import re
from pathlib import Path

from bench import sweep_report
from bench.harness.records import Case, Result, Run, Verdict

DISAGREEMENT = 1e-3
OUTCOMES = {True: "met", False: "missed", None: "n/a"}

INTRODUCTION = f"""\
# Benchmarks

Written by `python -m bench.report` from the cases in `bench/`, losses included.

- Times are in milliseconds. Tables are C-ordered arrays of float32 (int32 if nominal) unless noted.
- After another contender's time come its ratio to cuprep's (above 1x, cuprep is faster), its extra
  memory and its error. An error above {DISAGREEMENT:g} is marked *disagrees*.
- Memory is the peak beyond input and output, in MB.
- Error is the largest relative difference from a float64 reference, on sampled rows for neighbours.
- The limit is a plain copy, read or matrix product of the same size, timed in the same run. Where a
  target would beat the limit, it becomes "within 1.25x of the limit".
- `~` marks a time scaled from a share of the work, and n/a a peer that was not installed.
"""

_TIMING = (
    "The public call, from the caller's data to the caller's result, after a warm-up. The best of "
    "at least four calls, or of two for calls over a second."
)
METHODS = {
    "CPU": f"{_TIMING} Memory is the growth of the resident set, which misses what an allocator "
    "kept from the warm-up.",
    "GPU": f"{_TIMING} Tables start and end on the device unless noted, and the device is "
    "synchronised before the clock stops. Memory is what CuPy and PyTorch allocate on the device.",
}


def write(run: Run, page: Path) -> None:
    old = page.read_text() if page.exists() else ""
    sections = {part.split()[1]: part for part in re.split(r"(?m)^(?=## )", old)[1:]}
    sections[run.section] = _section(run)
    parts = [INTRODUCTION, *(sections[name] for name in sorted(sections))]
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text("\n\n".join(part.strip() for part in parts) + "\n")


def summary(run: Run) -> str:
    """One line a case, for a terminal."""
    lines = []
    for case in run.cases:
        ours, *others = case.results
        cells = [
            f"{case.work}, {case.variation or case.table}: {_time(ours)}",
            "" if ours.error is None else f"error {ours.error:.0e}",
            ", ".join(f"{other.name} {_time(other)} {other.remark}".strip() for other in others),
            "; ".join(map(_verdict, case.verdicts)).replace("**", ""),
        ]
        lines.append(" | ".join(filter(None, cells)))
    return "\n".join([*lines, _tally(run)])


def _section(run: Run) -> str:
    lines = [f"## {run.section}", "", _tally(run), ""]
    setup = {**run.setup, "Method": METHODS[run.section]}
    lines += [f"- **{name}:** {value}" for name, value in setup.items()]
    if swept := [case for case in run.cases if case.variation]:
        lines += ["", "### The sweep", "", "\n\n".join(sweep_report.section(swept))]
    others = (case for case in run.cases if not case.variation)
    for area, cases in itertools.groupby(others, key=lambda case: case.area):
        lines += ["", f"### {area}", ""]
        lines += ["| work | table | cuprep | memory | error | others | limit | target |"]
        lines += ["|---|---|--:|--:|--:|---|---|---|", *map(_row, cases)]
    return "\n".join(lines)


def _row(case: Case) -> str:
    ours, *others = case.results
    cells = [
        case.work,
        case.table,
        _time(ours),
        "" if ours.extra_bytes is None else f"{ours.extra_bytes / 1e6:.0f}",
        "" if ours.error is None else f"{ours.error:.0e}",
        "<br>".join(_beside(ours, other) for other in others if other.role != "limit"),
        "<br>".join(f"{other.name} {_time(other)}" for other in others if other.role == "limit"),
        "<br>".join(map(_verdict, case.verdicts)),
    ]
    return f"| {' | '.join(cells)} |"


def _beside(ours: Result, other: Result) -> str:
    details = []
    if ours.seconds and other.seconds:
        details.append(f"{_number(other.seconds / ours.seconds)}x")
    if other.role == "peer" and other.extra_bytes is not None:
        details.append(f"{other.extra_bytes / 1e6:.0f} MB")
    if other.error is not None:
        details.append(f"{other.error:.0e}{'' if other.error <= DISAGREEMENT else ' *disagrees*'}")
    if other.remark:
        details.append(other.remark)
    return f"{other.name} {_time(other)}" + (f" ({', '.join(details)})" if details else "")


def _verdict(verdict: Verdict) -> str:
    outcome = "**missed**" if verdict.met is False else OUTCOMES[verdict.met]
    return f"{verdict.target}: {outcome}" + (f" ({verdict.measured})" if verdict.measured else "")


def _tally(run: Run) -> str:
    outcomes = [verdict.met for case in run.cases for verdict in case.verdicts]
    counts = (f"{outcomes.count(met)} {word}" for met, word in OUTCOMES.items())
    return f"Targets: {', '.join(counts)}."


def _time(result: Result) -> str:
    if result.seconds is None:
        return "failed" if result.failure else "n/a"
    milliseconds = ("~" if result.scaled else "") + _number(result.seconds * 1000)
    return f"{milliseconds} (failed its check)" if result.failure else milliseconds


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--page", type=Path, default=Path("docs/benchmarks.md"))
    arguments = parser.parse_args()
    for path in arguments.results:
        write(Run.load(path), arguments.page)
