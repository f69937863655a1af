import numpy as np

from cuprep_kernels.conditional.bayes import Evidence, weigh
from cuprep_kernels.conditional.gaussian import Gaussian, condition, decide
from cuprep_kernels.conditional.trees import Trees, descend
from cuprep_kernels.runtime.arrays import Array, read_only
from cuprep_kernels.runtime.jit import cpu_kernel


@cpu_kernel
def _expect(X: Array, model: Gaussian, gaps: Array, work: Array, terms: Array, sums: Array) -> None:
    for i in range(len(X)):
        m = condition(X[i], model, terms[i], gaps, work)
        for a in range(m):
            for b in range(m):
                sums[gaps[a], gaps[b]] += work[a * m + b]


@cpu_kernel
def _by_gaussian(X: Array, model: Gaussian, gaps: Array, work: Array, terms: Array) -> None:
    for i in range(len(X)):
        decide(condition(X[i], model, terms, gaps, work), model, terms, gaps, work, X[i])


@cpu_kernel
def _by_trees(X: Array, model: Trees, scratch: Array, out: Array) -> None:
    for i in range(len(X)):
        descend(X[i], model, scratch, out[i])


@cpu_kernel
def _by_bayes(bins: Array, model: Evidence, scratch: Array, out: Array) -> None:
    for i in range(len(bins)):
        weigh(bins[i], model, scratch, out[i])


def _scratch(model: Gaussian) -> tuple[np.ndarray, np.ndarray]:
    width = len(model.column)
    return np.empty(width, np.int64), np.empty(width * (width + 1))


def expect(X: Array, model: Gaussian, terms: Array, sums: Array) -> None:
    _expect(read_only(X), model, *_scratch(model), terms, sums)


def by_gaussian(X: Array, model: Gaussian) -> None:
    _by_gaussian(X, model, *_scratch(model), np.empty(len(model.column)))


def by_trees(X: Array, model: Trees, room: int, out: Array) -> None:
    _by_trees(read_only(X), model, np.empty(room), out)


def by_bayes(bins: Array, model: Evidence, room: int, out: Array) -> None:
    _by_bayes(bins, model, np.empty(room), out)
