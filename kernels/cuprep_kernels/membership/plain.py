from cuprep_kernels.membership import MOST_LIFT
from cuprep_kernels.runtime.arrays import Array, Flag, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import in_blocks


def _weigh(rows: Array, centres: Array, m: float) -> tuple[Array, Array, Array, Array]:
    """Return the gaps from each centre to each row, their squared lengths, and r and t."""
    xp, gaps = namespace(rows), rows - centres[:, None]
    squares = xp.einsum("kij,kij->ki", gaps, gaps)
    least = squares.min(axis=0)
    ratios = xp.where(squares == least, 1.0, least / squares)
    return gaps, squares, ratios, ratios ** (1 / (m - 1))


def partial(chunk: Matrix, centres: Array, m: float) -> Array:
    xp, cells, (k, width) = chunk.xp, chunk.cells, centres.shape
    totals = xp.zeros((k, width + 2))
    for rows in in_blocks(len(cells), centres.size, chunk.backend):
        gaps, squares, ratios, terms = _weigh(cells[rows], centres, m)
        weights = terms * ratios * xp.minimum((k / terms.sum(axis=0)) ** m, MOST_LIFT)
        totals[:, :width] += (weights[:, None] @ gaps)[:, 0]
        totals[:, width] += (weights * squares).sum(axis=1)
        totals[:, width + 1] += weights.sum(axis=1)
    return totals


def share(chunk: Matrix, centres: Array, m: float, out: Array) -> Flag:
    cells, failed = chunk.cells, False
    for rows in in_blocks(len(cells), centres.size, chunk.backend):
        _, squares, _, terms = _weigh(cells[rows], centres, m)
        out[rows] = (terms / terms.sum(axis=0)).T
        failed = ~chunk.xp.isfinite(squares).all() | failed
    return failed
