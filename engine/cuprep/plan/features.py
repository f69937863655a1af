"""The instruction that makes a table's features from several short chains of instructions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from cuprep.data import Table
from cuprep.plan.plan import Instruction, Job
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace, spans
from cuprep_kernels.runtime.pool import for_each
from cuprep_kernels.runtime.settings import setting
from cuprep_kernels.runtime.transfer import to_backend

CELLS_AT_ONCE = 2**18  # enough to repay the calls of a chain, and few enough to stay in the cache


class FeatureGroup(NamedTuple):
    """Some columns that are read together, and go through the same chains.

    A chain gives equally many features for each column, with those of the first column first.
    """

    read: Instruction
    chains: Sequence[Sequence[Instruction]]
    places: np.ndarray  # in the result: a row for each column, in the order of the chains


@dataclass(frozen=True)
class MakeFeatures(Instruction[None, Array]):
    """Writes each chain's features as they are made, so that few are held at once.

    On the CPU, numbers go through their chains a block of rows at a time, on all threads.
    """

    groups: Sequence[FeatureGroup]
    inputs: Sequence[int]  # the result is float32 if all these columns are

    def run(self, given: None, job: Job) -> Array:
        table, width = job.batch.table, sum(group.places.size for group in self.groups)
        is_narrow = all(table.is_exact(j) and table.dtype_of(j) == "f4" for j in self.inputs)
        xp = np if table.gpu_data is None else namespace(table.gpu_data)
        out = xp.empty((table.n_rows, width), np.float32 if is_narrow else np.float64, "F")
        for read, chains, places in self.groups:
            columns = read.run(None, job)
            write = partial(_write, columns, chains, places, out, job)
            if isinstance(columns, np.ndarray) and xp is np and setting("backend") != "cuda":
                for_each(write, spans(table.n_rows, max(CELLS_AT_ONCE // len(places), 1)))
            else:
                write(None)
        return out


def _write(
    columns: Array,
    chains: Sequence[Sequence[Instruction]],
    places: np.ndarray,
    out: Array,
    job: Job,
    rows: slice | None,
) -> None:
    for chain in chains:
        block = columns if rows is None else columns[rows]
        for instruction in chain:
            block = instruction.run(block, job)
        if count := block.shape[1] // len(places):
            block = to_backend(block, backend_of(out))
            out[rows or slice(None), places[:, :count].ravel().tolist()] = block
            places = places[:, count:]


def stacked(columns: Sequence[Array], table: Table) -> Array:
    """Return a row for each of these columns, on the table's device. A lone one is not copied."""
    xp = np if table.gpu_data is None else namespace(table.gpu_data)
    return xp.stack(list(map(xp.asarray, columns))) if columns[1:] else xp.asarray(columns[0])[None]
