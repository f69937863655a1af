"""One type for the columns of several sources, which changes no value."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from cuprep.data import Table, as_column, cells
from cuprep.data.libraries import Library, as_objects, number_codes

_PYTHON_TIMES: dict[type, str] = {datetime.date: "M8[D]", datetime.datetime: "M8[us]"}
_FAMILIES = dict.fromkeys("fiub", "numbers") | {"m": "durations", "M": "times with no zone"}


class ClashError(ValueError):
    """No type holds the values of all the columns."""


@dataclass(eq=False)
class Column:
    native: Any
    library: Library

    @cached_property
    def table(self) -> Table:
        return as_column(self.native, "a column")

    @cached_property
    def missing_mask(self) -> np.ndarray:
        return self.table.missing_mask(0)

    @cached_property
    def plain(self) -> np.ndarray:
        """See `libraries`."""
        if self.table.is_exact(0):
            values = self.table.values(0)
            return cells.unmasked(values) if values.dtype.kind == "f" else values
        values = self.library.plain(self.native)
        return _typed(values, self.missing_mask) if values.dtype == object else values

    @cached_property
    def family(self) -> str:
        if self.library.zone(self.native):
            return "times with a zone"
        if self.plain.dtype != object:
            return _FAMILIES[self.plain.dtype.kind]
        types = set(map(type, self.plain[~self.missing_mask]))
        if types == {Decimal}:
            return "numbers"
        return "text" if any(issubclass(kind, str) for kind in types) else "other values"

    def taken(self, rows: np.ndarray) -> "Column":
        return Column(self.library.taken(self.native, rows), self.library)

    def codes(self) -> np.ndarray:
        """A small number for each value. Missing cells may get any."""
        if self.table.is_exact(0):
            return number_codes(np.ma.getdata(self.plain), self.missing_mask)
        return np.maximum(self.library.codes(self.native), 0, dtype=np.int64)

    def has_type_of(self, other: "Column") -> bool:
        dtype = self.library.dtype(self.native)
        if self.library is not other.library or dtype != self.library.dtype(other.native):
            return False
        return str(dtype) != "object" or self.family == other.family


def _typed(objects: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Objects that are all numbers, or all Python's dates, in NumPy's type for them."""
    present = objects[~missing]
    types = set(map(type, present))
    if types and all(issubclass(kind, int | float | np.number | np.bool_) for kind in types):
        numbers = cells.numbers_from_cells(objects, "a column")
        return numbers if numbers[~missing].tolist() == present.tolist() else objects
    unit = _PYTHON_TIMES.get(types.pop()) if len(types) == 1 else None
    if unit and not any(getattr(time, "tzinfo", None) for time in present):
        return objects.astype(unit)
    return objects


def reconciled(columns: Sequence[Column], library: Library) -> list[Column]:
    """The columns in one type of `library`. Whatever meets text becomes text."""
    if all(x.library is library and x.has_type_of(columns[0]) for x in columns):
        return list(columns)
    held = [x for x in columns if not x.missing_mask.all()] or [columns[0]]
    if all(x.library is library and x.has_type_of(held[0]) for x in held):
        natives = [x.native for x in held]
    else:
        natives = _converted(held, library)
    new = dict(zip(held, natives, strict=True))
    for blank in set(columns) - set(held):  # whose type is an accident
        new[blank] = library.taken(natives[0], np.full(len(blank.native), -1))
    return [Column(new[x], library) for x in columns]


def _families(columns: Sequence[Column]) -> list[str]:
    """What the columns hold, in words."""
    return list(dict.fromkeys(x.family for x in columns if not x.missing_mask.all()))


def meeting(columns: Sequence[Column]) -> str:
    return f"they hold {' and '.join(_families(columns))}"


def becomes_text(columns: Sequence[Column]) -> bool:
    return not all(x.has_type_of(columns[0]) for x in columns) and len(_families(columns)) > 1


