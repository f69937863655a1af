"""The cases that start from host data on a GPU machine."""

from dataclasses import replace
from typing import Any

from bench.harness import limits
from bench.harness.comparison import Comparison
from bench.harness.contenders import Work, on_backend
from bench.harness.targets import FASTEST_PEER, Target, Within


def run_from_host(
    compare: Comparison, work: Work, data: Any, *targets: Target, and_back: bool = False
) -> None:
    """On a GPU machine, the `auto` back end on a NumPy array, beside both of its choices."""
    choices = replace(
        work,
        call=on_backend("auto", work.call),
        peers={f"cuprep {backend}": on_backend(backend, work.call) for backend in ("cuda", "cpu")},
        limit=limits.pinned_copy(and_back=and_back),
    )
    compare(choices, data, Within(1.1, FASTEST_PEER), *targets, note="on the host, auto")
