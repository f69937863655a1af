"""Covariances of single classes, which given priors and Ledoit and Wolf's shrinkage call for."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, clone

from cuprep.accumulators.centres import centre_for
from cuprep.accumulators.covariance import scatter_numbers
from cuprep.data.sources import Source
from cuprep.data.targets import members_of
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import dense, to_host
from cuprep_kernels.scatter.classes import ClassScatter, fourth_powers, one_class_scatter, rows_at

ALL_ROWS = None  # their key among the spreads; no class has this label

Frames: TypeAlias = dict[Hashable, tuple[np.ndarray, np.ndarray]]  # each spread's centre and unit
Spreads: TypeAlias = dict[Hashable, "Spread"]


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
        """Return the spread of both sets of rows, which must have the same centre and unit."""
        return self._replace(sums=tuple(ClassScatter(*self.sums).merge(ClassScatter(*more.sums))))

    def covariance(self, X: Matrix | None = None) -> np.ndarray:
        """Return the covariance, which Ledoit and Wolf's rule shrinks given the squares or `X`."""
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
    """Return the matrix with its rows and columns scaled in place."""
    matrix *= scales
    matrix *= scales[:, None]
    return matrix


def shrunk(covariance: np.ndarray, share: float) -> np.ndarray:
    """Return the covariance, moved towards the same variance in every direction."""
    result = (1 - share) * covariance
    result.flat[:: len(result) + 1] += share * covariance.trace() / len(result)
    return result


def each_class(batch: Source, with_all: bool) -> Iterator[tuple[Hashable, Matrix]]:
    """Yield each class's label and rows, and then `ALL_ROWS` if they are wanted."""
    X = scatter_numbers(batch)
    for label, rows in members_of(batch.classes, batch.classes.counts):
        yield label, rows_at(X, rows)
    if with_all:
        yield ALL_ROWS, X


def class_spreads(source: Source, frames: Frames, with_squares: bool) -> Spreads:
    """Return every class's spread from one pass, in which a batch gives 4 (k + 1) p² at most."""

    def of_batch(batch: Source) -> Spreads:
        parts = each_class(batch, ALL_ROWS in frames)
        return {label: Spread.of(rows, *frames[label], with_squares) for label, rows in parts}

    n_cells = len(frames) * (source.table.n_columns * (1 + with_squares)) ** 2
    require_room("a scatter matrix for each class", 8 * n_cells, copies=2)
    return source.reduce(of_batch, merge_spreads)


def merge_spreads(a: Spreads, b: Spreads) -> Spreads:
    return a | {label: a[label].merge(b[label]) if label in a else b[label] for label in b}


def estimated(estimator: BaseEstimator, X: Matrix) -> np.ndarray:
    """Return the covariance that the caller's own estimator finds, on the host."""
    fitted = clone(estimator, safe=False)
    fitted.fit(to_host(dense(X)) + X.origin)
    if not hasattr(fitted, "covariance_"):
        raise ValueError(f"{type(estimator).__name__} does not have a covariance_ attribute")
    return np.atleast_2d(fitted.covariance_)
