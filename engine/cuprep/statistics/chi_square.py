"""Contingency tables, and Pearson's test of independence."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy.special import chdtrc

from cuprep.arguments import BOOLEAN
from cuprep.tables import Table, as_column, as_table
from cuprep.tables.nominal import coded
from cuprep_kernels.contingency import contingency
from cuprep_kernels.factorize import Coded
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace, spans
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import dense, to_host

_BATCH_CELLS = 2**20
_COUNT_WORK = 16  # one count costs about as much as this many multiply-adds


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
    statistic: Any
    pvalue: Any
    dof: Any
    cramers_v: Any


def contingency_table(a: Any, b: Any) -> ContingencyTable:
    """How often each pair of values occurs. Pairs with a missing side are left out.

    Parameters
    ----------
    a, b : equally long columns of any type

    Returns
    -------
    `.counts`, with the sorted labels of its `.rows` (from `a`) and `.columns` (from `b`).

    Examples
    --------
    >>> from cuprep import contingency_table
    >>> contingency_table(["oak", "elm", "oak"], [1, 1, 2]).counts.tolist()
    [[1, 0], [1, 1]]
    """
    left, right = _two_columns(a, b)
    with coded(left, right, work=_COUNT_WORK) as columns:
        counts, rows, labels = _crosstab(columns, copies=2)
        return ContingencyTable(left.array(counts), rows, labels)


def chi2_test(a: Any, b: Any = None, correction: bool = False) -> ChiSquareTest:
    """Test whether two nominal columns are independent.

    Parameters
    ----------
    a, b : equally long columns of any type, or a table of counts as `a` alone
        Empty rows and columns of the table are ignored.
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
    if b is not None:
        left, right = _two_columns(a, b)
        with coded(left, right, work=_COUNT_WORK) as columns:
            return _test(left, _crosstab(columns, copies=5)[0], correction)
    table = as_table(a.counts if isinstance(a, ContingencyTable) else a)
    with table.numbers(allow_missing=True) as numbers:
        summary = table.summary(numbers, allow_missing=True)
        faults = {
            "missing": summary.n_values < table.n_rows,
            "negative": summary.low < -summary.origin,
        }
        for fault, found in faults.items():
            if found.any():
                raise ValueError(f"{table.label(int(found.argmax()))} has {fault} counts")
        return _test(table, dense(numbers) + numbers.xp.asarray(numbers.origin), correction)


def chi2_matrix(X: Any) -> ChiSquareMatrix:
    """`chi2_test` for every pair of columns, each over the rows in which both have a value.

    Parameters
    ----------
    X : table of nominal columns of any type

    Returns
    -------
    `.statistic`, `.pvalue`, `.dof` and `.cramers_v`, each a p-by-p table of X's kind.
    """
    table = as_table(X)
    width = table.n_columns
    require_room(f"a matrix of {width:,} by {width:,} columns", 8 * width**2, copies=10)
    sums = np.empty((4, width, width))
    with coded(table, work=_COUNT_WORK * width / 2) as columns:
        xp, sizes = namespace(columns.codes), np.array([len(labels) for labels in columns.labels])
        if width > 1:
            i, j = sorted(np.argsort(sizes)[-2:].tolist())
            _require_room(columns, i, j, 5, f"{table.label(i)} and {table.label(j)}")
        for pairs, shape in _batches(sizes):
            i, j = pairs.T
            sums[:, i, j] = sums[:, j, i] = _pearson(contingency(columns.codes, pairs, shape))[0]
        # A column determines itself, and needs no table to show it.
        counts = np.array([int(xp.count_nonzero(codes)) for codes in columns.codes])
        sums[:, range(width), range(width)] = (
            counts * np.maximum(sizes - 1, 0),
            counts,
            sizes,
            sizes,
        )
        return ChiSquareMatrix(*map(table.square, _judge(*sums)))


