"""A thread takes whole rows. Its scratch is a column, so a warp's cells of it lie together."""

import numpy as np

from cuprep_kernels.conditional.bayes import LikelihoodRatios, weigh
from cuprep_kernels.conditional.gaussian import Gaussian, condition, decide
from cuprep_kernels.conditional.trees import Trees, descend
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_kernel
from cuprep_kernels.runtime.memory import working_bytes

cuda = import_cuda()

_MAX_THREADS = 2**17
_SCRATCH_BYTES = 2**29
_BLOCK = 128


@gpu_kernel
def _expect(
    X: Array, model: Gaussian, missing: Array, work: Array, terms: Array, sums: Array
) -> None:
    me = cuda.grid(1)
    if me < work.shape[1]:
        for i in range(me, len(X), work.shape[1]):
            m = condition(X[i], model, terms[i], missing[:, me], work[:, me])
            for a in range(m):
                for b in range(m):
                    cuda.atomic.add(sums, (missing[a, me], missing[b, me]), work[a * m + b, me])


@gpu_kernel
def _by_gaussian(X: Array, model: Gaussian, missing: Array, work: Array, terms: Array) -> None:
    me = cuda.grid(1)
    if me < work.shape[1]:
        for i in range(me, len(X), work.shape[1]):
            m = condition(X[i], model, terms[:, me], missing[:, me], work[:, me])
            decide(m, model, terms[:, me], missing[:, me], work[:, me], X[i])


@gpu_kernel
def _by_trees(X: Array, model: Trees, scratch: Array, out: Array) -> None:
    me = cuda.grid(1)
    if me < scratch.shape[1]:
        for i in range(me, len(X), scratch.shape[1]):
            descend(X[i], model, scratch[:, me], out[i])


@gpu_kernel
def _by_bayes(bins: Array, model: LikelihoodRatios, scratch: Array, out: Array) -> None:
    me = cuda.grid(1)
    if me < scratch.shape[1]:
        for i in range(me, len(bins), scratch.shape[1]):
            weigh(bins[i], model, scratch[:, me], out[i])


def _scratch(X: Array, room: int) -> Array:
    """Return scratch with a column for each of as many threads as memory allows."""
    fitting = min(_SCRATCH_BYTES, working_bytes("cuda")) // (8 * room)
    return namespace(X).empty((room, max(1, min(len(X), _MAX_THREADS, fitting))))


def _gaussian_scratch(X: Array, model: Gaussian) -> tuple[Array, Array]:
    xp, width = namespace(X), len(model.column)
    most = int(xp.isnan(X)[:, model.column].sum(axis=1).max())
    work = _scratch(X, max(width, most * (most + 1)))
    return xp.empty((most + 1, work.shape[1]), np.int32), work


def expect(X: Array, model: Gaussian, terms: Array, sums: Array) -> None:
    missing, work = _gaussian_scratch(X, model)
    launch_each(_expect, work.shape[1], X, model, missing, work, terms, sums, block=_BLOCK)


def by_gaussian(X: Array, model: Gaussian) -> None:
    missing, work = _gaussian_scratch(X, model)
    terms = namespace(X).empty((len(model.column), work.shape[1]))
    launch_each(_by_gaussian, work.shape[1], X, model, missing, work, terms, block=_BLOCK)


def by_trees(X: Array, model: Trees, room: int, out: Array) -> None:
    scratch = _scratch(X, room)
    launch_each(_by_trees, scratch.shape[1], X, model, scratch, out, block=_BLOCK)


def by_bayes(bins: Array, model: LikelihoodRatios, room: int, out: Array) -> None:
    scratch = _scratch(bins, room)
    launch_each(_by_bayes, scratch.shape[1], bins, model, scratch, out, block=_BLOCK)
