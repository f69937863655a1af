"""Naive Bayes over the bins of each column."""

import math
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.bucketize import bucketize
from cuprep_kernels.conditional import beside, completed, first_largest
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix


class LikelihoodRatios(NamedTuple):
    """A naive Bayes model, with the bins of all columns one after another."""

    start: Array  # of each column's bins, and then their number
    prior: Array  # the log of each bin's count
    support: Array  # (a, b) is what seeing bin a adds to the log posterior of bin b
    mean: Array  # of the numbers in each bin, or NaN for a category


@shared
def weigh(bins: Array, model: LikelihoodRatios, scores: Array, out: Array) -> None:
    """Fill a row's missing cells: a category with its posterior's mode, a number with the mean."""
    for j in range(len(bins)):
        if bins[j] == bins[j]:
            continue
        first, count = model.start[j], model.start[j + 1] - model.start[j]
        for k in range(count):
            scores[k] = model.prior[first + k]
        for i in range(len(bins)):
            if bins[i] == bins[i]:
                support = model.support[model.start[i] + np.int64(bins[i]), first:]
                for k in range(count):
                    scores[k] += support[k]
        best = first_largest(scores, count)
        mode, total, pull = model.mean[first + best], 0.0, 0.0
        if mode != mode:
            out[j] = best
            continue
        for k in range(count):
            weight = math.exp(scores[k] - scores[best])
            total, pull = total + weight, pull + weight * (model.mean[first + k] - mode)
        out[j] = mode + pull / total


@op
def fill_by_bayes(
    kernels: ModuleType, X: Matrix, cuts: list[np.ndarray], model: LikelihoodRatios
) -> Array:
    held, room = beside(X, model), int(np.diff(model.start).max())

    def fill_missing(chunk: Matrix, out: Array) -> None:
        kernels.by_bayes(X.xp.ascontiguousarray(bucketize(chunk, cuts)), held, room, out)

    return completed(X, fill_missing)
