"""The values of a merge: the earliest source that has one gives it, and the rest are compared."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cuprep.integration.alignment import Slot
from cuprep.integration.inputs import Source
from cuprep.integration.keys import Layout
from cuprep.integration.libraries import Library, NumPy
from cuprep.integration.reconciling import (
    ClashError,
    Column,
    becomes_text,
    loosened,
    meeting,
    reconciled,
)
from cuprep.tables import cells


class Conflict(NamedTuple):
    """The rows of one column in which one source was overruled."""

    source: Source
    rows: np.ndarray
    kept: Column
    other: Column


@dataclass
class Merged:
    """A column of the result, as positions in its members laid end to end."""

    slot: Slot
    pool: Column
    rows: np.ndarray
    conflicts: list[Conflict] = field(default_factory=list)
    has_float32: bool = False

    def absorb(self, source: Source, j: int, rows: np.ndarray, is_forced: bool) -> bool:
        """Take in a later source's column, unless it is a different thing."""
        library, pair = self.pool.library, [self.pool, source.column(j)]
        slot = Slot(self.slot.name, self.slot.members | {source: j}, is_apart=self.slot.is_apart)
        try:
            pool, new = reconciled(pair, library)
        except ClashError as error:
            if is_forced:
                raise ValueError(
                    f"{slot} cannot be one column: {error}. Convert one of them"
                ) from None
            return False
        has_float32 = self.has_float32 or any(map(_is_float32, pair))
        is_held, is_offered = _has_value(pool, self.rows), _has_value(new, rows)
        shared = np.flatnonzero(is_held & is_offered)
        differing = shared[_differ(pool, self.rows[shared], new, rows[shared], has_float32)]
        if 2 * len(differing) > len(shared) and not is_forced:
            return False
        if becomes_text(pair):
            slot.warn_of_type("text", meeting(pair))
        if len(differing):
            kept, other = _taken(pool, self.rows[differing]), _taken(new, rows[differing])
            self.conflicts.append(Conflict(source, differing, kept, other))
        self.slot, self.pool, self.has_float32 = slot, pool, has_float32
        if len(filled := np.flatnonzero(is_offered & ~is_held)):
            self.pool = Column(library.joined([pool.native, new.native]), library)
            self.rows = self.rows.copy()
            self.rows[filled] = rows[filled] + len(pool.native)
        return True


def merged(slot: Slot, layout: Layout, library: Library) -> list[Merged]:
    """One column, and another for each member that disagrees with all before it."""
    results: list[Merged] = []
    for source, j in slot.members.items():
        rows = layout.rows[source]
        if not any(x.absorb(source, j, rows, source in slot.forced) for x in results):
            name, is_apart = (source.labels[j], True) if results else (slot.name, slot.is_apart)
            [column] = reconciled([source.column(j)], library)
            results.append(Merged(Slot(name, {source: j}, is_apart=is_apart), column, rows))
    return results


def merged_key(parts: Sequence[Column], layout: Layout) -> Any:
    """The first source's keys, and then the new ones."""
    library = parts[0].library
    later = zip(parts[1:], layout.unmatched.values(), strict=True)
    new = [library.taken(part.native, rows) for part, rows in later if len(rows)]
    return library.joined([parts[0].native, *new])


def _taken(column: Column, rows: np.ndarray) -> Column:
    return Column(column.library.taken(column.native, rows), column.library)


def _is_float32(column: Column) -> bool:
    return column.table.is_exact(0) and column.plain.dtype == np.float32


def _has_value(column: Column, rows: np.ndarray) -> np.ndarray:
    return np.append(~column.gaps, False).take(rows) if column.gaps.any() else rows >= 0


def _differ(
    a: Column, rows_a: np.ndarray, b: Column, rows_b: np.ndarray, has_float32: bool
) -> np.ndarray:
    if not len(rows_a):
        return np.zeros(0, bool)
    if not (a.table.is_exact(0) and b.table.is_exact(0)):
        return ~a.library.equal(_taken(a, rows_a).native, _taken(b, rows_b).native)
    x, y = np.ma.getdata(a.plain).take(rows_a), np.ma.getdata(b.plain).take(rows_b)
    if has_float32 and x.dtype == np.float64:
        with np.errstate(over="ignore"):
            return (x != y) & (x.astype(np.float32) != y) & (y.astype(np.float32) != x)
    return x != y


def conflict_table(found: Sequence[tuple[Hashable, Conflict]], library: Library) -> Any:
    """One row for each overruled cell."""
    conflicts = [conflict for _, conflict in found]
    counts = [len(conflict.rows) for conflict in conflicts]
    owners = np.repeat(np.arange(len(found)), counts)
    values = [x.kept for x in conflicts] + [x.other for x in conflicts]
    both = _in_one_column(values, library) if values else _labels([], library)

    columns: Mapping[str, Any] = {
        "row": library.built(np.concatenate([owners[:0], *(x.rows for x in conflicts)])),
        "column": library.taken(_labels([name for name, _ in found], library), owners),
        "source": library.taken(_labels([x.source.name for x in conflicts], library), owners),
        "kept": library.taken(both, np.arange(len(owners))),
        "other": library.taken(both, np.arange(len(owners), 2 * len(owners))),
    }
    if isinstance(library, NumPy):
        return columns
    return library.frame(list(columns.values()), list(columns))


def _labels(labels: Sequence[Hashable], library: Library) -> Any:
    values = cells.objects(labels or [""])
    if all(type(label) is int for label in values):
        return library.built(values.astype(np.int64))
    return library.built(values if library.holds_objects else cells.as_text(values))


def _in_one_column(values: Sequence[Column], library: Library) -> Any:
    try:
        parts = (loosened if becomes_text(values) else reconciled)(values, library)
    except ClashError:
        parts = loosened(values, library)
    return library.joined([part.native for part in parts])
