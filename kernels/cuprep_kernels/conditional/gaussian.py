"""Rows as draws from one Gaussian, in which a category is a block of indicators."""

import operator
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.conditional import beside, completed
from cuprep_kernels.runtime.arrays import Array, namespace, spans
from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import costly_op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_host

_TERM_CELLS = {"cpu": 2**18, "cuda": 2**25}
_USUAL_ROUNDS = 10
LEVEL_TIE = 1e-6  # log densities within this count as equal
CERTAIN = 0.01  # the share of a number's variance left, under which its fill may be a new extreme


class Gaussian(NamedTuple):
    """A Gaussian model of *terms*, which are `(value - centre) * scale` and have a mean of zero."""

    column: Array  # that each term is read from
    level: Array  # 0 for a number, or the code, from 1 up, that an indicator stands for
    centre: Array
    scale: Array
    precision: Array
    bonus: Array  # to a level's log density over that of level 0
    low: Array  # the range of a number
    high: Array


@shared
def _invert(work: Array, step: int, start: int, stop: int) -> None:
    """Invert in place a positive definite block on the diagonal of a flat matrix."""
    for k in range(start, stop):
        pivot = work[k * step + start : k * step + stop]
        inverse, pivot[k - start] = 1 / pivot[k - start], 1.0
        for b in range(len(pivot)):
            pivot[b] *= inverse
        for a in range(start, stop):
            if a != k:
                row = work[a * step + start : a * step + stop]
                factor, row[k - start] = row[k - start], 0.0
                for b in range(len(row)):
                    row[b] -= factor * pivot[b]


@shared
def condition(x: Array, model: Gaussian, terms: Array, missing: Array, work: Array) -> int:
    """Write a row's terms, with conditional means for the m missing ones, and return m.

    `missing` gets their positions, and `work` starts with their m-by-m conditional covariance.
    """
    m = 0
    for j in range(len(terms)):
        cell = np.float64(x[model.column[j]])
        value = cell if model.level[j] == 0 else np.float64(cell == model.level[j])
        terms[j] = (value - model.centre[j]) * model.scale[j] if cell == cell else 0.0
        missing[m] = j
        m += cell != cell
    for a in range(m):
        row, pull = model.precision[missing[a]], 0.0
        for j in range(len(terms)):
            pull -= row[j] * terms[j]
        work[m * m + a] = pull
        for b in range(m):
            work[a * m + b] = row[missing[b]]
    _invert(work, m, 0, m)
    for a in range(m):
        mean = 0.0
        for b in range(m):
            mean += work[a * m + b] * work[m * m + b]
        terms[missing[a]] = mean
    return m


@shared
def decide(m: int, model: Gaussian, terms: Array, missing: Array, work: Array, out: Array) -> None:
    """Write what `condition` found. A category gets the level of the highest posterior."""
    for a in range(m):
        j = missing[a]
        if model.level[j] == 0:
            value = model.centre[j] + terms[j] / model.scale[j]
            if work[a * m + a] > CERTAIN:
                value = min(max(value, model.low[j]), model.high[j])
            out[model.column[j]] = value
        elif model.level[j] == 1:
            stop = a + 1
            while stop < m and model.level[missing[stop]] > 1:
                stop += 1
            _invert(work, m, a, stop)
            level, highest = 0, 0.0
            for b in range(a, stop):
                pull, step = 0.0, model.scale[missing[b]]
                for c in range(a, stop):
                    i = missing[c]
                    pull += work[b * m + c] * (terms[i] + model.centre[i] * model.scale[i])
                score = step * (pull - step * work[b * m + b] / 2) + model.bonus[missing[b]]
                if score > highest + LEVEL_TIE:
                    level, highest = b - a + 1, score
            out[model.column[j]] = level


def _seconds_to_condition(X: Matrix, model: Gaussian) -> float:
    return 5e-8 * X.n_rows * len(model.column)


def fill_terms(X: Array, model: Gaussian, terms: Array) -> Array:
    """Write the rows' terms, with 0 for the missing ones, and return which those are."""
    xp, cells = namespace(X), X[:, model.column]
    is_missing, values = xp.isnan(cells), xp.where(model.level > 0, cells == model.level, cells)
    terms[...] = xp.where(is_missing, 0.0, (values - model.centre) * model.scale)
    return is_missing


def term_spans(n_rows: int, width: int, backend: str) -> list[slice]:
    """Split the rows into spans whose terms are held at once.

    A row may have many times more terms than cells.
    """
    return spans(n_rows, max(width, _TERM_CELLS[backend] // width))


@costly_op(lambda X, model: _USUAL_ROUNDS * _seconds_to_condition(X, model))
def expected_scatter(
    kernels: ModuleType, X: Matrix, model: Gaussian
) -> tuple[np.ndarray, np.ndarray]:
    """Return the expected sums of the terms, and of their products, given the observed cells."""
    xp, width, held = X.xp, len(model.column), beside(X, model)

    def partial(chunk: Matrix) -> Array:
        cells, sums = dense(chunk), xp.zeros((width + 1, width))
        for rows in term_spans(len(cells), width, X.backend):
            terms = xp.empty((rows.stop - rows.start, width))
            kernels.expect(cells[rows], held, terms, sums)
            sums[:-1] += terms.T @ terms
            sums[-1] += xp.ones(len(terms)) @ terms
        return sums

    sums = to_host(reduce_rows(partial, operator.iadd, X, tiled=True))
    return sums[-1], sums[:-1]


@costly_op(_seconds_to_condition)
def fill_by_gaussian(kernels: ModuleType, X: Matrix, model: Gaussian) -> Array:
    held = beside(X, model)
    return completed(X, lambda _, out: kernels.by_gaussian(out, held))
