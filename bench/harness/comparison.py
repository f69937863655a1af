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
from bench.harness.contenders import Call, Check, Contender, Work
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
        label = ", ".join(filter(None, [shape_of(X), note, form]))
        case = Case(self.area, work.name, label, size_in_bytes(table))
        reference = cache(partial(work.reference, X, *rest))

        self.enter(case, "cuprep", "subject", work.call, (table, *rest), reference)
        for name, other in (baselines or {}).items():
            self.enter(case, name, "baseline", work.call, as_arguments(other))
        self.enter_limit(case, work, X)
        for name, peer in work.peers.items():
            if Contender.of(peer).takes(table):
                self.enter(case, name, "peer", peer, (table, *rest), reference)
        self.conclude(case, *targets or [Faster(2)], tolerance=work.tolerance)

    def enter(
        self,
        case: Case,
        name: str,
        role: Role,
        call: Call | Contender,
        arguments: tuple[Any, ...] = (),
        reference: Callable[[], Check] | None = None,
        scale: float = 1,
    ) -> Result:
        """Time one contender and add it to the case. `scale` is for a share of the case's data."""
        contender = Contender.of(call)
        scale *= contender.scale_for(arguments[0] if arguments else None)
        result = Result(name, role, scaled=scale != 1)
        case.results.append(result)
        with _noting_failure(result):
            answer = self._measure(result, partial(contender.call, *arguments), scale)
            if contender.remark:
                result.remark = contender.remark(answer)
            elif reference:
                result.error = float(reference()(answer))
        return result

    def enter_limit(self, case: Case, work: Work, X: Any) -> None:
        if work.limit:
            with _noting_failure(Result("the limit", "limit")):
                name, limit = work.limit(X)
                self.enter(case, name, "limit", limit)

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
        rounds = 1 if durations[-1] > self.patience else min(max(rounds, 3), MAX_ROUNDS)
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


def shape_of(X: Any) -> str:
    rows, columns = (*X.shape, 1)[:2]
    for unit, suffix in [(10**6, "M"), (10**3, "k")]:
        if rows >= unit:
            return f"{rows / unit:.3g}{suffix} x {columns}"
    return f"{rows} x {columns}"
