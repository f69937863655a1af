"""The arguments that say how text is written, for all columns or by column."""

from collections.abc import Mapping
from typing import Any, TypeAlias, TypeVar

from cuprep.base.arguments import BOOLEAN, NONE, Rule, one_of
from cuprep.data import Table
from cuprep.data.selection import find_column
from cuprep.parsing.conventions import Given

Setting = TypeVar("Setting")
ByColumn: TypeAlias = Mapping[Any, Setting]  # a mapping's keys are invariant, so not `Hashable`


def by_column(rule: Rule) -> Rule:
    return Rule(
        lambda v: isinstance(v, Mapping) and all(map(rule.holds, v.values())),
        f"a dict that gives columns {rule.wording}",
    )


CONVENTIONS = {
    "decimal": NONE | one_of(".", ",") | by_column(one_of(".", ",")),
    "dayfirst": NONE | BOOLEAN | by_column(BOOLEAN),
    "yearfirst": NONE | BOOLEAN | by_column(BOOLEAN),
}


def for_each_column(table: Table, value: object, argument: str) -> list[Any]:
    """Return each column's setting, from one for all columns or a dict of some."""
    if not isinstance(value, Mapping):
        return [value] * table.n_columns
    found = {j: each for key, each in value.items() for j in find_column(table, key, argument)}
    return [found.get(j) for j in range(table.n_columns)]


def conventions_given(estimator: object, table: Table) -> list[Given]:
    """Return an estimator's `decimal`, `dayfirst` and `yearfirst`, for each column."""
    each = (for_each_column(table, getattr(estimator, name), name) for name in Given._fields)
    return list(map(Given._make, zip(*each, strict=True)))
