from collections.abc import Iterator

import numpy as np

from cuprep_kernels.conditional import TIE
from cuprep_kernels.conditional.bayes import LikelihoodRatios
from cuprep_kernels.conditional.gaussian import CERTAIN, LEVEL_TIE, Gaussian, fill_terms, term_spans
from cuprep_kernels.conditional.trees import Trees
from cuprep_kernels.grouped import counts_of
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks


def _first_largest(scores: Array, tie: float) -> Array:
    """Return each row's `first_largest`."""
    xp = namespace(scores)
    best, highest = xp.zeros(len(scores), np.int64), scores[:, 0]
    for k in range(1, scores.shape[1]):
        is_higher = scores[:, k] > highest + tie
        best, highest = xp.where(is_higher, k, best), xp.where(is_higher, scores[:, k], highest)
    return best


def _conditioned(X: Array, model: Gaussian, terms: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Write the rows' terms, with conditional means for the missing ones.

    Yields rows that lack equally many: their positions, those of the terms, and their covariances.
    """
    xp, is_missing = namespace(X), fill_terms(X, model, terms)
    pulls, counts = -(terms @ model.precision), is_missing.sum(axis=1)
    for m in xp.unique(counts[counts > 0]).tolist():
        alike = xp.flatnonzero(counts == m)
        for some in in_blocks(len(alike), m * m, backend_of(X)):
            rows = alike[some]
            missing = xp.nonzero(is_missing[rows])[1].reshape(-1, m)
            covariances = xp.linalg.inv(model.precision[missing[:, :, None], missing[:, None]])
            places = rows[:, None], missing
            terms[places] = (covariances @ pulls[places][:, :, None])[:, :, 0]
            yield rows, missing, covariances


def expect(X: Array, model: Gaussian, terms: Array, sums: Array) -> None:
    for _, missing, covariances in _conditioned(X, model, terms):
        places = missing[:, :, None] * terms.shape[1] + missing[:, None]
        namespace(X).add.at(sums.reshape(-1), places.ravel(), covariances.ravel())


def by_gaussian(X: Array, model: Gaussian) -> None:
    """Fill the missing cells as `decide` does."""
    xp, n_levels = namespace(X), counts_of(model.column, X.shape[1])
    for block in term_spans(len(X), len(model.column), backend_of(X)):
        cells, terms = X[block], xp.empty((block.stop - block.start, len(model.column)))
        for rows, missing, covariances in _conditioned(cells, model, terms):
            i, a = xp.nonzero(model.level[missing] == 0)
            j = missing[i, a]
            values = model.centre[j] + terms[rows[i], j] / model.scale[j]
            held = xp.clip(values, model.low[j], model.high[j])
            cells[rows[i], model.column[j]] = xp.where(covariances[i, a, a] > CERTAIN, held, values)
            sizes = n_levels[model.column[missing]] * (model.level[missing] == 1)
            for size in xp.unique(sizes[sizes > 0]).tolist():
                i, a = xp.nonzero(sizes == size)
                own = a[:, None] + xp.arange(size)
                j, blocks = (
                    missing[i[:, None], own],
                    covariances[i[:, None, None], own[:, :, None], own[:, None]],
                )
                levels = _likeliest(model, j, terms[rows[i][:, None], j], xp.linalg.inv(blocks))
                cells[rows[i], model.column[j[:, 0]]] = levels


def _likeliest(model: Gaussian, j: Array, means: Array, precisions: Array) -> Array:
    """Return the level of the highest posterior, for categories whose indicators are terms `j`."""
    xp, steps = namespace(j), model.scale[j]
    pulls = (precisions @ (means + model.centre[j] * steps)[:, :, None])[:, :, 0]
    scores = steps * (pulls - steps * precisions.diagonal(0, 1, 2) / 2) + model.bonus[j]
    return _first_largest(xp.hstack([xp.zeros((len(j), 1)), scores]), LEVEL_TIE)


def _votes(X: Array, model: Trees, root: int, n_outputs: int) -> Array:
    """Add up the leaves that each row reaches. A missing value takes both branches."""
    xp, votes = namespace(X), namespace(X).zeros((len(X), n_outputs))
    rows, nodes, weights = xp.arange(len(X)), xp.full(len(X), root), xp.ones(len(X))
    while len(rows):
        is_leaf = model.column[nodes] < 0
        outputs = model.outputs[model.right[nodes[is_leaf]][:, None] + xp.arange(n_outputs)]
        xp.add.at(votes, rows[is_leaf], weights[is_leaf][:, None] * outputs)
        rows, nodes, weights = rows[~is_leaf], nodes[~is_leaf], weights[~is_leaf]
        cells = X[rows, model.column[nodes]]
        goes_right = (model.low[nodes] < cells) & (cells <= model.high[nodes])
        shares = xp.where(xp.isnan(cells), model.share[nodes], goes_right)
        weights = xp.concatenate([weights * (1 - shares), weights * shares])
        rows, nodes = xp.tile(rows, 2), xp.concatenate([nodes + 1, model.right[nodes]])
        rows, nodes, weights = rows[weights > 0], nodes[weights > 0], weights[weights > 0]
    return votes


def by_trees(X: Array, model: Trees, room: int, out: Array) -> None:
    xp, roots = namespace(X), model.root.tolist()
    for j, n_outputs in enumerate(model.n_outputs.tolist()):
        missing = xp.flatnonzero(xp.isnan(X[:, j]))
        for some in in_blocks(len(missing), room, backend_of(X)):
            votes = _votes(X[missing[some]], model, roots[j], n_outputs)
            out[missing[some], j] = votes[:, 0] if n_outputs == 1 else _first_largest(votes, TIE)


def by_bayes(bins: Array, model: LikelihoodRatios, room: int, out: Array) -> None:
    xp, starts = namespace(bins), model.start.tolist()
    for j in range(bins.shape[1]):
        missing, own = xp.flatnonzero(xp.isnan(bins[:, j])), slice(starts[j], starts[j + 1])
        for some in in_blocks(len(missing), room * bins.shape[1], backend_of(bins)):
            rows, means = bins[missing[some]], model.mean[own]
            support = model.support[:, own][model.start[:-1] + xp.fmax(rows, 0).astype(np.int64)]
            scores = model.prior[own] + xp.where((rows == rows)[:, :, None], support, 0.0).sum(
                axis=1
            )
            best, weights = (
                _first_largest(scores, TIE),
                xp.exp(scores - scores.max(axis=1, keepdims=True)),
            )
            pulls = (weights * (means - means[best][:, None])).sum(axis=1) / weights.sum(axis=1)
            out[missing[some], j] = xp.where(xp.isnan(means[best]), best, means[best] + pulls)
