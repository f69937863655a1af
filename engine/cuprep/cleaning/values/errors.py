"""An error about one column, which whoever runs the cleaner can put in its own arguments' terms."""

from collections.abc import Mapping
from typing import NamedTuple

from cuprep.tables import Table


class Terms(NamedTuple):
    """The words of an error that depend on which estimator the user called."""

    column: str
    keep_as_text: str
    give: str = "pass"
    types: str = "types"
    with_replace: str = " with replace"


def cleaner_terms(table: Table, j: int) -> Terms:
    name = j if table.names is None else table.names[j]
    return Terms(table.label(j), f"types={ ({name: 'text'}) }")


class ColumnError(ValueError):
    """`template` has a field for any of the `Terms`, and for each of the `facts`."""

    def __init__(self, template: str, terms: Terms, facts: Mapping[str, object]) -> None:
        super().__init__(template, terms, facts)

    def worded(self, terms: Terms) -> str:
        template, _, facts = self.args
        return str(template.format(**terms._asdict(), **facts))

    def __str__(self) -> str:
        return self.worded(self.args[1])
