"""The transformer that makes text columns consistent."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, ClassVar, Self

import numpy as np

from cuprep.base.arguments import BOOLEAN, NONE, Rule, one_of
from cuprep.data import Table
from cuprep.data.cells import is_missing
from cuprep.data.retyping import has_zone, holds_dates, rebuilt
from cuprep.data.selection import find_column
from cuprep.data.table import Categorical, Part
from cuprep.legacy.columnwise import ColumnwiseTransformer
from cuprep.parsing.cells import Cells
from cuprep.parsing.column import Cleaning, Rules
from cuprep.parsing.conventions import Given
from cuprep.parsing.dates import LOCAL, ZONED
from cuprep.parsing.distinct import is_empty
from cuprep.parsing.errors import cleaner_terms
from cuprep.parsing.percentages import PERCENT, scale_of_numbers
from cuprep.parsing.reading import GRAMMARS
from cuprep.parsing.typed import with_replacements
from cuprep.parsing.years import latest_beside

_KINDS = {"number": "number", "numeric": "number", "date": "date", "datetime": "date"}
_KINDS |= {"text": "text", "other": "other"}


def _by_column(rule: Rule) -> Rule:
    return Rule(
        lambda v: isinstance(v, Mapping) and all(map(rule.holds, v.values())),
        f"a dict that gives columns {rule.wording}",
    )


class ValueCleaner(ColumnwiseTransformer, public=True):
    """Make text columns consistent, and never change a meaning.

    Spaces are trimmed, spellings that differ in case are merged, markers such as "n/a" become
    missing, and a column that is all numbers or all dates gets that type. Columns that hold no
    text pass through, but for `replace`.

    Parameters
    ----------
    replace : dict, optional
        `{column: {old: new}}`, for columns of any type. A new value of None is missing.
    types : dict, optional
        `{column: "number" | "date" | "text" | "other"}`, in place of the type that `fit` would
        find. "other" leaves a column as it is.
    decimal : {".", ","} or dict, optional
        The decimal mark, for all columns or by column. Needed only where no cell settles it.
    dayfirst : bool or dict, optional
        Whether 03/04/2020 is in April, likewise.
    errors : {"raise", "missing"}, default="raise"
        What becomes of a cell that breaks its column's fitted or declared type.
    yearfirst : bool or dict, optional
        Whether 23/08/27 is in 2023, for all columns or by column.

    Attributes
    ----------
    types_ : dict
        "number", "date", "text" or "other" for each column, by label; an array's by position.
    changes_ : list of dict
        What cleaning does to the fitted table: an entry for each `column` and kind of `change`,
        with the `count` of cells and up to three `examples` as (old, new).
    spellings_ : dict
        The usual spellings of each column in which case is evened out.

    Examples
    --------
    >>> from cuprep import ValueCleaner
    >>> X = [[" Paris", "1.234,5"], ["PARIS", "12"], ["Paris", "n/a"]]
    >>> ValueCleaner().fit_transform(X).tolist()
    [['Paris', 1234.5], ['Paris', 12.0], ['Paris', nan]]
    """

    _rules: ClassVar = {
        "replace": NONE | _by_column(Rule(lambda v: isinstance(v, Mapping), "{old: new}")),
        "types": NONE | _by_column(one_of(*_KINDS)),
        "decimal": NONE | one_of(".", ",") | _by_column(one_of(".", ",")),
        "dayfirst": NONE | BOOLEAN | _by_column(BOOLEAN),
        "yearfirst": NONE | BOOLEAN | _by_column(BOOLEAN),
        "errors": one_of("raise", "missing"),
    }

    types_: dict[Any, str]
    changes_: list[dict[str, Any]]
    _column_rules: list[tuple[Any, ...]]  # each a `Rules`, as a pickle may hold it

    def __init__(
        self,
        replace: Any = None,
        types: Any = None,
        decimal: Any = None,
        dayfirst: Any = None,
        errors: str = "raise",
        yearfirst: bool | Mapping[Any, bool] | None = None,
    ) -> None:
        self.replace = replace
        self.types = types
        self.decimal = decimal
        self.dayfirst = dayfirst
        self.errors = errors
        self.yearfirst = yearfirst

    @property
    def spellings_(self) -> dict[Any, list[str]]:
        self._require_fitted()
        labels = range(self.n_features_in_) if self._labels is None else self._input_labels()
        pairs = zip(labels, map(Rules._make, self._column_rules), strict=True)
        return {label: sorted(x.spellings.values()) for label, x in pairs if x.spellings}

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find each column's type, conventions and usual spellings."""
        with ExitStack() as stack:
            self._fit(self._table_to_fit(X), stack)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit and clean, reading each cell once."""
        table = self._table_to_fit(X)
        with ExitStack() as stack:
            return self._cleaned(table, self._fit(table, stack))

    def transform(self, X: Any) -> Any:
        """Clean each cell by what `fit` found, whatever the other rows hold."""
        table = self._check_columns(X)
        new: dict[int, Part | None] = {}
        with ExitStack() as stack:  # the table's GPU stays current until the result is built
            for j, rules in enumerate(map(Rules._make, self._column_rules)):
                if _must_read(table, j, rules):
                    as_text = rules.holds_text and table.kind(j) == "numeric"
                    cells = Cells(table, j, cleaner_terms(table, j), rules.replace, as_text)
                    new[j] = self._read(Cleaning(cells, is_fit=False), rules, table, j)
                elif rules.replace:
                    new[j] = with_replacements(table, j, rules.replace, stack)
            return self._cleaned(table, new)

    def _fit(self, table: Table, stack: ExitStack) -> dict[int, Part | None]:
        replacements = for_each_column(table, self.replace, "replace")
        types = for_each_column(table, self.types, "types")
        found: list[Rules] = []
        new: dict[int, Part | None] = {}
        changes: dict[int, list[dict[str, Any]]] = {}
        for j, given in enumerate(conventions_given(self, table)):
            replace = {
                _plain(old): None if is_missing(value) else _plain(value)
                for old, value in (replacements[j] or {}).items()
            }
            if any(map(is_missing, replace)):
                raise ValueError(f"replace fills gaps in {table.label(j)}: use an imputer for that")
            declared, kind = _KINDS.get(types[j]), _own_kind(table, j)
            if declared not in ("number", "other") and kind == "number" and is_empty(table, j):
                kind = "text"  # a file reader gives floats for a column with no values
            if kind == "text" and declared != "other":
                column = Cleaning(Cells(table, j, cleaner_terms(table, j), replace), is_fit=True)
                if column.typed.is_text.any() or declared or replace or not len(column.typed):
                    found.append(column.rules(declared, given))
                    new[j], changes[j] = self._read(column, found[j], table, j), column.changes
                    continue
                kind = "other"  # categories that are not text
            if declared not in (None, kind, "other"):
                raise ValueError(
                    f"types makes {table.label(j)} {declared!r}, and it holds no text to read: "
                    "load it as text, or convert it yourself"
                )
            rules = Rules(declared or kind, replace, bool(declared))
            found.append(_for_later_text(rules, table, j, given))
            if replace:
                changes[j] = []
                new[j] = with_replacements(table, j, replace, stack, changes[j])
        self._set_fitted(table, _column_rules=list(map(tuple, found)))
        labels = range(table.n_columns) if table.names is None else self._input_labels()
        self.types_ = {label: rules.kind for label, rules in zip(labels, found, strict=True)}
        self.changes_ = [{"column": labels[j], **each} for j in changes for each in changes[j]]
        return new

    def _read(self, column: Cleaning, rules: Rules, table: Table, j: int) -> Categorical | None:
        if (labels := column.cleaned(rules, self.errors)) is None:
            return None
        codes, order = column.typed.codes, None
        if rules.kind == "text" and (declared := table.declared_order(j)) is not None:
            order = _cleaned_order(declared, column.typed.cells, labels)
        if codes.min() < 0:
            gap = None if rules.kind == "text" else GRAMMARS[rules.kind].missing
            codes, labels = np.where(codes < 0, len(labels), codes), np.append(labels, [gap])
        if rules.is_whole and ((labels == np.rint(labels)) & (np.abs(labels) <= 2**53)).all():
            labels = labels.astype(np.int64)
        return Categorical(codes, labels, order)

    def _cleaned(self, table: Table, columns: Mapping[int, Part | None]) -> Any:
        new = {j: part for j, part in columns.items() if part is not None}
        if not new and table.block() is not None and table.names is None:
            return table.array(table.native.copy())
        as_before, in_utc = [], []
        for j, part in new.items():
            if not isinstance(part, Categorical):
                continue
            rules, kind = Rules._make(self._column_rules[j]), table.kind(j)
            if rules.unit == ZONED and _must_read(table, j, rules):
                in_utc.append(j)
            elif rules.kind == kind == "text":
                is_text = set(map(type, part.labels)) <= {str, np.str_, type(None)}
                as_before += [j] * (is_text and part.order is None)
            elif kind == "other" and part.labels.dtype.kind in "mM":
                as_before.append(j)
        return self._converted(table, rebuilt(table, new, as_before, in_utc))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


def for_each_column(table: Table, value: Any, argument: str) -> list[Any]:
    """An argument that is one value for all columns, or a dict of some."""
    if not isinstance(value, Mapping):
        return [value] * table.n_columns
    found = {j: each for key, each in value.items() for j in find_column(table, key, argument)}
    return [found.get(j) for j in range(table.n_columns)]


def conventions_given(estimator: object, table: Table) -> list[Given]:
    """An estimator's `decimal`, `dayfirst` and `yearfirst`, for each column."""
    each = (for_each_column(table, getattr(estimator, name), name) for name in Given._fields)
    return list(map(Given._make, zip(*each, strict=True)))


