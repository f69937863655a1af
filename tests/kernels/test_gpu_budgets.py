"""What each public name may cost on a GPU, in counts that need none.

| figure | what is counted | budget |
|---|---|---|
| `columns` | the greatest rise in launches, CuPy calls or syncs from 16 to 64 columns | 0 |
| `classes` | the same, from 2 to 8 classes | 0 |
| `syncs` | waits for the card, less one for each round | 10 |
| `round` | the syncs of a usual round | 1 |
| `passes` | the bytes of all operands, in tables | the case's own |
| `bus` | tables that cross the bus | 0; for a host table, itself and the result |
| `scratch` | peak memory beyond the input and the result, in tables | 1 |

Figures in tables are slopes between n and 2n rows, so that a fixed cost does not count. A longer
table may take more rounds, whose few numbers get 0.05 on the bus: less than an int32 a row.
"""

from functools import partial
from pkgutil import resolve_name
from statistics import median_high

import numpy as np
import pytest

import cuprep
from tests.kernels.budget_cases import CASES, LONG
from tests.kernels.budget_misses import MISSES
from tests.virtual_gpu.costs import measure

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def steps(gpu, case, **shape):
    """The launches, CuPy calls and syncs of one call, and the syncs before each of its rounds."""
    _, call = case.prepare(gpu, min(case.n_rows, max(LONG, case.n_rows // 3)), **shape)
    marks = []
    with pytest.MonkeyPatch.context() as patch:
        if case.each_round:
            function = resolve_name(case.each_round)

            def marked(*arguments):
                marks.append(gpu.counts.syncs)
                return function(*arguments)

            patch.setattr(case.each_round, marked)
        gpu.counts.reset()
        call()
    return np.array([gpu.counts.launches, gpu.counts.calls, gpu.counts.syncs]), marks


def figures_and_budgets(gpu, name):
    case = CASES[name]
    (plain, marks), prepare = steps(gpu, case), partial(case.prepare, gpu)
    costs = measure(gpu, prepare, case.n_rows)
    scratch, room = costs.scratch, 1 + 2 * case.is_on_host
    if scratch > room:  # work in blocks shows only once the table outgrows a block
        with cuprep.config_context(memory_limit=case.n_rows * 16 * 4 * 4):
            scratch = measure(gpu, prepare, case.n_rows).scratch

    found = {
        "columns": (int(max(steps(gpu, case, n_columns=64)[0] - plain)), 0),
        "classes": (int(max(steps(gpu, case, n_classes=8)[0] - plain)), 0),
        "syncs": (int(plain[2]) - len(marks), 10),
        "bus": (round(costs.bus, 2), 2 if case.is_on_host else 0.05 if marks else 0),
        "scratch": (round(scratch, 1), room),
    }
    if case.passes:
        found["passes"] = round(costs.passes, 1), case.passes
    if case.each_round:
        found["round"] = int(median_high(np.diff(marks))), 1
    return found


@pytest.mark.parametrize("name", CASES)
def test_each_call_keeps_its_budgets_but_for_its_listed_misses(virtual_gpu, name):
    found = figures_and_budgets(virtual_gpu, name)
    missed = {what: figure for what, (figure, budget) in found.items() if figure > budget}
    listed, _cause = MISSES.get(name, ({}, ""))
    assert missed == listed


def test_every_miss_is_of_a_case():
    assert set(MISSES) <= set(CASES)
