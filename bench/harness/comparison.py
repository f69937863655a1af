"""Runs a case: times each contender, checks its answer, and judges the targets."""

import copy
import math
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import pytest

from bench.harness.arrays import size_in_bytes
from bench.harness.contenders import Call, Contender, Work
from bench.harness.machines import Cpu
from bench.harness.records import Case, Result, Role
from bench.harness.tables import FORMS
from bench.harness.targets import Faster, Target

PAUSE_SECONDS = 0.15  # BLAS, OpenMP and TBB workers spin for a while after their last job
TIMING_SECONDS = 0.2
MAX_ROUNDS = 200


@dataclass
class Comparison:
    """The `compare` fixture."""

    benchmark: Any
    machine: Cpu
    area: str
    patience: float
    """Shortens the pauses and the timing, for a run on smaller tables."""
    record: Callable[[Case], None]

    def __call__(
        self,
        work: Work,
        data: Any,
        *targets: Target,
        note: str = "",
        form: str | None = None,
        baselines: Mapping[str, Any] | None = None,
    ) -> None:
        """Compare on `data`: an array, or a tuple of arguments that starts with one.

        The default target is twice the fastest peer. Contenders get the array in the given `form`.
        `baselines` names other data to time cuprep on, for a target to refer to.
        """
        X, *rest = as_arguments(data)
        table = FORMS[form](X) if form else X
        X = table if form == "float64" else X
        label = ", ".join(filter(None, [_shape(X), note, form]))
        case = Case(self.area, work.name, label, size_in_bytes(table))
        reference = cache(partial(work.reference, X, *rest))

        def enter(name: str, role: Role, call: Call | Contender, *arguments: Any) -> None:
            contender = call if isinstance(call, Contender) else Contender(call)
            result = Result(name, role, scaled=contender.scale != 1)
            case.results.append(result)
            with _noting_failure(result):
                answer = self._measure(result, partial(contender.call, *arguments), contender.scale)
                if contender.remark:
                    result.remark = contender.remark(answer)
                elif role in ("subject", "peer"):
                    result.error = float(reference()(answer))

        enter("cuprep", "subject", work.call, table, *rest)
        for name, other in (baselines or {}).items():
            enter(name, "baseline", work.call, *as_arguments(other))
        if work.limit:
            with _noting_failure(Result("the limit", "limit")):
                name, limit = work.limit(X)
                enter(name, "limit", limit)
        for name, peer in work.peers.items():
            enter(name, "peer", peer, table, *rest)
        self.conclude(case, *targets or [Faster(2)], tolerance=work.tolerance)

    def conclude(self, case: Case, *targets: Target, tolerance: float = 0) -> None:
        """Record the case. A missed target is only reported; a wrong answer of ours fails."""
        ours = [result for result in case.results if result.name.startswith("cuprep")]
        for result in ours:
            if result.error is not None and not result.error <= tolerance:
                result.failure = f"an error of {result.error:.1e}, above {tolerance:.0e}"
        case.verdicts = [target.judge(case) for target in targets]
        self.record(case)
        if failures := [f"{result.name}: {result.failure}" for result in ours if result.failure]:
            pytest.fail("\n".join(failures), pytrace=False)

    def _measure(self, result: Result, call: Call, scale: float) -> Any:
        """Warm up, watch one call's memory, then time the rounds. Gives the last answer."""
        answers: list[Any] = []  # held here so that an answer is freed off the clock
        durations: list[float] = []

        def run() -> None:
            start = time.perf_counter()
            answers.append(call())
            self.machine.synchronize()
            durations.append(time.perf_counter() - start)

        self.machine.release()
        time.sleep(PAUSE_SECONDS * self.patience)
        run()
        answers.clear()
        peak = self.machine.peak_bytes(run)
        if peak is not None and scale == 1:
            result.extra_bytes = max(peak - size_in_bytes(answers[0]), 0)

        rounds = math.ceil(TIMING_SECONDS * self.patience / durations[-1])
        rounds = 1 if durations[-1] > 1 else min(max(rounds, 3), MAX_ROUNDS)
        self._fixture_for(result.name).pedantic(run, setup=answers.clear, rounds=rounds)
        result.seconds = min(durations[1:]) * scale
        return answers[0]

    def _fixture_for(self, name: str) -> Any:
        """pytest-benchmark's fixture serves one call, so each contender gets a copy."""
        fixture = copy.copy(self.benchmark)
        fixture.group = fixture.name
        fixture.name, fixture.fullname = name, f"{fixture.fullname}::{name}"
        return fixture


def as_arguments(data: Any) -> tuple[Any, ...]:
    return data if isinstance(data, tuple) else (data,)


@contextmanager
def _noting_failure(result: Result) -> Iterator[None]:
    """Whatever goes wrong with one contender, the others still get their turn."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, ModuleNotFoundError) or result.name.startswith("cuprep"):
            result.failure = f"{type(error).__name__}: {error}"
            origin = "".join(traceback.format_exception(error, limit=-6))
            warnings.warn(f"{result.name} failed\n{origin}", stacklevel=1)


def _shape(X: Any) -> str:
    rows, columns = X.shape
    for unit, suffix in [(10**6, "M"), (10**3, "k")]:
        if rows >= unit:
            return f"{rows / unit:.3g}{suffix} x {columns}"
    return f"{rows} x {columns}"
