from itertools import product
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from tests.thinning import redundant

FORMS, NAMES, LAYOUTS = ["cpu", "numpy", "virtual"], list("ABCDEFG"), ["rows", "columns"]


def kept(way, tests=("test",), rotates=None, **axes):
    """The test's name and the parameters' values, for each test that still runs."""
    items = {}
    for test, values in product(tests, product(*axes.values())):
        callspec = SimpleNamespace(params=dict(zip(axes, values, strict=True)), _idlist=values)
        item = Mock(originalname=test, callspec=callspec, path=Path("test_file.py"))
        item.name = f"{test}{values}"
        item.get_closest_marker.return_value = rotates and pytest.mark.rotates(rotates)
        items[item] = (test, *values)
    return {items[item] for item in items.keys() - redundant(items, way)}


def pairs(runs, i, j):
    return {(run[i], run[j]) for run in runs}


def test_every_case_runs_and_every_value_meets_every_form():
    runs = kept("forms", backend=FORMS, name=NAMES, layout=LAYOUTS)
    assert pairs(runs, 2, 3) == set(product(NAMES, LAYOUTS))
    assert pairs(runs, 1, 2) == set(product(FORMS, NAMES))
    assert pairs(runs, 1, 3) == set(product(FORMS, LAYOUTS))
    assert len(runs) == len(FORMS) * len(NAMES)


def test_tests_that_rotate_share_the_meetings_of_names_and_forms():
    runs = kept("forms", "wxyz", "backend", backend=FORMS, name=NAMES)
    assert pairs(runs, 0, 2) == set(product("wxyz", NAMES))
    assert pairs(runs, 0, 1) == set(product("wxyz", FORMS))
    assert pairs(runs, 1, 2) == set(product(FORMS, NAMES))
    assert len(runs) < 2 * 4 * len(NAMES)


def test_any_parameter_can_rotate():
    _, names, layouts = zip(
        *kept("forms", rotates="layout", name=NAMES, layout=LAYOUTS), strict=True
    )
    assert (sorted(names), set(layouts)) == (NAMES, set(LAYOUTS))


def test_a_test_with_no_forms_loses_cases_only_in_a_second_run():
    assert len(kept("forms", name=NAMES, layout=LAYOUTS)) == len(NAMES) * len(LAYOUTS)
    _, names, layouts = zip(*kept("cases", name=NAMES, layout=LAYOUTS), strict=True)
    assert (sorted(names), set(layouts)) == (NAMES, set(LAYOUTS))
