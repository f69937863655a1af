"""The pairs worth comparing: neighbours in some order, by rare tokens, or as vectors."""

import operator
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from cuprep.cleaning.linkage.evidence import MatchScorer
from cuprep.cleaning.linkage.field import Field
from cuprep.cleaning.linkage.grams import sharing_rare_tokens
from cuprep.cleaning.linkage.orders import sorted_by
from cuprep.cleaning.linkage.shares import Compared
from cuprep.cleaning.linkage.texts import Phrases, Texts
from cuprep.cleaning.linkage.vectors import Vectors
from cuprep_kernels.runtime.arrays import Array, namespace, spans
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.transfer import to_host

_MAX_KEYS = 8
_FEW_KEYS = 3  # up to here, text is sorted from its end as well
_TIE_BREAKERS = 2  # columns, at least
_PAIRS_ON_CPU = 2**16
_PAIRS_ON_GPU = 2**22
_BATCH = 16  # times as many pairs are bounded before the few that pass are judged
_ROUNDING = 1e-2  # in a float32 sum of weights


def default_keys(fields: Sequence[Field]) -> Iterator[list[Array]]:
    """Each of the most distinctive columns, with the next ones to break its ties.

    Prose is left to its rare tokens.
    """
    for at, field in enumerate(fields[:_MAX_KEYS]):
        if isinstance(field, Phrases) and field.is_prose:
            continue
        others: list[Array] = []
        n_tied = len(field.codes) * field.chance_of_tie
        for other in (*fields[at + 1 :], *fields[:at]):
            if len(others) >= _TIE_BREAKERS and n_tied < 1:
                break
            others.append(other.codes)
            n_tied *= other.chance_of_tie
        yield [field.codes, *others]
        if type(field) is Texts and len(fields) <= _FEW_KEYS:
            yield [field.backwards(), *others]


def _alike(fields: Sequence[Field], sides: Array | None, k: int) -> Iterator[tuple[Array, Array]]:
    """Pairs that need be neighbours in no order."""
    kind = Texts if len(fields) <= _FEW_KEYS else Phrases
    if texts := [(x.grams, x.codes) for x in fields[:_MAX_KEYS] if isinstance(x, kind)]:
        yield sharing_rare_tokens(texts, sides, k)
    yield from (field.candidates() for field in fields if isinstance(field, Vectors))


def search(
    evidence: MatchScorer,
    keys: Sequence[Sequence[Array]],
    window: int,
    least: float,
    sides: Array | None = None,
) -> Compared:
    """On the host, the pairs that are alike, and those in a window with evidence of `least`.

    Given `keys`, only their windows are searched. With `sides`, a pair has a record of each.
    """
    fields = evidence.fields
    xp, n = fields[0].xp, len(fields[0].codes)
    at_once, threads = (_PAIRS_ON_CPU, n) if xp is np else (_PAIRS_ON_GPU, 1)
    step = max(at_once * _BATCH // max(len(fields), _BATCH), 1)
    window = min(window, n - 1)
    known = xp.full(1, n * n)  # pairs as a * n + b, in order, and then an end mark
    none = len(fields), 0
    found = [Compared(known[:0], known[:0], xp.zeros(none, np.uint8), xp.zeros(none, np.float32))]

    def compared(least: float, pairs: Array) -> list[Compared]:
        pairs = pairs[known[xp.searchsorted(known, pairs)] != pairs]
        if sides is not None:
            pairs = pairs[sides[pairs // n] != sides[pairs % n]]
        parts = (pairs[at] for at in spans(len(pairs), step))
        return [evidence.compare(part // n, part % n, least) for part in parts]

    def in_windows(order: Array, batch: slice) -> list[Compared]:
        rows = order[batch.start : batch.stop + window]
        pieces = spans(batch.stop - batch.start, max(at_once // window, 1))
        passed = [_candidates(evidence, rows, at, window, least) for at in pieces]
        return compared(least, xp.concatenate(passed))

    def keep(new: list[Compared]) -> Array:
        found.extend(new)
        return xp.sort(xp.concatenate([known, *(part.a * n + part.b for part in new)]))

    for a, b in () if keys else _alike(fields, sides, window):
        if len(pairs := xp.unique(xp.minimum(a, b) * n + xp.maximum(a, b))):
            pieces = [pairs[at] for at in spans(len(pairs), at_once)]
            known = keep(fold(partial(compared, -np.inf), operator.iadd, pieces, threads))
    # One order may hold all pairs.
    for key in islice(keys or default_keys(fields), 1 if window == n - 1 else None):
        batches = spans(n, max(_BATCH * at_once // window, 1))
        known = keep(fold(partial(in_windows, sorted_by(key)), operator.iadd, batches, threads))
    return Compared(
        *(to_host(xp.concatenate(parts, axis=-1)) for parts in zip(*found, strict=True))
    )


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
