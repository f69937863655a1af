from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from cuprep_kernels.conditional.bayes import LikelihoodRatios, weigh
from cuprep_kernels.conditional.gaussian import Gaussian, condition, decide, fill_terms, term_spans
from cuprep_kernels.conditional.trees import Trees, descend
from cuprep_kernels.runtime.arrays import Array, read_only
from cuprep_kernels.runtime.blas import single_threaded_blas
from cuprep_kernels.runtime.jit import cpu_kernel

_MANY_MISSING = 56  # terms in the mean row, from which a call of LAPACK for each row pays


@cpu_kernel
def _expect(
    X: Array, model: Gaussian, missing: Array, work: Array, terms: Array, sums: Array
) -> None:
    for i in range(len(X)):
        m = condition(X[i], model, terms[i], missing, work)
        for a in range(m):
            for b in range(m):
                sums[missing[a], missing[b]] += work[a * m + b]


@cpu_kernel
def _by_gaussian(X: Array, model: Gaussian, missing: Array, work: Array, terms: Array) -> None:
    for i in range(len(X)):
        decide(condition(X[i], model, terms, missing, work), model, terms, missing, work, X[i])


@cpu_kernel
def _take_block(matrix: Array, missing: Array, block: Array) -> None:
    """Copy the missing terms' block of a matrix: the lower triangle, which is LAPACK's upper."""
    for a in range(len(missing)):
        row, out = matrix[missing[a]], block[a]
        for b in range(a + 1):
            out[b] = row[np.uint64(missing[b])]


@cpu_kernel
def _add_block(block: Array, missing: Array, matrix: Array) -> None:
    for a in range(len(missing)):
        row, own = matrix[missing[a]], block[a]
        for b in range(a + 1):
            row[np.uint64(missing[b])] += own[b]


@cpu_kernel
def _decide(model: Gaussian, terms: Array, missing: Array, work: Array, out: Array) -> None:
    m = len(missing)
    for a in range(m):
        for b in range(a):
            work[b * m + a] = work[a * m + b]
    decide(m, model, terms, missing, work, out)


@cpu_kernel
def _by_trees(X: Array, model: Trees, scratch: Array, out: Array) -> None:
    for i in range(len(X)):
        descend(X[i], model, scratch, out[i])


@cpu_kernel
def _by_bayes(bins: Array, model: LikelihoodRatios, scratch: Array, out: Array) -> None:
    for i in range(len(bins)):
        weigh(bins[i], model, scratch, out[i])


def _scratch(model: Gaussian) -> tuple[np.ndarray, np.ndarray]:
    width = len(model.column)
    return np.empty(width, np.int64), np.empty(width * (width + 1))


def _has_many_missing(X: Array, model: Gaussian) -> bool:
    if len(model.column) <= _MANY_MISSING:
        return False
    return np.isnan(X).sum(axis=0)[model.column].sum() > _MANY_MISSING * len(X)


def _conditioned(X: Array, model: Gaussian, terms: Array) -> Iterator[tuple[int, Array, Array]]:
    """Do the work of `condition` by LAPACK.

    Yields each incomplete row, the positions of its missing terms, and the lower triangle of their
    covariance.
    """
    is_missing = fill_terms(X, model, terms)
    pulls = terms @ model.precision
    with single_threaded_blas():
        for i in np.flatnonzero(is_missing.any(axis=1)).tolist():
            missing = np.flatnonzero(is_missing[i])
            _take_block(model.precision, missing, block := np.empty((len(missing), len(missing))))
            factor, _ = lapack.dpotrf(block.T, overwrite_a=True)
            terms[i, missing] = -lapack.dpotrs(factor, pulls[i, missing])[0]
            yield i, missing, lapack.dpotri(factor, overwrite_c=True)[0].T


def expect(X: Array, model: Gaussian, terms: Array, sums: Array) -> None:
    if not _has_many_missing(X, model):
        _expect(read_only(X), model, *_scratch(model), terms, sums)
        return
    lower = np.zeros(model.precision.shape)
    for _, missing, covariance in _conditioned(X, model, terms):
        _add_block(covariance, missing, lower)
    sums[:-1] += lower + np.tril(lower, -1).T


def by_gaussian(X: Array, model: Gaussian) -> None:
    if not _has_many_missing(X, model):
        _by_gaussian(X, model, *_scratch(model), np.empty(len(model.column)))
        return
    for rows in term_spans(len(X), len(model.column), "cpu"):
        cells, terms = X[rows], np.empty((rows.stop - rows.start, len(model.column)))
        for i, missing, covariance in _conditioned(cells, model, terms):
            _decide(model, terms[i], missing, covariance.ravel(), cells[i])


def by_trees(X: Array, model: Trees, room: int, out: Array) -> None:
    _by_trees(read_only(X), model, np.empty(room), out)


def by_bayes(bins: Array, model: LikelihoodRatios, room: int, out: Array) -> None:
    _by_bayes(bins, model, np.empty(room), out)
