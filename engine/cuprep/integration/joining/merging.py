"""The values of a merge: the earliest source that has one gives it, and the rest are compared."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from cuprep.data import Table, cells
from cuprep.data.adapters.numpy import ArrayTable
from cuprep.data.reconciling import (
    ClashError,
    becomes_text,
    concat_any,
    concat_columns,
    loosened,
    meeting,
    reconciled,
)
from cuprep.data.types import Container
from cuprep.integration.joining.agreement import has_support
from cuprep.integration.joining.alignment import Slot
from cuprep.integration.joining.inputs import InputTable
from cuprep.integration.joining.keys import JoinLayout
from cuprep_kernels.runtime.transfer import concat

_CONFIRMING = 5  # agreeing rows that bear a guessed match out, if none disagrees
_NAMED = 5  # columns in a warning


class Conflict(NamedTuple):
    """The rows of one column in which one source was overruled."""

    source: InputTable
    rows: np.ndarray
    kept: Table | np.ndarray  # a block of floats gives arrays
    other: Table | np.ndarray


class Comparison(NamedTuple):
    """A later source's column beside a column of the result, in one type."""

    slot: Slot  # with both as members
    pool: Table
    new: Table
    has_float32: bool
    text_cause: str | None  # why the column becomes text, if it does
    n_agreeing: int
    is_doubtful: bool  # the match is a guess, which the rows do not confirm
    differing: np.ndarray  # rows of the result
    filled: np.ndarray  # those where only the later source has a value


@dataclass
class Merged:
    """A column of the result, as positions in its members laid end to end."""

    slot: Slot
    pool: Table
    rows: np.ndarray
    conflicts: list[Conflict] = field(default_factory=list)
    has_float32: bool = False

    def compared(
        self, source: InputTable, j: int, rows: np.ndarray, is_forced: bool
    ) -> Comparison | None:
        """None if the later source's column is a different thing."""
        pair = [self.pool, source.table.column(j)]
        slot = replace(self.slot, members=self.slot.members | {source: j})
        try:
            pool, new = reconciled(pair, self.pool)
        except ClashError as error:
            if is_forced:
                raise ValueError(
                    f"{slot} cannot be one column: {error}. Convert one of them"
                ) from None
            return None
        has_float32 = self.has_float32 or any(map(_is_float32, pair))
        is_held, is_offered = _has_value(pool, self.rows), _has_value(new, rows)
        shared = np.flatnonzero(is_held & is_offered)
        differs = _differ(pool, self.rows[shared], new, rows[shared], has_float32)
        differing, n_agreeing = shared[differs], len(shared) - int(np.count_nonzero(differs))

        def is_supported(needed: int) -> bool:
            return has_support(
                pool,
                self.rows[shared[~differs]],
                needed,
                lambda: [pool.reindex(self.rows[differing]), new.reindex(rows[differing])],
            )

        if len(differing) and not is_forced and not is_supported(_slips(rows[differing])):
            return None
        is_doubtful = slot.is_guess(source) and bool(
            len(differing) or not is_supported(_CONFIRMING)
        )
        text_cause = meeting(pair) if becomes_text(pair) else None
        filled = np.flatnonzero(is_offered & ~is_held)
        return Comparison(
            slot, pool, new, has_float32, text_cause, n_agreeing, is_doubtful, differing, filled
        )

    def absorb(self, source: InputTable, rows: np.ndarray, comparison: Comparison) -> None:
        slot, pool, new, has_float32, text_cause, _, is_doubtful, differing, filled = comparison
        if text_cause:
            slot.warn_of_type("text", text_cause)
        if is_doubtful:
            source.guesses[slot.members[source]] = slot.name
        if len(differing):
            kept, other = pool.reindex(self.rows[differing]), new.reindex(rows[differing])
            self.conflicts.append(Conflict(source, differing, kept, other))
        self.slot, self.pool, self.has_float32 = slot, pool, has_float32
        if len(filled):
            self.pool = concat_columns([pool, new])
            self.rows = self.rows.copy()
            self.rows[filled] = rows[filled] + pool.n_rows


def merged(slot: Slot, layout: JoinLayout, like: Table) -> list[Merged]:
    """One column, and another for each member that disagrees with all before it."""
    results: list[Merged] = []
    for source, j in slot.members.items():
        rows, is_forced = layout.rows[source], source in slot.forced
        candidates = results[:1] if is_forced else results
        fits = [(x, fit) for x in candidates if (fit := x.compared(source, j, rows, is_forced))]
        if fits:
            best, fit = max(fits, key=lambda x: _merit(x[1], source))
            best.absorb(source, rows, fit)
        else:
            name, is_apart = (source.labels[j], True) if results else (slot.name, slot.is_apart)
            [column] = reconciled([source.table.column(j)], like)
            results.append(Merged(Slot(name, {source: j}, slot.forced, is_apart), column, rows))
    return results


