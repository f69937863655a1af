"""How predictions fared in each class, counted in time and memory that follow the rows."""

from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

import numpy as np

from cuprep.data import Table, as_column, as_table
from cuprep.data.identifiers import code_counts
from cuprep.data.nominal import coded
from cuprep.data.targets import class_labels, require_comparable
from cuprep.data.types import TableLike
from cuprep_kernels.contingency import contingency
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import dense, to_host

_SMALL_TABLE = 2**16  # cells of a confusion matrix that stays in the cache


class Outcomes(NamedTuple):
    labels: list[Hashable]
    counts: np.ndarray  # three rows: each label's hits, true rows and predicted rows

    def of(self, labels: Iterable[Hashable]) -> np.ndarray:
        """Return the counts of these labels, which are zeros for one that never occurs."""
        places = {label: i for i, label in enumerate(self.labels)}
        padded = np.concatenate([self.counts, [[0]] * 3], axis=1)
        return padded[:, [places.get(label, -1) for label in labels]]


def paired(y_true: TableLike, y_pred: TableLike, multilabel: bool = False) -> tuple[Table, Table]:
    def read(y: TableLike, name: str) -> Table:
        shape = np.shape(y[:1]) if isinstance(y, list | tuple) else getattr(y, "shape", ())
        return as_table(y) if multilabel and len(shape) == 2 else as_column(y, name)

    true, predicted = read(y_true, "y_true"), read(y_pred, "y_pred")
    if true.n_rows != predicted.n_rows:
        raise ValueError(f"y_true has {true.n_rows:,} rows, and y_pred has {predicted.n_rows:,}")
    if true.n_columns != predicted.n_columns:
        raise ValueError(f"y_true has shape {true.shape}, and y_pred has {predicted.shape}")
    return true, predicted


def class_outcomes(true: Table, predicted: Table) -> Outcomes:
    """Return the outcomes of every label on either side, in sorted order."""
    with coded(true, predicted) as (codes, (true_labels, predicted_labels)):
        real = class_labels(true_labels, codes[0], "y_true")
        guessed = class_labels(predicted_labels, codes[1], "y_pred")
        require_comparable(real, "y_true", guessed, "y_pred")
        places = {label: i for i, label in enumerate(real)}
        matches = np.array([places.setdefault(label, len(places)) for label in guessed])
        hits, n_true, n_predicted = _tally(codes, len(real), matches)
    counts = np.zeros((3, len(places)), np.int64)
    counts[0, matches], counts[1, : len(real)], counts[2, matches] = hits, n_true, n_predicted
    found = Outcomes(list(places), counts)
    if len(places) == len(real):
        return found
    try:
        labels = sorted(places)  # type: ignore[type-var]
    except TypeError:  # such as numbers among text
        return found
    return Outcomes(labels, found.of(labels))


def _tally(codes: Array, n_real: int, matches: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the hits by predicted label, and each side's rows by label.

    `matches` gives each predicted label's position among the true ones.
    """
    xp, n_guessed = namespace(codes), len(matches)
    if n_real * n_guessed <= _SMALL_TABLE:
        table = to_host(contingency(codes, np.array([[0, 1]]), (n_real, n_guessed))[0])
        is_hit = np.arange(n_real)[:, None] == matches
        return (table * is_hit).sum(axis=0), table.sum(axis=1), table.sum(axis=0)
    as_true = xp.asarray(np.append(0, matches + 1).astype(np.int32))
    is_hit = as_true.take(codes[1]) == codes[0]
    sides = (codes[1] * is_hit, n_guessed), (codes[0], n_real), (codes[1], n_guessed)
    return tuple(code_counts(*side)[1:] for side in sides)


def indicator_counts(
    true: Table, predicted: Table, axis: int, labels: Collection | None
) -> np.ndarray:
    """Return the counts for tables with a 0/1 column for each label: by column (axis 0), or by row.

    `labels` are the positions of the columns that count, or None for all.
    """
    real, guessed = _marks(true, "y_true"), _marks(predicted, "y_pred")
    if namespace(real) is not namespace(guessed):
        real, guessed = to_host(real), to_host(guessed)
    if labels is not None:
        if outside := [label for label in labels if label not in range(true.n_columns)]:
            raise ValueError(
                f"labels has {outside[0]!r}, and must hold positions among the "
                f"{true.n_columns} columns of y_true"
            )
        columns = [int(label) for label in labels]
        real, guessed = real[:, columns], guessed[:, columns]
    return np.stack([to_host(marks.sum(axis=axis)) for marks in (real & guessed, real, guessed)])


def _marks(table: Table, name: str) -> Array:
    with table.numbers(near=0.0) as numbers:
        cells = dense(numbers)
        marks = cells == 1
        if not (marks | (cells == 0)).all():
            raise ValueError(f"{name} has several columns, so it must hold only 0 and 1")
        return marks
