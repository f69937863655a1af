"""The result of `describe`, in the caller's kind of container."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cuprep.data import Table, as_table, cells
from cuprep.data.table import Categorical, NativeColumn, Part
from cuprep.data.types import Container
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.transfer import to_backend
from cuprep_kernels.summary import GroupLayout

_MEASURES = ("mean", "std", "q25", "median", "q75", "skew")
_PICKS = ("min", "max", "mode")
_FIELDS = (
    *("column", "count", "missing", "mean", "std", "min", "q25", "median", "q75", "max"),
    *("skew", "distinct", "mode", "min_text", "max_text", "mode_number"),
)

_Boxer = Callable[[np.ndarray], np.ndarray]  # turns labels into objects


class Described(NamedTuple):
    """A column's `Summary`. If it has labels, its picks are their codes."""

    j: int
    counts: Array
    measures: Array
    picks: Array
    labels: Any = None
    is_numeric: bool = True

    @property
    def is_float(self) -> bool:
        """Whether float64 holds the picks."""
        return self.labels is None and cells.fits_float(self.picks)

    def used_labels(self, k: int, box: _Boxer = cells.objects) -> tuple[np.ndarray, np.ndarray]:
        """The labels of one pick, with None first, and each group's position among them."""
        is_used = np.zeros(len(self.labels) + 1, bool)
        is_used[self.picks[k]] = is_used[0] = True
        labels = np.concatenate([[None], box(self.labels[is_used[1:]])])
        return labels, (is_used.cumsum() - 1)[self.picks[k]]

    def objects(self, k: int, box: _Boxer = cells.objects) -> np.ndarray:
        if self.labels is None:
            values = self.picks[k].astype(object)
            values[self.counts[0] == 0] = None
            return values
        labels, places = self.used_labels(k, box)
        return labels[places]

    def floats(self, k: int) -> Array:
        if not self.is_numeric:
            return np.full(self.picks.shape[1], np.nan)
        if self.labels is not None:
            return self.objects(k).astype(np.float64)
        values = self.picks[k].astype(np.float64)
        return namespace(values).where(self.counts[0] > 0, values, np.nan)


def report(
    table: Table, keys: Sequence[int], layout: GroupLayout, found: list[Described]
) -> Container:
    """A row for each group and column."""
    xp, n_groups = namespace(found[0].counts), len(layout.sizes)
    count, distinct = _interleaved([each.counts for each in found])
    sizes = xp.repeat(to_backend(layout.sizes, backend_of(count)), len(found))
    fields = {"count": count, "missing": sizes - count, "distinct": distinct}
    dtypes = {each.picks.dtype for each in found if each.is_numeric}
    precision = np.dtype(np.float32 if dtypes == {np.dtype(np.float32)} else np.float64)
    measures = cells.each_in_precision(_interleaved([x.measures for x in found]), precision)
    fields |= zip(_MEASURES, measures, strict=True)
    places = xp.tile(xp.arange(len(found)), n_groups)
    rows = _key_rows(layout, len(found))
    if table.names is None:
        fields["column"] = xp.asarray(np.array([each.j for each in found]))[places]
        fields |= _picks(found, count, precision) or _picks_as_objects(found, cells.objects)
        result = {f"x{j}": table.take_column(j, rows) for j in keys}
        result |= {name: fields[name] for name in _FIELDS if name in fields}
        return table.to_frame(result)
    if picks := _picks(found, count, precision):
        fields |= picks
    elif table.holds_objects:
        fields |= _picks_as_objects(found, table.as_objects)
    else:
        fields |= {name: _floats(found, k) for k, name in enumerate(("min", "max", "mode_number"))}
    return _as_frame(table, keys, rows, found, places, fields)


def _interleaved(arrays: list[Array]) -> Array:
    """Each column's results as one array, in which a group's lie together."""
    stacked = namespace(arrays[0]).stack(arrays, axis=-1)
    return stacked.reshape(*stacked.shape[:-2], -1)


def _floats(found: list[Described], k: int) -> Array:
    return _interleaved([each.floats(k) for each in found])


def _picks(found: list[Described], count: Array, precision: np.dtype) -> dict[str, Array]:
    """As numbers of one type, or nothing if no type holds them all."""
    if any(each.labels is not None for each in found):
        return {}
    common = np.result_type(*{each.picks.dtype for each in found})
    if common.kind != "f" and count.all():
        common = np.dtype(np.int64) if common.kind == "i" else common
        picks = _interleaved([each.picks for each in found]).astype(common, copy=False)
        return dict(zip(_PICKS, picks, strict=True))
    if not all(each.picks.dtype.kind == "f" or each.is_float for each in found):
        return {}
    picks = _interleaved([each.picks.astype(precision, copy=False) for each in found])
    return dict(zip(_PICKS, namespace(picks).where(count > 0, picks, np.nan), strict=True))


def _picks_as_objects(found: list[Described], box: _Boxer) -> dict[str, Array]:
    return {name: _interleaved([x.objects(k, box) for x in found]) for k, name in enumerate(_PICKS)}


def _key_rows(layout: GroupLayout, n_columns: int) -> Array:
    """For each row of the result, a row of the table that is in its group."""
    if layout.grouping is None:
        return None
    codes, n_groups = layout.grouping
    xp = namespace(codes)
    rows = xp.empty(n_groups, np.int32)
    rows[codes] = xp.arange(len(codes), dtype=np.int32)
    return xp.repeat(rows, n_columns)


def _as_frame(
    table: Table,
    keys: Sequence[int],
    rows: Array,
    found: list[Described],
    places: np.ndarray,
    fields: dict[str, Array],
) -> Container:
    names = table.names or []
    listed = as_table(table.to_frame(fields))
    parts: dict[str, Part] = {name: i for i, name in enumerate(fields)}
    parts["column"] = Categorical(places, cells.objects([names[each.j] for each in found]))
    if "mode_number" in fields:
        for k, name in enumerate(("min_text", "max_text", "mode")):
            parts[name] = _picks_as_text(table, found, k, name == "mode")
    titles = [name for name in _FIELDS if name in parts]
    key_names = [names[j] for j in keys]
    return listed.assemble(
        [
            *(NativeColumn(table.take_column(j, rows)) for j in keys),
            *(parts[name] for name in titles),
        ],
        [*(_unique(name, titles, key_names) for name in key_names), *titles],
    )


def _unique(name: Hashable, titles: list[str], key_names: list[Hashable]) -> Hashable:
    """A key that is named like a statistic gives way to it."""
    if name not in titles:
        return name
    while name in titles or name in key_names:
        name = f"by_{name}"
    return name


def _picks_as_text(table: Table, found: list[Described], k: int, with_floats: bool) -> Part:
    """Return one pick of every column as text, for a library that has no column of objects."""
    n_groups, parts, places, size = found[0].picks.shape[1], [cells.objects([None])], [], 1
    for each in found:
        if each.labels is not None:
            labels, own = each.used_labels(k)
            is_utc = table.time_type(each.j) == "zoned" and each.labels.dtype.kind == "M"
            suffix = "Z" if is_utc else ""
            parts.append(cells.objects([None, *(str(label) + suffix for label in labels[1:])]))
        elif with_floats or not each.is_float:
            values, own = each.picks[k], np.arange(n_groups)
            parts.append(values.astype(np.float64) if values.dtype.kind == "f" else values)
        else:
            places.append(np.zeros(n_groups, np.int64))
            continue
        places.append(np.where(each.counts[0] > 0, size + own, 0))
        size += len(parts[-1])
    return table.written(parts, _interleaved(places))
