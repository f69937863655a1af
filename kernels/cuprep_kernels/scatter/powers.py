"""The scatter of the columns' powers, over the rows that have no missing cell."""

from math import comb
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.affine import coefficients, tile
from cuprep_kernels.moments import Moments, moments
from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.scatter import scatter

_FLOAT64 = np.dtype(np.float64)


class PowerSums(NamedTuple):
    """The means and scatter of the columns' powers, as host arrays.

    The terms are `u`, `u**2` and so on, for `u = (x - mean) / unit`.
    """

    summary: Moments  # of the complete rows
    means: np.ndarray  # for each power and column
    products: np.ndarray  # of the terms, in the order of `means.ravel()`

    @property
    def n_rows(self) -> int:
        return int(self.summary.n_values[0])

    def merge(self, other: "PowerSums") -> "PowerSums":
        if not (self.n_rows and other.n_rows):
            return self if self.n_rows else other
        summary = self.summary.merge(other.summary)
        a, b = self.about(summary), other.about(summary)
        gap, share = b.means - a.means, other.n_rows / a.n_rows
        between = np.outer(gap, gap) * (self.n_rows * share)
        return PowerSums(summary, a.means + gap * share, a.products + b.products + between)

    def about(self, summary: Moments) -> "PowerSums":
        """Return the same sums, for the terms of a wider summary."""
        (degree, width), own, unit = self.means.shape, self.summary, units(summary)
        gap = (own.origin - summary.origin) + (own.mean - summary.mean)
        change = binomials((own.high - own.low) / unit, gap / unit, degree)
        means = change[:, 0] + np.einsum("kmj,mj->kj", change[:, 1:], self.means)
        products = self.products.reshape(degree, width, degree, width)
        products = np.einsum("kmi,minj->kinj", change[:, 1:], products)
        products = np.einsum("lnj,kinj->kilj", change[:, 1:], products)
        return PowerSums(summary, means, products.reshape(self.products.shape))


def units(summary: Moments) -> np.ndarray:
    return np.where(summary.high > summary.low, summary.high - summary.low, 1.0)


def binomials(a: np.ndarray, b: np.ndarray, degree: int) -> np.ndarray:
    """Return an array whose entry (k - 1, m, j) multiplies `u**m` in `(a[j] * u + b[j])**k`."""
    powers = range(degree + 1)
    return np.array([[comb(k, m) * a**m * b ** max(k - m, 0) for m in powers] for k in powers[1:]])


@op
def power_scatter(kernels: ModuleType, X: Matrix, summary: Moments, degree: int) -> PowerSums:
    """Return the sums for powers up to `degree`, given the `summary` of all X's rows."""
    xp, width = X.xp, X.n_columns
    if degree == 1 and (summary.n_values == X.n_rows).all():
        unit = units(summary)
        products = to_host(scatter(X, summary, precise=True))
        products /= unit
        products /= unit[:, None]
        return PowerSums(summary, (summary.mean_less(summary.mean) / unit)[None], products)

    def partial(chunk: Matrix) -> PowerSums:
        cells = tile(chunk, coefficients(chunk, 0.0), _FLOAT64)
        cells = cells[~xp.isnan(cells).any(axis=1)]
        if not len(cells):
            none = summary._replace(n_values=np.zeros(width))
            return PowerSums(none, np.zeros((degree, width)), np.zeros((degree * width,) * 2))
        complete = Matrix(cells, _FLOAT64, X.origin, X.backend)
        own = moments(complete)
        terms = [tile(complete, coefficients(X, own.mean, 1 / units(own)), _FLOAT64)]
        while len(terms) < degree:
            terms.append(terms[-1] * terms[0])
        stacked = xp.concatenate(terms, axis=1)
        means = stacked.mean(axis=0)
        stacked -= means
        return PowerSums(own, to_host(means).reshape(degree, -1), to_host(kernels.gram(stacked)))

    return reduce_rows(partial, PowerSums.merge, X, tiled=True)
