"""One case of the sweep: a public name on a variation of its table, beside its peers."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from bench.harness.arrays import size_in_bytes
from bench.harness.comparison import Comparison, shape_of
from bench.harness.contenders import Contender
from bench.harness.records import Case
from bench.harness.subjects import LARGE, USUAL, VARIATIONS, Subject, Variation
from bench.harness.tables import Tables
from bench.harness.targets import Faster, Lean, NoSlower, Target, Within

AREA = "Sweep"
ON_AN_ARRAY, ON_A_TENTH = "cuprep on an array", "cuprep on a tenth"
PATIENCE = 0.25
SLOW_SECONDS = 0.05
"""A peer that takes this long on a share of the rows, and is far behind, gets no more of them."""
FEWEST_ROWS = 1000


def run_case(compare: Comparison, tables: Tables, subject: Subject, label: str) -> None:
    compare = replace(compare, patience=compare.patience * PATIENCE)
    variation, work = VARIATIONS[label], subject.work
    arrays = variation.data(subject, tables)
    data = variation.in_form(arrays)
    case = Case(AREA, subject.name, shape_of(arrays[0]), size_in_bytes(data), variation=label)
    reference = cache(partial(work.reference, *arrays))
    ours = compare.enter(case, "cuprep", "subject", work.call, data, reference)

    is_small = label.startswith("150")
    targets: list[Target] = [Faster(1 if is_small else 2)]
    if subject.namesake:
        targets.append(NoSlower(subject.namesake))
    if label in ("pandas", "polars"):
        compare.enter(case, ON_AN_ARRAY, "baseline", work.call, arrays)
        targets.append(Within(1.5, ON_AN_ARRAY))
    if label == LARGE:
        tenth = VARIATIONS[USUAL].data(subject, tables)
        compare.enter(case, ON_A_TENTH, "baseline", work.call, tenth)
        targets += [] if subject.searches else [Within(12, ON_A_TENTH)]
        targets += [Lean()] if subject.column_wise else []
    if not is_small:
        compare.enter_limit(case, work, arrays[0])
    for name, call in work.peers.items():
        if (peer := Contender.of(call)).takes(data[0]):
            share, scale = _share_for(peer, variation, arrays, ours.seconds or 0) or (data, 1)
            compare.enter(case, name, "peer", peer, share, scale=scale)
    compare.conclude(case, *targets, tolerance=work.tolerance)


def _share_for(
    peer: Contender, variation: Variation, arrays: tuple[Any, ...], ours: float
) -> tuple[tuple[Any, ...], float] | None:
    """The rows that a slow peer is timed on, and the factor on its time.

    That is linear, which flatters a peer whose work grows faster.
    """
    n_rows = len(arrays[0])
    for step in (101, 11):  # primes, to keep clear of any pattern in the labels
        if n_rows < 0.9 * step * FEWEST_ROWS:
            continue
        rows = tuple(x[::step].copy() if _has_rows(x, n_rows) else x for x in arrays)
        share, scale = variation.in_form(rows), n_rows / len(rows[0])
        needed = max(SLOW_SECONDS, 4 * ours / scale / peer.scale_for(share[0]))
        with suppress(Exception):  # the whole table will show what is wrong
            if all(_seconds(peer, share) > needed for _ in range(2)):
                return share, scale
    return None


def _has_rows(argument: Any, n_rows: int) -> bool:
    return getattr(argument, "shape", ())[:1] == (n_rows,)


def _seconds(peer: Contender, data: tuple[Any, ...]) -> float:
    start = time.perf_counter()
    peer.call(*data)
    return time.perf_counter() - start
