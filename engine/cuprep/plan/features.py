"""The instruction that makes a table's features, group by group, in one result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cuprep.data import Table, as_table
from cuprep.data.relabelled import relabelled
from cuprep.data.selection import unless_all
from cuprep.plan.plan import Instruction, Job
from cuprep_kernels.features import Feature, features
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace, spans
from cuprep_kernels.runtime.pool import for_each
from cuprep_kernels.runtime.transfer import to_backend

CELLS_AT_ONCE = 2**18  # enough to repay the calls for a group, and few enough to stay in the cache


class NumberGroup(NamedTuple):
    """Columns of numbers, and the features that the `features` op makes of them."""

    read: Instruction | None  # None reads the table's own numbers where they lie
    columns: list[int]  # of the table, one for each of those that are read
    wanted: list[tuple[int, int, Feature]]  # each with its column among those, and its place

    def write(self, out: Array, job: Job) -> None:
        table = job.batch.table
        if self.read is None:
            is_in_order = self.columns == sorted(self.columns)
            chosen = unless_all(table, self.columns) if is_in_order else self.columns
            return features(job.batch.numbers(chosen, near=0.0), self.wanted, out)
        read = relabelled(as_table(self.read.run(None, job)), list(map(table.label, self.columns)))
        with read.numbers(allow_missing=True, near=0.0) as X:
            return features(X, self.wanted, out)


class ChainGroup(NamedTuple):
    """Some columns that are read together, and go through the same chains.

    A chain gives equally many features for each column, with those of the first column first.
    """

    read: Instruction
    chains: Sequence[Sequence[Instruction]]
    places: np.ndarray  # in the result: a row for each column, in the order of the chains

    def write(self, out: Array, job: Job) -> None:
        columns, places = self.read.run(None, job), self.places
        for chain in self.chains:
            block = columns
            for instruction in chain:
                block = instruction.run(block, job)
            count = block.shape[1] // len(places)
            own, places = places[:, :count].ravel().tolist(), places[:, count:]
            if own and own[-1] - own[0] == len(own) - 1:
                _copy(to_backend(block, backend_of(out)), out[:, own[0] : own[-1] + 1])
            elif own:
                out[:, own] = to_backend(block, backend_of(out))


@dataclass(frozen=True)
class FillNaN(Instruction[Array, Array]):
    """Fills each column's missing cells with its value."""

    values: np.ndarray

    def run(self, given: Array, job: Job) -> Array:
        xp = namespace(given)
        return xp.where(xp.isnan(given), xp.asarray(self.values), given)


@dataclass(frozen=True)
class MakeFeatures(Instruction[None, Array]):
    """Writes each group's features as they are made, so that few are held at once."""

    groups: Sequence[NumberGroup | ChainGroup]
    inputs: Sequence[int]  # the result is float32 if all these columns are
    width: int
    dtype: str | None = None  # of the result, whatever the inputs

    def run(self, given: None, job: Job) -> Array:
        table = job.batch.table
        is_narrow = all(table.is_exact(j) and table.dtype_of(j) == "f4" for j in self.inputs)
        xp = np if table.gpu_data is None else namespace(table.gpu_data)
        dtype = self.dtype or (np.float32 if is_narrow else np.float64)
        out = xp.empty((table.n_rows, self.width), dtype, "F")
        for group in self.groups:
            group.write(out, job)
        return out


def _copy(block: Array, out: Array) -> None:
    """On the host, each thread takes some rows."""
    n_rows = max(CELLS_AT_ONCE // block.shape[1], 1) if isinstance(out, np.ndarray) else len(out)
    for_each(lambda rows: out.__setitem__(rows, block[rows]), spans(len(out), n_rows))


def stacked(columns: Sequence[Array], table: Table) -> Array:
    """Return a row for each of these columns, on the table's device. A lone one is not copied."""
    xp = np if table.gpu_data is None else namespace(table.gpu_data)
    return xp.stack(list(map(xp.asarray, columns))) if columns[1:] else xp.asarray(columns[0])[None]
