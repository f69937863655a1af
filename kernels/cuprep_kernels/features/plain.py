from types import ModuleType

import numpy as np

from cuprep_kernels.features import COSINE, DAY, EQUALS, LOG_SCORE, MISSING, SCORE, WEEKDAY
from cuprep_kernels.runtime.arrays import Array, Flag, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.rounding import store

Groups = list[tuple[int, Array, Array, Array]]


def prepare(routes: np.ndarray, constants: np.ndarray, xp: ModuleType) -> Groups:
    """Return each kind with its columns, its places, and its constants as columns."""
    groups = []
    for kind in np.unique(routes[:, 2]).tolist():
        own = routes[:, 2] == kind
        parts = routes[own, 0], routes[own, 1], constants[own].T[:, :, None]
        groups.append((kind, *map(xp.asarray, parts)))
    return groups


def fill(chunk: Matrix, groups: Groups, out: Array) -> Flag:
    failed: Flag = False
    for kind, columns, places, constants in groups:
        if isinstance(chunk.data, tuple):
            x = np.array([chunk.data[j] for j in columns], np.float64)
        else:
            x = chunk.cells.T[columns].astype(np.float64, copy=False)
        xp = namespace(x)
        made = xp.empty(x.shape, out.dtype)
        store(_values(kind, x, *constants).astype(np.float64, copy=False), made)
        out.T[places] = made
        if kind in (SCORE, LOG_SCORE):
            failed = failed | xp.isinf(x).any() | xp.isinf(made).any()
    return failed


def _values(
    kind: int,
    x: Array,
    value: Array,
    centre: Array,
    residue: Array,
    scale: Array,
    knee: Array,
    unit: Array,
) -> Array:
    xp = namespace(x)
    if kind in (MISSING, EQUALS):
        return x != x if kind == MISSING else x == value
    if kind == WEEKDAY:
        return xp.floor((x + centre) / DAY) % 7 == value
    if kind not in (SCORE, LOG_SCORE):
        angle = 2 * np.pi * ((x + centre) / DAY / unit % 1)
        return xp.nan_to_num((xp.cos if kind == COSINE else xp.sin)(angle))
    x = xp.where(x == x, x, value)
    plain = (
        (xp.arcsinh((x - value) / unit) if kind == LOG_SCORE else x) - centre - residue
    ) * scale
    size = xp.abs(plain)
    return xp.where(size > knee, xp.copysign(knee * (2 - knee / size), plain), plain)
