"""Chooses the tests that `pytest --thin` leaves out, from the parameters in each file alone.

`--thin=forms` runs every test on every form of `backend`, and every case of its other parameters on
at least one. Each value of each parameter meets every form.

The marker `rotates("x")` asks for less: each value of `x` runs, and each case of the other
parameters runs with one of them. Each public name still meets every form somewhere in the file.
The values of `x` must be strings or have a `__name__`.

`--thin=cases` is for a second run, under another setting. It runs every test with each value of
its parameters, but not with every combination.
"""

import zlib
from collections import defaultdict


def _of_forms(item):
    test, arguments = item.originalname, item.callspec.params
    marker, form = item.get_closest_marker("rotates"), arguments.get("backend")
    axis = marker.args[0] if marker else "backend"
    if axis not in arguments:
        return {item.name}
    case = list(item.callspec._idlist)
    case.remove(turn := getattr(arguments[axis], "__name__", arguments[axis]))
    covered = {(test, tuple(case)), (test, turn), (test, form)}
    if marker:
        name = arguments["entry"].name if "entry" in arguments else arguments.get("name")
        return covered | {(name, form)}
    return covered | {(test, *value, form) for value in enumerate(case)}


def _of_cases(item):
    return {(item.originalname, *value) for value in enumerate(item.callspec._idlist)}


COVERAGE = {"forms": _of_forms, "cases": _of_cases}


def redundant(items, way):
    """The tests that cover nothing more than the others do."""
    by_file = defaultdict(dict)
    for item in sorted(items, key=lambda item: zlib.crc32(item.name.encode())):
        if hasattr(item, "callspec"):
            by_file[item.path][item] = COVERAGE[way](item)
    return {item for coverage in by_file.values() for item in _left_over(coverage)}


def _left_over(coverage):
    """Take the tests that add most first, until none adds anything."""
    left, covered = dict(coverage), set()
    for enough in range(max(map(len, left.values())), 0, -1):
        for item in list(left):
            if len(left[item] - covered) >= enough:
                covered |= left.pop(item)
    return left
