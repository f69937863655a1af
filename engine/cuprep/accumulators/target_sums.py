"""What a target holds, and its sums over the categories of some columns."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cuprep.accumulators.driver import Statistic
from cuprep.algorithms.target_means import Target, TargetType
from cuprep.data import Table, cells
from cuprep.data.categories import UNKNOWN, Categories, positions_among
from cuprep.data.labels import union_labels
from cuprep.data.nominal import coded
from cuprep.data.selection import aligned_column
from cuprep.data.sources import Source
from cuprep.data.types import Positions
from cuprep.messages import warn
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.transfer import dense, to_backend, to_host

_FIRST_ROWS = 1024  # whose median is the centre
_LARGEST = 1e135  # of the amounts whose squares can be summed


class _Seen(NamedTuple):
    n_rows: int
    labels: np.ndarray | None  # None for amounts
    centre: float


@dataclass(frozen=True)
class TargetSurvey(Statistic[Target, Target]):
    """Reads only y. With "auto", numbers are classes unless some have fractions."""

    kind: TargetType | Literal["auto"] = "auto"

    def collect(self, source: Source) -> Target:
        return self._judge(*source.reduce(self._update, self._merge, [0]))

    def result(self, state: Target) -> Target:
        return state

    def _update(self, batch: Source) -> _Seen:
        y, centre = aligned_column(batch.table, batch.y, "y"), 0.0
        if self.kind == "continuous" or (self.kind == "auto" and y.kind(0) == "numeric"):
            amounts = amounts_of(y)
            centre = float(np.median(to_host(amounts[:_FIRST_ROWS])))
            if self.kind == "continuous" or (namespace(amounts).floor(amounts) < amounts).any():
                return _Seen(y.n_rows, None, centre)
        with coded_classes(y) as (_, labels):
            return _Seen(y.n_rows, labels, centre)

    def _merge(self, earlier: _Seen, later: _Seen) -> _Seen:
        labels = None
        if earlier.labels is not None and later.labels is not None:
            labels, _ = union_labels(earlier.labels, later.labels)
        return _Seen(earlier.n_rows + later.n_rows, labels, earlier.centre)

    def _judge(self, n_rows: int, labels: np.ndarray | None, centre: float) -> Target:
        if labels is None:
            return Target("continuous", centre=centre)
        if self.kind == "binary" and len(labels) > 2:
            raise ValueError(f"target_type is 'binary', and y has {len(labels):,} classes")
        if self.kind == "auto" and len(labels) > max(20, n_rows / 2):
            warn(
                f"y is read as {len(labels):,} classes in {n_rows:,} rows. If it holds amounts, "
                "pass target_type='continuous'."
            )
        is_binary = len(labels) <= 2 and self.kind != "multiclass"
        return Target("binary" if is_binary else "multiclass", labels)


@dataclass(frozen=True)
class TargetSums(Statistic[list[np.ndarray], list[np.ndarray]]):
    """Gives each column's `Target.sums`, for each of its categories and last for unknown ones."""

    columns: Positions
    categories: list[Categories]
    target: Target

    def collect(self, source: Source) -> list[np.ndarray]:
        return source.reduce(self._update, self._merge, self.columns)

    def _update(self, batch: Source) -> list[np.ndarray]:
        found = batch.codes(self.columns)
        values = target_values(batch, self.target, backend_of(found.codes))

        def column(c: int) -> np.ndarray:
            positions = self.categories[c].positions(found.labels[c])
            sums = self.target.sums(found.codes[c], len(positions), values)
            return by_category(sums, positions, self.categories[c])

        return found.map(column)

    def _merge(self, earlier: list[np.ndarray], later: list[np.ndarray]) -> list[np.ndarray]:
        return list(map(operator.add, earlier, later))

    def result(self, state: list[np.ndarray]) -> list[np.ndarray]:
        return state


def by_category(sums: np.ndarray, positions: np.ndarray, categories: Categories) -> np.ndarray:
    """Return the sums of codes that have these positions, as `TargetSums` gives them."""
    out = np.zeros((len(categories.infrequent) + 1, sums.shape[1]))
    out[positions] = sums
    out[UNKNOWN] = sums[positions == UNKNOWN].sum(axis=0)
    return out


def target_values(batch: Source, target: Target, backend: str) -> Array:
    """Return a batch's y as `Target.sums` takes it."""
    y = aligned_column(batch.table, batch.y, "y")
    if target.classes is None:
        gaps = to_backend(amounts_of(y), backend) - target.centre
        return namespace(gaps).stack([gaps, gaps * gaps]).T
    with coded_classes(y) as (codes, labels):
        if len(labels) < len(target.classes):
            codes = namespace(codes).asarray(positions_among(labels, target.classes))[codes]
        return to_backend(codes, backend)


@contextmanager
def coded_classes(y: Table) -> Iterator[tuple[Array, np.ndarray]]:
    """Yield each row's class from 0, and the sorted labels, however many there are."""
    with coded(y) as ((codes,), (labels,)):
        if not codes.min() or (labels.dtype.kind == "f" and np.isinf(labels).any()):
            raise ValueError("y has missing (NaN) or infinite values: drop those rows")
        yield codes - 1, cells.plain(labels)


def amounts_of(y: Table) -> Array:
    """Return y as finite float64, on its own device."""
    if y.kind(0) != "numeric":
        raise ValueError("y must hold numbers for this step, and holds text or other values")
    amounts = dense(y.matrix(near=0.0))[:, 0].astype(np.float64, copy=False)
    if not (largest := float(abs(amounts).max())) < np.inf:
        raise ValueError("y has missing (NaN) or infinite values: drop those rows")
    if largest > _LARGEST:
        raise ValueError("y has values too large to square in float64: rescale it")
    return amounts
