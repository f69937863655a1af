import numpy as np

from cuprep_kernels.power import NEAR_ZERO, growth_quotients, growth_series, likelihood_terms
from cuprep_kernels.runtime.arrays import Array, Flag
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.rounding import store


def _logs(chunk: Matrix, table: Array) -> tuple[Array, ...]:
    """Return each ratio, its log, and its power, gain and offset, with a row for each column."""
    xp, x = chunk.xp, chunk.xp.ascontiguousarray(chunk.cells.T, np.float64)
    fields, is_lower = table[1:7, :, None], x < table[0, :, None]
    if is_lower.any():
        fields = table[1:].reshape(2, 6, -1).transpose(1, 0, 2).reshape(6, -1)
        fields = fields.take(is_lower * len(x) + xp.arange(len(x))[:, None], axis=1)
    root, centre, per_unit, *rest = fields
    ratios = (x - root) * per_unit
    return ratios, xp.where(ratios < 0.5, xp.log(ratios), xp.log1p((x - centre) * per_unit)), *rest


def fill(chunk: Matrix, table: Array, out: Array) -> Flag:
    xp, (ratios, logs, power, gain, offset) = chunk.xp, _logs(chunk, table)
    store((offset + gain * xp.where(power == 0, logs, xp.expm1(power * logs) / power)).T, out)
    return ((ratios <= 0) | (ratios == np.inf)).any() | xp.isinf(out).any()


def sums(chunk: Matrix, table: Array) -> Array:
    xp, (ratios, logs, power, gain, _) = chunk.xp, _logs(chunk, table)
    logs = xp.where(is_present := ratios == ratios, logs, 0.0)
    w = power * logs
    is_near, forms = xp.abs(w) < NEAR_ZERO, (growth_series(w), growth_quotients(w, xp.expm1(w)))
    growth = (xp.where(is_near, near, far) for near, far in zip(*forms, strict=True))
    terms = likelihood_terms(is_present, gain * logs, *growth)
    return xp.stack([term.sum(axis=1, dtype=np.float64) for term in terms])
