"""The transformer that makes text columns consistent."""

from collections.abc import Hashable, Mapping
from contextlib import ExitStack
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import Tags

from cuprep.base.arguments import NONE, Rule, one_of
from cuprep.base.conventions import (
    CONVENTIONS,
    ByColumn,
    by_column,
    conventions_given,
    for_each_column,
)
from cuprep.base.transformer import Transformer
from cuprep.data import Table
from cuprep.data.cell_lists import plain_cell
from cuprep.data.cells import is_missing
from cuprep.data.sources import Source
from cuprep.parsing.cells import Cells
from cuprep.parsing.column import Cleaning, Rules
from cuprep.parsing.conventions import Given
from cuprep.parsing.distinct import is_empty
from cuprep.parsing.errors import cleaner_terms
from cuprep.parsing.percentages import scale_of_numbers
from cuprep.parsing.reading import GRAMMARS
from cuprep.parsing.typed import with_replacements
from cuprep.parsing.years import latest_beside
from cuprep.plan import Plan
from cuprep.plan.cleaning import CleanCells, WriteCleaned, cleaned_column, own_kind, zoning

_KINDS = {"number": "number", "numeric": "number", "date": "date", "datetime": "date"}
_KINDS |= {"text": "text", "other": "other"}


class ValueCleaner(OneToOneFeatureMixin, Transformer):
    """Make text columns consistent, and never change a meaning.

    Spaces are trimmed, spellings that differ in case are merged, markers such as "n/a" become
    missing, and a column that is all numbers or all dates gets that type. Columns that hold no
    text pass through, but for `replace`. `transform` cleans each cell by what `fit` found,
    whatever the other rows hold.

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

    _cell_work, _is_host_bound, _reads_on_card = (20, 10), True, False
    _rules: ClassVar = {
        "replace": NONE | by_column(Rule(lambda v: isinstance(v, Mapping), "{old: new}")),
        "types": NONE | by_column(one_of(*_KINDS)),
        **CONVENTIONS,
        "errors": one_of("raise", "missing"),
    }

    _reads = "columns"
    types_: dict[Hashable, str]
    changes_: list[dict[str, Any]]
    _column_rules: list[tuple[object, ...]]  # each a `Rules`, as a pickle may hold it

    def __init__(
        self,
        replace: ByColumn[Mapping[Any, object]] | None = None,
        types: ByColumn[str] | None = None,
        decimal: Literal[".", ","] | ByColumn[Literal[".", ","]] | None = None,
        dayfirst: bool | ByColumn[bool] | None = None,
        errors: Literal["raise", "missing"] = "raise",
        yearfirst: bool | ByColumn[bool] | None = None,
    ) -> None:
        self.replace = replace
        self.types = types
        self.decimal = decimal
        self.dayfirst = dayfirst
        self.errors = errors
        self.yearfirst = yearfirst

    @property
    def spellings_(self) -> dict[Hashable, list[str]]:
        self._require_fitted()
        labels = range(self.n_features_in_) if self._labels is None else self._input_labels()
        pairs = zip(labels, map(Rules._make, self._column_rules), strict=True)
        return {label: sorted(x.spellings.values()) for label, x in pairs if x.spellings}

    def _fit(self, source: Source) -> None:
        table = source.table
        replacements = for_each_column(table, self.replace, "replace")
        types = for_each_column(table, self.types, "types")
        labels = range(table.n_columns) if table.names is None else self._input_labels()
        self._column_rules, self.types_, self.changes_ = [], {}, []
        for j, given in enumerate(conventions_given(self, table)):
            replace = {
                plain_cell(old): None if is_missing(value) else plain_cell(value)
                for old, value in (replacements[j] or {}).items()
            }
            rules, changes = self._fit_column(source, j, _KINDS.get(types[j]), replace, given)
            if not source.is_in_memory:
                source.read_in_fit.clear()
            self._column_rules.append(tuple(rules))
            self.types_[labels[j]] = rules.kind
            self.changes_ += [{"column": labels[j], **each} for each in changes]

    def _fit_column(
        self,
        source: Source,
        j: int,
        declared: str | None,
        replace: Mapping[Hashable, object],
        given: Given,
    ) -> tuple[Rules, list[dict[str, object]]]:
        """Return a column's rules and its changes. The cleaned column is left for the plan."""
        table, kind = source.table, own_kind(source.table, j)
        if any(map(is_missing, replace)):
            raise ValueError(f"replace fills gaps in {table.label(j)}: use an imputer for that")
        if declared not in ("number", "other") and kind == "number" and is_empty(table, j):
            kind = "text"  # a file reader gives floats for a column with no values
        if kind == "text" and declared != "other":
            column = Cleaning(Cells(table, j, cleaner_terms(table, j), replace), is_fit=True)
            if column.typed.is_text.any() or declared or replace or not len(column.typed):
                rules = column.rules(declared, given)
                source.read_in_fit[j] = cleaned_column(column, rules, table, j, self.errors)
                return rules, column.changes
            kind = "other"  # categories that are not text
        if declared not in (None, kind, "other"):
            raise ValueError(
                f"types makes {table.label(j)} {declared!r}, and it holds no text to read: "
                "load it as text, or convert it yourself"
            )
        changes: list[dict[str, object]] = []
        source.read_in_fit[j] = None
        if replace:
            with ExitStack() as stack:
                source.read_in_fit[j] = with_replacements(table, j, replace, stack, changes)
        rules = Rules(declared or kind, replace, bool(declared))
        return _for_later_text(rules, table, j, given), changes

    def _plan(self) -> Plan:
        rules = list(map(Rules._make, self._column_rules))
        return Plan(CleanCells(rules, self.errors), WriteCleaned(rules))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _for_later_text(rules: Rules, table: Table, j: int, given: Given) -> Rules:
    """Return the rules of a typed column, with how to read text that comes in its place."""
    if rules.kind not in GRAMMARS:
        return rules
    rules = rules._replace(way=given.way(GRAMMARS[rules.kind]))
    if rules.kind == "date":
        latest = latest_beside(np.zeros(0, "M8[us]"), table.names[j] if table.names else "")
        return rules._replace(
            unit=zoning(table, j), year_first=given.later_year_first(), latest_year=latest
        )
    if not table.is_exact(j):
        return rules
    return rules._replace(scale=scale_of_numbers(table.values(j)))
