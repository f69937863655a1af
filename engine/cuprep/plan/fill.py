"""The instruction that fills missing cells, and the writer of every imputer's result."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cuprep.accumulators.groups import columns_to_read, group_codes
from cuprep.data import Table, cells
from cuprep.data.adapters.numpy import ArrayTable
from cuprep.data.filling import PLACEHOLDERS, absolute, filled, float_columns, is_number
from cuprep.data.output import Output
from cuprep.data.selection import unless_all
from cuprep.data.sources import Source
from cuprep.data.table import Categorical, Part
from cuprep.data.types import Container
from cuprep.messages import warn
from cuprep.plan.plan import Instruction, Job
from cuprep.plan.sparse_fill import filled_sparse
from cuprep_kernels.fill import fill, fill_by_group
from cuprep_kernels.runtime.arrays import Array, backend_of, is_on_gpu, namespace
from cuprep_kernels.runtime.transfer import to_backend, to_host

_MOST_FLOAT32 = float(np.finfo(np.float32).max)


class Imputed(NamedTuple):
    """What an imputer found for a batch: fills for some columns, and completed numbers."""

    fills: Mapping[int, object]  # as `filling.filled` takes them
    columns: Sequence[int] = ()
    values: Array | None = None  # a new array of those columns, with no other cell changed
    origin: np.ndarray | None = None  # of the values


@dataclass(frozen=True)
class FillWriter:
    """Writes the filled columns that are kept, and then the indicators."""

    empty: Sequence[int]  # columns that have no fitted fill, and take a placeholder if kept
    dropped: Sequence[int]
    indicated: Sequence[int]
    rounded: Sequence[int]  # columns of large integers, whose fills every partition must round
    floats_from: str  # the dtype kinds of an array that gives float64, whatever its fills are

    def write(self, impute: Callable[[Source], Imputed], job: Job) -> Container:
        """Return the result for the job's batch, which `impute` may be given as floats."""
        table = floats = job.batch.table
        if isinstance(table, ArrayTable) and table.native.dtype.kind in self.floats_from:
            floats = table.as_floats()
        if floats is table:
            return self._write(impute(job.batch), job.output)
        block = table.block()
        is_complete = type(block) is np.ndarray and block.dtype.kind in "iu"
        if is_complete and not (self.empty or self.indicated):
            return floats.array(floats.native)  # which is a copy already
        with Source(floats) as batch:
            return self._write(impute(batch), replace(job.output, table=floats))

    def _write(self, found: Imputed, output: Output) -> Container:
        table, dropped = output.table, set(self.dropped)
        block = table.block() if len(found.columns) == table.n_columns else None
        is_one_block = block is not None and block.dtype.kind == "f" and not self.empty
        if is_one_block and not self.indicated:
            return output.replace_columns(None, found.values)
        kept = [j for j in range(table.n_columns) if j not in dropped]
        parts: list[Part] = [found.values]
        if not is_one_block:
            new = self._new_columns(table, found)
            parts = [new.get(j, j) for j in kept]
        self.warn_of_dropped(table)
        if self.indicated:
            parts.append(_indicators(table, self.indicated))
        names: list[Hashable] | None = None
        if table.names is not None and (self.indicated or dropped):
            names = [table.names[j] for j in kept]
            names += [f"missingindicator_{table.names[j]}" for j in self.indicated]
        if table.names is None and len(parts) == 1 and isinstance(parts[0], int):
            return table.array(table.native[:, parts].copy())  # never a view of the input
        return output.assemble(parts or [np.empty((table.n_rows, 0))], names)

    def warn_of_dropped(self, table: Table) -> None:
        if self.dropped:
            labels = ", ".join(map(table.label, self.dropped))
            warn(
                f"Skipping features without any observed values: {labels}. "
                "Pass keep_empty_features=True to keep them."
            )

    def _new_columns(self, table: Table, found: Imputed) -> dict[int, Part]:
        fills, empty = dict(found.fills), set(self.empty)
        for j in fills.keys() & self.rounded:
            if (value := np.asarray(fills[j])).dtype.kind == "f" and not table.is_float(j):
                fills[j] = np.rint(value)
        for j in empty.difference(self.dropped):
            if (kind := table.kind(j)) in PLACEHOLDERS:
                fills[j] = PLACEHOLDERS[kind]
        new = {j: filled(table, j, value) for j, value in fills.items()}
        if found.values is not None:
            origin = np.zeros(len(found.columns)) if found.origin is None else found.origin
            for k, j in enumerate(found.columns):
                if j not in empty:
                    new[j] = _from_numbers(table, j, found.values[:, k], origin[k])
        return new


def _from_numbers(table: Table, j: int, values: Array, origin: float) -> Part:
    """Return column `j` from its completed numbers, in its own type if that has room for them."""
    if table.is_exact(j):
        dtype = table.values(j).dtype
        if dtype == values.dtype or (dtype == np.float32 and abs(values).max() <= _MOST_FLOAT32):
            return table.with_numbers(j, values.astype(dtype, copy=False))
    return filled(table, j, absolute(values, origin))


