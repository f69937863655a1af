"""Several tables as one."""

import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np

from cuprep.base.arguments import one_of
from cuprep.data import Table, in_container_of
from cuprep.data.types import Container, TableLike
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

_Columns = dict[Slot, tuple[Table, list[Conflict]]]
Item = TypeVar("Item")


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

    table: Container
    mapping: dict[Hashable, dict[Hashable, Hashable]]
    conflicts: Container
    unmatched: dict[Hashable, np.ndarray]


def integrate(
    tables: Sequence[TableLike] | Mapping[Any, TableLike],
    on: Hashable | Sequence[Hashable] | Mapping = None,
    how: Literal["outer", "left"] = "outer",
    mapping: Mapping | Sequence[Mapping | None] | None = None,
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
    added: Mapping[InputTable, np.ndarray | slice] = dict.fromkeys(sources[1:], slice(None))
    if is_whole := on is None and are_alike(slots, sources):
        columns: _Columns = {}
    elif on is None:
        columns = _each(lambda slot: {slot: (stacked(slot, sources), [])}, slots, sources)
    else:
        columns, unmatched = _merge(slots, key, sources, how == "left")
        added = {} if how == "left" else unmatched
    slots = in_order(list(columns) or slots, sources)
    names = dict(zip(slots, final_names(slots, first), strict=True))
    used = {source: dict.fromkeys(source.labels) for source in sources}
    for slot, name in names.items():
        for source, j in slot.members.items():
            used[source][source.labels[j]] = name
    if is_whole:
        table = first.table.concat([source.table for source in sources[1:]])
    else:
        table = first.table.from_columns([columns[x][0] for x in slots], list(names.values()))
    renamed = used[first]
    levels = {
        renamed[x]: old if renamed[x] == x else renamed[x] for x, old in first.index_labels.items()
    }
    table = first.table.with_merged_index(table, [(x.table, added[x]) for x in added], levels)
    conflicts = [(names[x], found) for x in slots if x in columns for found in columns[x][1]]
    for message in (text for source in sources for text in source.all_warnings()):
        warn(message)
    for message in overruled_warnings(conflicts):
        warn(message)
    result = Integration(
        table,
        {source.name: own for source, own in used.items()},
        conflict_table(conflicts, first.table),
        {source.name: rows for source, rows in unmatched.items()},
    )
    return in_container_of(tables[first.name] if isinstance(tables, Mapping) else tables[0], result)


def _merge(
    slots: Sequence[Slot], key: Sequence[Hashable], sources: Sequence[InputTable], is_lookup: bool
) -> tuple[_Columns, dict[InputTable, np.ndarray]]:
    first = sources[0]
    by_name = {slot.name: slot for slot in slots if not slot.is_apart}
    keys = {by_name[name]: key_parts(by_name[name], sources) for name in key}
    layout = laid_out(keys, sources, is_lookup)
    adds_rows = len(layout.rows[first]) > first.table.n_rows

    def finished(slot: Slot) -> _Columns:
        if slot in keys:
            slot.note_guesses()
            own = first.table.column(slot.members[first])
            return {slot: (merged_key(keys[slot], layout) if adds_rows else own, [])}
        columns: _Columns = {}
        for x in merged(slot, layout, first.table):
            is_untouched = x.rows is layout.rows[first] and not adds_rows
            columns[x.slot] = x.pool if is_untouched else x.pool.reindex(x.rows), x.conflicts
        return columns

    blocks = float_blocks([x for x in slots if x not in keys], sources, len(layout.rows[first]))
    done = _each(lambda block: merged_block(block, layout), blocks, sources) if blocks else {}
    return done | _each(finished, [x for x in slots if x not in done], sources), layout.unmatched


def _each(
    task: Callable[[Item], _Columns], items: Sequence[Item], sources: Sequence[InputTable]
) -> _Columns:
    """The libraries mostly let go of the GIL, so a long column gets a thread."""
    is_long = sum(source.table.n_rows for source in sources) > _LONG
    return fold(task, operator.ior, items, len(items) if is_long else 1)