def _converted(columns: Sequence[Column], library: Library) -> list[Any]:
    held = _families(columns)
    if len(held) > 1 and "text" not in held:
        raise ClashError(meeting(columns))
    levels = [x.library.levels(x.native) for x in columns]
    if "text" in held:
        stay_objects = library.holds_objects and len(held) == 1  # even numbers among the text
        parts = [x.plain if stay_objects else _as_text(x) for x in columns]
        if len(held) == 1 and all(x and set(map(type, x)) == {str} for x in levels):
            union = list(dict.fromkeys(label for own in levels for label in own or ()))
            order = _shared_order(columns)
            return [library.categories(x, order or union, bool(order)) for x in parts]
    elif held == ["numbers"] and any(x.plain.dtype == object for x in columns):
        parts = [cells.objects([x and Decimal(x) for x in _as_text(own)]) for own in columns]
    elif held == ["numbers"]:
        dtype = _number_type([x.plain[~x.missing_mask] for x in columns])
        parts = [_as_numbers(x, dtype) for x in columns]
    elif columns[0].plain.dtype.kind in "mM":
        parts = _in_one_unit([x.plain for x in columns])
    else:
        parts = [x.plain for x in columns]
    if parts[0].dtype != object:
        return [library.built(part, columns[0].library.zone(columns[0].native)) for part in parts]
    return _built_alike(parts, library)


def _built_alike(parts: Sequence[np.ndarray], library: Library) -> list[Any]:
    try:
        whole = library.built(np.concatenate(parts))  # so the library finds one type for all
    except (TypeError, ValueError, ArithmeticError, RuntimeError) as error:
        raise ClashError(f"no type holds all the values ({error})") from error
    borders = np.cumsum([len(part) for part in parts])[:-1]
    return [library.taken(whole, rows) for rows in np.split(np.arange(len(whole)), borders)]


def loosened(columns: Sequence[Column], library: Library, label: str) -> list[Column]:
    """Columns of unlike types as objects, or as text if the library has no objects."""
    if library.holds_objects:
        parts = [
            as_objects(x.native if x.library is library else x.plain, x.missing_mask)
            for x in columns
        ]
    else:
        parts = [_as_text(x) for x in columns]
    try:
        return [Column(part, library) for part in _built_alike(parts, library)]
    except ClashError as error:
        raise ValueError(f"in {label}, {error}") from error


def _shared_order(columns: Sequence[Column]) -> list[Any] | None:
    """The declared order that contains all the others."""
    orders = [x.table.declared_order(0) or [] for x in columns]
    longest = max(orders, key=len)
    agree = all(own and list(filter(set(own).__contains__, longest)) == own for own in orders)
    return [str(label) for label in longest] if agree else None


def _as_text(column: Column) -> np.ndarray:
    """A whole float is written as an integer, since a gap is often what made it a float."""
    values = column.plain
    if values.dtype == object:
        return cells.as_text(values)
    if column.family == "times with a zone":
        text = np.datetime_as_string(values, timezone="UTC")
    else:
        text = np.ma.getdata(values).astype(str)
    if values.dtype.kind == "f":
        text = np.where(np.strings.endswith(text, ".0"), np.strings.partition(text, ".")[0], text)
    return as_objects(text, column.missing_mask)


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


def _as_numbers(column: Column, dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "f":
        return cells.unmasked(column.plain.astype(dtype, copy=False))
    whole = np.where(column.missing_mask, 0, np.ma.getdata(column.plain)).astype(dtype)
    return cells.masked(whole, column.missing_mask)


def _in_one_unit(parts: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The finest unit that every time survives, since a finer one spans fewer years."""
    for dtype in sorted({part.dtype for part in parts}, reverse=True):
        try:
            cast = [part.astype(dtype, copy=False) for part in parts]
        except OverflowError:
            continue
        pairs = zip(cast, parts, strict=True)
        if all(np.array_equal(new.astype(old.dtype), old, equal_nan=True) for new, old in pairs):
            return cast
    raise ClashError("times too distant for the finer unit meet times too fine for the coarser")
