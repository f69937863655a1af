"""Which row of each source goes into each row of a merge."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cuprep.integration.joining.alignment import Slot, Wishes, per_source
from cuprep.integration.joining.inputs import Source
from cuprep.integration.libraries import Library, word_codes
from cuprep.integration.reconciling import ClashError, Column, becomes_text, reconciled
from cuprep.tables.selection import find_columns

_DENSE = 4  # whole keys are their own codes, if they span at most this many values a row
_INSPECTED = 2**11  # rows of a source that are searched for near misses


class Layout(NamedTuple):
    rows: dict[Source, np.ndarray]  # for each row of the result, or -1
    unmatched: dict[Source, np.ndarray]  # of later sources: rows whose key no earlier one has


def key_names(on: Any, sources: Sequence[Source], wishes: Wishes) -> list[Any]:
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


def _key_columns(source: Source, labels: Any) -> list[int]:
    try:
        return find_columns(source.table, labels, "on")
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def key_parts(slot: Slot, sources: Sequence[Source]) -> list[Column]:
    """One column of the key, from each source, in one type."""
    for source in sources:
        if source not in slot.members:
            raise ValueError(
                f"{source} has no column for the key {slot.name!r}: "
                "name each source's key with on={source: column}, or use mapping="
            )
    columns = [source.column(slot.members[source]) for source in sources]
    try:
        if becomes_text(columns):
            raise ClashError("their types clash")
        return reconciled(columns, sources[0].library)
    except ClashError as error:
        held = " and ".join(
            f"{source.label(slot.members[source])} ({column.family})"
            for source, column in zip(sources, columns, strict=True)
        )
        raise ValueError(f"{held} cannot be one key: {error}. Convert them to one type") from None


def laid_out(
    keys: Mapping[Slot, Sequence[Column]], sources: Sequence[Source], is_lookup: bool
) -> Layout:
    """The first source's rows, and unless it is a lookup, then each other's new ones."""
    whole = _codes_of_key(list(keys.values()), sources[0].library)
    codes = np.split(whole, np.cumsum([source.table.n_rows for source in sources])[:-1])
    n_codes = int(whole.max()) + 2  # the last is for code -1
    lookups = [_lookup(own, n_codes) for own in codes]
    for i in range(is_lookup, len(sources)):
        if np.count_nonzero(lookups[i] >= 0) < np.count_nonzero(codes[i] >= 0):
            raise _repeat_error(keys, sources[i], i, codes[i], lookups[i])
    is_known, unmatched = lookups[0] >= 0, {}
    for i, source in enumerate(sources[1:], 1):
        unmatched[source] = np.flatnonzero(~is_known[codes[i]])
        _explain_misses(keys, sources, i, codes, lookups, len(unmatched[source]))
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
    return Layout(rows, unmatched)


def _lookup(codes: np.ndarray, n_codes: int) -> np.ndarray:
    """The last row with each code, or -1."""
    rows = np.full(n_codes, -1)
    rows[codes] = np.arange(len(codes))
    rows[-1] = -1
    return rows


def _codes_of_key(keys: Sequence[Sequence[Column]], library: Library) -> np.ndarray:
    """For all sources' rows end to end. A row with any part of its key missing gets -1."""
    columns = [Column(library.joined([x.native for x in parts]), library) for parts in keys]
    codes = _codes(columns[0])
    for column in columns[1:]:
        more = _codes(column)
        codes = _number_codes(codes * (more.max() + 1) + more)
    for column in columns:
        codes[column.gaps] = -1
    return codes


def _codes(column: Column) -> np.ndarray:
    if column.table.is_exact(0):
        return _number_codes(np.ma.getdata(column.plain), column.gaps)
    return np.maximum(column.library.codes(column.native), 0, dtype=np.int64)


