"""Each row's fold in a cross-validation, as one array."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from cuprep.messages import warn
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_backend

Shuffler = int | np.random.RandomState | None


class Folds(NamedTuple):
    """A fold learns from the rows of all others, unless it has `training` rows of its own."""

    of_row: Array  # int32, from 0
    n_folds: int
    training: dict[int, Array]

    def on(self, backend: str) -> "Folds":
        training = {fold: to_backend(rows, backend) for fold, rows in self.training.items()}
        return Folds(to_backend(self.of_row, backend), self.n_folds, training)


def plain_folds(n_rows: int, count: int, shuffle: bool, seed: Shuffler) -> Folds:
    """Return the folds of scikit-learn's `KFold`."""
    _require_rows(n_rows, count)
    of_row = _dealt(0, n_rows, count)
    if shuffle:
        of_row[check_random_state(seed).permutation(n_rows)] = of_row.copy()
    return Folds(of_row, count, {})


def stratified_folds(classes: np.ndarray, count: int, shuffle: bool, seed: Shuffler) -> Folds:
    """Return the folds of scikit-learn's `StratifiedKFold`, for classes that count from 0."""
    _require_rows(len(classes), count)
    sizes, random = np.bincount(classes), check_random_state(seed)
    if sizes.max() < count:
        raise ValueError(
            f"n_splits={count} cannot be greater than the number of members in each class. If y "
            "holds amounts, pass target_type='continuous'."
        )
    if sizes.min() < count:
        warn(f"the rarest class in y has {sizes.min()} rows, which is less than n_splits={count}")
    narrow = classes.astype(np.min_scalar_type(len(sizes)), copy=False)  # for a radix sort
    members = np.split(narrow.argsort(kind="stable"), sizes.cumsum()[:-1])
    of_row, n_dealt = np.empty(len(classes), np.int32), 0
    for rows in sorted(members, key=lambda rows: rows[0]):
        own, n_dealt = _dealt(n_dealt, len(rows), count), n_dealt + len(rows)
        of_row[rows] = random.permutation(own.astype(np.intp)) if shuffle else own
    return Folds(of_row, count, {})


def listed_folds(splits: Iterable[tuple[np.ndarray, np.ndarray]], n_rows: int) -> Folds:
    """Return the folds of any pairs of training and validation rows."""
    of_row, training, count, n_validated = np.full(n_rows, -1, np.int32), {}, 0, 0
    rows = np.arange(n_rows)
    for train, test in splits:
        train, test = rows[train], rows[test]
        of_row[test], n_validated = count, n_validated + len(test)
        if not len(train) or (of_row[train] == count).any():
            raise ValueError("each split of cv must have training rows, and validate on others")
        if not np.array_equal(train, np.flatnonzero(of_row != count)):
            training[count] = train
        count += 1
    if n_validated != n_rows or of_row.min() < 0:
        raise ValueError("the validation rows of cv must cover each sample index exactly once")
    return Folds(of_row, count, training)


def _dealt(n_earlier: int, n_rows: int, count: int) -> np.ndarray:
    """Return the sorted folds of rows that are dealt out in turn, after some earlier ones."""
    folds = np.arange(count, dtype=np.int32)
    return folds.repeat(n_rows // count + ((folds - n_earlier) % count < n_rows % count))


def _require_rows(n_rows: int, count: int) -> None:
    if n_rows < count:
        raise ValueError(f"{count} folds need at least as many rows, and X has {n_rows} sample(s)")
