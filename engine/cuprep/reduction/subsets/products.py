"""All that scoring needs of the rows, for either kind of target."""

from typing import NamedTuple

import numpy as np

from cuprep.data import Table
from cuprep.data.nominal import coded
from cuprep.data.targets import classes_of, is_continuous, numbers_of
from cuprep.messages import warn
from cuprep_kernels.grouped import Grouping
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_backend
from cuprep_kernels.scatter.classes import class_scatter
from cuprep_kernels.scatter.response import response_scatter

_MOST_CLASSES = 10  # different whole numbers that pass for classes unasked


class Products(NamedTuple):
    """A constant column has zeros in both matrices."""

    correlations: np.ndarray
    loadings: np.ndarray  # each column's correlations with uncorrelated directions of the target
    n_rows: int
    dof: int  # 1 for numbers, or one less than the classes
    is_numeric: bool


def products_of(table: Table, target: Table, kind: str) -> Products:
    is_numeric = _is_numeric(target) if kind == "auto" else kind == "numeric"
    y, dof = (_of_unit_length(numbers_of(target)), 1) if is_numeric else _codes(target)
    with table.numbers(work=table.n_columns) as X:
        summary, y = table.summary(X), to_backend(y, X.backend)
        if is_numeric:
            total, cross = response_scatter(X, summary, y)
            return Products(*_scaled(total, cross[:, None], summary), X.n_rows, dof, True)
        correlations, loadings = _scaled(*_by_class(X, y, dof + 1), summary)
    if loadings.shape[1] > len(loadings):
        loadings = np.linalg.qr(loadings.T, "r").T
    return Products(correlations, loadings, table.n_rows, dof, False)


def _is_numeric(target: Table) -> bool:
    if target.kind(0) != "numeric":
        return False
    if is_continuous(target):
        return True
    with coded(target) as (_, (labels,)):
        if is_many := len(labels) > _MOST_CLASSES:
            warn(
                f"y has {len(labels):,} different whole numbers, which are taken as quantities: "
                "pass target='classes' if they are labels, or target='numeric' to confirm"
            )
    return is_many


def _of_unit_length(y: Array) -> Array:
    low, high = float(y.min()), float(y.max())
    if low == high:
        raise ValueError("y is constant, so no column can predict it")
    y = y.astype(np.float64)
    y /= 2
    y -= low / 2
    y /= high / 2 - low / 2
    y -= y.mean()
    y /= (y * y).sum() ** 0.5  # a dot product would leave BLAS's threads spinning
    return y


def _codes(target: Table) -> tuple[Array, int]:
    with classes_of(target) as (codes, counts):
        if len(counts) < 2:
            raise ValueError("y has only one class, so no column can tell classes apart")
        if len(counts) == target.n_rows > 2:
            raise ValueError("y has a different class in each row, so any column separates them")
        return codes - 1, len(counts) - 1


def _by_class(X: Matrix, codes: Array, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The total scatter, and a root of the between-class scatter (by Helmert's contrasts)."""
    classes = class_scatter(X, Grouping(codes, n_classes))
    means, counts = classes.centred()[1], classes.counts.astype(np.float64)[:, None]
    before = counts.cumsum(axis=0)[:-1]
    gaps = means[1:] - (means * counts).cumsum(axis=0)[:-1] / before
    root = gaps * np.sqrt(before * counts[1:] / (before + counts[1:]))
    return classes.within + root.T @ root, root.T


def _scaled(total: np.ndarray, root: np.ndarray, summary: Moments) -> tuple[np.ndarray, np.ndarray]:
    """Both in units of each column's spread. `total` is overwritten."""
    varies = ~summary.is_constant & (total.diagonal() > 0)
    scales = varies / np.sqrt(np.where(varies, total.diagonal(), 1.0))
    total *= scales
    total *= scales[:, None]
    np.fill_diagonal(total, varies)  # exact, so that rounding picks no pivot among equals
    return total, root * scales[:, None]
