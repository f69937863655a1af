"""Which row of each source goes into each row of a merge."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cuprep.data import Table
from cuprep.data.cells import number_codes
from cuprep.data.reconciling import ClashError, becomes_text, concat_columns, reconciled
from cuprep.data.selection import find_columns
from cuprep.integration.joining.alignment import Slot, Wishes, per_source
from cuprep.integration.joining.inputs import InputTable
from cuprep.integration.joining.near_misses import Side, can_nearly_match, key_at, near_miss


class JoinLayout(NamedTuple):
    rows: dict[InputTable, np.ndarray]  # for each row of the result, or -1
    unmatched: dict[InputTable, np.ndarray]  # of later sources: rows whose key no earlier one has


def key_names(on: object, sources: Sequence[InputTable], wishes: Wishes) -> list[Hashable]:
    """The key's columns in the result. Those named for each source are added to `wishes`."""
    first = sources[0]
    given = per_source(on, sources, "on") if isinstance(on, Mapping) else {first: on}
    if first not in given:
        raise ValueError(f"on must name the key of {first}")
    columns = {source: _key_columns(source, labels) for source, labels in given.items()}
    names = [wishes[first].get(j, first.labels[j]) for j in columns[first]]
    if None in names:
        raise ValueError(f"mapping keeps the key of {first} apart, so nothing could match it")
    for source, own in columns.items():
        if len(own) != len(names):
            raise ValueError(
                f"on names {len(own)} columns of {source}, and {len(names)} of {first}"
            )
        wishes[source].update(zip(own, names, strict=True))
    return names


def _key_columns(source: InputTable, labels: object) -> list[int]:
    try:
        return find_columns(source.table, labels, "on")
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def key_parts(slot: Slot, sources: Sequence[InputTable]) -> list[Table]:
    """One column of the key, from each source, in one type."""
    for source in sources:
        if source not in slot.members:
            raise ValueError(
                f"{source} has no column for the key {slot.name!r}: "
                "name each source's key with on={source: column}, or use mapping="
            )
    columns = [source.table.column(slot.members[source]) for source in sources]
    try:
        if becomes_text(columns):
            raise ClashError("their types clash")
        return reconciled(columns, sources[0].table)
    except ClashError as error:
        held = " and ".join(
            f"{source.label(slot.members[source])} ({column.family})"
            for source, column in zip(sources, columns, strict=True)
        )
        raise ValueError(f"{held} cannot be one key: {error}. Convert them to one type") from None


def laid_out(
    keys: Mapping[Slot, Sequence[Table]], sources: Sequence[InputTable], is_lookup: bool
) -> JoinLayout:
    """The first source's rows, and unless it is a lookup, then each other's new ones."""
    ends = np.cumsum([source.table.n_rows for source in sources])
    parts = list(map(concat_columns, keys.values()))
    whole = _codes_of_key(parts)
    codes = np.split(whole, ends[:-1])
    n_codes = int(whole.max()) + 2  # the last is for code -1
    lookups = [_lookup(own, n_codes) for own in codes]
    for i in range(is_lookup, len(sources)):
        if np.count_nonzero(lookups[i] >= 0) < np.count_nonzero(codes[i] >= 0):
            raise _repeat_error(keys, sources[i], i, codes[i], lookups[i])
    is_known, unmatched = lookups[0] >= 0, {}
    is_spelled = any(map(can_nearly_match, parts))
    for i, source in enumerate(sources[1:], 1):
        unmatched[source] = np.flatnonzero(~is_known[codes[i]])
        is_apart, found = len(unmatched[source]) == len(codes[i]), None
        if is_spelled:
            before = whole[: ends[0 if is_lookup else i - 1]]
            earlier = _side(_lookup(before, n_codes) if i > 1 else lookups[0], lookups[i] >= 0)
            later = _side(lookups[i], is_known, ends[i - 1])
            found = near_miss(parts, earlier, later)
        subject = f"the {_named(keys, source)}"
        if found:
            extent = "matches no row" if is_apart else "misses some rows"
            other = sources[int(ends.searchsorted(found.row, "right"))]
            source.warnings.append(
                f"{subject} {extent} of {other}, but would match after {found.cure}"
            )
        elif is_apart:
            cause = f"it shares no value with the {_named(keys, sources[0])}"
            source.warnings.append(f"{subject} matches no row: {cause}")
        if not is_lookup:
            is_known |= lookups[i] >= 0
    added = {} if is_lookup else unmatched
    order = np.concatenate([codes[0], *(codes[sources.index(x)][new] for x, new in added.items())])
    rows, start = {}, 0
    for source, lookup in zip(sources, lookups, strict=True):
        own = np.arange(len(codes[0])) if source is sources[0] else added.get(source, order[:0])
        rows[source] = np.full(len(order), -1) if source is sources[0] else lookup[order]
        rows[source][start : start + len(own)] = own  # even if their key is missing
        start += len(own)
    return JoinLayout(rows, unmatched)


def _lookup(codes: np.ndarray, n_codes: int) -> np.ndarray:
    """The last row with each code, or -1."""
    rows = np.full(n_codes, -1)
    rows[codes] = np.arange(len(codes))
    rows[-1] = -1
    return rows


def _side(lookup: np.ndarray, is_matched: np.ndarray, start: int = 0) -> Side:
    """A row for each of the distinct keys in `lookup`, counted from `start`."""
    is_present = lookup >= 0
    return Side(lookup[is_present & ~is_matched] + start, lookup[is_present & is_matched] + start)


def _codes_of_key(columns: Sequence[Table]) -> np.ndarray:
    """For all sources' rows end to end. A row with any part of its key missing gets -1."""
    codes = columns[0].codes()
    for column in columns[1:]:
        more = column.codes()
        codes = number_codes(codes * (more.max() + 1) + more)
    for column in columns:
        codes[column.missing] = -1
    return codes


def _named(keys: Iterable[Slot], source: InputTable) -> str:
    labels = ", ".join(repr(source.labels[slot.members[source]]) for slot in keys)
    return f"key {labels} of {source}"


def _repeat_error(
    keys: Mapping[Slot, Sequence[Table]],
    source: InputTable,
    i: int,
    codes: np.ndarray,
    lookup: np.ndarray,
) -> ValueError:
    rows = np.flatnonzero((lookup[codes] != np.arange(len(codes))) & (codes >= 0))[:1]
    key = key_at([parts[i] for parts in keys.values()], rows[0])
    advice = "drop or aggregate the repeats" if i else 'to look values up for it, use how="left"'
    return ValueError(
        f"the {_named(keys, source)} repeats, which would multiply rows: "
        f"{key!r} is in rows {rows[0]} and {lookup[codes[rows[0]]]}; {advice}"
    )
