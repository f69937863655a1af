"""A Dask collection as a scan on the client, for the steps that are no reduction."""

from collections.abc import Iterator

from cuprep.data.sources.batches import n_bytes
from cuprep.data.sources.dask import DaskTable
from cuprep.data.sources.scan import Scan
from cuprep.data.types import Container, Positions
from cuprep_kernels.runtime.memory import working_bytes

_SHARE = 0.125  # of `memory_limit`, for the partitions that are computed together


class DaskScan(Scan):
    def __init__(self, data: Container) -> None:
        self._table = DaskTable(data)

    def for_passes(self, is_one: bool = False) -> Scan:
        """Each part of the reading would shuffle anew, so it would lose rows and repeat others."""
        self._table.require_fixed_order("a step that loads its rows")
        return self

    def _pieces(self, columns: Positions, n_rows: int) -> Iterator[Container]:
        import dask

        data = self._table.native
        if columns is not None and not self._table.is_column:
            data = (data.iloc if self._table.is_frame else data)[:, columns]
        parts, at_once = list(DaskTable(data).partitions.parts), 1
        while parts:
            pieces, parts = dask.compute(*parts[:at_once]), parts[at_once:]
            yield from pieces
            affordable = working_bytes("cpu") * _SHARE // max(1, *map(n_bytes, pieces))
            at_once = int(max(1, min(2 * at_once, affordable)))
