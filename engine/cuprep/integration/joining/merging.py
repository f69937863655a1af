"""The values of a merge: the earliest source that has one gives it, and the rest are compared."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from cuprep.data import cells
from cuprep.data.libraries import Library, NumPy
from cuprep.data.reconciling import ClashError, Column, becomes_text, loosened, meeting, reconciled
from cuprep.integration.joining.agreement import has_support
from cuprep.integration.joining.alignment import Slot
from cuprep.integration.joining.inputs import InputTable
from cuprep.integration.joining.keys import JoinLayout

_CONFIRMING = 5  # agreeing rows that bear a guessed match out, if none disagrees
_NAMED = 5  # columns in a warning


class Conflict(NamedTuple):
    """The rows of one column in which one source was overruled."""

    source: InputTable
    rows: np.ndarray
    kept: Column
    other: Column


class Comparison(NamedTuple):
    """A later source's column beside a column of the result, in one type."""

    slot: Slot  # with both as members
    pool: Column
    new: Column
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
    pool: Column
    rows: np.ndarray
    conflicts: list[Conflict] = field(default_factory=list)
    has_float32: bool = False

    def compared(
        self, source: InputTable, j: int, rows: np.ndarray, is_forced: bool
    ) -> Comparison | None:
        """None if the later source's column is a different thing."""
        pair = [self.pool, source.column(j)]
        slot = replace(self.slot, members=self.slot.members | {source: j})
        try:
            pool, new = reconciled(pair, self.pool.library)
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
                lambda: [pool.taken(self.rows[differing]), new.taken(rows[differing])],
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
        library, j = pool.library, slot.members[source]
        if text_cause:
            slot.warn_of_type("text", text_cause)
        if is_doubtful:
            source.guesses[j] = slot.name
        if len(differing):
            kept, other = pool.taken(self.rows[differing]), new.taken(rows[differing])
            self.conflicts.append(Conflict(source, differing, kept, other))
        self.slot, self.pool, self.has_float32 = slot, pool, has_float32
        if len(filled):
            self.pool = Column(library.joined([pool.native, new.native]), library)
            self.rows = self.rows.copy()
            self.rows[filled] = rows[filled] + len(pool.native)


def merged(slot: Slot, layout: JoinLayout, library: Library) -> list[Merged]:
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
            [column] = reconciled([source.column(j)], library)
            results.append(Merged(Slot(name, {source: j}, slot.forced, is_apart), column, rows))
    return results


def _slips(rows: np.ndarray) -> int:
    """The conflicts with these rows of a source, or 1 if a lookup repeats one wrong cell."""
    return 1 if (rows == rows[0]).all() else len(rows)


def _merit(fit: Comparison, source: InputTable) -> tuple[int, bool]:
    return fit.n_agreeing - len(fit.differing), not fit.slot.is_guess(source)


def merged_key(parts: Sequence[Column], layout: JoinLayout) -> Any:
    """The first source's keys, and then the new ones."""
    library = parts[0].library
    later = zip(parts[1:], layout.unmatched.values(), strict=True)
    new = [library.taken(part.native, rows) for part, rows in later if len(rows)]
    return library.joined([parts[0].native, *new])


def _is_float32(column: Column) -> bool:
    return column.table.is_exact(0) and column.plain.dtype == np.float32


def _has_value(column: Column, rows: np.ndarray) -> np.ndarray:
    return (
        np.append(~column.missing_mask, False).take(rows)
        if column.missing_mask.any()
        else rows >= 0
    )


def _differ(
    a: Column, rows_a: np.ndarray, b: Column, rows_b: np.ndarray, has_float32: bool
) -> np.ndarray:
    if not len(rows_a):
        return np.zeros(0, bool)
    if not (a.table.is_exact(0) and b.table.is_exact(0)):
        return ~a.library.equal(a.taken(rows_a).native, b.taken(rows_b).native)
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
        named += ", and others" * (len(own) > _NAMED)
        total = "1 cell" if own.total() == 1 else f"{own.total():,} cells"
        yield (
            f"earlier sources overruled {total} of {source} ({named}). The values are in the "
            "result's conflicts. To keep both columns, pass mapping={column: None}"
        )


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


def _plain_type(column: Column) -> str:
    is_plain = type(column.native) is np.ndarray and column.native.dtype.kind == "f"
    return column.native.dtype.str if is_plain else ""


def _labels(labels: Sequence[Hashable], library: Library) -> Any:
    values = cells.objects(labels or [""])
    if all(type(label) is int for label in values):
        return library.built(values.astype(np.int64))
    return library.built(values if library.holds_objects else cells.as_text(values))


def _in_one_column(values: Sequence[Column], library: Library) -> Any:
    runs, values = groupby(values, _plain_type), []
    for plain_type, run in runs:  # joined first, or a wide table would convert thousands
        parts = list(run)
        own = parts[0].library
        values += [Column(own.joined([x.native for x in parts]), own)] if plain_type else parts
    try:
        parts = [] if becomes_text(values) else reconciled(values, library)
    except ClashError:
        parts = []
    parts = parts or loosened(values, library, "the conflicts")
    return library.joined([part.native for part in parts])
