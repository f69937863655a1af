"""The few largest eigenvalues of a matrix that is known only by its products with vectors.

This is the block Lanczos method with full reorthogonalisation (Golub and Underwood, 1977).
"""

from collections.abc import Callable

import numpy as np

from cuprep_kernels.eigh import fix_signs
from cuprep_kernels.eigh.plain import largest
from cuprep_kernels.runtime.blas import single_threaded_blas

BLOCK = 4  # vectors a step

# The most that `|A v - value v|` may be, as a share of the value. It bounds the value's error.
_RESIDUAL = {"float32": 5e-6, "float64": 1e-10}
_SAME_VALUE = {"float32": 1e-3, "float64": 1e-4}

# A table made from the start's own random numbers could have axes at right angles to all of it.
UNCOMMON_SEED = 0x5C1F_93A7_E24B_68D1

RESOLVED = {"float32": 0.02, "float64": 1e-7}
"""The least share of the largest value that products of each precision give to 1e-5."""


def leading(
    times: Callable[[np.ndarray], np.ndarray], size: int, dtype: np.dtype, count: int, n_steps: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return what `eigh` would, or None if `n_steps` do not settle it.

    `times(rows)` is `rows @ matrix`. It stops early, with rough answers, if they reach below what
    is `RESOLVED`.
    """
    basis = np.empty(((n_steps + 1) * BLOCK, size), dtype)
    reduced = np.zeros((len(basis),) * 2)  # the lower half of the matrix in that basis
    start = np.random.default_rng(UNCOMMON_SEED).standard_normal((BLOCK, size), dtype)
    checks = _Checks(count // BLOCK + 4, _RESIDUAL[dtype.name])
    with single_threaded_blas():
        basis[:BLOCK] = _orthonormal(start, basis[:0])
        for step in range(1, n_steps + 1):
            end = step * BLOCK
            last, near = slice(end - BLOCK, end), slice(max(end - 2 * BLOCK, 0), end)
            image = times(basis[last])
            along = image @ basis[near].T
            image -= along @ basis[near]
            basis[end : end + BLOCK] = new = _orthonormal(image, basis[:end])
            link = new @ image.T
            reduced[last, last], reduced[end : end + BLOCK, last] = along[:, -BLOCK:], link
            if step not in (checks.step, n_steps):
                continue
            found, weights = largest(reduced[:end, :end], count + BLOCK - 1)
            values, weights = found[:count], weights[:count]
            residuals = np.linalg.norm(weights[:, last] @ link.T, axis=1)
            if values[-1] <= RESOLVED[dtype.name] * values[0]:
                return values, weights @ basis[:end]
            if checks.passes((residuals / values).max()):
                vectors = fix_signs(weights @ basis[:end])
                return None if _may_hide_more(found, dtype) else (values, vectors)
    return None


class _Checks:
    """The schedule of convergence checks.

    A check costs several steps, so the next is due when the error is expected to pass.
    """

    def __init__(self, step: int, goal: float) -> None:
        self.step, self._goal, self._earlier = step, goal, (0, 1.0)

    def passes(self, error: float) -> bool:
        if error <= self._goal:
            return True
        (step, earlier), self._earlier = self._earlier, (self.step, error)
        rate = max(np.log(earlier / error) / (self.step - step), 1e-3)
        n_more = 0.45 * np.log(error / self._goal) / rate  # as the rate itself grows
        self.step += 2 + int(min(n_more, self.step))
        return False


def _orthonormal(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return orthonormal rows that span what `rows` add to the basis.

    Where that is only rounding, any new direction serves.
    """
    for _ in range(3):
        whole = np.vdot(rows, rows)
        rows = rows - (rows @ basis.T) @ basis
        squares, turn = np.linalg.eigh(rows @ rows.T)
        if squares[0] > 0.05 * whole:  # so neither step has cost a digit
            return (turn / np.sqrt(squares)).T @ rows
        rows = np.linalg.qr(rows.T)[0].T
    return rows


def _may_hide_more(values: np.ndarray, dtype: np.dtype) -> bool:
    """Return whether a wanted value begins a cluster that fills a block.

    A block finds no more copies of a value than it has vectors. And any mixture of a large
    cluster has a small residual, even if one of its values stands a little above the rest.
    """
    lowest = (1 - _SAME_VALUE[dtype.name]) * values[: 1 - BLOCK]
    return bool((values[BLOCK - 1 :] >= lowest).any())
