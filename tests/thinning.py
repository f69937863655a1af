"""Chooses the forms on which `pytest --thin` runs each case of a test.

A case is one choice of all the test's other parameters. Every case runs on some form, and every
value of each parameter meets every form. The choice depends on the names of the test's cases alone.
"""

import zlib
from collections import defaultdict


def redundant(items):
    """The tests that add neither a case, nor a meeting of a value and a form."""
    by_function = defaultdict(list)
    for item in items:
        if hasattr(item, "callspec") and "backend" in item.callspec.params:
            by_function[item.parent, item.originalname].append(item)
    return {item for group in by_function.values() for item in _left_over(group)}


def _left_over(items):
    """Take the tests that add most first, and those that add as much in a scrambled order."""
    scrambled = sorted(items, key=lambda item: zlib.crc32(item.name.encode()))
    left, covered = {item: _covered_by(item) for item in scrambled}, set()
    for enough in range(max(map(len, left.values())), 0, -1):
        for item in list(left):
            if len(left[item] - covered) >= enough:
                covered |= left.pop(item)
    return left


def _covered_by(item):
    form, case = item.callspec.params["backend"], list(item.callspec._idlist)
    case.remove(form)
    return {tuple(case), form, *((position, value, form) for position, value in enumerate(case))}