def _number_codes(values: np.ndarray, gaps: np.ndarray | None = None) -> np.ndarray:
    if gaps is not None and gaps.any():
        values = np.where(gaps, 0 if gaps.all() else values[gaps.argmin()], values)
    low, high, is_float = values.min().item(), values.max().item(), values.dtype.kind == "f"
    is_narrow = high - low <= _DENSE * len(values) and max(-low, high) < 2**63
    if is_narrow and not (is_float and (np.rint(values) != values).any()):
        return np.subtract(values, int(low), dtype=np.int64, casting="unsafe")
    # Adding zero turns -0.0 into 0.0.
    words = np.add(values, 0.0, dtype=np.float64) if is_float else values.astype(np.int64)
    return word_codes(words).astype(np.int64)


def _named(keys: Mapping[Slot, Any], source: Source) -> str:
    labels = ", ".join(repr(source.labels[slot.members[source]]) for slot in keys)
    return f"key {labels} of {source}"


def _values(keys: Mapping[Slot, Sequence[Column]], i: int, rows: np.ndarray) -> list[Any]:
    """Source `i`'s keys in these rows, as tuples if they have several columns."""
    parts = [Column(x[i].library.taken(x[i].native, rows), x[i].library) for x in keys.values()]
    lists = [(x.plain.astype(str) if x.plain.dtype.kind in "mM" else x.plain) for x in parts]
    cells = [values.tolist() for values in lists]
    return cells[0] if len(cells) == 1 else list(zip(*cells, strict=True))


def _repeat_error(
    keys: Mapping[Slot, Sequence[Column]],
    source: Source,
    i: int,
    codes: np.ndarray,
    lookup: np.ndarray,
) -> ValueError:
    rows = np.flatnonzero((lookup[codes] != np.arange(len(codes))) & (codes >= 0))[:1]
    advice = "drop or aggregate the repeats" if i else 'to look values up for it, use how="left"'
    return ValueError(
        f"the {_named(keys, source)} repeats, which would multiply rows: "
        f"{_values(keys, i, rows)[0]!r} is in rows {rows[0]} and {lookup[codes[rows[0]]]}; {advice}"
    )


def _explain_misses(
    keys: Mapping[Slot, Sequence[Column]],
    sources: Sequence[Source],
    i: int,
    codes: Sequence[np.ndarray],
    lookups: Sequence[np.ndarray],
    n_unmatched: int,
) -> None:
    """Warn if source `i` matches nothing, or misses the first source by spelling alone."""
    is_apart, near_miss = n_unmatched == len(codes[i]), None
    if any(parts[0].table.kind(0) == "text" for parts in keys.values()):
        shown = []
        for own, other in ((0, i), (i, 0)):
            is_lonely, is_present = lookups[other][codes[own]] < 0, codes[own] >= 0
            rows = np.flatnonzero(is_lonely & is_present)
            if not is_apart:
                rows = np.append(rows[:_INSPECTED], np.flatnonzero(~is_lonely[:_INSPECTED]))
            shown.append(_values(keys, own, rows) if len(rows) else [])
        near_miss = _near_miss(*shown)
    subject, warn = f"the {_named(keys, sources[i])}", sources[i].warnings.append
    if near_miss:
        extent = "matches no row" if is_apart else "misses some rows"
        warn(f"{subject} {extent} of {sources[0]}, but would match after {near_miss}")
    elif is_apart:
        warn(f"{subject} matches no row: it shares no value with the {_named(keys, sources[0])}")


def _near_miss(earlier: Sequence[Any], later: Sequence[Any]) -> str | None:
    known, new = set(earlier), set(later)
    cures = {
        "trimming spaces": str.strip,
        "folding case": str.casefold,
        "trimming spaces and folding case": lambda text: text.strip().casefold(),
    }
    for wording, cure in cures.items():

        def cured(key: Any, cure: Any = cure) -> Any:
            if isinstance(key, tuple):
                return tuple(map(cured, key))
            return cure(key) if isinstance(key, str) else key

        for lonely, others in ((new - known, known), (known - new, new)):
            spellings = {cured(key): key for key in others} if lonely else {}
            if pairs := [(x, spellings[cured(x)]) for x in lonely if cured(x) in spellings]:
                return "{}, as with {!r} and {!r}".format(wording, *min(pairs, key=repr))
    return None
