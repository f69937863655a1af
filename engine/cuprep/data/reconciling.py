"""One type for the columns of several sources, which changes no value."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from cuprep.data import Table, as_table, cells
from cuprep.messages import warn


class ClashError(ValueError):
    """No type holds the values of all the columns."""


def concat_columns(columns: Sequence[Table]) -> Table:
    """Return lone columns of one type end to end."""
    return type(columns[0])(columns[0].concat(columns[1:]))


def concat_tables(tables: Sequence[Table]) -> Table:
    """Return tables of one library and the same columns as one, in types that hold all values."""
    first, *later = tables
    if not later:
        return first
    is_one_array = first.names is None and all(x.dtype == first.dtype for x in later)
    is_alike = is_one_array or share_number_type(tables) or not first.builds_columns
    if is_alike or first.shares_schema(later):
        whole = first.concat(later)
    else:
        columns = [_concat_chunks(tables, j) for j in range(first.n_columns)]
        whole = first.from_columns(columns, first.names or ())
    return as_table(first.with_index(whole, later))


def share_number_type(tables: Sequence[Table]) -> bool:
    """Whether all their columns have one type of number, so that none must be reconciled."""
    types = {table.number_type for table in tables}
    return len(types) == 1 and None not in types


def _concat_chunks(tables: Sequence[Table], j: int) -> Table:
    first = tables[0]
    whole, clash = concat_any([table.column(j) for table in tables], first, first.label(j))
    if clash and not first.holds_objects:
        warn(f"{first.label(j)} is kept as text, as its chunks differ: {clash}")
    return whole


def concat_any(columns: Sequence[Table], like: Table, label: str) -> tuple[Table, str | None]:
    """Return lone columns of any types end to end, and the reason if they had to be `loosened`."""
    try:
        if becomes_text(columns):
            raise ClashError(meeting(columns))
        return concat_columns(reconciled(columns, like)), None
    except ClashError as error:
        return concat_columns(loosened(columns, like, label)), str(error)


def _share_type(columns: Sequence[Table]) -> bool:
    first, *others = columns
    if not all(x.shares_library(first) and x.dtype == first.dtype for x in others):
        return False
    return not others or str(first.dtype) != "object" or len({x.family for x in columns}) == 1


def reconciled(columns: Sequence[Table], like: Table) -> list[Table]:
    """Return lone columns in one type of `like`'s library. Whatever meets text becomes text."""
    if like.shares_library(columns[0]) and _share_type(columns):
        return list(columns)
    held = [x for x in columns if not x.missing.all()] or [columns[0]]
    is_ready = like.shares_library(held[0]) and _share_type(held)
    alike = held if is_ready else _converted(held, like)
    new = dict(zip(held, alike, strict=True))
    # The type of a column with no values is an accident.
    return [new[x] if x in new else alike[0].reindex(np.full(x.n_rows, -1)) for x in columns]


def _families(columns: Sequence[Table]) -> list[str]:
    """Return what the columns hold, in words."""
    return list(dict.fromkeys(x.family for x in columns if not x.missing.all()))


def meeting(columns: Sequence[Table]) -> str:
    return f"they hold {' and '.join(_families(columns))}"


def becomes_text(columns: Sequence[Table]) -> bool:
    return not _share_type(columns) and len(_families(columns)) > 1


