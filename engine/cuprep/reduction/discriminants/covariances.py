"""Covariances of single classes, which given priors and Ledoit and Wolf's shrinkage call for."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from cuprep.accumulators.centres import centre_for
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_host
from cuprep_kernels.scatter.classes import ClassScatter, fourth_powers, one_class_scatter, rows_at


class Spread(NamedTuple):
    """The scatter of some rows as `(x - centre) / unit`, and of the squares of that if needed."""

    centre: np.ndarray
    unit: np.ndarray
    sums: tuple[np.ndarray, ...]  # the fields of a `ClassScatter`

    @classmethod
    def of(cls, X: Matrix, centre: np.ndarray, unit: np.ndarray, with_squares: bool) -> "Spread":
        sums = one_class_scatter(X, centre_for(X, centre, 0.0), unit, with_squares)
        return cls(centre, unit, tuple(sums))

    @property
    def has_squares(self) -> bool:
        return len(self.sums[-1]) > len(self.unit)

    def merge(self, more: "Spread") -> "Spread":
        """With that of other rows, which has the same centre and unit."""
        return self._replace(sums=tuple(ClassScatter(*self.sums).merge(ClassScatter(*more.sums))))

    def covariance(self, X: Matrix | None = None) -> np.ndarray:
        """Given the squares or its rows `X`, it is shrunk as by scikit-learn's `ledoit_wolf` on
        standardised columns."""
        sums, width = ClassScatter(*self.sums), len(self.unit)
        n_rows, means = sums.counts[0], sums.means[0, :width]
        moments = sums.within / n_rows
        plain = moments[:width, :width]
        if X is None and not self.has_squares:
            return _scaled(plain, self.unit)
        varies = plain.diagonal() > 0
        spreads = np.sqrt(np.where(varies, plain.diagonal(), 1.0))
        scales, trace = varies / spreads, varies.sum()
        if X is None:  # a row's squared length is linear in the columns and their squares
            line = np.concatenate([-2 * means * scales**2, scales**2])
            fourth = line @ moments @ line + trace**2
        else:
            centre = centre_for(X, self.centre, 0.0)
            fourth = fourth_powers(X, centre, scales / self.unit, -means * scales) / n_rows
        correlations = _scaled(plain, scales)
        size = np.einsum("ij,ij->", correlations, correlations)
        error, distance = (fourth - size) / n_rows, size - trace**2 / width
        share = min(error / distance, 1.0) if min(error, distance) > 0 else 0.0
        return _scaled(shrunk(correlations, share), np.where(varies, spreads * self.unit, 1.0))


def _scaled(matrix: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """In place."""
    matrix *= scales
    matrix *= scales[:, None]
    return matrix


def shrunk(covariance: np.ndarray, share: float) -> np.ndarray:
    """Towards the same variance in every direction."""
    result = (1 - share) * covariance
    result.flat[:: len(result) + 1] += share * covariance.trace() / len(result)
    return result


def each_class(X: Matrix, codes: Array, counts: np.ndarray) -> Iterator[Matrix]:
    order, ends = namespace(codes).argsort(codes, kind="stable"), counts.cumsum().tolist()
    for start, stop in zip([0, *ends], ends, strict=False):
        yield rows_at(X, order[start:stop])


def estimated(estimator: Any, X: Matrix) -> np.ndarray:
    """By the caller's own estimator, on the host."""
    fitted = clone(estimator, safe=False)
    fitted.fit(to_host(dense(X)) + X.origin)
    if not hasattr(fitted, "covariance_"):
        raise ValueError(f"{type(estimator).__name__} does not have a covariance_ attribute")
    return np.atleast_2d(fitted.covariance_)
