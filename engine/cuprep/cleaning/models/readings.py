"""How a model reads a column that holds no numbers, and how its answers go back."""

from typing import NamedTuple, TypeAlias

import numpy as np

from cuprep.data import Table, cells
from cuprep.data.categories import positions_among
from cuprep.data.labels import as_times
from cuprep.data.nominal import coded
from cuprep_kernels.runtime.transfer import to_host

_MAX_LEVELS = 64
_ALL_LEVELS = 512  # of all columns together, unless that leaves each less than a few
_FEW_LEVELS = 8
_LEAST_COVERED = 0.25
_DAY = 86_400 * 10**6


class FrequentLevels(NamedTuple):
    """Categories, the most frequent first. A model reads any other as missing."""

    labels: np.ndarray
    shares: np.ndarray

    def read(self, table: Table, j: int) -> np.ndarray:
        codes, labels = _codes(table, j)
        places = np.append(-1, positions_among(labels, self.labels))
        return np.where(places < 0, np.nan, places).astype(np.float32)[codes]

    def written(self, values: np.ndarray) -> np.ndarray:
        return self.labels[values.astype(np.intp)]


class Times(NamedTuple):
    """Dates or durations, as microseconds from the first."""

    first: np.ndarray  # of one label
    step: int  # that all fitted values are multiples of
    span: int

    @property
    def shares(self) -> np.ndarray:
        return np.ones(1)

    def read(self, table: Table, j: int) -> np.ndarray:
        codes, labels = _codes(table, j)
        if (ticks := _ticks(labels)) is None:
            raise ValueError(f"{table.label(j)} held dates or durations in fit, and now does not")
        return np.append(np.nan, ticks - _ticks(self.first))[codes]

    def written(self, values: np.ndarray) -> np.ndarray:
        ticks = np.rint(values.clip(0, self.span) / self.step).astype(np.int64) * self.step
        later = ticks.astype("m8[us]")
        if self.first.dtype == object:
            return self.first + later.astype(object)
        return (self.first + later).astype(self.first.dtype)


Reading: TypeAlias = FrequentLevels | Times


def learn(table: Table, columns: list[int]) -> dict[int, Reading]:
    """Return a reading for each of these columns, none of which is empty."""
    most = int(np.clip(_ALL_LEVELS // max(len(columns), 1), _FEW_LEVELS, _MAX_LEVELS))
    readings: dict[int, Reading] = {}
    for j in columns:
        codes, labels = _codes(table, j)
        if table.kind(j) == "other" and (ticks := _ticks(labels)) is not None:
            first, ticks = cells.plain(labels[[ticks.argmin()]]), ticks - ticks.min()
            readings[j] = Times(first, int(np.gcd.reduce(ticks, initial=_DAY)), int(ticks.max()))
        else:
            readings[j] = _levels(codes, labels, most)
    return readings


def _codes(table: Table, j: int) -> tuple[np.ndarray, np.ndarray]:
    with coded(table, columns=[j]) as found:
        return to_host(found.codes[0]), found.labels[0]


def _ticks(labels: np.ndarray) -> np.ndarray | None:
    """Return the labels in microseconds, or None if these are no times."""
    if not len(labels):
        return np.zeros(0, np.int64)
    letter = "m" if hasattr(labels[0], "total_seconds") else "M"
    times = as_times(labels, np.dtype(f"{letter}8"))
    if times.dtype.kind not in "mM":
        return None
    return times.astype(f"{times.dtype.kind}8[us]").astype(np.int64)


def _levels(codes: np.ndarray, labels: np.ndarray, most: int) -> FrequentLevels:
    """Identifiers and free text, whose frequent values cover few rows, keep only their mode."""
    counts = np.bincount(codes, minlength=len(labels) + 1)[1:]
    total, order = int(counts.sum()), np.argsort(-counts, kind="stable")[:most]
    are_few = len(labels) <= min(_FEW_LEVELS, total - 1)
    kept = order[counts[order] >= (1 if are_few else np.clip(len(codes) // 100, 2, 10))]
    if counts[kept].sum() < _LEAST_COVERED * total:
        kept = order[:1]
    return FrequentLevels(cells.plain(labels[kept]), counts[kept] / counts[kept].sum())