def _two_columns(a: Any, b: Any) -> tuple[Table, Table]:
    left, right = as_column(a, "a"), as_column(b, "b")
    if left.n_rows != right.n_rows:
        raise ValueError(f"a and b differ in length: {left.n_rows:,} and {right.n_rows:,} rows")
    if left.library == right.library == "pandas" and not left.native.index.equals(
        right.native.index
    ):
        raise ValueError(
            "a and b have different indexes: align them, or pass .to_numpy() to pair by position"
        )
    return left, right


def _require_room(columns: Coded, i: int, j: int, copies: int, names: str) -> None:
    height, width = len(columns.labels[i]), len(columns.labels[j])
    what = f"the contingency table of {names}, with {height:,} and {width:,} distinct values,"
    require_room(what, 8 * height * width, backend_of(columns.codes), copies)


def _crosstab(columns: Coded, copies: int) -> tuple[Array, np.ndarray, np.ndarray]:
    _require_room(columns, 0, 1, copies, "a and b")
    rows, labels = columns.labels
    counts = contingency(columns.codes, np.array([[0, 1]]), (len(rows), len(labels)))[0]
    down, across = counts.any(axis=1), counts.any(axis=0)  # a label may only meet missing cells
    return counts[down][:, across], rows[to_host(down)], labels[to_host(across)]


def _batches(sizes: np.ndarray) -> Iterator[tuple[np.ndarray, tuple[int, int]]]:
    """All pairs of different columns, in batches whose tables are of like shape."""
    classes = np.ceil(np.log2(np.maximum(sizes, 4))).astype(int)
    groups = [np.flatnonzero(classes == size_class) for size_class in np.unique(classes)]
    for first, second in combinations_with_replacement(groups, 2):
        i, j = np.nonzero(first[:, None] < second if first is second else first[:, None] != second)
        pairs, shape = (
            np.c_[first[i], second[j]],
            (int(sizes[first].max()), int(sizes[second].max())),
        )
        for batch in spans(len(pairs), max(1, _BATCH_CELLS // (shape[0] + 1) // (shape[1] + 1))):
            yield pairs[batch], shape


def _pearson(tables: Array, allowance: float = 0.0) -> tuple[np.ndarray, Array]:
    """Each table's statistic, total, rows in use and columns in use; and its expected counts."""
    xp = namespace(tables)
    down, across = tables.sum(axis=2, dtype=np.float64), tables.sum(axis=1, dtype=np.float64)
    totals = down.sum(axis=1)
    expected = down[:, :, None] * (across / xp.where(totals > 0, totals, 1.0)[:, None])[:, None]
    gaps = tables - expected
    if allowance:
        gaps = xp.maximum(xp.abs(gaps) - allowance, 0.0)
    gaps *= gaps
    gaps /= xp.where(expected > 0, expected, 1.0)
    sums = gaps.sum(axis=(1, 2)), totals, (down > 0).sum(axis=1), (across > 0).sum(axis=1)
    return to_host(xp.stack([part.astype(np.float64) for part in sums])), expected


def _judge(statistic: Any, total: Any, n_rows: Any, n_columns: Any) -> tuple[Any, Any, Any, Any]:
    """The statistic, p-value, degrees of freedom and Cramér's V."""
    fewer = np.minimum(n_rows, n_columns) - 1
    dof = np.where(fewer > 0, (n_rows - 1) * (n_columns - 1), 0).astype(np.int64)
    statistic = np.where(dof > 0, statistic, 0.0)
    pvalue = np.where(dof > 0, chdtrc(np.maximum(dof, 1), statistic), 1.0)
    share = statistic / np.where(dof > 0, total * fewer, np.nan)
    return statistic, pvalue, dof, np.sqrt(np.minimum(share, 1.0))


def _test(source: Table, counts: Array, correction: bool) -> ChiSquareTest:
    sums, expected = _pearson(counts[None])
    if not sums[1, 0]:
        raise ValueError("there is nothing to test: the table of counts is empty or all zero")
    statistic, pvalue, dof, cramers_v = _judge(*sums[:, 0])
    if correction and dof == 1:
        statistic, pvalue, _, _ = _judge(*_pearson(counts[None], allowance=0.5)[0][:, 0])
    expected = source.array(expected[0])
    return ChiSquareTest(float(statistic), float(pvalue), int(dof), expected, float(cramers_v))
