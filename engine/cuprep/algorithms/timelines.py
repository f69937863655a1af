"""Rows in order of time within their groups, and the cells on either side of each gap."""

from typing import NamedTuple

import numpy as np

from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.transfer import to_backend


class Gaps(NamedTuple):
    """The missing cells that can be filled, and the rows that they are filled from."""

    columns: Array
    rows: Array
    before: Array
    after: Array | None = None
    share: Array | None = None  # of the time from `before` to `after` that has passed

    def fill(self, values: Array) -> None:
        """Fill a table of floats in place."""
        fills = values[self.before, self.columns]
        if self.after is not None:
            fills = fills + self.share * (values[self.after, self.columns] - fills.astype("f8"))
        values[self.rows, self.columns] = fills


class Timeline(NamedTuple):
    """A *place* is a position in this order. Rows of the same time keep that of the table."""

    rows: Array  # at each place
    is_start: Array  # of a group, for each place and one past the last
    times: Array | None  # of each row. Without them, the places are evenly spaced.
    is_sorted: bool  # whether the table is known to be in this order

    @classmethod
    def of(cls, n_rows: int, times: Array | None, groups: Array) -> "Timeline":
        """`groups` has a row of codes for each key. A row with code 0 is a group by itself."""
        xp = namespace(groups)
        is_sorted = times is None or bool((times[:-1] <= times[1:]).all())
        rows = xp.arange(n_rows) if times is None or is_sorted else xp.argsort(times, kind="stable")
        for codes in groups:
            rows = rows[xp.argsort(codes[rows], kind="stable")]
        keys, is_start = groups.take(rows, axis=1), xp.ones(n_rows + 1, bool)
        is_start[1:-1] = ((keys[:, 1:] != keys[:, :-1]) | (keys[:, 1:] == 0)).any(axis=0)
        return cls(rows, is_start, times, is_sorted and not len(groups))

    def gaps(self, missing: Array, is_two_sided: bool, limit: int | None) -> Gaps:
        """Return the first `limit` cells of each gap, on the back end of the mask `missing`.

        The mask has a row for each column. A gap needs a value before it, and maybe one after.
        """
        xp, backend = namespace(missing), backend_of(missing)
        rows, is_start = to_backend(self.rows, backend), to_backend(self.is_start, backend)
        cells = xp.flatnonzero(missing if self.is_sorted else missing.take(rows, axis=1))
        columns = cells // len(rows)
        places, is_edge = cells - columns * len(rows), xp.ones(len(cells) + 1, bool)
        is_edge[1:-1] = (cells[1:] != cells[:-1] + 1) | is_start[places[1:]]
        edges, gap = xp.flatnonzero(is_edge), is_edge[:-1].cumsum() - 1
        before, after = places[edges[:-1]][gap] - 1, places[edges[1:] - 1][gap] + 1
        is_filled = ~is_start[before + 1]
        if is_two_sided:
            is_filled &= ~is_start[after]
        if limit is not None:
            is_filled &= places - before <= limit
        kept = xp.flatnonzero(is_filled)
        places, before, after = places[kept], before[kept], after[kept]
        found = Gaps(columns[kept], rows[places], rows[before])
        if not is_two_sided:
            return found
        moments = [before, places, after]
        if self.times is not None:
            times = to_backend(self.times, backend)
            moments = [times[rows[each]] for each in moments]
        return found._replace(after=rows[after], share=_share(*moments))


def _share(start: Array, now: Array, end: Array) -> Array:
    """Integers are subtracted exactly. Between two rows of the same time, the share is a half."""
    kind = np.float64 if start.dtype.kind == "f" else np.uint64
    passed, whole = ((x.astype(kind) - start.astype(kind)).astype(np.float64) for x in (now, end))
    return (passed + (whole == 0)) / (whole + 2 * (whole == 0))
