import numpy as np

from cuprep_kernels.repeats import EqualPairs, Words, cell_hash
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks


def _canonical(part: Words, rows: slice | Array) -> Array:
    xp, words = namespace(part.cells), part.cells[rows].astype(np.uint64)
    sizes = words & part.magnitude
    return xp.where(sizes > part.infinity, part.magnitude, words * (sizes != 0))


def hash_rows(parts: list[Words], salts: list[Array]) -> Array:
    hashes = namespace(salts[0]).zeros(len(parts[0].cells), np.uint64)
    for part, salt in zip(parts, salts, strict=True):
        for rows in in_blocks(len(part.cells), part.cells.shape[1], backend_of(hashes)):
            hashes[rows] += cell_hash(_canonical(part, rows), salt).sum(axis=1)
    return hashes


def link(hashes: Array) -> EqualPairs:
    """Pair each row with the last one that has its hash, which a stable sort puts next to it."""
    xp = namespace(hashes)
    order, previous = xp.argsort(hashes, kind="stable"), xp.full(len(hashes), -1, np.int32)
    ordered = hashes[order]
    previous[order[1:]] = xp.where(ordered[1:] == ordered[:-1], order[:-1], -1)
    later = xp.flatnonzero(previous >= 0)
    return EqualPairs(later.astype(np.int32), previous[later])


def any_differ(parts: list[Words], pairs: EqualPairs) -> bool:
    later, earlier = pairs
    return any(
        (_canonical(part, later[some]) != _canonical(part, earlier[some])).any()
        for part in parts
        for some in in_blocks(len(later), part.cells.shape[1], backend_of(later))
    )
