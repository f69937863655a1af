"""The words of an error about one column, which depend on the estimator that the user called."""

from typing import NamedTuple

from cuprep.data import Table


class Terms(NamedTuple):
    column: str
    keep_as_text: str
    give: str = "pass"
    with_replace: str = " with replace"


def cleaner_terms(table: Table, j: int) -> Terms:
    return Terms(table.label(j), f"types={ ({table.key(j): 'text'}) }")
