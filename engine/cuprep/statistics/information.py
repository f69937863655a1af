"""Entropy, and how much of it each column explains."""

from typing import Literal

import numpy as np

from cuprep.algorithms.information import entropy_of, findings
from cuprep.base.arguments import one_of
from cuprep.data import as_column
from cuprep.data.identifiers import code_counts
from cuprep.data.nominal import coded
from cuprep.data.selection import aligned_column
from cuprep.data.sources import open_source
from cuprep.data.types import ColumnLike, Columns, Container, TableLike


def entropy(y: ColumnLike) -> float:
    """The entropy of a column's distinct values, in bits. Missing cells are skipped.

    Parameters
    ----------
    y : column of any type
        Labels, one for each row: not probabilities or counts.

    Examples
    --------
    >>> from cuprep import entropy
    >>> entropy(["oak", "elm", "oak", "ash", None])
    1.5
    """
    with coded(as_column(y, "y")) as (codes, (labels,)):
        if not len(labels):
            raise ValueError("y has only missing values")
        return entropy_of(code_counts(codes[0], len(labels))[1:])


def information_gain(
    X: TableLike,
    y: ColumnLike,
    categorical: Columns = None,
    *,
    missing: Literal["discount", "skip"] = "discount",
) -> Container:
    """By how many bits each column lowers the entropy of the classes.

    Numbers and dates are first cut as by `EntropyDiscretizer`, so one that says nothing gains 0.
    So are those written as text, if they have many values. Other text, categories and booleans
    are taken as they are, so a text identifier gains all there is.

    Parameters
    ----------
    X : table of any columns
    y : column of classes
        Rows with no class are skipped.
    categorical : list or None, default=None
        More columns to take as they are, by name (by position in an array).
    missing : "discount" or "skip", default="discount"
        A gain is found in the rows in which the column has a value. "discount" multiplies it by
        their share of all rows, as C4.5 does. "skip" does not, so a few cells can gain the most.

    Returns
    -------
    A float64 array, with a gain for each column.

    Examples
    --------
    >>> from cuprep import information_gain
    >>> X = [["sun", "calm"], ["sun", "wind"], ["rain", "calm"], ["rain", "wind"]]
    >>> information_gain(X, ["go", "go", "stay", "stay"]).tolist()
    [1.0, 0.0]
    """
    one_of("discount", "skip").check("missing", missing)
    if y is None:
        raise ValueError("information_gain requires y to be passed, but the target y is None")
    with open_source(X, y, reading="columns") as source:
        table = source.table
        found = findings(table, aligned_column(table, source.y, "y"), categorical, tested=False)
    gains = [each.gain for each in found]
    return table.array(np.array([g.bits if missing == "skip" else g.discounted for g in gains]))
