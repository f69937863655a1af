"""Several tables as one."""

import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np

from cuprep.base.arguments import one_of
from cuprep.data.adapters import cudf
from cuprep.integration.joining.alignment import Slot, aligned, final_names, in_order, read_mapping
from cuprep.integration.joining.float_blocks import float_blocks, merged_block
from cuprep.integration.joining.inputs import InputTable, as_sources
from cuprep.integration.joining.keys import key_names, key_parts, laid_out
from cuprep.integration.joining.merging import (
    Conflict,
    conflict_table,
    merged,
    merged_key,
    overruled_warnings,
)
from cuprep.integration.joining.stacking import are_alike, stacked
from cuprep.messages import warn
from cuprep_kernels.runtime.pool import fold

_HOW = one_of("outer", "left")
_LONG = 2**15  # rows

_Columns = dict[Slot, tuple[Any, list[Conflict]]]


@dataclass(frozen=True)
class Integration:
    """What `integrate` made, and how.

    Attributes
    ----------
    table : table
        In the first source's library.
    mapping : dict
        `{source: {its column: the column of table}}`, which `integrate` takes as `mapping`.
    conflicts : table
        One row for each overruled cell: its `row` (a position) and `column` in `table`, the
        overruled `source`, the value that was `kept`, and that source's `other` value.
    unmatched : dict
        For each later source of a merge, the positions of the rows that matched no earlier row.
        An outer merge appends those rows, and a lookup leaves them out.
    """

    table: Any
    mapping: dict[Hashable, dict[Hashable, Hashable]]
    conflicts: Any
    unmatched: dict[Hashable, np.ndarray]


def integrate(
    tables: Sequence[Any] | Mapping[Any, Any],
    on: Any = None,
    how: Literal["outer", "left"] = "outer",
    mapping: Any = None,
) -> Integration:
    """Align the columns of several tables, then stack their rows or merge them on a key.

    In a merge the earliest source that has a value gives it, and a warning counts the cells that
    are overruled. Columns that disagree on more rows than they agree on, their commonest value
    aside, are different things, and both are kept. A match of unlike labels gets a warning, unless
    shared rows confirm it.

    Parameters
    ----------
    tables : list or dict of tables
        The sources, most trusted first. Those of a list are named 0, 1 and so on.
    on : name, list of names, dict of those by source, or None, default=None
        The key, by the first source's names unless a dict gives each one's. None stacks the rows.
        A row with a missing key matches nothing.
    how : "outer" or "left", default="outer"
        "outer" gives the first source's rows and then each other's new ones, and no key may repeat.
        "left" looks values up for the first source's rows, in which the key may repeat.
    mapping : dict or None, default=None
        `{column: column of the result}` for all later sources, or such a dict for each source, by
        name or in a list. It overrules matching, and a column mapped to None is kept apart.

    Returns
    -------
    Integration
        With `table`, `mapping`, `conflicts` and `unmatched`.

    Examples
    --------
    >>> from cuprep import integrate
    >>> result = integrate([[[1, 10], [2, 20]], [[2, 20], [3, 30]]], on=0)
    >>> result.table.tolist()
    [[1, 10], [2, 20], [3, 30]]
    >>> result.unmatched[1].tolist()
    [1]
    """
    _HOW.check("how", how)
    if on is None and how == "left":
        raise ValueError('how="left" looks rows up by a key: name it with on=')
    sources = as_sources(tables)
    first, wishes = sources[0], read_mapping(mapping, sources)
    key = [] if on is None else key_names(on, sources, wishes)
    slots = aligned(sources, wishes)
    unmatched: dict[InputTable, np.ndarray] = {}
    added: Mapping[InputTable, Any] = dict.fromkeys(sources[1:], slice(None))
    if is_whole := on is None and are_alike(slots, sources):
        columns: _Columns = {slot: (None, []) for slot in slots}
    elif on is None:
        columns = _each(lambda slot: {slot: (stacked(slot, sources), [])}, slots, sources)
    else:
        columns, unmatched = _merge(slots, key, sources, how == "left")
        added = {} if how == "left" else unmatched
    slots = in_order(list(columns), sources)
    names = dict(zip(slots, final_names(slots, first), strict=True))
    used = {source: dict.fromkeys(source.labels) for source in sources}
    for slot, name in names.items():
        for source, j in slot.members.items():
            used[source][source.labels[j]] = name
    if is_whole:
        table = first.table.concat([source.table for source in sources[1:]])
    else:
        table = first.library.frame([columns[slot][0] for slot in slots], list(names.values()))
    if first.table.library == "pandas":
        table = _indexed(table, first, added, used[first])
    elif first.table.gpu_data is not None and not is_whole and table.dtype.kind in "fiub":
        table = first.table.array(table)
    conflicts = [(name, found) for slot, name in names.items() for found in columns[slot][1]]
    for message in (text for source in sources for text in source.all_warnings()):
        warn(message)
    for message in overruled_warnings(conflicts):
        warn(message)
    result = Integration(
        table,
        {source.name: own for source, own in used.items()},
        conflict_table(conflicts, first.library),
        {source.name: rows for source, rows in unmatched.items()},
    )
    return cudf.in_container_of(cast(Any, tables)[first.name], result)


def _merge(
    slots: Sequence[Slot], key: Sequence[Hashable], sources: Sequence[InputTable], is_lookup: bool
) -> tuple[_Columns, dict[InputTable, np.ndarray]]:
    first, library = sources[0], sources[0].library
    by_name = {slot.name: slot for slot in slots if not slot.is_apart}
    keys = {by_name[name]: key_parts(by_name[name], sources) for name in key}
    layout = laid_out(keys, sources, is_lookup)
    adds_rows = len(layout.rows[first]) > first.table.n_rows

    def finished(slot: Slot) -> _Columns:
        if slot in keys:
            slot.note_guesses()
            own = first.column(slot.members[first]).native
            return {slot: (merged_key(keys[slot], layout) if adds_rows else own, [])}
        columns: _Columns = {}
        for x in merged(slot, layout, library):
            is_untouched = x.rows is layout.rows[first] and not adds_rows
            values = x.pool.native if is_untouched else library.taken(x.pool.native, x.rows)
            columns[x.slot] = values, x.conflicts
        return columns

    blocks = float_blocks([x for x in slots if x not in keys], sources, len(layout.rows[first]))
    done = _each(lambda block: merged_block(block, layout), blocks, sources) if blocks else {}
    return done | _each(finished, [x for x in slots if x not in done], sources), layout.unmatched


def _each(
    task: Callable[[Any], _Columns], items: Sequence[Any], sources: Sequence[InputTable]
) -> _Columns:
    """The libraries mostly let go of the GIL, so a long column gets a thread."""
    is_long = sum(source.table.n_rows for source in sources) > _LONG
    return fold(task, operator.ior, items, len(items) if is_long else 1)


def _indexed(frame: Any, first: InputTable, added: Mapping[InputTable, Any], used: Mapping) -> Any:
    """Rows keep their pandas labels, except for mere row numbers that other rows would repeat."""
    if levels := first.index_labels:
        names = [name if used[x] == x else used[x] for x, name in levels.items()]
        return frame.set_index([used[x] for x in levels]).rename_axis(names)
    index = first.table.native.index
    if len(frame) == len(index):
        frame.index = index
    elif index.dtype.kind not in "iu":
        later = [
            x.table.native.index if x.table.library == "pandas" else frame.index[: x.table.n_rows]
            for x in added
        ]
        frame.index = index.append([x[rows] for x, rows in zip(later, added.values(), strict=True)])
    return frame
