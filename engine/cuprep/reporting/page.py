"""`report`, and the page that it gives."""

import html
import os
from collections.abc import Hashable
from pathlib import Path

from cuprep.base.arguments import integer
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
            f'<iframe sandbox="allow-scripts" title="Data report" '
            f'srcdoc="{html.escape(self.html)}" style="width:100%;height:720px;border:0"></iframe>'
        )


def report(
    X: TableLike,
    target: ColumnLike | Hashable = None,
    *,
    reference: TableLike | None = None,
    sample_rows: int = 5,
) -> Report:
    """Examine a table, and suggest how to prepare it.

    The page has a summary of each column, missing values, duplicates, associations, outliers,
    class balance, and next steps as code. It is one file, and loads nothing from the network.
    It shows a few whole rows and each column's commonest cells, so share it only with those who may
    see the data.

    Parameters
    ----------
    X : table of any columns, as read from a file
        It is measured as `ValueCleaner` reads it, with infinity as missing. Of files or a query
        larger than a quarter of `memory_limit`, the page describes a random sample, and says so.
    target : column name, values or None, default=None
        What a model should predict: a column of X (an array's by position), or a value for each
        row.
    reference : table or None, default=None
        Earlier rows, such as those that a model was trained on. The page lists the columns that
        `drift` flags, and shows each column's distribution beside the reference's.
    sample_rows : int, default=5
        How many rows to show as they were given. 0 shows none.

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
    integer(0).check("sample_rows", sample_rows)
    found = examine(X, target, reference, sample_rows)
    steps = suggest(found)
    code = "\n".join(f"# {step.reason}\n{step.code}\n" for step in steps)
    return Report(document(found, steps), code, (found.n_all_rows, len(found.labels)))
