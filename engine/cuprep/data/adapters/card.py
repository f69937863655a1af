"""What the tables share whose named columns lie on a GPU, each in an array of its own."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from cuprep.data import cells
from cuprep.data.table import Part, Result, Table
from cuprep.data.types import Container
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, is_on_gpu
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_backend, upload


class CardTable(Table):
    """A GPU has no masked arrays, so integers with missing cells are read as float64 with NaN.

    `dtype_of` still gives their own type. Those that float64 would round are read on the host.
    """

    gpu_data: Array  # which only tells the card
    names: list[Hashable]

    def __dlpack_device__(self) -> tuple[int, int]:
        """This is how a call finds the card to run on."""
        return self.gpu_data.__dlpack_device__()

    def map_columns(self, task: Callable[[int], Result], columns: Sequence[int]) -> list[Result]:
        return list(map(task, columns))  # another thread would have another card current

    def is_float(self, j: int) -> bool:
        return self.is_exact(j) and self.dtype_of(j).kind == "f"

    @cached_property
    def number_type(self) -> np.dtype | None:
        types = {self.dtype_of(j) if self.is_exact(j) else None for j in range(self.n_columns)}
        return types.pop() if len(types) == 1 else None

    def block(self) -> Array | None:
        return self._block

    @cached_property
    def _block(self) -> Array | None:
        """A copy, if the columns are of one type."""
        if (dtype := self.number_type) is None:
            return None
        out = gpu.current().xp.empty(self.shape, dtype, "F")
        for j in range(self.n_columns):
            if not is_on_gpu(values := self.values(j)) or values.dtype != dtype:
                return None
            out[:, j] = values
        return out

    def matrix(
        self, columns: Sequence[int] | None = None, near: np.ndarray | float | None = None
    ) -> Matrix:
        if self.block() is not None:
            return super().matrix(columns, near)
        columns = range(self.n_columns) if columns is None else columns
        self._require_numbers(columns)
        nears = None if near is None else np.broadcast_to(near, len(columns))
        dtype = np.result_type(*(np.float32 if self._is_narrow(j) else np.float64 for j in columns))
        out = gpu.current().xp.empty((self.n_rows, len(columns)), dtype, "F")
        origin = np.zeros(len(columns))
        for k, j in enumerate(columns):
            column = Matrix.of(self.values(j)[:, None], None if nears is None else nears[k])
            (origin[k],) = column.origin
            if column.is_on_gpu:
                column.write_to(out[:, k : k + 1])
            else:
                out[:, k : k + 1] = upload(column)
        return Matrix(out, dtype, origin, "cuda")

    def _is_narrow(self, j: int) -> bool:
        return self.is_float(j) and self.dtype_of(j).itemsize <= 4

    def array(self, values: Array) -> Array:
        return to_backend(values, "cuda")

    def like(self, values: Array, names: Sequence[Hashable]) -> Container:
        return self.assemble([values], names)

    def replace_columns(self, columns: Sequence[int] | None, values: Array) -> Container:
        """Each column keeps its own precision."""
        chosen, values = range(self.n_columns) if columns is None else columns, self.array(values)
        if columns is None and (
            values.dtype == np.float32 or not any(map(self._is_narrow, chosen))
        ):
            return self.assemble([values])
        parts: list[Part] = list(range(self.n_columns))
        for k, j in enumerate(chosen):
            dtype = np.float32 if self._is_narrow(j) else values.dtype
            parts[j] = values[:, k : k + 1].astype(dtype, copy=False)
        return self.assemble(parts)

    def _in_own_type(self, j: int, values: Array) -> tuple[Array, Array | None]:
        """Return numbers on the card, and the mask of missing cells if they are not floats.

        Floats that stand for a column of integers become those again, if no cell would change.
        """
        if not is_on_gpu(values):
            missing = self.array(np.ma.getmaskarray(values)) if np.ma.is_masked(values) else None
            return self.array(np.ma.getdata(values)), missing
        own = self.dtype_of(j)
        if own.kind == "f" or values.dtype.kind != "f":
            return values, None
        missing = values != values
        present = gpu.current().xp.where(missing, 0.0, values)
        whole = present.astype(own)
        if not bool(((whole == present) & (abs(present) <= 2**53)).all()):
            return values, None
        return whole, missing if bool(missing.any()) else None

    def typed(self, values: Array, origin: np.ndarray) -> Self:
        values = self.array(values)
        columns = range(self.n_columns)
        return self._of_numbers(
            [cells.in_type(values[:, j], origin[j], self.dtype_of(j)) for j in columns]
        )

    @abstractmethod
    def _of_numbers(self, columns: Sequence[Array]) -> Self:
        """Return new rows under this table's names, from an array for each column."""

    def to_frame(self, columns: Mapping[str, Array]) -> Container:
        raise NotImplementedError("the functions that give new tables read theirs on the host")
