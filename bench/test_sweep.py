"""Every public name that takes a table, on every variation of one."""

import pytest

from bench.harness import first_calls, sweeps
from bench.harness.records import Case, Result
from bench.harness.subjects import COLD, VARIATIONS
from bench.harness.targets import Under
from bench.works import subjects
from cuprep.base.registry import MODULES as PUBLIC

SUBJECTS = {subject.name: subject for _, subject in subjects()}
MODULES = {subject.name: module for module, subject in subjects()}
NAMES = [  # those that join steps are timed in test_jobs.py, and two others take no table
    name
    for name, module in PUBLIC.items()
    if module.startswith("cuprep.") and not module.startswith("cuprep.compose.")
    if name not in ("accelerate", "to_onnx")
]


def test_no_name_is_left_out():
    assert set(SUBJECTS) == set(NAMES)
    assert all(set(subject.without) <= set(VARIATIONS) for subject in SUBJECTS.values())


@pytest.mark.parametrize(
    "label", VARIATIONS, ids=lambda label: "_".join(label.replace(",", "").split())
)
@pytest.mark.parametrize("name", NAMES)
def test_warm(compare, tables, name, label):
    if reason := SUBJECTS[name].without.get(label):
        pytest.skip(reason)
    sweeps.run_case(compare, tables, SUBJECTS[name], label)


@pytest.mark.parametrize("name", NAMES)
def test_cold(compare, tmp_path, name):
    seconds = first_calls.first_call_seconds(MODULES[name], name, tmp_path)
    result = Result("cuprep", "subject", seconds)
    table = f"{first_calls.ROWS:,} rows"
    compare.conclude(Case(sweeps.AREA, name, table, results=[result], variation=COLD), Under(5))
