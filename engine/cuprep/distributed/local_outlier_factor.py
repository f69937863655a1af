"""The local outlier factors of a Dask collection. Each partition is sent to every other."""

from functools import partial
from itertools import compress

import numpy as np

from cuprep.cleaning.density import as_scores, factors_across
from cuprep.cleaning.local_outlier_factor import LocalOutlierFactor, beside_rows, score_rows
from cuprep.data.sources.dask_source import DaskSource
from cuprep.data.types import Container
from cuprep_kernels.factorize import require_few_enough
from cuprep_kernels.neighbors import METRICS, embed
from cuprep_kernels.neighbors.blocks import Block, as_block, joined_if_small
from cuprep_kernels.runtime.graph import Graph
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_host


@score_rows.register
def _score_rows(source: DaskSource, model: LocalOutlierFactor) -> np.ndarray:
    """One pass checks and counts the rows, and a second scores them."""
    table, metric, later = source.table, METRICS[model._metric], Graph()
    with table.numbers() as X:
        summary = table.summary(X, for_squares=False)
        embed(np.stack([summary.low, summary.high]), X.origin, metric)  # for its check of sizes
        require_few_enough(X.n_rows)
        blocks = X.partitions.lazily(partial(_embedded_block, metric), X.starts)
    k = model._fit_n_neighbors(table)
    blocks = joined_if_small(later, list(compress(blocks, X.sizes)), filter(None, X.sizes))
    factors, _ = factors_across(later, blocks, X.n_rows, k, metric)
    return later.delayed(later(_joined_scores, X.dtype, *factors))[0].compute()


@beside_rows.register
def _beside_rows(source: DaskSource, labels: np.ndarray) -> Container:
    from dask.array import from_array

    return from_array(labels, chunks=(source.table.sizes,))


def _joined_scores(dtype: np.dtype, *factors: np.ndarray) -> np.ndarray:
    return as_scores(np.concatenate(factors), dtype)


def _embedded_block(metric: int, X: Matrix, start: int) -> Block:
    points = embed(dense(X), X.origin, metric, are_queries=True)
    return as_block(to_host(points), np.arange(start, start + X.n_rows))
