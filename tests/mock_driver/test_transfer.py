"""Transfers through CuPy's pinned pool, on a driver that copies only when the host waits."""

import cupy
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cuprep_kernels.runtime import transfer
from cuprep_kernels.runtime.arrays import spans
from cuprep_kernels.runtime.matrix import Matrix
from tests.mock_driver.library import AMPERE, HOPPER

each_order = pytest.mark.parametrize("order", ["C", "F"])


@pytest.fixture(params=[HOPPER, AMPERE])
def cells(request, mock_gpu, monkeypatch, rng):
    """A table of many pieces, with a card and a stream of its own current."""
    monkeypatch.setattr(transfer, "STAGE_BYTES", 2**12)
    monkeypatch.setattr(transfer, "_TASK_BYTES", 2**10)
    with cupy.cuda.Device(request.param), cupy.cuda.Stream(non_blocking=True):
        yield rng.random((1001, 7), np.float32)


def test_the_mock_copies_as_late_as_it_may(cells):
    staged, on_card = transfer._pinned(cells.shape, cells.dtype, "C"), cupy.empty(cells.shape, "f4")
    staged[:] = cells
    on_card.set(staged)
    staged[:] = 0
    assert not on_card.get().any()


@each_order
def test_no_buffer_is_filled_again_before_its_piece_has_left(cells, order):
    X = Matrix.of(np.asarray(cells, order=order))
    pieces = list(transfer.stream(X, spans(len(cells), 100)))
    assert {piece.flags.f_contiguous for piece in pieces[:-1]} == {order == "F"}
    assert_array_equal(np.concatenate([piece.get(order="A") for piece in pieces]), cells)


def test_a_stream_that_is_dropped_has_sent_what_it_gave(cells):
    pieces = transfer.stream(Matrix.of(cells), spans(len(cells), 100))
    first = next(pieces)
    pieces.close()
    transfer._pinned(first.shape, first.dtype, "C").fill(0)
    assert_array_equal(first.get(), cells[:100])


def test_an_upload_is_whole(cells):
    """In C order alone: in Fortran's, a kernel puts the pieces in place."""
    uploaded = transfer.upload(Matrix.of(cells))
    assert uploaded.device == cupy.cuda.Device()
    assert_array_equal(uploaded.get(), cells)


@each_order
@pytest.mark.parametrize("n_rows", [0, 5, 1001])
def test_a_download_waits_for_each_piece(cells, order, n_rows):
    expected = np.asarray(cells[:n_rows], order=order)
    back = transfer.to_host(cupy.asarray(expected))
    assert back.flags.f_contiguous == expected.flags.f_contiguous
    assert_array_equal(back, expected)
