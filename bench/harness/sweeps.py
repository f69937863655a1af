"""The cases that every piece of work gets: other containers, other sizes, other back ends."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from bench.harness import limits
from bench.harness.comparison import Comparison, as_arguments
from bench.harness.contenders import Work, on_backend
from bench.harness.tables import FORMS
from bench.harness.targets import FASTEST_PEER, Faster, Target, Within

VARIANTS = [*FORMS, "small", "growth"]


def run_variant(
    compare: Comparison,
    variant: str,
    work: Work,
    make: Callable[[int, int], Any],
    rows: int,
    columns: int,
) -> None:
    """Growth is measured up to `rows`. A quarter of them is enough to compare the forms."""
    if variant == "small":
        compare(replace(work, limit=None), make(150, 4), Faster(1, next(iter(work.peers))))
    elif variant == "growth":
        data, name = as_arguments(make(rows, columns)), "cuprep on a tenth"
        tenth = tuple(part[: len(part) // 10] for part in data)
        alone = replace(work, peers={}, limit=None)
        compare(alone, data, Within(12, name), note="growth", baselines={name: tenth})
    elif variant in ("pandas", "polars"):
        data, name = make(rows // 4, columns), "cuprep on an array"
        compare(work, data, Faster(2), Within(1.5, name), form=variant, baselines={name: data})
    else:
        compare(work, make(rows // 4, columns), form=variant)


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
