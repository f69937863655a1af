"""Instructions that match labels with fitted categories, and write their codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cuprep.algorithms.bins import shifted
from cuprep.data import Table
from cuprep.data.adapters.arrow_text import ArrowText
from cuprep.data.categories import Categories, shown
from cuprep.data.coded_columns import CodedColumns
from cuprep.data.label_index import index_of
from cuprep.data.selection import in_place
from cuprep.data.types import Container, Positions
from cuprep.messages import warn
from cuprep.plan import indicator_tables
from cuprep.plan.plan import Instruction, Job
from cuprep_kernels.bucketize import bin_codes
from cuprep_kernels.lookup import lookup
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, backend_of
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.placement import chosen_backend
from cuprep_kernels.runtime.transfer import to_backend
from cuprep_kernels.text import look_up


class Codes(NamedTuple):
    """A row of numbers for each of some columns."""

    columns: Sequence[int]
    values: Array
    dtype: np.dtype | None = None  # of the numbers that they were read from


def refuse_unknown(unknown: list[object], label: str, step: str) -> None:
    """Raise scikit-learn's error, if there are such labels."""
    if unknown:
        raise ValueError(
            f"Found unknown categories {shown(unknown)} in {label} during {step}. "
            "Set handle_unknown to encode them."
        )


@dataclass(frozen=True)
class Lookup(Instruction[CodedColumns, Codes]):
    """Replaces each label by the entry for its category. The last entry is for unknown ones."""

    categories: list[Categories]
    tables: list[np.ndarray]
    refuses_unknown: bool = False
    unknown_become: Sequence[str] | None = None  # for each column, in the words of a warning

    def of(self, places: Sequence[int]) -> "Lookup":
        """Return the look-up for some of the columns."""
        become = self.unknown_become and [self.unknown_become[c] for c in places]
        categories, tables = [self.categories[c] for c in places], [self.tables[c] for c in places]
        return Lookup(categories, tables, self.refuses_unknown, become)

    def run(self, given: CodedColumns, job: Job) -> Codes:
        tables, is_same = [], True
        for c, categories in enumerate(self.categories):
            positions = categories.positions(given.labels[c])
            if self.refuses_unknown:
                refuse_unknown(given.unknown(c, positions), given.label(c), "transform")
            if self.unknown_become and given.unknown(c, positions):
                warn(
                    f"Found unknown categories in {given.label(c)} during transform. They will be "
                    f"encoded as {self.unknown_become[c]}."
                )
            tables.append(table := self.tables[c][positions])
            table[0] = table[0] if given.has_missing[c] else 0
            is_same = is_same and table.dtype == given.codes.dtype
            is_same = is_same and bool((table == np.arange(len(table))).all())
        return Codes(given.columns, given.codes if is_same else lookup(given.codes, tables))


