"""NumPy arrays, lists and GPU arrays."""

import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Self

import numpy as np

from cuprep.data import cells
from cuprep.data.gather import gathered
from cuprep.data.narrowing import narrow_array
from cuprep.data.table import Categorical, Kind, Part, Table
from cuprep.data.types import Container
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.calls import device_of
from cuprep_kernels.runtime.placement import chosen_backend
from cuprep_kernels.runtime.transfer import concat, to_host


def as_array(X: Container, name: str) -> Array:
    if isinstance(X, np.ndarray):
        array = X if np.ma.is_masked(X) else np.asarray(X)
    elif device_of(X) is not None:
        xp = gpu.current().xp
        array = X if isinstance(X, xp.ndarray) else xp.from_dlpack(X)
    elif hasattr(X, "__cuda_array_interface__"):
        array = gpu.current().xp.asarray(X)
    else:
        array = _from_cells(X)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} holds complex numbers")
    if array.ndim not in (1, 2):
        got = f"{array.ndim} dimensions" if array.ndim else f"a {type(X).__name__}"
        raise ValueError(f"{name} must be a 2-D table or a 1-D column, and is {got}")
    return array


def _from_cells(X: object) -> np.ndarray:
    """NumPy's array of a list, or objects where it would write numbers as text, or round them."""
    array = np.asarray(X)
    is_text = array.dtype.kind in "US"
    may_round = isinstance(X, list | tuple) and array.dtype == np.float64
    if not is_text and not (may_round and (np.abs(array) >= 2**53).any()):
        return array
    objects = np.asarray(X, dtype=object)
    kept = str | bytes if is_text else float | np.floating
    is_faithful = all(issubclass(kind, kept) for kind in set(map(type, objects.flat)))
    if is_faithful and is_text:  # fixed-width text drops trailing zero characters
        is_faithful = np.strings.str_len(array).sum() == sum(map(len, objects.flat))
    return array if is_faithful else objects


def _common_type(blocks: list[Array], exact: list[Array]) -> np.dtype:
    """One that writes no number as text, and rounds none of the `exact` values."""
    dtypes = {block.dtype for block in blocks}
    kinds = {dtype.kind for dtype in dtypes}
    if len(kinds) > 1 and not kinds <= set("fiubc"):
        return np.dtype(object)
    common = np.result_type(*dtypes)
    rounds = common.kind == "f" and not all(cells.fits_float(each, common) for each in exact)
    return np.dtype(object) if rounds else common


def _shift_of(placed: tuple[int, Part]) -> int | None:
    place, part = placed
    return part - place if isinstance(part, int) else None


