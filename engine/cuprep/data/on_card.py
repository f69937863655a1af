"""Tables that stay on a GPU: cuDF's, and those whose result `set_output` asks for there."""

import importlib
import sys
from collections.abc import Sequence

import numpy as np

from cuprep.data import Table, as_table, cells, is_dask
from cuprep.data.adapters.cudf import is_cudf
from cuprep.data.adapters.cudf_table import CudfTable
from cuprep.data.adapters.held import HeldTable
from cuprep.data.types import Container
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.calls import call_with
from cuprep_kernels.runtime.memory import fits_on_gpu, require_room
from cuprep_kernels.runtime.placement import Load, choose_backend
from cuprep_kernels.runtime.transfer import to_backend, upload

GPU_LIBRARIES = "cupy", "torch"


def _computes_on_gpu() -> bool:
    return choose_backend(Load(0, 0), is_on_gpu=True)[0] == "cuda"


def on_card(data: Container) -> Container:
    """Return cuDF's data as a table that is read where it lies, and any other as it is.

    It is read through pandas if cuDF may move its buffers, or works on another stream than cuprep.
    """
    if not (is_cudf(data) and hasattr(data, "to_pylibcudf") and _computes_on_gpu()):
        return data
    is_unsafe = (
        sys.modules["cudf"].get_option("spill") or gpu.current().xp.cuda.get_current_stream().ptr
    )
    return data if is_unsafe or 0 in data.shape else CudfTable(data)


def held(X: Container) -> Container:
    """Return X in a form whose results stay on the card, if it has one and would fit."""
    if is_cudf(X) or is_dask(X) or cells.is_sparse(X) or not _computes_on_gpu():
        return X
    with call_with((X,)):
        table = as_table(X)
        if table.gpu_data is not None or not fits_on_gpu(8 * table.n_rows * table.n_columns):
            return X
        if table.names is not None:
            return HeldTable.of(table)
        block = table.block()
        if type(block) is not np.ndarray or not table.is_exact(0):
            return X
        numbers = table.matrix(near=0.0)
        return upload(numbers) if numbers.dtype == block.dtype else to_backend(block, "cuda")


def in_gpu_library(results: Sequence[Container], library: str) -> Container:
    """Return results for the same rows side by side, as one array of CuPy's or PyTorch's."""
    if any(map(cells.is_sparse, results)):
        raise ValueError(
            f"set_output(transform={library!r}) gives a dense array, and the result is sparse: "
            'pass sparse_output=False, or for bins encode="onehot-dense"'
        )
    if isinstance(found := gpu.usable(), gpu.NoGpu):
        raise RuntimeError(f"set_output(transform={library!r}) needs a GPU, but {found.reason}")
    tables = [as_table(on_card(result)) for result in results if result.shape[1]]
    with call_with([table.gpu_data for table in tables]):
        blocks = [block for table in tables for block in _blocks(table, library)]
        array = _joined(blocks, results[0].shape[0])
        return array if library == "cupy" else importlib.import_module(library).from_dlpack(array)


def _blocks(table: Table, library: str) -> list[Array]:
    """Return a table's numbers as 2-D arrays on the card."""
    columns = range(table.n_columns)
    for j in columns if table.block() is None else ():
        if table.kind(j) != "numeric":
            raise ValueError(
                f"set_output(transform={library!r}) gives numbers, and the result's "
                f"{table.label(j)} holds text or dates: encode it, or leave it out"
            )
    block = table.block()
    blocks = [table.values(j)[:, None] for j in columns] if block is None else [block]
    for block in filter(np.ma.is_masked, blocks):
        _require_unrounded(block, np.dtype(np.float64))
    return [to_backend(cells.unmasked(block), "cuda") for block in blocks]


def _joined(blocks: list[Array], n_rows: int) -> Array:
    if len(blocks) == 1:
        return blocks[0]
    dtype = np.result_type(*{block.dtype for block in blocks} or [np.float64])
    width, start = sum(block.shape[1] for block in blocks), 0
    require_room(f"a result of {width:,} columns", n_rows * width * dtype.itemsize, "cuda")
    out = gpu.current().xp.empty((n_rows, width), dtype, "F")
    for block in blocks:
        _require_unrounded(block, dtype)
        out[:, start : start + block.shape[1]] = block
        start += block.shape[1]
    return out


def _require_unrounded(block: Array, dtype: np.dtype) -> None:
    if dtype.kind == "f" and not cells.fits_float(block, dtype):
        raise ValueError(
            "the result has integers past 2**53, which an array of floats would round: "
            "scale or encode their column, or leave it out"
        )
