"""Every regression of columns on columns at once: a Gaussian, fitted by EM."""

import numpy as np
from scipy.linalg import lapack

from cuprep_kernels.conditional.gaussian import Gaussian, expected_scatter, fill_by_gaussian
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import require_room

_MAX_PASSES = 50
_SETTLED = 1e-3  # the largest change in a correlation
_SETTLED_RESIDUAL = 0.05  # and, relative, in a residual variance, which an exact relation shrinks
_RIDGES = np.geomspace(1e-8, 100, 41)
_FREEDOM = 1.4  # charged for each parameter, since cross-validation errs towards too little ridge


def fit(X: Matrix, summary: Moments, shares: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    model = _independent(summary, shares)
    covariance, counts = model.precision, summary.n_values[model.column]
    ridge = np.zeros(len(counts))
    constant = np.flatnonzero(summary.is_constant[model.column])
    penalty = np.where(model.level > 0, model.scale**2 / 4, 1.0)  # the rarer a level, the more
    varies = ~summary.is_constant[model.column]
    ridges = _Ridges(varies, counts, model.column, penalty)
    # With enough complete rows EM needs no ridge, and one would blur an exact relation.
    is_determined = X.n_rows * np.prod(summary.n_values / X.n_rows) > varies.sum() + 1
    for _ in range(_MAX_PASSES):
        totals, products = expected_scatter(X, model)
        mean, before, old = totals / X.n_rows, covariance, model
        covariance = (products + products.T) / (2 * X.n_rows) - np.outer(mean, mean)
        covariance -= np.diag(ridge * (1 - counts / X.n_rows))  # each missing cell brought it back
        covariance[constant, constant] = 1.0
        ridge = np.full_like(ridge, _RIDGES[0]) if is_determined else ridges.best(covariance)
        precision = _inverse(covariance + np.diag(ridge))
        model = old._replace(centre=old.centre + mean / old.scale, precision=precision)
        shrunk = np.abs(precision.diagonal() / old.precision.diagonal() - 1).max()
        is_settled = np.abs(covariance - before).max() < _SETTLED and shrunk < _SETTLED_RESIDUAL
        if is_settled or (counts == X.n_rows).all():
            break
    covariance = covariance + np.diag(ridges.best(covariance))
    bonus = _bonus(model, covariance, shares)
    return tuple(model._replace(precision=_inverse(covariance), bonus=bonus))


def fill(X: Matrix, fitted: tuple[np.ndarray, ...]) -> Array:
    return fill_by_gaussian(X, Gaussian(*fitted))


def _independent(summary: Moments, shares: list[np.ndarray]) -> Gaussian:
    """Return the model in which the standardised terms are independent."""
    levels = [np.arange(len(each) > 1, len(each)) for each in shares]
    column = np.repeat(np.arange(len(shares)), list(map(len, levels)))
    level, width = np.concatenate(levels), len(column)
    require_room(f"a covariance of {width:,} terms", 8 * width**2, copies=10)
    share = np.concatenate([each[kept] for each, kept in zip(shares, levels, strict=True)])
    spread = np.sqrt(summary.squares / summary.n_values)
    spread = np.where(summary.is_constant, np.maximum(np.abs(summary.mean), 1), spread)
    centre = np.where(level > 0, share, summary.mean[column])
    scale = 1 / np.where(level > 0, np.sqrt(share * (1 - share)), spread[column])
    ends = summary.low[column], summary.high[column]
    return Gaussian(column, level, centre, scale, np.eye(width), np.zeros(width), *ends)


def _inverse(covariance: np.ndarray) -> np.ndarray:
    """The inverse is positive definite, even if rounding has left the covariance not quite so."""
    factor, failed = lapack.dpotrf(covariance.T)
    if failed:
        variances, axes = np.linalg.eigh(covariance)
        root = axes / np.sqrt(variances.clip(_RIDGES[0]))
        return root @ root.T
    lower = lapack.dpotri(factor, overwrite_c=True)[0].T
    return lower + np.tril(lower, -1).T


class _Ridges:
    """Chooses the ridge as the covariance changes. Terms that do not vary have no say in it."""

    def __init__(self, varies: np.ndarray, *terms: np.ndarray) -> None:
        self._varies, self._terms = varies, [each[varies] for each in terms]
        self._chosen, self._judged = np.full(len(varies), _RIDGES[0]), np.array(np.inf)

    def best(self, covariance: np.ndarray) -> np.ndarray:
        """A change that is slight beside the ridge itself is not worth a new decomposition."""
        if (varies := self._varies).any():
            inner = covariance[np.ix_(varies, varies)]
            if np.abs(inner - self._judged).max() > _SETTLED * self._chosen[varies].min():
                self._chosen[varies], self._judged = _ridge(inner, *self._terms), inner
        return self._chosen.copy()


def _ridge(
    covariance: np.ndarray, counts: np.ndarray, column: np.ndarray, penalty: np.ndarray
) -> np.ndarray:
    """Return the multiple of `penalty` under which each column is predicted best from the rest.

    Generalised cross-validation finds it: next to nothing if rows are plenty or a relation exact.
    """
    votes = 1 / np.bincount(column)[column]  # or one column's levels would outvote all others
    variances, axes = np.linalg.eigh(covariance / np.sqrt(np.outer(penalty, penalty)))
    variances, weights = variances.clip(1e-14)[:, None], axes**2
    inverse = 1 / (variances + _RIDGES)
    residuals = weights @ (variances * inverse**2) / (weights @ inverse) ** 2
    used = (variances * inverse).sum(axis=0) * (1 - 1 / len(axes))
    free = 1 - (1 + _FREEDOM * used) / np.average(counts, weights=votes)
    errors = np.average(np.log(residuals), 0, votes) - 2 * np.log(free.clip(1e-300))
    return penalty * float(_RIDGES[errors.argmin() if (free > 0).any() else -1])


def _bonus(model: Gaussian, covariance: np.ndarray, shares: list[np.ndarray]) -> np.ndarray:
    """Swaps the Gaussian's idea of each level's share for the true one, which makes the choice of
    a level that of linear discriminant analysis."""
    bonus = np.zeros(len(covariance))
    for j in np.unique(model.column[model.level > 0]):
        block = np.flatnonzero(model.column == j)
        precision, step = np.linalg.inv(covariance[np.ix_(block, block)]), model.scale[block]
        alone = step * (precision @ (model.centre[block] * step) - step * precision.diagonal() / 2)
        bonus[block] = np.log(shares[j][1:] / shares[j][0]) - alone
    return bonus
