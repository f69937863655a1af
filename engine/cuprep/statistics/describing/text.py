"""Text with many distinct values, which the frame's library counts faster than it can be coded."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from cuprep.data import Table, as_table, cells
from cuprep.data.packed import columnar_text
from cuprep.statistics.describing.table import Described
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.summary import GroupLayout

_SAMPLE = 2**11  # cells


def describe_if_varied(table: Table, j: int, layout: GroupLayout) -> Described | None:
    if table.n_rows < 8 * _SAMPLE or table.kind(j) != "text":
        return None
    frame = as_table(table.assemble([0], ["text"])) if table.is_column else table
    if (column := columnar_text(frame, j)) is None:
        return None
    text = column.alias("text")
    if text.gather_every(table.n_rows // _SAMPLE).n_unique() < _SAMPLE // 4:
        return None
    if layout.grouping is None:
        groups, found, labels = _whole(text.drop_nulls())
    else:
        groups, found, labels = _by_group(text, to_host(layout.grouping.codes))
    n_groups = len(layout.sizes)
    counts, picks = np.zeros((2, n_groups), np.int64), np.zeros((3, n_groups), np.int64)
    counts[:, groups], picks[:, groups] = found, np.arange(1, len(labels) + 1).reshape(3, -1)
    return Described(j, counts, np.full((6, n_groups), np.nan), picks, labels, is_numeric=False)


def _whole(text: Any) -> tuple[Any, Any, np.ndarray]:
    tally = text.value_counts(parallel=True, name="n")
    labels = tally["text"]
    mode = labels.filter(tally["n"] == tally["n"].max()).min()
    return [0], [[len(text)], [len(tally)]], cells.objects([text.min(), text.max(), mode])


def _by_group(text: Any, codes: np.ndarray) -> tuple[Any, Any, np.ndarray]:
    """The groups that have text; their counts; and their minima, then maxima, then modes."""
    group = nw.new_series("group", codes, backend=text.implementation)
    rows = text.to_frame().with_columns(group).drop_nulls()
    tally = rows.group_by("group", "text").agg(n=nw.len())
    label, n = nw.col("text"), nw.col("n")
    found = tally.group_by("group").agg(
        count=n.sum(), distinct=nw.len(), most=n.max(), low=label.min(), high=label.max()
    )
    found = found.sort("group")
    groups = found["group"].to_numpy()
    most = np.zeros(groups[-1] + 1, np.int64)
    most[groups] = found["most"].to_numpy()
    is_mode = tally["n"].to_numpy() == most[tally["group"].to_numpy()]
    tied = tally.filter(nw.new_series("", is_mode, backend=text.implementation))
    modes = tied.group_by("group").agg(label.min()).sort("group")["text"]
    labels = np.concatenate([each.to_numpy() for each in (found["low"], found["high"], modes)])
    return groups, [found["count"].to_numpy(), found["distinct"].to_numpy()], labels
