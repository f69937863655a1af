"""Random rows of a Dask collection.

Each draw depends on its place in the sample alone. So each partition of the result works out its
own rows, and asks for them from the partitions that hold them.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cuprep.base.arguments import Seed, stream_keys
from cuprep.data import as_rows
from cuprep.data.nominal import coded
from cuprep.data.sources.dask import DaskTable
from cuprep.data.sources.dask_source import DaskSource
from cuprep.data.sources.shuffle import (
    Parcels,
    collection,
    column_of,
    concat_partitions,
    example_of,
    parts_beside,
    rows_of,
    shuffle,
    split_by,
    task,
)
from cuprep.data.types import Container
from cuprep.reduction.sampling import column_of_strata, draw, sample_size, stratum_quotas
from cuprep_kernels import random
from cuprep_kernels.runtime.arrays import spans
from cuprep_kernels.runtime.transfer import to_host

if TYPE_CHECKING:
    from dask.delayed import Delayed

_HOST = np.zeros(1)
_FEW_ROWS = 2**16  # for a partition of a sample that is longer than the table
_MOST_PARTITIONS = 2**20


class StratumRuns(NamedTuple):
    """The table's rows in order of stratum, as runs that each lie in one partition."""

    lengths: np.ndarray
    owners: np.ndarray
    starts: np.ndarray  # among the owner's rows, in order of stratum

    def find(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the partition that holds each position, and its place there."""
        ends = self.lengths.cumsum()
        run = np.searchsorted(ends, positions, "right")
        return self.owners[run], positions - (ends - self.lengths - self.starts)[run]


@dataclass(eq=False)  # not a tuple, which Dask would look into
class Draws:
    """A whole sample, of which any stretch can be drawn."""

    n_drawn: int
    replace: bool
    keys: list[int]
    runs: StratumRuns
    sizes: np.ndarray | None  # of the strata
    quotas: np.ndarray | None

    def positions(self, first: int, length: int) -> np.ndarray:
        key, n_rows = self.keys[0], int(self.runs.lengths.sum())
        if self.sizes is not None and self.quotas is not None:
            places = random.distinct(_HOST, self.keys[2], length, self.n_drawn, first)
            return random.within_groups(_HOST, key, self.quotas, self.sizes, self.replace, places)
        if self.replace:
            return random.integers_at(np.arange(first, first + length), key, n_rows)
        return random.distinct(_HOST, key, length, n_rows, first)


@draw.register(DaskSource)
def _draw(
    source: DaskSource, n: int | None, fraction: float | None, replace: bool, seed: Seed
) -> Container:
    table, strata, sizes = source.table, None, None
    if source.strata is not None:
        if (column := column_of_strata(table, source.strata)) is None:
            strata = parts_beside(table, source.strata, "stratify")[0]
        else:
            strata = [task(column_of)(part, column) for part in table.partitions.parts]
        runs, sizes = _count_strata(table, strata)
    targets = None if source.y is None else parts_beside(table, source.y, "y")
    if strata is None:
        lengths = np.array(table.sizes)
        runs = StratumRuns(lengths, np.arange(len(lengths)), np.zeros_like(lengths))
    count, keys = sample_size(table, n, fraction, replace), stream_keys(seed, 3)
    quotas = None if sizes is None else stratum_quotas(sizes, count, keys[1])
    return _fetched(table, Draws(count, replace, keys, runs, sizes, quotas), strata, targets)


def _count_strata(table: DaskTable, strata: list["Delayed"]) -> tuple[StratumRuns, np.ndarray]:
    """Return the runs and each stratum's size. The one pass also finds the partitions' sizes."""
    from dask import compute

    found = compute(*map(task(_counted), strata))
    table._know([0 if each is None else each[1].sum() for each in found])
    owners = [i for i, each in enumerate(found) if each is not None]
    labels, counts = zip(*(found[i] for i in owners), strict=True)
    codes, lengths = _codes(concat_partitions(labels)), np.concatenate(counts)
    starts = np.concatenate([each.cumsum() - each for each in counts])
    order = np.argsort(codes, kind="stable")
    runs = StratumRuns(
        lengths[order], np.repeat(owners, list(map(len, counts)))[order], starts[order]
    )
    return runs, np.bincount(codes, lengths).astype(np.int64)


def _fetched(
    table: DaskTable, draws: Draws, strata: list | None, targets: tuple | None
) -> Container:
    """Return the sample, in partitions that are about as long as the table's."""
    from dask import delayed

    parts = table.partitions.parts
    longest = max(*table.sizes, min(_FEW_ROWS, -(-draws.n_drawn // len(parts))))
    if draws.n_drawn > longest * _MOST_PARTITIONS:
        raise ValueError(
            f"a sample of {draws.n_drawn:,} rows needs too many partitions: draw fewer"
        )
    stretches = spans(draws.n_drawn, longest) or [slice(0, 0)]
    lengths = [each.stop - each.start for each in stretches]
    sources = [(parts, example_of(table.native)), *([targets] if targets else [])]
    columns, examples = zip(*sources, strict=True)

    plan, ask = delayed(draws, traverse=False), task(_ask)  # one entry of the graph for all tasks
    asked = [ask(plan, each.start, each.stop - each.start) for each in stretches]
    requests = shuffle(asked, len(parts))
    answers = list(map(task(_answer), requests, strata or [None] * len(parts), *columns))
    received, arrange = shuffle(answers, len(stretches)), task(_arranged)
    results = [
        collection([arrange(each, k, example) for each in received], example, lengths)
        for k, example in enumerate(examples)
    ]
    return tuple(results) if targets else results[0]


def _codes(values: Container) -> np.ndarray:
    with coded(as_rows(values)) as ((codes,), _):
        return to_host(codes)


def _counted(values: Container) -> tuple[Container, np.ndarray] | None:
    """Return a value for each of a partition's strata, and their sizes."""
    if not len(values):
        return None
    _, firsts, counts = np.unique(_codes(values), return_index=True, return_counts=True)
    return rows_of(values, firsts), counts


def _ask(draws: Draws, first: int, length: int) -> Parcels:
    if not length:
        return {}
    owners, rows = draws.runs.find(draws.positions(first, length))
    return {owner: (places, rows[places]) for owner, places in split_by(owners)}


def _answer(requests: Parcels, strata: Container, *parts: Container) -> Parcels:
    if not requests:
        return {}
    members = None if strata is None else np.argsort(_codes(strata), kind="stable")
    return {
        asker: (places, [rows_of(x, rows if members is None else members[rows]) for x in parts])
        for asker, (places, rows) in requests.items()
    }


def _arranged(answers: Parcels, k: int, empty: Container) -> Container:
    if not answers:
        return empty
    places, pieces = zip(*answers.values(), strict=True)
    return rows_of(
        concat_partitions([each[k] for each in pieces]), np.argsort(np.concatenate(places))
    )
