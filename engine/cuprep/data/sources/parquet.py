"""Parquet files and pyarrow's datasets as scans. The reading is pyarrow's."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from cuprep.data.sources.scan import Scan
from cuprep.data.types import Positions

_WILDCARD = re.compile(r"[*?[]")
_TEXT_FILE = re.compile(r"\.(csv|tsv|txt)(\.\w+)?$", re.IGNORECASE)
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_BUFFER_BYTES = 2**20  # for each column, in place of all its pages in a row group


def open_path(path: str | os.PathLike[str]) -> Scan:
    """Return the scan of a file, of a folder, or of the files that match a pattern."""
    given = os.path.expanduser(path)
    if _TEXT_FILE.search(given) and not os.path.isdir(given):
        raise ValueError(
            f"{given!r} is text, and cuprep reads only Parquet: pass pl.scan_csv({given!r}) or "
            f"duckdb.read_csv({given!r})"
        )
    found: str | list[str] = os.path.abspath(given)
    root = found if os.path.isdir(given) else os.path.dirname(os.path.abspath(given))
    if not os.path.exists(given):
        found = sorted(filter(os.path.isfile, glob.glob(os.path.abspath(given), recursive=True)))
        if not found:
            raise FileNotFoundError(f"no file matches {given!r}")
        parts = Path(os.path.abspath(given)).parts
        root = str(Path(*takewhile(lambda part: not _WILDCARD.search(part), parts)))
    options = {"format": "parquet", "partition_base_dir": root}
    files = ds.dataset(found, pa.schema([]), **options).files  # given a schema, it opens none
    if not files:
        raise FileNotFoundError(f"the folder {given!r} has no files")
    with _naming(files[0]):  # which tells the schema
        return ParquetScan(ds.dataset(files, partitioning="hive", **options), is_declared=False)


def open_dataset(dataset: ds.Dataset) -> Scan:
    is_parquet = isinstance(getattr(dataset, "format", None), ds.ParquetFileFormat)
    try:
        return ParquetScan(dataset, is_declared=True) if is_parquet else DatasetScan(dataset)
    except _FilteredError:
        return DatasetScan(dataset)


class _FilteredError(Exception):
    pass


class DatasetScan(Scan):
    """A dataset in another format, or with a filter."""

    def __init__(self, dataset: ds.Dataset) -> None:
        self._dataset = dataset

    def _pieces(self, columns: Positions, n_rows: int) -> Iterator[pa.Table]:
        names = columns and [self._dataset.schema.names[j] for j in columns]
        options = {"batch_size": n_rows, "batch_readahead": 1, "fragment_readahead": 1}
        return map(pa.table, self._dataset.to_batches(columns=names, **options))


class ParquetScan(Scan):
    """Files in the order of their paths. Their columns go by name, and their types may widen.

    A schema that `is_declared` may leave some of the files' columns out.
    """

    def __init__(self, dataset: ds.FileSystemDataset, is_declared: bool) -> None:
        try:
            fragments = list(dataset.get_fragments())
        except ValueError:
            raise _FilteredError from None
        self._system, self.n_rows = dataset.filesystem, 0
        self._keys = {x.path: ds.get_partition_keys(x.partition_expression) for x in fragments}
        self._stamps = {path: self._stamp(path) for path in self._keys}
        kept = (x for x in dataset.schema if not _UNNAMED_INDEX.fullmatch(x.name))
        self._schema = pa.schema([field.with_nullable(True) for field in kept])
        partitioning = getattr(dataset.partitioning, "schema", None)
        in_paths = set(partitioning.names if partitioning else ())
        for path in self._keys:
            with self._opened(path) as file:
                self.n_rows += file.metadata.num_rows
                own = file.schema_arrow
            self._take_in(path, own, in_paths, is_declared)

    def _take_in(self, path: str, own: pa.Schema, in_paths: set[str], is_declared: bool) -> None:
        names = {x for x in own.names if not _UNNAMED_INDEX.fullmatch(x)} | in_paths
        expected, first = set(self._schema.names), next(iter(self._keys))
        lacking, extra = expected - names, set() if is_declared else names - expected
        if lacking or extra:
            change = f"{'lacks' if lacking else 'has'} the columns {sorted(lacking or extra)}"
            raise ValueError(f"the files' columns differ: {path!r} {change}, unlike {first!r}")
        for field in own:
            j = self._schema.get_field_index(field.name)
            if j >= 0 and field.type != (known := self._schema.field(j)).type:
                if (wider := _wider(known, field)) is None and not is_declared:
                    raise ValueError(
                        f"the files' columns differ: {field.name!r} is {field.type} in {path!r}, "
                        f"and {known.type} in the files before it"
                    )
                self._schema = self._schema.set(j, wider or known)

    def _stamp(self, path: str) -> tuple[int | None, int | None]:
        info = self._system.get_file_info(path)
        return info.size, info.mtime_ns

    @contextmanager
    def _opened(self, path: str) -> Iterator[pq.ParquetFile]:
        try:
            self._require_unchanged(path)
            with _naming(path), self._system.open_input_file(path) as file:
                yield pq.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        except ValueError:
            self._require_unchanged(path)  # which is then the cause
            raise
        self._require_unchanged(path)

    def _require_unchanged(self, path: str) -> None:
        if self._stamp(path) != self._stamps[path]:
            raise ValueError(f"{path!r} changed while the table was in use")

    def _pieces(self, columns: Positions, n_rows: int) -> Iterator[pa.Table]:
        schema = self._schema if columns is None else pa.schema(map(self._schema.field, columns))
        for path, keys in self._keys.items():
            with self._opened(path) as file:
                stored = set(file.schema_arrow.names)
                for batch in file.iter_batches(n_rows, columns=list(stored & set(schema.names))):
                    arrays = [
                        batch.column(x.name)
                        if x.name in stored
                        else pa.array([keys.get(x.name)]).cast(x.type).take(_zeros(len(batch)))
                        for x in schema
                    ]
                    yield pa.Table.from_arrays(arrays, schema=schema)  # which casts, or raises


def _zeros(n: int) -> pa.Array:
    return pa.repeat(pa.scalar(0, pa.int8()), n)


def _wider(known: pa.Field, other: pa.Field) -> pa.Field | None:
    """Return the field that holds the cells of both, as floats hold integers, if there is one."""
    try:
        both = [pa.schema([known]), pa.schema([other])]
        return pa.unify_schemas(both, promote_options="permissive").field(0)
    except pa.ArrowException:
        return None


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError | PermissionError):
            raise
        raise ValueError(f"{path!r} cannot be read as Parquet: {error}") from error
