"""Contingency tables, and Pearson's test of independence."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from cuprep.accumulators import gather
from cuprep.accumulators.joint_counts import JointCounts, SparseCounts
from cuprep.base.arguments import BOOLEAN
from cuprep.data import Table, as_table, giving_cudf
from cuprep.data.sources import Source, open_source
from cuprep.data.sources.column_pair import open_columns
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep.statistics.crosstabs import tabulate_pairs
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import dense, to_host

_TINY = float(np.finfo(np.float64).tiny)


@dataclass(frozen=True)
class ContingencyTable:
    counts: Array
    rows: np.ndarray  # the labels of `a`, sorted
    columns: np.ndarray  # the labels of `b`, sorted


@dataclass(frozen=True)
class ChiSquareTest:
    statistic: float
    pvalue: float
    dof: int
    expected: Array
    cramers_v: float


@dataclass(frozen=True)
class ChiSquareMatrix:
    statistic: Container
    pvalue: Container
    dof: Container
    cramers_v: Container


def contingency_table(a: ColumnLike, b: ColumnLike) -> ContingencyTable:
    """How often each pair of values occurs. Pairs with a missing side are left out.

    Parameters
    ----------
    a, b : equally long columns of any type
        If either is a Dask collection, one pass counts the rows (unless their number is known),
        and in a second each partition sends on its own table.

    Returns
    -------
    `.counts`, with the sorted labels of its `.rows` (from `a`) and `.columns` (from `b`).

    Examples
    --------
    >>> from cuprep import contingency_table
    >>> contingency_table(["oak", "elm", "oak"], [1, 1, 2]).counts.tolist()
    [[1, 0], [1, 1]]
    """
    with open_columns(a, b) as source:
        counts, rows, columns = gather(JointCounts(copies=2), source)
        return ContingencyTable(source.schema.array(counts), rows, columns)


def chi2_test(
    a: TableLike | ContingencyTable, b: ColumnLike | None = None, correction: bool = False
) -> ChiSquareTest:
    """Test whether two nominal columns are independent.

    Parameters
    ----------
    a, b : equally long columns of any type, or a table of counts as `a` alone
        Empty rows and columns of the table are ignored. It must be in memory, and columns may be
        Dask collections, as for `contingency_table`.
    correction : bool, default=False
        Yates' correction, which applies at one degree of freedom. Cramér's V does not use it.

    Returns
    -------
    `.statistic`, `.pvalue`, `.dof`, `.expected` and `.cramers_v`. If either side has a single
    value, these are 0, 1, 0, the counts themselves and NaN.

    Examples
    --------
    >>> from cuprep import chi2_test
    >>> round(chi2_test([[250, 200], [50, 1000]]).statistic, 2)
    507.94
    """
    BOOLEAN.check("correction", correction)
    given = a.counts if isinstance(a, ContingencyTable) else a
    if b is not None:
        with open_columns(given, b) as source:
            return _test(source.schema, gather(JointCounts(copies=5), source).counts, correction)
    table = as_table(given)
    with table.numbers(allow_missing=True) as numbers:
        summary = table.summary(numbers, allow_missing=True)
        if (has_gaps := summary.n_values < table.n_rows).any():
            raise ValueError(f"{table.label(int(has_gaps.argmax()))} has missing counts")
        if (is_negative := summary.low < -summary.origin).any():
            raise ValueError(f"{table.label(int(is_negative.argmax()))} has negative counts")
        return _test(table, dense(numbers) + numbers.xp.asarray(numbers.origin), correction)


@giving_cudf
def chi2_matrix(X: TableLike) -> ChiSquareMatrix:
    """`chi2_test` for every pair of columns, each over the rows in which both have a value.

    Parameters
    ----------
    X : table of nominal columns of any type
        On Dask one pass finds the labels, and in a second each partition sends on its tables for
        all pairs. Tables that exceed a tenth of `memory_limit` together take further passes.

    Returns
    -------
    `.statistic`, `.pvalue`, `.dof` and `.cramers_v`, each a p-by-p table of X's kind.
    """
    with open_source(X) as source:
        return ChiSquareMatrix(*map(source.schema.square, _test_pairs(source)))


def _test_pairs(source: Source) -> list[np.ndarray]:
    """Return a matrix for each of `_judge`'s results."""
    width = source.table.n_columns
    require_room(f"a matrix of {width:,} by {width:,} columns", 8 * width**2, copies=10)
    results = [np.empty((width, width), dtype) for dtype in (float, float, np.int64, float)]

    def note(pairs: Iterable, sums: Iterable) -> None:
        i, j = pairs
        for matrix, values in zip(results, _judge(*sums), strict=True):
            matrix[i, j] = matrix[j, i] = values

    sizes, counts = tabulate_pairs(
        source,
        lambda pairs, tables: note(pairs.T, _pearson(tables)[0]),
        lambda pair, parts: note(pair, _sparse_pearson(parts)),
    )
    # A column determines itself, and needs no table to show it.
    note(np.diag_indices(width), (counts * np.maximum(sizes - 1, 0), counts, sizes, sizes))
    return results