def _for_later_text(rules: Rules, table: Table, j: int, given: Given) -> Rules:
    """The rules of a column that has a type, with how to read text that comes in its place."""
    if rules.kind not in GRAMMARS:
        return rules
    rules = rules._replace(way=given.way(GRAMMARS[rules.kind]))
    if rules.kind == "date":
        latest = latest_beside(np.zeros(0, "M8[us]"), table.names[j] if table.names else "")
        return rules._replace(
            unit=_zoning(table, j), year_first=given.later_year_first(), latest_year=latest
        )
    if not table.is_exact(j):
        return rules
    return rules._replace(scale=scale_of_numbers(table.values(j)))


def _plain(value: Any) -> Any:
    if isinstance(value, np.number | np.str_ | np.bool_):
        return value.item()
    if getattr(value, "nanosecond", 0) or hasattr(value, "to_timedelta64"):  # of pandas
        return value.to_numpy()
    return value.to_pydatetime() if hasattr(value, "to_pydatetime") else value


def _own_kind(table: Table, j: int) -> str:
    if (kind := table.kind(j)) == "other":
        return "date" if holds_dates(table, j) else "other"
    return _KINDS[kind]


def _zoning(table: Table, j: int) -> str:
    return ZONED if has_zone(table, j) else LOCAL


def _must_read(table: Table, j: int, rules: Rules) -> bool:
    """Whether the cells are text, or of a type that the plan must refuse."""
    if rules.kind == "other":
        return False
    kind = _own_kind(table, j)
    if kind == rules.kind == "date" and _zoning(table, j) != rules.unit:
        raise ValueError(
            f"{table.label(j)} is fitted for dates with {rules.unit}, and holds dates with "
            f"{_zoning(table, j)}"
        )
    if rules.kind == "text" and kind == "number":
        return rules.holds_text
    return kind == "text" or rules.unit == PERCENT or rules.kind not in ("text", kind)


def _cleaned_order(declared: list[Any], old: np.ndarray, new: np.ndarray) -> list[str] | None:
    """Ordered categories under their new spellings, each where it first came."""
    renamed = dict(zip(old.tolist(), new.tolist(), strict=True))
    order = [x for x in dict.fromkeys(renamed.get(x, x) for x in declared) if x is not None]
    return order if order and all(isinstance(x, str) for x in order) else None
