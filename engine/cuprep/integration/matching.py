"""Which columns of two tables hold the same thing."""

from collections.abc import Hashable

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from cuprep.data import Table, as_table, cells, giving_cudf
from cuprep.data.types import Container, TableLike
from cuprep.integration.schemas.names import name_evidence
from cuprep.integration.schemas.samples import ColumnSample, samples_of
from cuprep.integration.schemas.values import value_evidence

_ENOUGH = 2.5  # points of evidence for a match
_LEAD = 1.0  # points by which a match must beat its rivals
_RELATED = 1.0  # for a pair with no names to go by, once the tables share another column


@giving_cudf
def match_schemas(left: TableLike, right: TableLike) -> Container:
    """Pair the columns of two tables that hold the same thing, by their names and values.

    Either signal can carry a match. A column stays unmatched if the evidence is weak, or if
    another column fits about as well. Values come from a fixed sample of at most 4,096 rows.

    Parameters
    ----------
    left, right : array or frame
        Two tables with columns of any type. They need not share rows, or a library.

    Returns
    -------
    frame or dict of arrays
        A row for each match, in the order of `left`'s columns and in its library: the labels
        `left` and `right` (positions, for an array), and a `score` from 0.5 to 1.

    Examples
    --------
    >>> import pandas as pd
    >>> from cuprep import match_schemas
    >>> ours = pd.DataFrame({"customer_id": [1, 2, 3], "price": [9.99, 14.5, 3.25]})
    >>> theirs = pd.DataFrame({"col_3": [3.25, 9.99, 14.5], "cust_number": [7, 8, 9]})
    >>> match_schemas(ours, theirs)[["left", "right"]].to_numpy().tolist()
    [['customer_id', 'cust_number'], ['price', 'col_3']]
    """
    ours, theirs = _checked(left, "left"), _checked(right, "right")
    matches = matched_columns(ours, theirs)
    return ours.to_frame(
        {
            "left": _labels(ours, [i for i, _, _ in matches]),
            "right": _labels(theirs, [j for _, j, _ in matches]),
            "score": np.array([score for _, _, score in matches], np.float64),
        }
    )


def matched_columns(left: Table, right: Table) -> list[tuple[int, int, float]]:
    """Each match as its position in `left`, its position in `right` and its score."""
    ours, our_names, our_samples = _in_fixed_order(left)
    theirs, their_names, their_samples = _in_fixed_order(right)
    names = name_evidence(our_names, their_names)
    evidence = names + value_evidence(our_samples, their_samples, names)
    matches = _clear_pairs(evidence)
    if matches and (unnamed := (names == 0) & (evidence > _LEAD)).any():
        evidence += _RELATED * unnamed
        matches = _clear_pairs(evidence)
    return sorted((ours[i], theirs[j], float(expit(evidence[i, j] - _ENOUGH))) for i, j in matches)


def _checked(X: TableLike, name: str) -> Table:
    try:
        return as_table(X)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _labels(table: Table, columns: list[int]) -> np.ndarray:
    if table.names is None:
        return np.array(columns, np.int64)
    labels = [table.names[j] for j in columns]
    return cells.objects(labels) if labels else np.array([], str)


def _in_fixed_order(table: Table) -> tuple[list[int], list[Hashable], list[ColumnSample]]:
    """Positions, names and samples, sorted by content so that no tie hangs on column order."""
    names: list[Hashable] = table.names or [None] * table.n_columns
    samples = samples_of(table)
    order = sorted(range(len(names)), key=lambda j: (str(names[j]), samples[j].outline.tolist()))
    return order, [names[j] for j in order], [samples[j] for j in order]


def _clear_pairs(evidence: np.ndarray) -> list[tuple[int, int]]:
    """The pairs of the best assignment that have enough evidence, and no close rival."""
    weights = np.where(evidence >= _ENOUGH, evidence**2, 0)  # one sure pair outweighs two weak
    rows, columns = linear_sum_assignment(weights, maximize=True)
    is_enough = weights[rows, columns] > 0
    rows, columns = rows[is_enough], columns[is_enough]
    is_clear = _leads(evidence, rows, columns) & _leads(evidence.T, columns, rows)
    return list(zip(rows[is_clear].tolist(), columns[is_clear].tolist(), strict=True))


def _leads(evidence: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Whether each pair leads its row. A column that clearly belongs elsewhere is no rival."""
    held = np.full(evidence.shape[1], -np.inf)
    held[columns] = evidence[rows, columns]
    rivals = np.where(evidence[rows] + _LEAD <= held, -np.inf, evidence[rows])
    rivals[np.arange(len(rows)), columns] = -np.inf
    return rivals.max(axis=1) + _LEAD <= held[columns]
