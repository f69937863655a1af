"""Covariance and correlation."""

from typing import Literal

import numpy as np

from cuprep.base.arguments import Rule, integer, one_of
from cuprep.data import Table, giving_cudf
from cuprep.data.cells import in_precision
from cuprep.data.nominal import coded
from cuprep.data.selection import find_columns
from cuprep.data.sources import Source, open_source
from cuprep.data.types import Columns, Container, Positions, TableLike
from cuprep_kernels.ranks import as_numbers, doubled_ranks, rank_scatter
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_backend
from cuprep_kernels.scatter import require_room_for_pairs, scatter
from cuprep_kernels.scatter.pairwise import Pairwise, pairwise_scatter

_SORT_WORK = 512  # sorting costs about as much as this many multiply-adds a cell


@giving_cudf
def covariance(X: TableLike, ddof: int = 1, *, columns: Columns = None) -> Container:
    """The covariance of each pair of columns, over the rows in which both have a value.

    A Dask collection is read twice, or four times if missing cells leave some pair's rows far from
    their columns' means. Each partition sends a p-by-p matrix, or four if cells are missing.

    Parameters
    ----------
    X : table of numbers
    ddof : int, default=1
        The divisor is the number of those rows less `ddof`. A pair with too few gets NaN.
    columns : list, "numeric" or None, default=None
        The columns to use, by name (by position in an array), or all that hold numbers.

    Returns
    -------
    A p-by-p table of X's kind.

    Examples
    --------
    >>> from cuprep import covariance
    >>> covariance([[6, 20], [5, 10], [4, 14], [3, 5], [2, 5]], ddof=0).round(6).tolist()
    [[2.0, 7.0], [7.0, 32.56]]
    """
    integer(0).check("ddof", ddof)
    with open_source(X) as source:
        table, chosen = source.table, _choose(source.schema, columns)
        numbers = _numbers(source, chosen)
        table.require_rows(ddof + 1, f"covariance with ddof={ddof}")
        counts, products, _ = _sums(table, chosen, numbers)
        products /= numbers.xp.where(counts > ddof, counts - ddof, np.nan)
        largest = products.diagonal() if counts.size == 1 else products
        dtype = in_precision(largest, numbers.dtype).dtype
        return source.schema.square(products.astype(dtype, copy=False), chosen)


@giving_cudf
def correlation(
    X: TableLike, method: Literal["pearson", "spearman"] = "pearson", *, columns: Columns = None
) -> Container:
    """The correlation of each pair of columns, over the rows in which both have a value.

    Pearson's reads a Dask collection as `covariance` does. Spearman's loads its columns.

    Parameters
    ----------
    X : table of numbers
    method : {"pearson", "spearman"}, default="pearson"
        Spearman's is Pearson's of the ranks within those rows. Ties get their average rank.
    columns : list, "numeric" or None, default=None
        The columns to use, by name (by position in an array), or all that hold numbers.

    Returns
    -------
    A p-by-p table of X's kind, with NaN where a column is constant in those rows.

    Examples
    --------
    >>> from cuprep import correlation
    >>> correlation([[1, 1], [2, 900], [3, 30], [4, 1000]], "spearman").round(6).tolist()
    [[1.0, 0.8], [0.8, 1.0]]
    """
    one_of("pearson", "spearman").check("method", method)
    add_up, work = (_sums, 0) if method == "pearson" else (_rank_sums, _SORT_WORK)
    with open_source(X, reading="rows" if method == "spearman" else "passes") as source:
        table, chosen = source.table, _choose(source.schema, columns)
        numbers = _numbers(source, chosen, work)
        xp, (counts, products, squares) = numbers.xp, add_up(table, chosen, numbers)
        spreads = xp.sqrt(xp.where((squares > 0) & (counts > 1), squares, np.nan))
        products /= spreads * spreads.T
        result = products.astype(numbers.dtype, copy=False)
        xp.clip(result, -1.0, 1.0, out=result)
        xp.fill_diagonal(result, xp.rint(result.diagonal()))
        return source.schema.square(result, chosen)


def _choose(table: Table, columns: Columns) -> Positions:
    """Return the positions that the `columns` argument stands for."""
    if columns is None and table.block() is not None:
        return None
    if isinstance(columns, str):
        Rule(lambda v: v == "numeric", "'numeric' or a list of names").check("columns", columns)
        chosen = [j for j in range(table.n_columns) if table.kind(j) == "numeric"]
        if not chosen:
            raise ValueError("columns='numeric' selects none of the table's columns")
    else:
        chosen = find_columns(table, columns, "columns")
        try:
            if others := [j for j in chosen if table.kind(j) != "numeric"]:
                table.matrix(others)
        except ValueError as error:  # which ends by saying to leave the column out
            raise ValueError(f"{error} with columns='numeric' or a list of names") from None
    return None if chosen == list(range(table.n_columns)) else chosen


def _numbers(source: Source, chosen: Positions, work: int = 0) -> Matrix:
    return source.numbers(chosen, work + len(chosen or range(source.table.n_columns)) / 2)


def _sums(table: Table, chosen: Positions, X: Matrix) -> Pairwise:
    """With no missing cells, the counts and squares are the same for each pair, and broadcast."""
    require_room_for_pairs(X)
    xp, summary = X.xp, table.summary(X, columns=chosen, allow_missing=True)
    varies = ~summary.is_constant[:, None]
    if (summary.n_values < X.n_rows).any():
        sums = pairwise_scatter(X, summary)
        return sums._replace(squares=sums.squares * xp.asarray(varies))
    squares = xp.asarray(summary.squares[:, None] * varies)
    return Pairwise(xp.full(1, float(X.n_rows)), scatter(X, summary), squares)


def _rank_sums(table: Table, chosen: Positions, X: Matrix) -> Pairwise:
    require_room_for_pairs(X)
    summary = table.summary(X, columns=chosen, allow_missing=True, for_squares=False)
    ranks = doubled_ranks(X)
    for i in np.flatnonzero(np.maximum(summary.high, -summary.low) >= 2**53).tolist():
        j = chosen[i] if chosen else i
        if table.values(j).dtype.kind in "iu":  # as floats, neighbours would tie
            with coded(table, columns=[j]) as (codes, _):
                ranks[i] = doubled_ranks(as_numbers(to_backend(codes, X.backend)))[0]
    sums = rank_scatter(ranks, summary.n_values)
    return sums._replace(squares=sums.squares * X.xp.asarray(~summary.is_constant[:, None]))
