"""`report`, and the page that it gives."""

import html
import os
from collections.abc import Hashable
from pathlib import Path

from cuprep.data.types import ColumnLike, TableLike
from cuprep.reporting.findings import examine
from cuprep.reporting.layout import document
from cuprep.reporting.markup import counted
from cuprep.reporting.suggestions import suggest


class Report:
    """One self-contained HTML page, which a notebook shows in a frame of its own.

    Attributes
    ----------
    html : str
        The whole page.
    code : str
        The suggested steps as a script, for a table named `X` and target values named `y`.
    """

    def __init__(self, html: str, code: str, shape: tuple[int, int]) -> None:
        self.html, self.code, self._shape = html, code, shape

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page in UTF-8, in place of any file at `path`."""
        Path(path).expanduser().write_bytes(self.html.encode(errors="backslashreplace"))

    def __repr__(self) -> str:
        n_rows, n_columns = self._shape
        return f"<report on {counted(n_rows, 'row')} and {counted(n_columns, 'column')}>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox title="Data report" srcdoc="{html.escape(self.html)}" '
            'style="width:100%;height:720px;border:0"></iframe>'
        )


def report(X: TableLike, target: ColumnLike | Hashable = None) -> Report:
    """Examine a table, and suggest how to prepare it.

    The page has a summary of each column, missing values, duplicates, associations, outliers,
    class balance, and next steps as code. It has no scripts, and loads nothing from the network.
    It quotes each column's commonest cells, so share it only with those who may see the data.

    Parameters
    ----------
    X : table of any columns, as read from a file
        It is measured as `ValueCleaner` reads it, with infinity as missing. Of files or a query
        larger than a quarter of `memory_limit`, the page describes a random sample, and says so.
    target : column name, values or None, default=None
        What a model should predict: a column of X (an array's by position), or a value for each
        row.

    Returns
    -------
    Report
        `.save(path)` writes the page, `.html` is its text and `.code` the suggested steps.

    Examples
    --------
    >>> from cuprep import report
    >>> page = report([["oak", "12"], ["elm", "?"], ["oak", "7"]], target=0)
    >>> page
    <report on 3 rows and 2 columns>
    >>> "X = cleaner.fit_transform(X)" in page.code
    True
    """
    found = examine(X, target)
    steps = suggest(found)
    code = "\n".join(f"# {step.reason}\n{step.code}\n" for step in steps)
    return Report(document(found, steps), code, (found.n_all_rows, len(found.labels)))
