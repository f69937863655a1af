"""Discriminant axes. Each step works on standardised columns, so their scales do not matter."""

import numpy as np
import scipy.linalg
from scipy.linalg import blas, lapack

from cuprep.accumulators.covariance import Scatter
from cuprep_kernels.eigh import eigh, eigh_of_rows, eigh_of_square, fix_signs
from cuprep_kernels.runtime.transfer import to_backend

_LEAST_SPREAD = 1e-6  # of standardised columns: float64 products resolve no less
_WIDE_SPREAD = 10.0  # of class means, in standard deviations
_BLIND_SPREAD = 0.5  # two means that spread less are within one standard deviation


def whitening(
    covariance: Scatter, means: np.ndarray, counts: np.ndarray, tol: float, backend: str
) -> np.ndarray:
    """Return directions, as columns, along which the within-class covariance is the identity.

    One with no spread within classes is dropped, unless their centred means, the `means`, differ
    along it: then it parts them perfectly. With few degrees of freedom, that can be chance.
    """
    (within, is_root), spreads = covariance, np.sqrt(covariance.diagonal)
    varies, ranges = spreads > 0, np.ptp(means, axis=0)
    parts = []
    if varies.any():
        unit = spreads[varies]
        if not varies.all():
            within = within[:, varies] if is_root else within[np.ix_(varies, varies)]
        within = within / unit
        if not is_root:
            within /= unit[:, None]
        standard, least = means[:, varies] / unit, max(tol, _LEAST_SPREAD)
        found = _standard_whitening(Scatter(within, is_root), standard, counts, least, backend)
        found /= unit[:, None]
        parts.append(_among_all(found, varies))
    if (steps := ~varies & (ranges > 0)).any():
        unit = _LEAST_SPREAD * ranges[steps]  # stands in for none
        parts.append(_among_all(_parting(means[:, steps] / unit, 1.0) / unit[:, None], steps))
    return parts[0] if len(parts) == 1 else np.hstack([np.empty((len(spreads), 0)), *parts])


def _standard_whitening(
    correlation: Scatter, means: np.ndarray, counts: np.ndarray, least: float, backend: str
) -> np.ndarray:
    """Return `whitening` for standardised columns. Up to `least`, a spread counts as none."""
    (within, is_root), width = correlation, means.shape[1]
    is_wide = counts.sum() - len(counts) < width
    if not is_root and (inverse := _inverse_root(within, least)) is not None:
        return inverse
    on_backend = to_backend(within, backend)
    if not is_root:
        squares, axes = eigh(on_backend, width)
    elif is_wide:
        squares, axes = eigh_of_rows(on_backend, least**2)
    else:
        squares, axes = eigh_of_square(on_backend)
    sizes = np.sqrt(squares)
    n_kept = int((sizes > least).sum())
    kept, flat = np.hsplit(axes.T / np.maximum(sizes, _LEAST_SPREAD), [n_kept])
    if n_kept == width:
        return kept
    if is_wide:
        more = _unseen(means, axes[:n_kept], sizes[:n_kept], counts)
    else:
        floor = max(1.0, 1e-8 * np.ptp(means, axis=0).max())  # the rounding of `means`
        more = flat @ _parting(means @ flat, floor)
    return np.hstack([kept, more]) if more.size else kept


def _inverse_root(correlations: np.ndarray, least: float) -> np.ndarray | None:
    """Cholesky's factor whitens at a tenth of an eigensolve's cost, if all spreads pass `least`."""
    factor, failed = lapack.dpotrf(correlations.T)
    if failed:
        return None
    inverse = lapack.dtrtri(factor, overwrite_c=True)[0]
    return inverse if np.einsum("ij,ij->", inverse, inverse) < least**-2 else None


def _unseen(
    means: np.ndarray, axes: np.ndarray, sizes: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Return, for a wide table, directions across all the `axes` along which its rows spread.

    With far more columns than rows, those axes can miss nearly all of a plain difference between
    classes. Only then does the rest count, with the variance of one column, if it beats chance.
    """
    along = means @ axes.T
    if _parting(along / sizes, _BLIND_SPREAD).size:
        return np.empty((means.shape[1], 0))
    inflation = counts.sum() / max(counts.sum() - len(counts) - 2, 1)  # by estimated units
    chance = means.shape[1] * inflation / (counts.min() * len(counts))
    return _parting(means - along @ axes, np.sqrt(3 * chance))


def _parting(means: np.ndarray, floor: float) -> np.ndarray:
    """Return the directions along which these class means spread more than `floor`."""
    _, sizes, axes = np.linalg.svd(
        (means - means.mean(axis=0)) / np.sqrt(len(means)), full_matrices=False
    )
    return axes[sizes > floor].T


def _among_all(directions: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if columns.all():
        return directions
    result = np.zeros((len(columns), directions.shape[1]))
    result[columns] = directions
    return result


def axes_of_means(
    white: np.ndarray, means: np.ndarray, priors: np.ndarray, tol: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the variance between classes along each axis, and the axes: all, with no `tol`."""
    root = np.sqrt(priors)[:, None] * (means @ white)
    _, sizes, turn = np.linalg.svd(root, full_matrices=tol is None and len(root) < root.shape[1])
    if tol is not None and len(sizes):
        # One class far from the others must not hide the axes that part those.
        least = max(tol * min(sizes[0], _WIDE_SPREAD), 1e-14 * sizes[0])
        turn = turn[: min((sizes > least).sum(), len(means) - 1)]
    return sizes**2, fix_signs(turn @ white.T).T


def axes_of_covariance(white: np.ndarray, between: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `axes_of_means` for a between-class covariance, which may be indefinite."""
    if white.shape != between.shape or scipy.linalg.bandwidth(white)[0]:
        values, turn = np.linalg.eigh(white.T @ between @ white)
        return values[::-1], fix_signs(turn.T[::-1] @ white.T).T
    # Cholesky's whitening is a triangle, whose products take half the work.
    white = np.asfortranarray(white)
    reduced = blas.dtrmm(1.0, white, between.T, side=True)
    reduced = blas.dtrmm(1.0, white, reduced, trans_a=True, overwrite_b=True)
    values, turn = scipy.linalg.eigh(reduced, driver="evd", overwrite_a=True, check_finite=False)
    return values[::-1], fix_signs(blas.dtrmm(1.0, white, turn, overwrite_b=True).T[::-1]).T