def _pearson(tables: Array, allowance: float = 0.0) -> tuple[np.ndarray, Array]:
    """Return each table's statistic, total and rows and columns in use; and the expected counts.

    In those the tables are the last axis, which makes long loops of the work on small ones.
    """
    xp, terms = namespace(tables), tables.transpose(1, 2, 0).astype(np.float64, order="C")
    down, across = terms.sum(axis=1), terms.sum(axis=0)
    totals = down.sum(axis=0)
    expected = down[:, None] * (across / xp.where(totals > 0, totals, 1.0))
    terms -= expected
    if allowance:
        terms = xp.maximum(xp.abs(terms) - allowance, 0.0)
    terms *= terms
    terms /= xp.maximum(expected, _TINY)
    sums = terms.sum(axis=(0, 1)), totals, (down > 0).sum(axis=0), (across > 0).sum(axis=0)
    return to_host(xp.stack([part.astype(np.float64) for part in sums])), expected


def _sparse_pearson(parts: Iterable[SparseCounts]) -> np.ndarray:
    """Return `_pearson`'s sums for one table: n (Σ count² / (row total · column total) - 1)."""
    sums, n_rows = np.zeros((2, 0)), 0
    for cells, counts in parts:
        rows, columns = cells >> 32, cells & 0xFFFFFFFF
        down = np.bincount(rows, counts)
        terms = counts, counts / down.take(rows) * counts
        more = np.array([np.bincount(columns, each, sums.shape[1]) for each in terms], float)
        more[:, : sums.shape[1]] += sums
        sums, n_rows = more, n_rows + int(np.count_nonzero(down))
    across, squares = sums[:, sums[0] > 0]
    total = across.sum()
    return np.array([max(total * ((squares / across).sum() - 1), 0), total, n_rows, len(across)])


def _judge(statistic: Array, total: Array, n_rows: Array, n_columns: Array) -> tuple[Array, ...]:
    """Return the statistic, p-value, degrees of freedom and Cramér's V."""
    fewer = np.minimum(n_rows, n_columns) - 1
    dof = np.where(fewer > 0, (n_rows - 1) * (n_columns - 1), 0).astype(np.int64)
    statistic = np.where(dof > 0, statistic, 0.0)
    pvalue = np.where(dof > 0, chdtrc(np.maximum(dof, 1), statistic), 1.0)
    share = statistic / np.where(dof > 0, total * fewer, np.nan)
    return statistic, pvalue, dof, np.sqrt(np.minimum(share, 1.0))


def _test(table: Table, counts: Array, correction: bool) -> ChiSquareTest:
    sums, expected = _pearson(counts[None])
    if not sums[1, 0]:
        raise ValueError("there is nothing to test: the table of counts is empty or all zero")
    statistic, pvalue, dof, cramers_v = _judge(*sums[:, 0])
    if correction and dof == 1:
        statistic, pvalue, _, _ = _judge(*_pearson(counts[None], allowance=0.5)[0][:, 0])
    expected = table.array(expected[:, :, 0])
    return ChiSquareTest(float(statistic), float(pvalue), int(dof), expected, float(cramers_v))