def _slips(rows: np.ndarray) -> int:
    """The conflicts with these rows of a source, or 1 if a lookup repeats one wrong cell."""
    return 1 if (rows == rows[0]).all() else len(rows)


def _merit(fit: Comparison, source: InputTable) -> tuple[int, bool]:
    return fit.n_agreeing - len(fit.differing), not fit.slot.is_guess(source)


def merged_key(parts: Sequence[Table], layout: JoinLayout) -> Table:
    """Return the first source's keys, and then the new ones."""
    later = zip(parts[1:], layout.unmatched.values(), strict=True)
    return concat_columns([parts[0], *(part.reindex(rows) for part, rows in later if len(rows))])


def _is_float32(column: Table) -> bool:
    return column.is_exact(0) and column.plain.dtype == np.float32


def _has_value(column: Table, rows: np.ndarray) -> np.ndarray:
    return np.append(~column.missing, False).take(rows) if column.missing.any() else rows >= 0


def _differ(
    a: Table, rows_a: np.ndarray, b: Table, rows_b: np.ndarray, has_float32: bool
) -> np.ndarray:
    if not len(rows_a):
        return np.zeros(0, bool)
    if not (a.is_exact(0) and b.is_exact(0)):
        return ~a.reindex(rows_a).equal_cells(b.reindex(rows_b))
    x, y = np.ma.getdata(a.plain).take(rows_a), np.ma.getdata(b.plain).take(rows_b)
    if has_float32 and x.dtype == np.float64:
        with np.errstate(over="ignore"):
            return (x != y) & (x.astype(np.float32) != y) & (y.astype(np.float32) != x)
    return x != y


def overruled_warnings(found: Sequence[tuple[Hashable, Conflict]]) -> Iterator[str]:
    """For each source that lost cells, how many, and in which columns."""
    counts: dict[InputTable, Counter[Hashable]] = defaultdict(Counter)
    for name, conflict in found:
        counts[conflict.source][name] += len(conflict.rows)
    for source, own in counts.items():
        named = ", ".join(f"{n:,} in {name!r}" for name, n in own.most_common(_NAMED))
        named += ", and others" if len(own) > _NAMED else ""
        total = "1 cell" if own.total() == 1 else f"{own.total():,} cells"
        yield (
            f"earlier sources overruled {total} of {source} ({named}). The values are in the "
            "result's conflicts. To keep both columns, pass mapping={column: None}"
        )


def conflict_table(found: Sequence[tuple[Hashable, Conflict]], like: Table) -> Container:
    """Return a row for each overruled cell, in the library of `like`."""
    conflicts = [conflict for _, conflict in found]
    counts = [len(conflict.rows) for conflict in conflicts]
    owners = np.repeat(np.arange(len(found)), counts)
    values = [x.kept for x in conflicts] + [x.other for x in conflicts]
    both = _in_one_column(values, like) if values else _labels([], like)
    columns = {
        "row": like.from_plain(np.concatenate([owners[:0], *(x.rows for x in conflicts)])),
        "column": _labels([name for name, _ in found], like).reindex(owners),
        "source": _labels([x.source.name for x in conflicts], like).reindex(owners),
        "kept": both.reindex(np.arange(len(owners))),
        "other": both.reindex(np.arange(len(owners), 2 * len(owners))),
    }
    if like.names is None:
        return {name: column.native for name, column in columns.items()}
    return like.from_columns(list(columns.values()), list(columns))


def _labels(labels: Sequence[Hashable], like: Table) -> Table:
    values = cells.objects(labels or [""])
    if all(type(label) is int for label in values):
        return like.from_plain(values.astype(np.int64))
    return like.from_plain(values if like.holds_objects else cells.as_text(values))


def _in_one_column(values: Sequence[Table | np.ndarray], like: Table) -> Table:
    """Arrays of one type are joined first, or a wide table would convert thousands."""
    columns: list[Any] = []
    for array_type, run in groupby(values, _array_type):
        parts = list(run)
        columns += [ArrayTable(concat(parts))] if array_type else parts
    if becomes_text(columns):  # each value keeps its type, where the library allows
        return concat_columns(loosened(columns, like, "the conflicts"))
    return concat_any(columns, like, "the conflicts")[0]


def _array_type(values: Table | np.ndarray) -> str:
    return values.dtype.str if isinstance(values, np.ndarray) else ""
