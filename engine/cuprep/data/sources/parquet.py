"""Parquet files and pyarrow's datasets as scans. The reading is pyarrow's."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow import fs

from cuprep.data.sources.scan import Scan
from cuprep.data.types import Positions

_WILDCARD = re.compile(r"[*?[]")
_TEXT_FILE = re.compile(r"\.(csv|tsv|txt)(\.\w+)?$", re.IGNORECASE)
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_WHOLE = re.compile(r"-?\d{1,18}")
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
_BUFFER_BYTES = 2**20  # for each column, in place of all its pages in a row group

_Keys = dict[str, dict[str, Any]]  # the cells that each file's path gives to all its rows


def open_path(path: str | os.PathLike[str]) -> Scan:
    """Return the scan of a file, of a folder, or of the files that match a pattern."""
    given = os.path.expanduser(path)
    if _TEXT_FILE.search(given) and not os.path.isdir(given):
        raise ValueError(
            f"{given!r} is text, and cuprep reads only Parquet: pass pl.scan_csv({given!r}) or "
            f"duckdb.read_csv({given!r})"
        )
    found: str | list[str] = os.path.abspath(given)
    root = os.path.abspath(given if os.path.isdir(given) else os.path.dirname(given))
    if not os.path.exists(given):
        found = sorted(filter(os.path.isfile, glob.glob(os.path.abspath(given), recursive=True)))
        found = [x for x in found if not os.path.basename(x).startswith(("_", "."))]
        if not found:
            raise FileNotFoundError(f"no file matches {given!r}")
        parts = Path(os.path.abspath(given)).parts
        root = str(Path(*takewhile(lambda part: not _WILDCARD.search(part), parts)))
    files = ds.dataset(found, pa.schema([]), "parquet").files  # given a schema, it opens none
    if not files:
        raise FileNotFoundError(f"the folder {given!r} has no files")
    return ParquetScan(fs.LocalFileSystem(), _partition_keys(files, root))


def _partition_keys(files: list[str], root: str) -> _Keys:
    """Read folders such as `year=2024`. pyarrow would refuse files that hold that column too."""
    keys: _Keys = {}
    for path in files:
        folders = (x.partition("=") for x in Path(path).relative_to(root).parts[:-1])
        keys[path] = {unquote(name): unquote(value) for name, is_key, value in folders if is_key}
    for name in {name for own in keys.values() for name in own}:
        given = [own for own in keys.values() if name in own]
        are_whole = all(_WHOLE.fullmatch(x[name]) or x[name] == _NULL_KEY for x in given)
        for own in given:
            own[name] = (
                None if own[name] == _NULL_KEY else int(own[name]) if are_whole else own[name]
            )
    return keys


def open_dataset(dataset: ds.Dataset) -> Scan:
    if isinstance(getattr(dataset, "format", None), ds.ParquetFileFormat):
        try:
            fragments = list(dataset.get_fragments())
        except ValueError:  # it has a filter
            return DatasetScan(dataset)
        keys = {x.path: ds.get_partition_keys(x.partition_expression) for x in fragments}
        if len(keys) == len(fragments) > 0:
            return ParquetScan(dataset.filesystem, keys, dataset.schema)
    return DatasetScan(dataset)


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

    A `declared` schema may leave some of the files' columns out.
    """

    def __init__(
        self, system: fs.FileSystem, keys: _Keys, declared: pa.Schema | None = None
    ) -> None:
        self._system, self._keys, self.n_rows = system, keys, 0
        self._stamps = {path: self._stamp(path) for path in keys}
        self._schema: pa.Schema = None if declared is None else _of_cells(declared)
        for path, own_keys in keys.items():
            with self._opened(path) as file:
                self.n_rows += file.metadata.num_rows
                own = _of_cells(file.schema_arrow)
            added = [
                pa.field(x, pa.scalar(own_keys[x]).type) for x in own_keys if x not in own.names
            ]
            self._take_in(path, pa.schema([*own, *added]), declared is not None)

    def _take_in(self, path: str, own: pa.Schema, is_declared: bool) -> None:
        if repeated := [name for name, count in Counter(own.names).items() if count > 1]:
            raise ValueError(f"{path!r} has several columns named {repeated[0]!r}: rename them")
        known, first = own if self._schema is None else self._schema, next(iter(self._keys))
        lacking = set(known.names) - set(own.names)
        if differing := lacking or (not is_declared and set(own.names) - set(known.names)):
            change = f"{'lacks' if lacking else 'has'} the columns {sorted(differing)}"
            raise ValueError(f"the files' columns differ: {path!r} {change}, unlike {first!r}")
        for j, field in enumerate(() if own == known else known):
            if (other := own.field(field.name)).type != field.type:
                if (wider := _wider(field, other)) is None and not is_declared:
                    raise ValueError(
                        f"the files' columns differ: {field.name!r} is {other.type} in {path!r}, "
                        f"and {field.type} in the files before it"
                    )
                known = known.set(j, wider or field)
        self._schema = known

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


def _of_cells(schema: pa.Schema) -> pa.Schema:
    """Return the schema without the index that pandas or Dask may have saved."""
    return pa.schema([_with_room(x) for x in schema if not _UNNAMED_INDEX.fullmatch(x.name)])


def _with_room(field: pa.Field) -> pa.Field:
    """Return a field that also holds the nulls and the labels of other files and row groups."""
    dtype = field.type
    if pa.types.is_dictionary(dtype) and dtype.index_type.bit_width < 32:
        field = field.with_type(pa.dictionary(pa.int32(), dtype.value_type, dtype.ordered))
    return field.with_nullable(True)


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
