"""Pairs of rows that probably describe the same thing."""

from typing import Any

import numpy as np

from cuprep.base.arguments import integer, number
from cuprep.cleaning.linkage.chance import AMONG_DUPLICATES
from cuprep.cleaning.linkage.field import EQUAL
from cuprep.cleaning.linkage.model import fields_of, matches
from cuprep.cleaning.linkage.records import (
    distinct_records,
    read_columns,
    row_pairs,
    without_identifiers,
)
from cuprep.cleaning.linkage.shares import Independent
from cuprep.data import Table, as_table
from cuprep.data.adapters.cudf import giving_cudf
from cuprep.data.nominal import coded
from cuprep.data.selection import find_columns
from cuprep.data.types import Columns, Container, TableLike
from cuprep_kernels.runtime.arrays import namespace
from cuprep_kernels.runtime.memory import require_room

_DUPLICATES = 0.1  # expected of a row, before any column is read
_PAIR_BYTES = 80  # while the result is put together


@giving_cudf
def near_duplicates(
    X: TableLike, subset: Columns = None, keys: Any = None, window: int = 10, threshold: float = 0.5
) -> Container:
    """Find the pairs of rows that probably describe the same thing.

    The rows are sorted by each key in turn, and each is compared with the next few, and with
    those that share its rare words or lie near it as vectors. Agreement in a column counts by how
    unlikely it is by chance, and disagreement by how seldom the table's duplicates show it.

    Parameters
    ----------
    X : table
        Text, numbers and dates, any of which may be missing.
    subset : label or list of labels, optional
        The columns to compare. The default is all but row identifiers.
    keys : label or list, optional
        What to sort by, in one pass each: a column, or a list of columns. The default is each of
        the eight most distinctive columns. With keys, no other pairs are compared.
    window : int, default=10
        How many of the following rows each row is compared with.
    threshold : float, default=0.5
        The least score to report, above 0 and at most 1.

    Returns
    -------
    table
        `left` and `right` are row positions, with `left < right`, in order. `score` is the
        probability of a match under the model. It is 1 only for rows that are equal but for
        letter case, accents, spacing and punctuation.

    Examples
    --------
    >>> from cuprep import near_duplicates
    >>> people = [["Jonathan Smith", "Leeds"], ["Mary Jones", "York"], ["Jonathon Smith", "Leeds"]]
    >>> pairs = near_duplicates(people)
    >>> pairs["left"], pairs["right"]
    (array([0]), array([2]))
    """
    integer(1).check("window", window)
    number(lambda value: 0 < value <= 1, "above 0 and at most 1").check("threshold", threshold)
    table = as_table(X)
    window = min(int(window), table.n_rows)
    compared = find_columns(table, subset, "subset")
    passes = _find_keys(table, keys)
    needed = sorted({*compared, *(j for key in passes for j in key)})
    with coded(table, work=10 * window, columns=needed) as codes:
        columns = read_columns(table, needed, codes)
        if subset is None:
            compared = without_identifiers(table, columns, codes)
        n_equal = {j: columns[j].equal_pairs() for j in compared}
        compared.sort(key=lambda j: (n_equal[j], j))
        cells = [columns[j].codes for j in compared]
        records = distinct_records(cells)
        if len(compared) < table.n_columns:
            records = records.without_blanks(cells)
        firsts, xp = records.firsts, namespace(records.rows)
        a = b = xp.zeros(0, np.int64)
        scores = xp.zeros(0)
        if len(firsts) > 1 and threshold < 1:
            n_pairs = table.n_rows * (table.n_rows - 1)  # a constant or empty column is no evidence
            fields = fields_of([columns[j] for j in compared if n_equal[j] < n_pairs], firsts)
            sorts = [[records.least(columns[j].codes) for j in key] for key in passes]
            # With equal rows set aside, duplicates in few columns differ more.
            n, unequal = len(firsts), 1 - AMONG_DUPLICATES[EQUAL] ** len(fields)
            matching = Independent(n * n / 2, _DUPLICATES / unequal * n / 2)
            a, b, scores = map(xp.asarray, matches(fields, matching, threshold, window, sorts))
        n_copies = len(records.rows) - len(firsts)
        most = min(window, int(xp.diff(records.starts).max()) // 2) if n_copies else 0
        require_room("the pairs of equal rows", _PAIR_BYTES * n_copies * most)
        left, right, scores = row_pairs(records, a, b, scores, window)
        return table.to_frame({"left": left, "right": right, "score": scores})


def _find_keys(table: Table, keys: Any) -> list[list[int]]:
    if keys is None:
        return []
    if not isinstance(keys, list):
        return [[j] for j in find_columns(table, keys, "keys")]
    if not keys:
        raise ValueError("keys is empty: name at least one column")
    return [find_columns(table, key, "keys") for key in keys]
