"""What each public name may cost on a GPU, in counts that need none.

| figure | what is counted | budget |
|---|---|---|
| `columns` | the greatest rise in launches, CuPy calls or syncs from 16 to 64 columns | 0 |
| `classes` | the same, from 2 to 8 classes | 0 |
| `syncs` | waits for the card, with two rounds where a method has rounds | 10, and 1 a round |
| `round` | the syncs of one more round | 1 |
| `passes` | the bytes of all operands, in tables | the case's own |
| `bus` | tables that cross the bus | 0; for a host table, itself and the result |
| `scratch` | peak memory beyond the input and the result, in tables | 1 |

Figures in tables are slopes between n and 2n rows, so that a fixed cost does not count.
"""

from dataclasses import replace
from functools import partial

import pytest

import cuprep
from tests.kernels.budget_cases import CASES, LONG, ROUNDS
from tests.kernels.budget_misses import MISSES
from tests.virtual_gpu.costs import measure

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def steps(gpu, case, **shape):
    """The launches, CuPy calls and syncs of one call."""
    _, call = case.prepare(gpu, min(case.n_rows, LONG), **shape)
    gpu.counts.reset()
    call()
    return gpu.counts.launches, gpu.counts.calls, gpu.counts.syncs


def figures_and_budgets(gpu, name):
    case = CASES[name]
    plain, prepare = steps(gpu, case), partial(case.prepare, gpu)
    costs = measure(gpu, prepare, case.n_rows)
    scratch, room = costs.scratch, 1 + 2 * case.is_on_host
    if scratch > room:  # work in blocks shows only once the table outgrows a block
        with cuprep.config_context(memory_limit=case.n_rows * 16 * 4 * 4):
            scratch = measure(gpu, prepare, case.n_rows).scratch

    def growth(**shape):
        return max(more - few for more, few in zip(steps(gpu, case, **shape), plain, strict=True))

    found = {
        "columns": (growth(n_columns=64), 0),
        "classes": (growth(n_classes=8), 0),
        "syncs": (plain[2], 10 + 2 * (name in ROUNDS)),
        "bus": (round(costs.bus, 2), 2 * case.is_on_host),
        "scratch": (round(scratch, 1), room),
    }
    if case.passes:
        found["passes"] = round(costs.passes, 1), case.passes
    if name in ROUNDS:
        found["round"] = steps(gpu, replace(case, run=ROUNDS[name](3)))[2] - plain[2], 1
    return found


@pytest.mark.parametrize("name", CASES)
def test_each_call_keeps_its_budgets_but_for_its_listed_misses(virtual_gpu, name):
    found = figures_and_budgets(virtual_gpu, name)
    missed = {what: figure for what, (figure, budget) in found.items() if figure > budget}
    listed, _cause = MISSES.get(name, ({}, ""))
    assert missed == listed


def test_every_miss_is_of_a_case():
    assert set(MISSES) <= set(CASES)
