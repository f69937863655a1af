"""Dask arrays and frames. Types are known at once, and cells only to the tasks that read them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from cuprep.tables import as_rows
from cuprep.tables.table import Kind, Table, TimeType
from cuprep_kernels.moments import Moments, moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartedMatrix, Partitions


class DaskTable(Table):
    """`example` is an in-memory table of made-up rows in the same types."""

    library = "dask"

    def __init__(self, data: Any) -> None:
        self.is_frame = not hasattr(data, "numblocks")
        if self.is_frame:
            from dask.dataframe.utils import meta_nonempty

            example = meta_nonempty(data._meta)
        else:
            if data.ndim == 2 and np.isnan(data.shape[1]):
                raise ValueError("the Dask array's width is unknown: call compute_chunk_sizes()")
            data = data.rechunk({1: -1}) if data.ndim == 2 and data.numblocks[1] > 1 else data
            example = np.ones((2, *data.shape[1:]), data.dtype)
        self.native, self.example = data, as_rows(example)
        self.names, self.is_column = self.example.names, self.example.is_column
        self._sizes: tuple[int, ...] | None = None

    @property
    def partitions(self) -> Partitions[Table]:
        parts = self.native.to_delayed()
        return Partitions(parts if self.is_frame else list(parts.flat), _as_table)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The rows in each partition. That costs a pass, unless `numbers` has made one."""
        if self._sizes is None:
            if self.is_frame:
                self._know(self.native.map_partitions(len).compute())
            elif np.isnan(self.native.shape[0]):
                self._know(self.native.copy().compute_chunk_sizes().chunks[0])
            else:
                self._know(self.native.chunks[0])
        return self._sizes or ()

    def _know(self, sizes: Sequence[int]) -> None:
        if not any(sizes):
            raise ValueError("the table is empty: it has no rows (0 samples)")
        self._sizes = tuple(map(int, sizes))

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    @property
    def n_columns(self) -> int:
        return self.example.n_columns

    @property
    def shape(self) -> tuple[int, int]:  # type: ignore[override]
        return self.n_rows, self.n_columns

    def kind(self, j: int) -> Kind:
        return self.example.kind(j)

    def is_exact(self, j: int) -> bool:
        return self.example.is_exact(j)

    def is_float(self, j: int) -> bool:
        return self.example.is_float(j)

    def time_type(self, j: int) -> TimeType | None:
        return self.example.time_type(j)

    def declared_order(self, j: int) -> list[Any] | None:
        return self.example.declared_order(j)

    @contextmanager
    def numbers(
        self,
        work: float = 1,
        *,
        columns: Sequence[int] | None = None,
        allow_missing: bool = False,
        near: Any = None,
    ) -> Iterator[Any]:
        """A `PartedMatrix`, after one pass that finds the moments, the sizes and the origin."""
        dtype = self.example.matrix(columns).dtype
        opened = partial(_as_numbers, columns=columns, allow_missing=allow_missing, dtype=dtype)
        parts = self.partitions.parts
        first = Partitions(parts, partial(opened, work=1, origin=near, is_fixed=False))
        seen = first.reduce(_Seen.of, _Seen.merge, range(len(parts)))
        self._know([seen.sizes.get(i, 0) for i in range(len(parts))] if seen else [])
        origin = seen.summary.origin
        later = Partitions(parts, partial(opened, work=work, origin=origin, is_fixed=True))
        yield PartedMatrix(later, self.sizes, dtype, origin, tuple(seen.summary))

    def listing(self, columns: Mapping[str, Array]) -> Any:
        return self.example.listing(columns)

    def square(self, values: Array) -> Any:
        return self.example.square(values)

    def _not_in_memory(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError(
            "with these arguments, this step needs the whole table in memory, and X is a Dask "
            "collection: pass X.compute()"
        )

    values = factorize = gaps = take = matrix = _not_in_memory
    like = replaced = assembled = with_numbers = with_labels = typed = followed_by = _not_in_memory


class _Seen(NamedTuple):
    summary: Moments
    sizes: dict[int, int]

    @staticmethod
    def of(X: Matrix, place: int) -> "_Seen":
        return _Seen(moments(X), {place: X.n_rows})

    def merge(self, other: "_Seen") -> "_Seen":
        return _Seen(self.summary.merge(other.summary), self.sizes | other.sizes)


def _as_table(part: Any) -> Any:
    return nullcontext(as_rows(part))


@contextmanager
def _as_numbers(
    part: Any, *, dtype: np.dtype, origin: Any, is_fixed: bool, **options: Any
) -> Iterator[Matrix]:
    with as_rows(part).numbers(near=origin, **options) as X:
        if X.dtype != dtype or (is_fixed and (X.origin != origin).any()):
            raise TypeError("a partition's column types differ from those that Dask declares")
        yield X
