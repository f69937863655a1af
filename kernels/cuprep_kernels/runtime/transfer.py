"""Copies between the host and the GPU, through pinned buffers that threads fill and drain."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import numpy as np

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, spans
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import in_pieces_that_fit
from cuprep_kernels.runtime.pool import for_each

if TYPE_CHECKING:
    from cupy.cuda import Event

STAGE_BYTES = 2**26
_TASK_BYTES = 2**22


def _row_spans(n_rows: int, n_bytes: int, piece_bytes: int) -> list[slice]:
    return spans(n_rows, max(1, n_rows * piece_bytes // max(1, n_bytes)))


def _pinned(shape: tuple[int, ...], dtype: np.dtype, order: Literal["C", "F"]) -> np.ndarray:
    size = int(np.prod(shape))
    memory = gpu.current().xp.cuda.alloc_pinned_memory(size * dtype.itemsize)  # pooled by CuPy
    return np.frombuffer(memory, dtype, size).reshape(shape, order=order)


def _fill(out: np.ndarray, X: Matrix) -> np.ndarray:
    pieces = _row_spans(X.n_rows, X.nbytes, _TASK_BYTES)
    for_each(lambda rows: X.rows(rows).write_to(out[rows]), pieces)
    return out


def stream(X: Matrix, pieces: list[slice]) -> Iterator[Array]:
    """Yield each piece of a host matrix on the GPU, ready for work on the current stream.

    While one is used, the next is copied on a stream of its own.
    """
    xp = gpu.current().xp
    work = xp.cuda.get_current_stream()
    copies = xp.cuda.Stream(non_blocking=True) if len(pieces) > 1 else work
    in_flight: list[tuple[Event, np.ndarray]] = []  # a buffer must outlive its copy

    def send(rows: slice) -> tuple[Array, "Event"]:
        if len(in_flight) == 2:
            in_flight.pop(0)[0].synchronize()
        piece = X.rows(rows)
        staged = _fill(_pinned(piece.shape, X.dtype, X.order), piece)
        sent = xp.empty(piece.shape, X.dtype, X.order)
        copies.wait_event(work.record())  # the pool may give memory that queued work still reads
        sent.set(staged, stream=copies)
        in_flight.append((arrived := copies.record(), staged))
        return sent, arrived

    try:
        coming = list(map(send, pieces[:1]))
        for k in range(len(pieces)):
            coming += map(send, pieces[k + 1 : k + 2])
            work.wait_event(coming[0][1])
            yield coming.pop(0)[0]
    finally:
        for arrived, _ in in_flight:
            arrived.synchronize()


def upload(X: Matrix) -> Array:
    """Copy all of a host matrix to the GPU."""
    out, done = gpu.current().xp.empty(X.shape, X.dtype, X.order), 0

    def send(pieces: list[slice]) -> None:
        nonlocal done
        for rows, piece in zip(pieces, stream(X, pieces), strict=True):
            out[rows], done = piece, rows.stop

    if X.n_rows:
        in_pieces_that_fit(send, _row_spans(X.n_rows, X.nbytes, STAGE_BYTES), lambda: done)
    return out


def to_backend(array: Array, backend: str) -> Array:
    return gpu.current().xp.asarray(array) if backend == "cuda" else to_host(array)


def to_host(array: Array) -> np.ndarray:
    """Return the array as a NumPy array, in the same layout."""
    if not is_on_gpu(array):
        return array
    if array.nbytes <= _TASK_BYTES:
        return array.get(order="F" if array.flags.f_contiguous else "C")
    if array.flags.f_contiguous and not array.flags.c_contiguous:
        return to_host(array.T).T
    source, out = array.ravel(), np.empty(array.size, array.dtype)
    queue = gpu.current().xp.cuda.get_current_stream()

    def request(piece: slice) -> tuple["Event", np.ndarray]:
        staged = _pinned(source[piece].shape, out.dtype, "C")
        source[piece].get(out=staged, blocking=False)
        return queue.record(), staged

    pieces = _row_spans(array.size, array.nbytes, STAGE_BYTES)
    coming = request(pieces[0])
    for position, piece in enumerate(pieces, 1):
        arrived, staged = coming
        if position < len(pieces):
            coming = request(pieces[position])
        arrived.synchronize()
        _copy(out[piece], staged)
    return out.reshape(array.shape)


def _copy(out: np.ndarray, values: np.ndarray) -> None:
    pieces = _row_spans(len(out), out.nbytes, _TASK_BYTES)
    for_each(lambda rows: np.copyto(out[rows], values[rows]), pieces)


def host_copy(array: Array) -> np.ndarray:
    """Return the array as a NumPy array, in memory that nothing else refers to."""
    return to_host(array) if is_on_gpu(array) else concat([array])


def concat(arrays: list[Array]) -> Array:
    """Stack arrays of one type and on one device, one below the other."""
    if is_on_gpu(arrays[0]):
        return gpu.current().xp.concatenate(arrays)
    out = np.empty_like(arrays[0], shape=(sum(map(len, arrays)), *arrays[0].shape[1:]), subok=False)
    if out.nbytes <= _TASK_BYTES:
        return np.concatenate(arrays, out=out)
    start = 0
    for array in arrays:
        _copy(out[start : start + len(array)], array)
        start += len(array)
    return out


def dense(X: Matrix) -> Array:
    """Return all the numbers as one C-ordered array on X's back end. It may be the caller's own."""
    if X.backend == "cuda":
        return X.xp.ascontiguousarray(X.ready().data if X.is_on_gpu else upload(X))
    if X.is_ready and X.order == "C":
        return np.asarray(X.data)
    return _fill(np.empty(X.shape, X.dtype), X)