def _converted(columns: Sequence[Table], like: Table) -> list[Table]:
    held = _families(columns)
    if len(held) > 1 and "text" not in held:
        raise ClashError(meeting(columns))
    levels = [x.levels() for x in columns]
    if "text" in held:
        stay_objects = like.holds_objects and len(held) == 1  # even numbers among the text
        parts = [x.plain if stay_objects else _as_text(x) for x in columns]
        if len(held) == 1 and all(x and set(map(type, x)) == {str} for x in levels):
            union = list(dict.fromkeys(str(label) for own in levels for label in own or ()))
            order = _shared_order(columns)
            return [like.from_labels(x, order or union, bool(order)) for x in parts]
    elif held == ["numbers"] and any(x.plain.dtype == object for x in columns):
        parts = [cells.objects([x and Decimal(x) for x in _as_text(own)]) for own in columns]
    elif held == ["numbers"]:
        dtype = _number_type([x.plain[~x.missing] for x in columns])
        parts = [_as_numbers(x, dtype) for x in columns]
    elif columns[0].plain.dtype.kind in "mM":
        parts = _in_one_unit([x.plain for x in columns])
    else:
        parts = [x.plain for x in columns]
    if parts[0].dtype != object:
        return [like.from_plain(part, columns[0].zone) for part in parts]
    return _built_alike(parts, like)


def _built_alike(parts: Sequence[np.ndarray], like: Table) -> list[Table]:
    try:
        whole = like.from_plain(np.concatenate(parts))  # so the library finds one type for all
    except (TypeError, ValueError, ArithmeticError, RuntimeError) as error:
        raise ClashError(f"no type holds all the values ({error})") from error
    borders = np.cumsum([len(part) for part in parts])[:-1]
    return [whole.reindex(rows) for rows in np.split(np.arange(whole.n_rows), borders)]


def loosened(columns: Sequence[Table], like: Table, label: str) -> list[Table]:
    """Return columns of unlike types as objects, or as text if the library has no objects."""
    if like.holds_objects:
        parts = [
            cells.as_objects(x.native if x.shares_library(like) else x.plain, x.missing)
            for x in columns
        ]
    else:
        parts = [_as_text(x) for x in columns]
    try:
        return _built_alike(parts, like)
    except ClashError as error:
        raise ValueError(f"in {label}, {error}") from error


def _shared_order(columns: Sequence[Table]) -> list[str] | None:
    """Return the declared order that contains all the others."""
    orders = [x.declared_order(0) or [] for x in columns]
    longest = max(orders, key=len)
    agree = all(own and list(filter(set(own).__contains__, longest)) == own for own in orders)
    return [str(label) for label in longest] if agree else None


def _as_text(column: Table) -> np.ndarray:
    """A whole float is written as an integer, as a missing cell often made it a float."""
    values = column.plain
    if values.dtype == object:
        return cells.as_text(values)
    if column.family == "times with a zone":
        text = np.datetime_as_string(values, timezone="UTC")
    else:
        text = np.ma.getdata(values).astype(str)
    if values.dtype.kind == "f":
        text = np.where(np.strings.endswith(text, ".0"), np.strings.partition(text, ".")[0], text)
    return cells.as_objects(text, column.missing)


def _number_type(parts: Sequence[np.ndarray]) -> np.dtype:
    common = np.result_type(*parts)
    if common.kind != "f" or all(map(cells.fits_float, parts)):
        return common
    if all(part.dtype.kind != "f" or (np.rint(part) == part).all() for part in parts):
        low, high = min(x.min().item() for x in parts), max(x.max().item() for x in parts)
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
                return np.dtype(dtype)
    raise ClashError("integers past 2**53, which floats would round, meet numbers of another type")


def _as_numbers(column: Table, dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "f":
        return cells.unmasked(column.plain.astype(dtype, copy=False))
    whole = np.where(column.missing, 0, np.ma.getdata(column.plain)).astype(dtype)
    return cells.masked(whole, column.missing)


def _in_one_unit(parts: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return times in the finest unit that all survive, since a finer one spans fewer years."""
    for dtype in sorted({part.dtype for part in parts}, reverse=True):
        try:
            cast = [part.astype(dtype, copy=False) for part in parts]
        except OverflowError:
            continue
        pairs = zip(cast, parts, strict=True)
        if all(np.array_equal(new.astype(old.dtype), old, equal_nan=True) for new, old in pairs):
            return cast
    raise ClashError("times too distant for the finer unit meet times too fine for the coarser")
