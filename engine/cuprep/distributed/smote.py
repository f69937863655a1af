"""SMOTE over the partitions of a Dask collection."""

from collections.abc import Hashable, Iterator
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from cuprep.balancing.search import count_of
from cuprep.balancing.smote import SMOTE, fit_smote, resample_smote, steps
from cuprep.base.arguments import Seed, stream_keys
from cuprep.data import Table, as_column, as_rows, is_dask
from cuprep.data.nominal import coded
from cuprep.data.sources.dask import aligned_partitions
from cuprep.data.sources.dask_source import DaskSource
from cuprep.data.sources.shuffle import numbered_collection
from cuprep.data.targets import class_labels, classes_of_partition, members_of, require_few_classes
from cuprep.data.types import Container
from cuprep_kernels import random
from cuprep_kernels.factorize import require_few_enough
from cuprep_kernels.interpolate import interpolate
from cuprep_kernels.neighbors.blocks import (
    Block,
    as_block,
    joined_if_small,
    looked_up,
    others_across,
)
from cuprep_kernels.neighbors.exact import EUCLIDEAN
from cuprep_kernels.random.skipping import skipped
from cuprep_kernels.runtime.arrays import spans
from cuprep_kernels.runtime.graph import Graph
from cuprep_kernels.runtime.transfer import to_host

_LEAST_ROWS = 2**12  # in a partition of new rows, but for a class's last


@fit_smote.register(DaskSource)
def _fit_smote(source: DaskSource, smote: SMOTE) -> None:
    smote._fit_strategy(_ClassCensus(source, smote).counts, source.y)


@resample_smote.register(DaskSource)
def _resample_smote(source: DaskSource, smote: SMOTE) -> tuple[Container, Container]:
    census = _ClassCensus(source, smote)
    smote._fit_strategy(census.counts, source.y)
    growing = {label: count for label, count in smote.sampling_strategy_.items() if count}
    for label in growing:
        smote._check_class(source.table, label, census.counts[label])
    return census.resampled(growing, count_of(smote.k_neighbors), smote.random_state)


class _ClassLayout(NamedTuple):
    """Where the rows of one class lie."""

    sizes: dict[int, int]  # in the partitions that have it
    origin: np.ndarray  # the one that its rows would have in memory
    sample: Container  # one row of y

    def merge(self, other: "_ClassLayout") -> "_ClassLayout":
        low, high = np.minimum(self.origin, other.origin), np.maximum(self.origin, other.origin)
        origin = np.where(low > 0, low, np.minimum(high, 0))
        return _ClassLayout(self.sizes | other.sizes, origin, self.sample)


_Layouts = dict[Hashable, _ClassLayout]


class _ClassCensus:
    """The classes of a Dask table. One pass checks the cells, and one counts."""

    def __init__(self, source: DaskSource, smote: SMOTE) -> None:
        table, y = source.table, source.y
        if y is None:
            raise ValueError("this sampler requires y to be passed, but the target y is None")
        table.require_fixed_order("y")  # the lazy results may be computed apart
        smote._check_cells(table)
        self._table, self._y, self._targets = table, y, aligned_partitions(table, y)
        places = range(len(self._targets))
        self._classes = table.partitions.reduce(_classes_in, _merged, self._targets, places)
        require_few_classes(self._classes, table.n_rows)
        first, *others = (as_column(each.sample, "y") for each in self._classes.values())
        with coded(as_column(first.concat(others), "y")) as ((codes,), (labels,)):
            in_order = class_labels(labels, codes, "y")
        self.counts = {label: sum(self._classes[label].sizes.values()) for label in in_order}

    def resampled(
        self, gains: dict[Hashable, int], k: int, seed: Seed
    ) -> tuple[Container, Container]:
        """Return lazy X and y: the old partitions, and then those of each class's new rows."""
        table, sample = self._table, next(iter(self._classes.values())).sample
        old = zip(table.sizes, table.partitions.parts, self._targets, strict=True)
        later, parts = Graph(), [part for part in old if part[0]]
        for label, key in zip(gains, stream_keys(seed, len(gains)), strict=True):
            parts += self._new_parts(later, label, gains[label], k, key)
        sizes, rows, labels = zip(*parts, strict=True)
        X = numbered_collection(later, rows, sizes, table.native)
        return X, numbered_collection(later, labels, sizes, self._y if is_dask(self._y) else sample)

    def _new_parts(
        self, later: Graph, label: Hashable, count: int, k: int, key: int
    ) -> Iterator[tuple]:
        sizes, origin, sample = self._classes[label]
        require_few_enough(n_members := self.counts[label])
        parts, (seed_key, row_key) = self._table.partitions.parts, stream_keys(key, 2)
        blocks = [
            later(_block, parts[i], self._targets[i], label, origin, end)
            for i, end in zip(sizes, accumulate(sizes.values()), strict=True)
        ]
        blocks = joined_if_small(later, blocks, sizes.values())
        ids, points = ([later(attrgetter(f), block) for block in blocks] for f in ("ids", "points"))
        found = others_across(later, blocks, k, EUCLIDEAN)
        neighbors = [later(attrgetter("rows"), lists) for lists in found]
        for rows in spans(count, max(*self._table.sizes, _LEAST_ROWS)):
            size = rows.stop - rows.start
            seeds = later(_seeds, skipped(seed_key, rows.start), size, n_members)
            drawn = later(_steps, looked_up(later, seeds, ids, neighbors), row_key, rows.start)
            ends = looked_up(later, later(_pairs, seeds, drawn), ids, points)
            new = later(_between, ends, drawn, self._table.example.native, origin)
            yield size, new, later(_repeated, sample, size)


def _members(target: Table, only: Hashable | None = None) -> dict[Hashable, np.ndarray]:
    """Return a partition's rows of each class, or of only one."""
    with classes_of_partition(target) as classes:
        found = members_of(classes, classes.counts if only is None else {only})
        return {label: to_host(rows) for label, rows in found}


def _classes_in(table: Table, y: Container, place: int) -> _Layouts:
    target = as_column(y, "y")
    return {
        label: _ClassLayout(
            {place: len(rows)}, table.take(rows).matrix().origin, target.take(rows[:1]).native
        )
        for label, rows in _members(target).items()
    }


def _merged(a: _Layouts, b: _Layouts) -> _Layouts:
    return a | {label: a[label].merge(b[label]) if label in a else b[label] for label in b}


def _block(part: Container, y: Container, label: Hashable, origin: np.ndarray, end: int) -> Block:
    """Return a partition's members of one class, which come before the class's `end`-th."""
    X = as_rows(part).take(_members(as_column(y, "y"), label)[label]).matrix(near=origin)
    return as_block(X.write_to(np.empty(X.shape, X.dtype)), np.arange(end - X.n_rows, end))


def _seeds(key: int, count: int, n_members: int) -> np.ndarray:
    return random.integers(np.empty(0), key, count, stop=n_members)


def _steps(neighbors: np.ndarray, key: int, first: int) -> tuple[np.ndarray, np.ndarray]:
    return steps(neighbors, np.arange(len(neighbors)), key, first)


def _pairs(seeds: np.ndarray, drawn: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    return np.concatenate([seeds, drawn[0]])


def _between(ends: np.ndarray, drawn: tuple, example: Container, origin: np.ndarray) -> Container:
    shares = drawn[1]
    places = np.arange(len(shares))
    values = interpolate(ends, places, places + len(shares), shares)
    return as_rows(example).typed(values, origin).native


def _repeated(sample: Container, count: int) -> Container:
    return as_column(sample, "y").take(np.zeros(count, np.intp)).native
