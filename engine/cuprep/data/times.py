"""Times with a zone, which pandas alone would give as one object a cell."""

from cuprep.data import Table, as_table


def in_utc(table: Table, j: int) -> tuple[Table, int]:
    """Return where a column's times can be read as NumPy's, which stand for UTC."""
    if table.library == "pandas" and table.time_type(j) == "zoned":
        return as_table(table.native.iloc[:, j].dt.tz_convert(None).to_frame()), 0
    return table, j