@dataclass(frozen=True)
class Encode(Instruction[None, Codes]):
    """Starts a plan: it reads columns of any type, and looks their labels up.

    Text in Arrow's layout goes from its bytes to its entries in one pass.
    """

    columns: Positions
    lookup: Lookup

    def run(self, given: None, job: Job) -> Codes:
        table = job.batch.table
        columns = self.columns or range(table.n_columns)
        if job.batch.has_codes(self.columns) or not (texts := self._texts(table)):
            return self.lookup.run(job.batch.codes(self.columns), job)
        with chosen_backend(4 * table.n_rows * len(columns), 1, table.gpu_data) as backend:
            xp = gpu.current().xp if backend == "cuda" else np
            dtype = np.result_type(*(entries.dtype for entries in self.lookup.tables))
            out = xp.empty((len(columns), table.n_rows), dtype)

            def is_done(c: int) -> bool:
                return c in texts and self._from_bytes(c, texts[c].on(backend), out[c])

            places = range(len(columns))
            done = table.map_columns(is_done, places) if backend == "cpu" else map(is_done, places)
            if left := [c for c, each in zip(places, done, strict=True) if not each]:
                found = job.batch.codes([columns[c] for c in left])
                out[left] = to_backend(self.lookup.of(left).run(found, job).values, backend)
        return Codes(columns, out)

    def _texts(self, table: Table) -> dict[int, ArrowText]:
        found = map(table.arrow_text, self.columns or range(table.n_columns))
        return {c: text for c, text in enumerate(found) if text}

    def _from_bytes(self, c: int, text: ArrowText, out: Array) -> bool:
        """Return False if the column is left to `Lookup`, which can name its unknown labels."""
        categories, table = self.lookup.categories[c], self.lookup.tables[c]
        if (dictionary := (index := index_of(categories.known)).dictionary) is None:
            return False
        n_labels, missing = dictionary.n_labels, -1 - categories.has_missing
        entries = np.concatenate([table[[missing]], table[:n_labels], table[-1:]], dtype=out.dtype)
        if text.backend == "cuda":
            dictionary, entries = index.on_card(dictionary, entries)
        has_null, has_new = look_up(text, dictionary, entries, out)
        has_unknown = has_new or (has_null and not categories.has_missing)
        return not (has_unknown and (self.lookup.refuses_unknown or self.lookup.unknown_become))


@dataclass(frozen=True)
class BinCodes(Instruction[Matrix, Codes]):
    """Each cell's bin from 1, and 0 for a missing cell."""

    columns: Sequence[int]
    cuts: list[np.ndarray]  # less `origin`
    origin: np.ndarray

    def run(self, given: Matrix, job: Job) -> Codes:
        codes = bin_codes(given, shifted(self.cuts, self.origin - given.origin))
        return Codes(self.columns, codes, given.dtype)


class WriteCodes(Instruction[Codes, Container]):
    """Puts each column's codes in its place."""

    def run(self, given: Codes, job: Job) -> Container:
        values, width = given.values.T, job.batch.table.n_columns
        if len(given.columns) == width:
            return job.output.assemble([values])
        new = {j: values[:, c : c + 1] for c, j in enumerate(given.columns)}
        return job.output.assemble(in_place(width, new))


@dataclass(frozen=True)
class WriteVectors(Instruction[Codes, Container]):
    """Puts in each column's place the row of its table that each code picks."""

    tables: list[np.ndarray]  # of floats, all equally wide
    renames: bool = True  # or else they are one wide, and the columns keep their names

    def run(self, given: Codes, job: Job) -> Container:
        table, width, codes = job.batch.table, self.tables[0].shape[1], given.values
        require_room("the encoded table", 8 * width * codes.size, backend_of(codes), copies=2)
        codes = codes if width == 1 else codes.repeat(width, axis=0)
        values = lookup(codes, [entries for each in self.tables for entries in each.T]).T
        new = {j: values[:, c * width : (c + 1) * width] for c, j in enumerate(given.columns)}
        parts = [values] if len(new) == table.n_columns else in_place(table.n_columns, new)
        names = list(job.output.names()) if self.renames and table.names else None
        return job.output.assemble(parts, names)


@dataclass(frozen=True)
class WriteOneHot(Instruction[Codes, Container]):
    """Puts indicators in each column's place. Code 1 sets the first, and code 0 sets none."""

    widths: np.ndarray  # for every column of the table: 1 if it passes through
    dtype: np.dtype | None  # None is that of the numbers that were read
    is_sparse: bool

    def run(self, given: Codes, job: Job) -> Container:
        table, dtype = job.batch.table, np.dtype(given.dtype if self.dtype is None else self.dtype)
        found = CodedColumns(table, given.columns, given.values, [], [])
        if self.is_sparse:
            return indicator_tables.sparse(found, self.widths, dtype)
        parts = indicator_tables.dense_parts(found, self.widths, dtype)
        return job.output.assemble(parts, table.names and list(job.output.names()))
