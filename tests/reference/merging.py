"""A merge of lists of records, one row at a time."""


def merge(sources, how):
    """Records are (key, value), with None for missing. Gives the rows, and the conflicts."""
    rows, conflicts = [list(record) for record in sources[0]], []
    for source, records in enumerate(sources[1:], 1):
        for key, value in records:
            matches = [i for i, row in enumerate(rows) if key is not None and row[0] == key]
            if not matches and how == "outer":
                rows.append([key, value])
            for i in matches:
                if rows[i][1] is None:
                    rows[i][1] = value
                elif value is not None and value != rows[i][1]:
                    conflicts.append((source, i, rows[i][1], value))
    return rows, sorted(conflicts)
