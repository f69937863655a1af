"""The sweep's part of docs/benchmarks.md: a row for each name, a column for each variation."""

from collections.abc import Callable, Iterable, Iterator

from bench.harness.records import Case, Result
from bench.harness.subjects import COLD, LARGE, USUAL, VARIATIONS
from bench.harness.sweeps import ON_A_TENTH, ON_AN_ARRAY
from bench.harness.targets import LIMIT, NAMESAKE

N_WORST = 20

INTRODUCTION = """\
Every public name that takes a table, called as users most often call it, on each variation below.
Gaps, labels, codes and text are made from the same numbers. An empty cell is a variation that does
not apply; `bench/works/` gives each reason. A peer that is slow and far behind is timed on every
11th or 101st row and scaled linearly, which flatters one whose work grows faster.\
"""

Grid = dict[str, dict[str, Case]]


def section(cases: Iterable[Case]) -> Iterator[str]:
    grid: Grid = {}
    for case in cases:
        grid.setdefault(case.work, {})[case.variation] = case
    yield INTRODUCTION
    yield table(["variation", "table"], ([x, v.meaning] for x, v in VARIATIONS.items()))
    yield "#### Beside the fastest peer"
    yield (
        "The peer's time over cuprep's. The target is 2, or 1 on 150 rows. **Bold** misses it, and "
        "* meets it by coming within 1.25x of the limit."
    )
    yield _matrix(grid, _beside_fastest)
    yield f"#### The {N_WORST} worst ratios"
    yield table(["name", "variation", "table", "cuprep", "peer", "ratio"], _worst(grid))
    yield "#### Drop-ins beside their namesakes"
    yield "The namesake's time over cuprep's. **Bold** is a loss."
    yield _matrix(grid, _beside_namesake)
    yield "#### Times, growth and memory"
    yield (
        "Growth is the time on ten times the rows over the usual time, and memory is a share of "
        "that larger input. A frame's time is over that of the same cells in an array. The first "
        "call is in seconds, in a new process with an empty Numba cache. **Bold** misses a target."
    )
    heads = ["name", "usual table", "ms", "peers", "growth", "memory", "pandas", "polars", COLD]
    yield table(heads, (_costs(name, row) for name, row in grid.items() if USUAL in row))


def table(heads: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])


def _matrix(grid: Grid, cell: Callable[[Case], str]) -> str:
    rows = (
        [name, *(cell(row[label]) if label in row else "" for label in VARIATIONS)]
        for name, row in grid.items()
    )
    return table(["name", *VARIATIONS], (row for row in rows if any(row[1:])))


def _fastest_peer(case: Case) -> Result | None:
    peers = [r for r in case.results if r.role == "peer" and r.seconds and not r.failure]
    return min(peers, key=lambda peer: peer.seconds, default=None)


def _ratio(case: Case) -> float | None:
    ours, peer = case.results[0], _fastest_peer(case)
    return peer.seconds / ours.seconds if peer and ours.seconds else None


def _beside_fastest(case: Case) -> str:
    if (ratio := _ratio(case)) is None:
        return "n/a"
    verdict = case.verdicts[0]
    return _marked(ratio, verdict.met) + "\\*" * bool(verdict.met and LIMIT in verdict.target)


def _beside_namesake(case: Case) -> str:
    verdict = next((v for v in case.verdicts if NAMESAKE in v.target), None)
    if verdict is None:
        return ""
    return _marked(float(verdict.measured[:-1]), verdict.met) if verdict.measured else "n/a"


def _worst(grid: Grid) -> Iterator[list[str]]:
    cases = [case for row in grid.values() for case in row.values() if _ratio(case)]
    for case in sorted(cases, key=_ratio)[:N_WORST]:
        ours, peer = case.results[0], _fastest_peer(case)
        times = [_milliseconds(ours), f"{peer.name} {_milliseconds(peer)}"]
        yield [case.work, case.variation, case.table, *times, _marked(_ratio(case))]


def _costs(name: str, row: dict[str, Case]) -> list[str]:
    results = [result for case in row.values() for result in case.results]
    peers = dict.fromkeys(result.name for result in results if result.role == "peer")
    return [
        name,
        row[USUAL].table,
        _milliseconds(row[USUAL].results[0]),
        ", ".join(peers),
        _over(row.get(LARGE), ON_A_TENTH),
        _memory(row.get(LARGE)),
        *(_over(row.get(library), ON_AN_ARRAY) for library in ("pandas", "polars")),
        _marked(row[COLD].results[0].seconds, row[COLD].verdicts[0].met) if COLD in row else "",
    ]


def _over(case: Case | None, baseline: str) -> str:
    if case is None:
        return ""
    ours, theirs = case.results[0], next(r for r in case.results if r.name == baseline)
    if not (ours.seconds and theirs.seconds):
        return "n/a"
    return _marked(ours.seconds / theirs.seconds, _is_met(case, baseline))


def _memory(case: Case | None) -> str:
    if case is None or case.results[0].extra_bytes is None:
        return ""
    share = f"{case.results[0].extra_bytes / case.input_bytes:.0%}"
    return share if _is_met(case, "memory") else f"**{share}**"


def _is_met(case: Case, subject: str) -> bool:
    return all(verdict.met is not False for verdict in case.verdicts if subject in verdict.target)


def _milliseconds(result: Result) -> str:
    return "failed" if result.seconds is None else _marked(result.seconds * 1000)


def _marked(value: float, met: bool | None = True) -> str:
    text = f"{value:,.0f}" if value >= 10 else f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"
    return f"**{text}**" if met is False else text
