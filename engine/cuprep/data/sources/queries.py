"""Arrow streams, polars' lazy frames and DuckDB's relations as scans.

All use of polars' unstable interfaces, `collect_batches` and `register_io_source`, is here.
"""

import re
import shutil
import tempfile
import weakref
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from cuprep.data.sources.batches import recut
from cuprep.data.sources.parquet import DatasetScan, open_path
from cuprep.data.sources.results import TypedResult
from cuprep.data.sources.scan import HEAD_ROWS, Scan, some_columns, with_rows
from cuprep.data.types import Container, Positions

if TYPE_CHECKING:
    import duckdb
    import polars as pl

_END = "cuprep: is past the end"
_POLARS_SCAN = re.compile(r"((Parquet|Ipc) SCAN|DF) .*(\n(PROJECT|ESTIMATED) .*)*")
_DUCKDB_SCAN = re.compile(r'SELECT \* FROM (parquet_scan|read_parquet)\([^()]*\)( AS "\w+")?')


class StreamScan(Scan):
    """Pieces that come only once."""

    def __init__(self, pieces: Iterator[Container]) -> None:
        self._unread: Iterator[Container] | None = pieces

    @property
    def is_stream(self) -> bool:
        return True

    @cached_property
    def head(self) -> Container:
        pieces = filter(len, self._take())
        if (first := next(pieces, None)) is None:
            raise ValueError("the stream has no rows (0 samples): it can be read only once")
        self._unread = chain([first], pieces)
        return first[:HEAD_ROWS]

    def _take(self) -> Iterator[Container]:
        pieces, self._unread = self._unread, None
        if pieces is None:
            raise _read_once_error()
        return pieces

    def _pieces(self, columns: Positions, n_rows: int) -> Iterator[Container]:
        self.head  # noqa: B018  (it cannot be had later)
        return (some_columns(piece, columns) for piece in self._take())

    def for_passes(self, is_one: bool = False) -> Scan:
        if not is_one:
            raise _read_once_error()
        return self


def _read_once_error() -> TypeError:
    return TypeError(
        "X is a stream, which can be read only once, and this call needs more passes: write it to "
        "Parquet and pass the path, or pass X.read_all()"
    )


def open_stream(stream: object) -> Scan:
    is_reader = isinstance(stream, pa.RecordBatchReader)  # whose own errors then keep their type
    reader: pa.RecordBatchReader = stream if is_reader else pa.RecordBatchReader.from_stream(stream)
    return StreamScan(map(pa.table, reader))


class _Query(Scan):
    """Each run of a query that is more than a scan may give other rows, or another order."""

    @property
    @abstractmethod
    def _is_scan(self) -> bool: ...

    @abstractmethod
    def _written_to(self, path: Path) -> Scan: ...

    def for_passes(self, is_one: bool = False) -> Scan:
        if self._is_scan:
            return self
        if is_one:
            return StreamScan(self._pieces(None, 2**6 * HEAD_ROWS))
        folder = tempfile.mkdtemp(prefix="cuprep-")
        try:
            written = self._written_to(Path(folder, "rows.parquet"))
        except BaseException:
            shutil.rmtree(folder)
            raise
        weakref.finalize(written, shutil.rmtree, folder, ignore_errors=True)
        return written


class PolarsScan(_Query):
    def __init__(self, frame: "pl.LazyFrame") -> None:
        self._frame = frame

    @cached_property
    def _is_scan(self) -> bool:
        return bool(_POLARS_SCAN.fullmatch(self._frame.explain()))

    def _written_to(self, path: Path) -> Scan:
        import polars as pl

        self._frame.sink_parquet(path, compression="lz4")
        return PolarsScan(pl.scan_parquet(path, glob=False))

    @cached_property
    def head(self) -> Container:
        return with_rows(self._frame.head(HEAD_ROWS).collect())

    def _pieces(self, columns: Positions, n_rows: int) -> Iterator["pl.DataFrame"]:
        import polars as pl

        frame = self._frame if columns is None else self._frame.select(pl.nth(columns))
        # After a panic, polars ends the batches as if all were well.
        if self._is_scan:  # which can be counted unread
            n_left = self._frame.select(pl.len()).collect().item()
            for piece in frame.collect_batches(chunk_size=n_rows):
                n_left -= len(piece)
                yield piece
            is_whole = not n_left
        else:  # a last row marks the end, at the cost of a few more batches in memory
            marked = [x.with_columns(**{_END: x is not frame}) for x in (frame, frame.clear(1))]
            is_whole = False
            for piece in pl.concat(marked).collect_batches(chunk_size=n_rows):
                is_whole = is_whole or bool(len(piece) and piece[_END][-1])
                yield piece[: len(piece) - is_whole, :-1]
        if not is_whole:
            raise ValueError(
                "polars stopped before the end of the table: a file may have changed while it was "
                "in use"
            )

    def count(self) -> int:
        import polars as pl

        return self._frame.select(pl.len()).collect().item() if self.n_rows is None else self.n_rows

    def lazy_result(self, result: Scan) -> "pl.LazyFrame":
        import polars as pl
        from polars.io.plugins import register_io_source

        typed = TypedResult(result)

        def frames(
            names: list[str] | None, predicate: "pl.Expr | None", n_rows: int | None, _: object
        ) -> Iterator["pl.DataFrame"]:
            for frame in typed.batches():
                if n_rows is not None:  # polars counts them before it filters
                    frame, n_rows = frame.head(n_rows), max(n_rows - len(frame), 0)
                frame = frame if predicate is None else frame.filter(predicate)
                yield frame if names is None else frame[names]
                if n_rows == 0:
                    return

        # No rows, but from the input: polars then refuses to write the result over that.
        schema, last = typed.empty.schema, self._frame.head(1).select(pl.len().alias(_END))
        blanks = (pl.lit(None, dtype).alias(name) for name, dtype in schema.items())
        nothing = last.filter(pl.col(_END) > 1).with_columns(blanks).drop(_END)
        return pl.concat([register_io_source(frames, schema=schema), nothing])


class DuckDBScan(_Query):
    def __init__(self, relation: "duckdb.DuckDBPyRelation") -> None:
        self._relation = relation

    @property
    def _is_scan(self) -> bool:
        relation = self._relation
        return relation.type == "TABLE_RELATION" or bool(
            _DUCKDB_SCAN.fullmatch(relation.sql_query())
        )

    def _written_to(self, path: Path) -> Scan:
        """DuckDB's own writer would change some types, and Parquet has none for its intervals."""
        reader = pa.RecordBatchReader.from_stream(self._relation.project("*"))  # with no name twice
        is_parquet = "interval" not in str(reader.schema.types)
        if is_parquet:
            writer = pq.ParquetWriter(path, reader.schema, compression="lz4")
        else:
            writer = pa.ipc.new_file(path, reader.schema)
        with writer:
            for batch in recut(map(pa.table, reader), 2**6 * HEAD_ROWS):
                writer.write_table(batch)
        return open_path(path) if is_parquet else DatasetScan(ds.dataset(path, format="ipc"))

    @cached_property
    def head(self) -> Container:
        return with_rows(pa.table(self._relation.limit(HEAD_ROWS)))

    def _pieces(self, columns: Positions, n_rows: int) -> Iterator[pa.Table]:
        chosen = "*" if columns is None else ", ".join(f"#{j + 1}" for j in columns)
        yield from map(pa.table, self._relation.project(chosen).to_arrow_reader(n_rows))
