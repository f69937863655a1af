"""The sorted neighbourhood method: each record meets those that follow it in some order."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from cuprep.cleaning.linkage.evidence import MatchScorer
from cuprep.cleaning.linkage.field import Field
from cuprep.cleaning.linkage.records import sorted_by
from cuprep.cleaning.linkage.texts import Texts
from cuprep_kernels.runtime.arrays import Array, namespace, spans
from cuprep_kernels.runtime.pool import fold

_MAX_KEYS = 8
_FEW_KEYS = 3  # up to here, text is sorted from its end as well
_TIE_BREAKERS = 2  # columns, at least
_PAIRS_ON_CPU = 2**16
_PAIRS_ON_GPU = 2**22
_BATCH = 16  # times as many pairs are bounded before the few that pass are judged
_ROUNDING = 1e-2  # in a float32 sum of weights


def default_keys(fields: Sequence[Field]) -> Iterator[list[Array]]:
    """Each of the most distinctive columns, with the next ones to break its ties."""
    for at, field in enumerate(fields[:_MAX_KEYS]):
        others: list[Array] = []
        n_tied = len(field.codes) * field.chance_of_tie
        for other in (*fields[at + 1 :], *fields[:at]):
            if len(others) >= _TIE_BREAKERS and n_tied < 1:
                break
            others.append(other.codes)
            n_tied *= other.chance_of_tie
        yield [field.codes, *others]
        if isinstance(field, Texts) and len(fields) <= _FEW_KEYS:
            yield [field.backwards(), *others]


def search(
    evidence: MatchScorer, keys: Iterable[Sequence[Array]], window: int, least: float
) -> tuple[Array, Array, Array]:
    """Pairs of records within a window whose log odds are at least `least`, and those odds."""
    xp, n = evidence.fields[0].xp, len(evidence.fields[0].codes)
    at_once, threads = (_PAIRS_ON_CPU, n) if xp is np else (_PAIRS_ON_GPU, 1)
    window = min(window, n - 1)
    pairs, odds = xp.full(1, n * n), xp.zeros(1)  # as a * n + b, in order, and then an end mark

    def matches(order: Array, batch: slice) -> list[tuple[Array, Array]]:
        rows = order[batch.start : batch.stop + window]
        pieces = spans(batch.stop - batch.start, max(at_once // window, 1))
        new = xp.concatenate([_candidates(evidence, rows, at, window, least) for at in pieces])
        new = new[pairs[xp.searchsorted(pairs, new)] != new]
        step = max(at_once * _BATCH // max(len(evidence.fields), _BATCH), 1)
        parts = (new[at] for at in spans(len(new), step))
        judged = ((part, *evidence.matches(part // n, part % n, least)) for part in parts)
        return [(part[kept], found) for part, kept, found in judged]

    for key in islice(keys, 1 if window == n - 1 else None):  # one order may hold all pairs
        batches = spans(n, max(_BATCH * at_once // window, 1))
        found = fold(partial(matches, sorted_by(key)), operator.iadd, batches, threads)
        pairs, odds = (xp.concatenate(parts) for parts in zip((pairs, odds), *found, strict=True))
        order = xp.argsort(pairs)
        pairs, odds = pairs[order], odds[order]
    return pairs[:-1] // n, pairs[:-1] % n, odds[:-1]


def _candidates(
    evidence: MatchScorer, rows: Array, span: slice, window: int, least: float
) -> Array:
    """The pairs that start in this span of `rows`, and that their bound does not rule out."""
    xp, n = namespace(rows), len(evidence.fields[0].codes)
    rows = rows[span.start : span.stop + window]
    ahead = xp.arange(1, window + 1)[:, None] + xp.arange(span.stop - span.start)
    bounds = evidence.at_best(rows, xp.minimum(ahead, len(rows) - 1))
    step, place = xp.nonzero((bounds >= least - _ROUNDING) & (ahead < len(rows)))
    a, b = rows[place], rows[place + step + 1]
    return xp.minimum(a, b) * n + xp.maximum(a, b)
