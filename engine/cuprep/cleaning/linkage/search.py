"""The sorted neighbourhood method: each record meets those that follow it in some order."""

import operator
from collections.abc import Iterator, Sequence

import numpy as np

from cuprep.cleaning.linkage.evidence import Evidence
from cuprep.cleaning.linkage.field import Field
from cuprep.cleaning.linkage.records import sorted_by
from cuprep.cleaning.linkage.texts import Texts
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, spans
from cuprep_kernels.runtime.pool import fold

_MAX_KEYS = 8
_FEW_KEYS = 3  # up to here, text is sorted from its end as well
_TIE_BREAKERS = 2  # columns
_PAIRS_ON_CPU = 2**16
_PAIRS_ON_GPU = 2**22
_ROUNDING = 1e-2  # in a float32 sum of weights


def default_keys(fields: Sequence[Field]) -> Iterator[list[Array]]:
    """Each of the most distinctive columns, with the next ones to break its ties."""
    fields = fields[:_MAX_KEYS]
    for at, field in enumerate(fields):
        others = [other.codes for other in (*fields[at + 1 :], *fields[:at])][:_TIE_BREAKERS]
        yield [field.codes, *others]
        if isinstance(field, Texts) and len(fields) <= _FEW_KEYS:
            yield [field.backwards(), *others]


def search(
    evidence: Evidence, keys: Sequence[Sequence[Array]], window: int, least: float
) -> tuple[Array, Array, Array]:
    """Pairs of records within a window whose log odds are at least `least`, and those odds."""
    xp, n = evidence.fields[0].xp, len(evidence.fields[0].codes)
    on_gpu = is_on_gpu(evidence.fields[0].codes)
    at_once, threads = (_PAIRS_ON_GPU, 1) if on_gpu else (_PAIRS_ON_CPU, n)
    if window >= n - 1:  # any one order holds all pairs
        window, keys = n - 1, keys[:1]
    orders = [sorted_by(key).astype(np.int32) for key in keys]

    def candidates(piece: tuple[Array, slice]) -> list[Array]:
        order, span = piece
        rows = order[span.start : span.stop + window]
        ahead = xp.arange(1, window + 1)[:, None] + xp.arange(span.stop - span.start)
        bounds = evidence.at_best(rows, xp.minimum(ahead, len(rows) - 1))
        step, place = xp.nonzero((bounds >= least - _ROUNDING) & (ahead < len(rows)))
        a, b = rows[place], rows[place + step + 1]
        return [xp.minimum(a, b).astype(np.int64) * n + xp.maximum(a, b)]

    pieces = [(order, span) for order in orders for span in spans(n, max(at_once // window, 1))]
    pairs = xp.sort(xp.concatenate(fold(candidates, operator.iadd, pieces, threads)))
    pairs = xp.concatenate([pairs[:1], pairs[1:][xp.diff(pairs) != 0]]) if len(pairs) else pairs

    def judged(span: slice) -> list[Array]:
        return [evidence.log_odds(pairs[span] // n, pairs[span] % n)]

    step = max(at_once * 16 // max(len(evidence.fields), 16), 1)
    parts = fold(judged, operator.iadd, spans(len(pairs), step), threads) if len(pairs) else []
    odds = xp.concatenate([xp.zeros(0), *parts])
    pairs, odds = pairs[odds >= least], odds[odds >= least]
    return pairs // n, pairs % n, odds
