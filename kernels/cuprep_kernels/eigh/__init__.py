"""Eigenvalues and eigenvectors of a scatter matrix, the small ones as accurate as the large."""

from types import ModuleType

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.together import to_host_together
from cuprep_kernels.runtime.transfer import to_host

# A plain solver errs by about 1e-16 of the largest value, so it serves down to this share of it.
PLAIN_RANGE = 1e-8


@op
def eigh(kernels: ModuleType, matrix: Array, n_wanted: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the largest eigenvalues, falling and never negative, and their vectors as rows.

    Both are host arrays, since they are fitted state.
    """
    values, vectors = to_host_together(*kernels.largest(matrix, n_wanted))
    if values[-1] < PLAIN_RANGE * values[0] and _is_graded(matrix):
        values, vectors = to_host_together(*(x[:n_wanted] for x in _by_factor(kernels, matrix)))
    return np.maximum(values, 0), fix_signs(vectors)


def _is_graded(matrix: Array) -> bool:
    diagonal = to_host(matrix.diagonal())
    return bool(diagonal[diagonal > 0].min() < 1e-4 * diagonal.max())


def _by_factor(kernels: ModuleType, matrix: Array) -> tuple[Array, Array]:
    """Take the SVD of a square root, which spans half as many orders of magnitude.

    The root comes from the correlations, so each column of it is accurate at its own scale.
    Putting the large columns first keeps the SVD from mixing them into the small ones.
    """
    xp = namespace(matrix)
    order = xp.argsort(-matrix.diagonal())
    spread = xp.sqrt(matrix.diagonal())[order]
    unit = xp.where(spread > 0, spread, 1.0)
    correlations = matrix[order][:, order] / unit / unit[:, None]
    values, vectors = kernels.largest(correlations, len(matrix))
    root = xp.sqrt(xp.maximum(values, 0.0))[:, None] * vectors * spread
    singular, axes = kernels.right_singular(xp.linalg.qr(root, "r"))
    return singular**2, axes[:, xp.argsort(order)]


@op
def eigh_of_square(kernels: ModuleType, rows: Array) -> tuple[np.ndarray, np.ndarray]:
    """Return `eigh(rows.T @ rows)` by an SVD of the rows: slower, with twice the digits."""
    singular, axes = map(to_host, kernels.right_singular(rows))
    return singular**2, fix_signs(axes)


@op
def eigh_of_rows(kernels: ModuleType, rows: Array, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """Return `eigh_of_square` of a few long rows, by `rows @ rows.T` if that is exact enough.

    Values up to `floor` may be left out, and the vectors have either sign.
    """
    squares, weights = kernels.largest(rows @ rows.T, len(rows))
    count = int((squares > floor).sum())
    if not count or squares[count - 1] < PLAIN_RANGE * squares[0]:
        return eigh_of_square(rows)
    vectors = (weights[:count] / namespace(rows).sqrt(squares[:count, None])) @ rows
    return to_host(squares[:count]), to_host(vectors)


def fix_signs(vectors: np.ndarray) -> np.ndarray:
    """Make each row's largest entry positive: the first such, if they differ only by rounding."""
    sizes = np.abs(vectors)
    leading = (sizes >= sizes.max(axis=1, keepdims=True) * (1 - 1e-6)).argmax(axis=1)
    return vectors * np.copysign(1.0, vectors[np.arange(len(vectors)), leading])[:, None]