def _indicators(table: Table, columns: Sequence[int]) -> Array:
    if (block := table.block()) is not None and table.n_columns <= 4 * len(columns):
        flags = cells.missing_mask(block)[:, unless_all(table, columns) or slice(None)]
    else:
        home = "cpu" if table.gpu_data is None else "cuda"
        missing = [to_backend(table.missing_mask(j), home) for j in columns]
        flags = namespace(missing[0]).stack(missing).T
    if table.names is None:
        return flags  # which take the type of the array that they join
    dtype = table.number_type
    return flags.astype(dtype if dtype is not None and dtype.kind == "f" else float)


@dataclass(frozen=True)
class ReadGroups(Instruction[None, Array]):
    """Reads each row's place among the groups, from 1. A missing or unknown group gives 0."""

    column: int
    groups: np.ndarray

    def run(self, given: None, job: Job) -> Array:
        return group_codes(self.column, self.groups, job.batch)


@dataclass(frozen=True)
class Fill(Instruction[Array | None, Container]):
    """Fills each column with one value or, after `ReadGroups`, with one for each group."""

    columns: Sequence[int]
    values: np.ndarray | list[np.ndarray]  # for each column: its fill, or one for each group code
    numeric: Sequence[int]  # columns that held numbers in the fit, and still must
    writer: FillWriter
    has_marker: bool = False  # which a column that passes through would lose if it were read

    def run(self, given: Array | None, job: Job) -> Container:
        writer = self.writer
        if not job.batch.table.is_sparse:
            return writer.write(lambda batch: self._impute(batch, given), job)
        writer.warn_of_dropped(job.batch.table)
        values = np.asarray(self.values)
        return filled_sparse(job.batch, self.columns, values, writer.dropped, writer.indicated)

    def as_numbers(self) -> np.ndarray | None:
        """Return each column's fill, if they are all numbers and filling is all that it does."""
        writer, values = self.writer, np.asarray(self.values)
        if writer.empty or writer.dropped or writer.indicated or writer.rounded:
            return None
        if values.dtype.kind != "f" and not all(map(is_number, values)):
            return None
        values = values.astype(np.float64)
        return values if np.isfinite(values).all() else None

    def _impute(self, batch: Source, groups: Array | None) -> Imputed:
        table = batch.table
        for j in self.numeric if table.block() is None else ():
            if table.kind(j) != "numeric" and not table.missing_mask(j).all():
                raise ValueError(
                    f"{table.label(j)} held numbers in fit, and now holds text or dates"
                )
        return self._by_column(batch) if groups is None else self._by_group(batch, groups)

    def _by_column(self, batch: Source) -> Imputed:
        table, columns, values = batch.table, self.columns, np.asarray(self.values)
        are_numbers = values.dtype == np.float64 and not np.isnan(values).any()
        if are_numbers and len(float_columns(table, columns)) == len(columns):
            return Imputed({}, columns, fill(batch.numbers(unless_all(table, columns)), values))
        fills = dict(zip(columns, values.tolist(), strict=True))
        for j in self.writer.dropped:
            if not cells.is_missing(fills.pop(j)):
                raise ValueError(
                    f"statistics_ has a fill for {table.label(j)}, which had no values in fit and "
                    "is dropped: fit with keep_empty_features=True first"
                )
        floats = float_columns(table, [j for j, x in fills.items() if is_number(x) and x == x])
        if not floats:
            return Imputed(fills)
        values = np.array([fills.pop(j) for j in floats], np.float64)
        return Imputed(fills, floats, fill(batch.numbers(unless_all(table, floats)), values))

    def _by_group(self, batch: Source, groups: Array) -> Imputed:
        table, choices = batch.table, dict(zip(self.columns, self.values, strict=True))
        floats = float_columns(table, [j for j in choices if choices[j].dtype.kind in "fiub"])
        others = choices.keys() - set(floats)
        fills = {j: self._group_fills(table, j, choices[j], groups) for j in others}
        if not floats:
            return Imputed(fills)
        read = floats if self.has_marker else columns_to_read(table, floats)
        unchanged = np.full(len(self.values[0]), np.nan)
        values = np.array([choices.get(j, unchanged) for j in read], np.float64).T
        X = batch.numbers(unless_all(table, read))
        return Imputed(fills, read, fill_by_group(X, values, to_backend(groups, X.backend)))

    def _group_fills(self, table: Table, j: int, choices: np.ndarray, groups: Array) -> object:
        """Return a column's fills, as `filled` takes them. Those of a GPU's column stay there."""
        missing = table.missing_mask(j)
        if is_on_gpu(groups) and is_on_gpu(missing) and j not in self.writer.rounded:
            if table.kind(j) == "text":
                return Categorical(groups, choices)
            if (numbers := cells.tightened(choices)).dtype.kind in "fiub":
                return namespace(groups).asarray(numbers)[groups]
        return choices[to_host(groups[to_backend(missing, backend_of(groups))])]