class ArrayTable(Table):
    holds_objects = builds_columns = True

    def __init__(self, array: Array, source: Container = None) -> None:
        self.native, self.names, self.is_column = array, None, array.ndim == 1
        self._cells = array[:, None] if self.is_column else array
        self.shape = self._cells.shape
        self.gpu_data = array if is_on_gpu(array) else None
        self._source, self.has_fixed_width = source, source is None
        self._kinds: dict[int, Kind] = {}  # of columns of objects, which takes a pass

    def kind(self, j: int) -> Kind:
        letter = self.native.dtype.kind
        if letter == "O":
            if j not in self._kinds:
                self._kinds[j] = cells.kind_of_cells(self._cells[:, j])
            return self._kinds[j]
        return "numeric" if letter in "fiub" else "text" if letter in "UST" else "other"

    def values(self, j: int) -> Array:
        column = self._cells[:, j]
        return cells.numbers_from_cells(column, self.label(j)) if column.dtype == object else column

    def is_exact(self, j: int) -> bool:
        return self.block() is not None and self.native.dtype.itemsize <= 8

    def factorize(self, j: int) -> tuple[np.ndarray, np.ndarray]:
        return cells.factorize_cells(self._cells[:, j])

    def missing_mask(self, j: int) -> Array:
        return cells.missing_mask(self._cells[:, j])

    def block(self) -> Array | None:
        return self._cells if self.native.dtype.kind in "fiub" else None

    def take(self, rows: Array) -> Self:
        rows = namespace(self.native).asarray(rows) if is_on_gpu(self.native) else to_host(rows)
        return type(self)(gathered(self.native, rows), self._source)

    def copy_rows(self, rows: np.ndarray) -> Table:
        taken = self.take(rows)
        return taken if self.gpu_data is not None else self.from_plain(taken.native)  # no source

    def take_column(self, j: int, rows: Array) -> Array:
        return self._cells[:, j][self._beside(rows)]

    def float_types(self) -> Mapping[int, Hashable]:
        is_plain = type(self.native) is np.ndarray and self.dtype.kind == "f"
        return dict.fromkeys(range(self.n_columns), self.dtype) if is_plain else {}

    def _schema(self) -> object:
        is_plain = self.block() is not None and not np.ma.isMaskedArray(self.native)
        return (self.dtype, type(self.native), self.n_columns) if is_plain else None

    def column(self, j: int) -> Table:
        return self.from_plain(to_host(self._cells[:, j]))

    def from_plain(self, values: np.ndarray, zone: object = None) -> Table:
        is_ready = type(values) is np.ndarray or np.ma.is_masked(values)
        return ArrayTable(values if is_ready else np.asarray(values))

    def from_columns(self, columns: Sequence[Table], names: Sequence[Hashable]) -> Array:
        """The result holds objects, on the host, if no other type holds every value."""
        arrays = [column.native for column in columns]
        dtypes = {array.dtype for array in arrays}
        if all(dtype.kind in "fiub" for dtype in dtypes):
            has_missing = any(map(np.ma.is_masked, arrays))
            stays_whole = np.result_type(*dtypes).kind != "f" and not has_missing
            if stays_whole or all(map(cells.fits_float, arrays)):
                arrays = list(map(cells.unmasked, arrays)) if has_missing else arrays
                return self.array(np.array(arrays).T)
        elif len({dtype.kind for dtype in dtypes}) == 1:
            return np.array(arrays).T
        return np.array([cells.as_objects(x.native, x.missing) for x in columns]).T

    def _to_plain(self) -> np.ndarray:
        if self.dtype.kind in "mM":
            return np.ma.filled(self.native, self.dtype.type("NaT"))
        return cells.as_objects(self.native, self.missing)

    def _label_codes(self) -> np.ndarray:
        is_time = self.dtype.kind in "mM"
        return cells.word_codes(np.ma.getdata(self.native)) if is_time else super()._label_codes()

    def reindex(self, rows: np.ndarray) -> Table:
        out, missing = self.native[rows], rows < 0
        if not missing.any():
            return self.from_plain(out)
        if out.dtype.kind in "fiub":
            return ArrayTable(np.ma.MaskedArray(out, missing))
        out = ArrayTable(out)._to_plain()
        out[missing] = None
        return ArrayTable(out)

    def as_floats(self) -> "ArrayTable":
        """The table as float64, if it holds other numbers and that rounds none of them."""
        columns = range(self.n_columns)
        if self.native.dtype.kind == "f" or any(self.kind(j) != "numeric" for j in columns):
            return self
        block = self.block()
        if not all(map(cells.fits_float, map(self.values, columns) if block is None else [block])):
            return self
        out = namespace(self.native).empty(self.shape, np.float64)
        return ArrayTable(self.matrix(near=0.0).write_to(out), self._source)

    def _beside(self, values: Array) -> Array:
        return to_host(values) if self.gpu_data is None else namespace(self.native).asarray(values)

    def array(self, values: Array) -> Array:
        """A GPU array goes back to the library that the input came from, such as PyTorch."""
        values = self._beside(values)
        if self.gpu_data is None or isinstance(self._source, type(values)):
            return values
        if hasattr(self._source, "__array_namespace__"):
            library = self._source.__array_namespace__()
        else:
            library = sys.modules[type(self._source).__module__.partition(".")[0]]
        return library.from_dlpack(values) if hasattr(library, "from_dlpack") else values

    def to_native(self) -> Container:
        return self.array(self.native)

    def to_frame(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        return {
            name: self.array(values) if is_on_gpu(values) else values
            for name, values in columns.items()
        }

    def like(self, values: Array, names: Sequence[Hashable]) -> Container:
        return self.array(values)

    def replace_columns(self, columns: Sequence[int] | None, values: Array) -> Container:
        if columns is None:
            return self.array(values)
        dtype = values.dtype if self.block() is not None else np.dtype(object)
        if self.native.dtype.kind in "iu" and not cells.fits_float(self.native, dtype):
            passing = np.setdiff1d(np.arange(self.n_columns), columns)
            if not cells.fits_float(self.native[:, self._beside(passing)], dtype):
                out = to_host(self.native).astype(object)
                out[:, list(columns)] = to_host(values)
                return out
        out = self.native.astype(dtype)
        out[:, list(columns)] = self._beside(values)
        return self.array(out)

    def assemble(self, parts: Sequence[Part], names: Sequence[Hashable] | None = None) -> Container:
        """A GPU holds only numbers, so a result with anything else comes as NumPy's."""
        joined = parts if self.gpu_data is None else list(self._adjacent_as_one(parts))
        blocks = [self._block_of(part) for part in joined]
        exact = [
            x.labels if isinstance(x, Categorical) else b
            for x, b in zip(joined, blocks, strict=True)
        ]
        dtype = _common_type(blocks, exact)
        is_numeric = dtype.kind in "fiubc"
        if len(parts) == 1:
            return self.array(blocks[0]) if is_numeric else blocks[0]
        borders = np.cumsum([0, *(block.shape[1] for block in blocks)]).tolist()
        xp = namespace(self.native) if is_numeric else np
        out = xp.empty((self.n_rows, borders[-1]), dtype, "F")
        for block, (start, stop) in zip(blocks, pairwise(borders), strict=True):
            block = self._beside(block) if is_numeric else to_host(block)
            if dtype.kind == "O" and block.dtype.kind in "mM":
                block = cells.objects(block[:, 0])[:, None]
            out[:, start:stop] = block
        return self.array(out) if is_numeric else out

    def _adjacent_as_one(self, parts: Sequence[Part]) -> Iterator[Part]:
        """Give each run of the table's own columns as one view, which a GPU copies at once."""
        for shift, run in groupby(enumerate(parts), _shift_of):
            own = [part for _, part in run]
            if isinstance(first := own[0], int) and shift is not None:
                yield self._cells[:, first : first + len(own)]
            else:
                yield from own

    def _block_of(self, part: Part) -> Array:
        if isinstance(part, int):
            column = self._cells[:, part : part + 1]
            if self.block() is None or not np.ma.isMaskedArray(column):
                return column
            return cells.unmasked(column) if np.ma.is_masked(column) else column.data
        if not isinstance(part, Categorical):
            return part
        labels = part.labels if self.gpu_data is None else cells.tightened(part.labels)
        if labels.dtype.kind in "fiub":
            return namespace(part.codes).asarray(labels)[part.codes][:, None]
        return labels[to_host(part.codes)][:, None]

    def with_numbers(self, j: int, values: Array) -> Part:
        return cells.unmasked(values)[:, None]

    def with_labels(self, j: int, where: np.ndarray, labels: np.ndarray) -> Part:
        column = self._cells[:, j]
        if column.dtype.kind in "mM":
            out = column.copy()
            out[where] = [None if cells.is_missing(x) else x for x in cells.objects(labels)]
            return out[:, None]
        out = cells.objects(column)
        out[where] = cells.like(out[~where], labels)
        stays_text = column.dtype.kind == "U" and all(isinstance(x, str) for x in labels)
        return (out.astype(str) if stays_text else out)[:, None]

    def typed(self, values: Array, origin: np.ndarray) -> Self:
        if self.block() is not None:
            return type(self)(self._beside(cells.in_type(values, origin, self.native.dtype)))
        out, values = np.empty(values.shape, object), to_host(values)
        for j in range(self.n_columns):
            out[:, j] = cells.in_type(values[:, j], origin[j], self.values(j).dtype)
        return type(self)(out)

    def concat(self, others: Sequence[Self]) -> Container:
        arrays = [table.native for table in (self, *others)]
        if any(map(np.ma.isMaskedArray, arrays)):
            return np.ma.concatenate(list(map(to_host, arrays)))
        if self.gpu_data is None and len({array.dtype for array in arrays}) > 1:
            return np.concatenate(arrays)
        return self.array(concat(list(map(self._beside, arrays))))

    def narrowed(self, tolerance: float) -> Array:
        with chosen_backend(self.native.nbytes, 1, self.gpu_data):
            return self.array(narrow_array(self.native, tolerance))

    def saved(self) -> tuple[str, object]:
        return "native", to_host(self.native)
