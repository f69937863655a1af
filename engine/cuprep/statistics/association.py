"""Covariance and correlation."""

from typing import Any

import numpy as np

from cuprep.arguments import integer, one_of
from cuprep.tables import Table, as_table
from cuprep.tables.cells import in_precision
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.scatter import require_room_for_pairs, scatter
from cuprep_kernels.scatter.pairwise import Pairwise, pairwise_scatter


def covariance(X: Any, ddof: int = 1) -> Any:
    """The covariance of each pair of columns, over the rows in which both have a value.

    Parameters
    ----------
    X : table of numbers
    ddof : int, default=1
        The divisor is the number of those rows less `ddof`. A pair with too few gets NaN.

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
    table = as_table(X)
    table.require_rows(ddof + 1, f"covariance with ddof={ddof}")
    with table.numbers(work=table.n_columns / 2, allow_missing=True) as numbers:
        counts, products, _ = _sums(table, numbers)
        result = products / numbers.xp.where(counts > ddof, counts - ddof, np.nan)
        return table.square(in_precision(result, numbers.dtype))


def correlation(X: Any, method: str = "pearson") -> Any:
    """The correlation of each pair of columns, over the rows in which both have a value.

    Parameters
    ----------
    X : table of numbers
    method : {"pearson"}, default="pearson"

    Returns
    -------
    A p-by-p table of X's kind, with NaN where a column is constant in those rows.
    """
    one_of("pearson").check("method", method)
    table = as_table(X)
    with table.numbers(work=table.n_columns / 2, allow_missing=True) as numbers:
        xp, (counts, products, squares) = numbers.xp, _sums(table, numbers)
        spreads = xp.sqrt(xp.where((squares > 0) & (counts > 1), squares, np.nan))
        result = xp.clip(products / (spreads * spreads.T), -1.0, 1.0)
        xp.fill_diagonal(result, xp.rint(result.diagonal()))
        return table.square(result.astype(numbers.dtype, copy=False))


def _sums(table: Table, X: Matrix) -> Pairwise:
    """With no missing cells, the counts and squares are the same for each pair, and broadcast."""
    require_room_for_pairs(X)
    xp, summary = X.xp, table.summary(X, allow_missing=True)
    varies = ~summary.is_constant[:, None]
    if (summary.n_values < X.n_rows).any():
        sums = pairwise_scatter(X, summary)
        return sums._replace(squares=sums.squares * xp.asarray(varies))
    squares = xp.asarray(summary.squares[:, None] * varies)
    return Pairwise(xp.full(1, float(X.n_rows)), scatter(X, summary), squares)
