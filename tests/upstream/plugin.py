"""Runs the namesakes' own installed tests under `accelerate`: `make test-upstream`.

A test counts if it calls a swapped class. It may fail only if `differences.py` lists it. The
share that passes leaves out those of the array API, of private names and of exact wording.
"""

import inspect
import re
from collections import Counter

import pytest

import cuprep
from cuprep.accelerated import NAMESAKES, proxy
from tests.upstream.differences import DIFFERENCES, LEFT_OUT

_SWAPPED = re.compile(rf"\b({'|'.join(name for names in NAMESAKES.values() for name in names)})\b")
_outcomes, _calls = Counter(), Counter()

cuprep.accelerate()


def _reason(item, table):
    return next((why for why, names in table.items() if item.originalname in names.split()), None)


def pytest_collection_modifyitems(items):
    def may_count(item):
        arguments = repr(getattr(getattr(item, "callspec", None), "params", ""))
        return _SWAPPED.search(inspect.getsource(item.function) + arguments)

    items[:] = [x for x in items if may_count(x) and "array_api" not in x.name]


@pytest.fixture(autouse=True)
def _count_calls(request, monkeypatch):
    call = proxy.Proxy._call

    def counted(*arguments, **options):
        _calls[request.node] += 1
        return call(*arguments, **options)

    monkeypatch.setattr(proxy.Proxy, "_call", counted)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call" and _calls[item] and not report.skipped:
        left_out, difference = _reason(item, LEFT_OUT), _reason(item, DIFFERENCES)
        _outcomes["left out" if left_out else report.outcome] += 1
        if report.failed and (left_out or difference):
            report.outcome, report.wasxfail = "skipped", left_out or difference
    return report


def pytest_terminal_summary(terminalreporter):
    share = _outcomes["passed"] / max(_outcomes["passed"] + _outcomes["failed"], 1)
    terminalreporter.write_line(f"{share:.1%} of the tests that count pass: {dict(_outcomes)}")
