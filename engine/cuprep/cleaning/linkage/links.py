"""Which rows of two tables describe the same thing."""

from collections.abc import Hashable, Mapping

import numpy as np

import cuprep
from cuprep.base.arguments import BOOLEAN, number
from cuprep.cleaning.linkage.model import fields_of, matches
from cuprep.cleaning.linkage.orders import best_of_each, counted_off
from cuprep.cleaning.linkage.records import Records, distinct_records, numbers_rows, read_columns
from cuprep.cleaning.linkage.shares import Independent, OneToOne
from cuprep.data import Table, as_table, giving_cudf
from cuprep.data.nominal import coded
from cuprep.data.types import Container, TableLike
from cuprep.messages import warn
from cuprep_kernels.runtime.arrays import namespace
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import to_host

_WINDOW = 10
_PAIR_BYTES = 80  # while the result is put together


@giving_cudf
def link_records(
    left: TableLike,
    right: TableLike,
    one_to_one: bool = True,
    *,
    mapping: Mapping[Hashable, Hashable] | None = None,
    threshold: float = 0.5,
) -> Container:
    """Find the rows of two tables that probably describe the same thing.

    Columns are aligned as by `integrate`, and compared as by `near_duplicates`. How much each
    column counts is estimated from the two tables, with no labelled pairs.

    Parameters
    ----------
    left, right : table
        Text, numbers and dates, any of which may be missing. Columns that only one table has,
        and those that number the rows of both, are left out.
    one_to_one : bool, default=True
        Whether a row has at most one partner. Its candidates then compete, and share its score.
    mapping : dict or None, default=None
        `{column of right: column of left}`, which overrules matching. A column that is mapped to
        None is left out.
    threshold : float, default=0.5
        The least score to report, above 0 and below 1.

    Returns
    -------
    table
        `left` and `right` are row positions, in order, and `score` is the probability of a match
        under the model. It is in the library of `left`.

    Examples
    --------
    >>> import pandas as pd
    >>> from cuprep import link_records
    >>> ours = pd.DataFrame({"name": ["Jonathan Smith", "Mary Jones", "Ali Khan"]})
    >>> theirs = pd.DataFrame({"Name": ["Jones, Mary", "Eva Novak", "Jonathon Smith"]})
    >>> link_records(ours, theirs)[["left", "right"]].to_numpy().tolist()
    [[0, 2], [1, 0]]
    """
    BOOLEAN.check("one_to_one", one_to_one)
    number(lambda value: 0 < value < 1, "above 0 and below 1").check("threshold", threshold)
    both = cuprep.integrate({"left": left, "right": right}, mapping=mapping)
    table, ours = as_table(both.table), as_table(left)
    common = set(both.mapping["left"].values()) & set(both.mapping["right"].values())
    shared = [j for j in range(table.n_columns) if table.key(j) in common]
    if not shared:
        raise ValueError("left and right have no column in common: pair some with mapping=")
    with coded(table, work=10 * _WINDOW, columns=shared) as codes:
        read = read_columns(table, shared, codes)
        compared = [
            j
            for j, cells, labels in zip(shared, codes.codes, codes.labels, strict=True)
            if not _is_left_out(table, j, np.split(to_host(cells), [ours.n_rows]), labels)
        ]
        if not compared:
            raise ValueError(
                f"left and right share only {table.label(shared[0])}, which numbers their rows: "
                "pair other columns with mapping=, or join on it with integrate"
            )
        columns = sorted((read[j] for j in compared), key=lambda column: column.equal_pairs())
        xp = namespace(columns[0].codes)
        is_right = xp.arange(table.n_rows) >= ours.n_rows
        records = distinct_records([*(column.codes for column in columns), is_right])
        sides = is_right[records.firsts]
        n_right = int(sides.sum())
        n_left = len(sides) - n_right
        matching = (
            OneToOne(n_left, n_right)
            if one_to_one
            else Independent(n_left * n_right, min(n_left, n_right) / 2)
        )
        fields = fields_of(columns, records.firsts)
        a, b, scores = matches(fields, matching, threshold, _WINDOW, sides=sides)
        records = Records(*map(to_host, records))
        if one_to_one:
            best = np.intersect1d(best_of_each(a, scores, 1), best_of_each(b, scores, 1))
            sizes = np.diff(records.starts)
            scores = scores / np.maximum(sizes[a], sizes[b])  # equal rows fit equally well
            best = best[scores[best] >= threshold]
            a, b, scores = a[best], b[best], scores[best]
        pair, x, y = _rows(records, a, b, one_to_one)
        order = np.lexsort([y, x])
        links = {"left": x, "right": y - ours.n_rows, "score": scores[pair]}
        return ours.to_frame({name: xp.asarray(part[order]) for name, part in links.items()})


def _is_left_out(table: Table, j: int, sides: list[np.ndarray], labels: np.ndarray) -> bool:
    """Whether a column numbers the rows of both tables. Warn if it may be a key that they share."""
    held = [np.unique(side[side > 0]) for side in sides]
    columns = [(labels[codes - 1], len(side)) for codes, side in zip(held, sides, strict=True)]
    if not all(numbers_rows(table.key(j), *column) for column in columns):
        return False
    only_counts = all(numbers_rows("", *column) for column in columns)
    if not only_counts and 2 * len(np.intersect1d(held[0], held[1])) > min(map(len, held)):
        warn(
            f"{table.label(j)} is left out as a row identifier, but left and right share most of "
            "its values: if it is a key, join on it with integrate"
        )
    return True


def _rows(
    records: Records, a: np.ndarray, b: np.ndarray, one_to_one: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of records as pairs of rows. One to one, equal rows are paired off in their order."""
    rows, starts = records
    sizes = np.diff(starts)
    counts = np.minimum(sizes[a], sizes[b]) if one_to_one else sizes[a] * sizes[b]
    require_room("the pairs of equal rows", _PAIR_BYTES * int(counts.sum()))
    pair, step = counted_off(counts)
    x, y = (step, step) if one_to_one else np.divmod(step, sizes[b[pair]])
    return pair, rows[starts[a[pair]] + x], rows[starts[b[pair]] + y]
