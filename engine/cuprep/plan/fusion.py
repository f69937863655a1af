"""Hands a plan's result to the next step without writing it."""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from cuprep.data import Table, as_table
from cuprep.data.sources import Source
from cuprep.data.sources.handed import HeldSource, MappedSource
from cuprep.data.types import Positions
from cuprep.plan.fill import Fill
from cuprep.plan.numbers import Affine
from cuprep.plan.plan import Job, Plan
from cuprep.plan.reading import ReadNumbers
from cuprep.plan.writing import WriteInPlace, WriteNew
from cuprep_kernels.runtime.column_map import ColumnMap
from cuprep_kernels.runtime.matrix import Matrix

Takes: TypeAlias = Literal["numbers", "fills", "maps"]
"""What a step can be handed: numbers on a GPU, also a fill to do, or also a fill and a scaling."""


def handed_on(plan: Plan, job: Job, takes: Takes, columns: Positions) -> Source | None:
    """Return the source for a step that reads these columns, or None if it needs a table."""
    found = _as_map(plan, job.batch)
    if found is None:
        return _held(plan, job, columns)
    mapped, source = found
    if takes == "maps" or (takes == "fills" and source.column_map.only_fills):
        is_read = columns is None or (mapped is not None and set(mapped) <= set(columns))
        if is_read and _are_exact(source.table, columns):
            return source
    if isinstance(plan.instructions[0], Fill):
        plan = Plan(ReadNumbers(mapped), Affine(), WriteInPlace(mapped))
        job = job._replace(batch=source)
    return _held(plan, job, columns)


def _as_map(plan: Plan, batch: Source) -> tuple[Positions, MappedSource] | None:
    """Return the columns that a plan only fills or scales, and the source that does so."""
    table = batch.table
    if isinstance(batch, MappedSource):
        base, column_map = batch.base, ColumnMap._make(map(np.copy, batch.column_map))
    else:
        base, column_map = batch, ColumnMap.identity(table.n_columns)
    match plan.instructions:
        case (Fill() as fill,) if (values := fill.as_numbers()) is not None:
            columns = None if len(fill.columns) == table.n_columns else list(fill.columns)
            if not _are_exact(table, columns):
                return None
            column_map.fill[columns or slice(None)] = _as_stored(values, batch, columns)
        case (ReadNumbers(columns=columns), Affine() as line, WriteInPlace()) if not line.clips:
            if not _are_exact(table, columns):
                return None
            for part, new in zip(column_map, line.coefficients(0.0), strict=False):
                part[columns or slice(None)] = new
        case _:
            return None
    return (columns, MappedSource(base, column_map)) if column_map.is_tame else None


def _are_exact(table: Table, columns: Positions) -> bool:
    if table.block() is not None:
        return table.is_exact(0)
    return all(map(table.is_exact, columns or range(table.n_columns)))


def _float_types(batch: Source, columns: Positions) -> list[np.dtype]:
    """Return the type in which a result holds each column, or one type for all."""
    table = batch.table
    types = (
        [table.number_type]
        if table.number_type
        else map(table.dtype_of, columns or range(table.n_columns))
    )
    return [each if each.kind == "f" else np.dtype(np.float64) for each in types]


def _as_stored(fills: np.ndarray, batch: Source, columns: Positions) -> np.ndarray:
    """Round each fill as its column would, so that one which equals the cells still does."""
    types = np.broadcast_to([each.itemsize for each in _float_types(batch, columns)], fills.shape)
    with np.errstate(over="ignore"):
        return np.select([types == 2, types == 4], [fills.astype("f2"), fills.astype("f4")], fills)


def _held(plan: Plan, job: Job, columns: Positions) -> Source | None:
    """Run all but the plan's writing, if that would only copy its numbers from a GPU."""
    table, read, write = job.batch.table, plan.instructions[0], plan.instructions[-1]
    if not isinstance(read, ReadNumbers) or table.gpu_data is not None:
        return None
    is_new = isinstance(write, WriteNew) and columns is None
    is_in_place = isinstance(write, WriteInPlace) and write.columns == columns == read.columns
    if not (is_new or is_in_place) or not _are_exact(table, read.columns):
        return None
    X = read.run(None, job)
    if X.backend != "cuda" or (is_in_place and set(_float_types(job.batch, columns)) != {X.dtype}):
        return None
    values = Plan(*plan.instructions[:-1]).run(job.batch, job.output)
    if values.dtype != X.dtype:
        return None
    if is_new:  # its zeros are never touched, and so take no memory
        table = as_table(job.output.new_columns(np.zeros(values.shape, values.dtype, "F")))
    return HeldSource(table, columns, replace(Matrix.of(values), backend="cuda"))
