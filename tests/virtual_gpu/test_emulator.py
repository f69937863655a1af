import math
from collections import namedtuple

import numpy as np
import pytest
from numba import float32, int32
from numba.extending import register_jitable

from cuprep_kernels.runtime.gpu import import_cuda
from tests.virtual_gpu import availability, emulator, ptx
from tests.virtual_gpu import strict_cupy as xp
from tests.virtual_gpu.emulator import KernelError, launch

availability.require()
cuda = import_cuda()

EVERY_LANE = 0xFFFFFFFF
PRIMES = np.array([2, 3, 5, 7])
Line = namedtuple("Line", "slope offsets")


@pytest.fixture(params=[False, True], ids=["forward", "reversed"])
def either_order(request, monkeypatch):
    monkeypatch.setattr(emulator, "reverse", request.param)


@register_jitable
def on_line(line, x, column):
    return line.slope * x + line.offsets[column]


@cuda.jit
def apply_line(x, line, negate, out):
    row, column = cuda.grid(2)
    if row < x.shape[0] and column < x.shape[1]:
        y = on_line(line, x[row, column], column)
        out[row, column] = -y if negate else y


@pytest.mark.parametrize(
    "view",
    [lambda x: x, lambda x: x.T, lambda x: x[::-2, 1:], lambda x: x[:0]],
    ids=["C", "F", "strided", "empty"],
)
def test_arguments(view, rng):
    x, offsets = rng.random((9, 7)), rng.random(9)
    out = xp.empty(view(x).shape)
    line = Line(np.float32(2), xp.asarray(offsets))
    launch(apply_line, (3, 2), (4, 5), view(xp.asarray(x)), line, True, out)
    np.testing.assert_array_equal(out.get(), -(2 * view(x) + offsets[: out.shape[1]]))
    assert apply_line in {kernel for kernel, _ in emulator.launched}


@cuda.jit
def copy_at(target, i, source, j):
    target[i] = source[j]


@pytest.mark.parametrize(("grid", "block"), [(0, 1), (1, 1025), (1, (64, 32)), ((1, 65536), 1)])
def test_impossible_launches_are_refused(grid, block):
    with pytest.raises(ValueError, match="invalid launch"):
        launch(copy_at, grid, block, xp.ones(1), 0, xp.ones(1), 0)


def test_host_arrays_are_refused():
    with pytest.raises(TypeError, match="argument 2 is a host array"):
        launch(copy_at, 1, 1, xp.ones(1), 0, np.ones(1), 0)


@cuda.jit(device=True)
def swap_with(partner, value, wait):
    cells = cuda.shared.array(64, float32)
    cells[cuda.threadIdx.x] = value
    if wait == 1:
        cuda.syncwarp()
    if wait == 2:
        cuda.syncthreads()
    return cells[partner]


@cuda.jit
def swap(out, distance, wait):
    t = cuda.threadIdx.x
    out[cuda.grid(1)] = swap_with(t ^ distance, t, wait)


@pytest.mark.usefixtures("either_order")
@pytest.mark.parametrize(
    ("distance", "wait", "enough"), [(1, 0, False), (1, 1, True), (32, 1, False), (32, 2, True)]
)
def test_missing_barriers_leave_unset_shared_memory_to_be_read(distance, wait, enough):
    out = xp.zeros(128)
    launch(swap, 2, 64, out, distance, wait)
    for block in out.get().reshape(2, 64):
        assert np.array_equal(block, np.arange(64) ^ distance) == enough


def test_thread_order(monkeypatch):
    @cuda.jit
    def take_ticket(counter, out):
        out[cuda.grid(1)] = cuda.atomic.add(counter, 0, 1)

    for step in (1, -1):
        monkeypatch.setattr(emulator, "reverse", step < 0)
        out = xp.empty(120, xp.int64)
        launch(take_ticket, 3, 40, xp.zeros(1, xp.int64), out)
        assert out.tolist() == list(range(120))[::step]


@cuda.jit
def confer(out):
    lane = cuda.laneid
    out[0, lane] = cuda.shfl_sync(EVERY_LANE, lane, 5)
    out[1, lane] = cuda.shfl_up_sync(EVERY_LANE, lane, 2)
    out[2, lane] = cuda.shfl_down_sync(EVERY_LANE, float32(lane), 2)
    out[3, lane] = cuda.shfl_xor_sync(EVERY_LANE, lane + 0.5, 3)
    ballot = cuda.ballot_sync(EVERY_LANE, 3 <= lane < 8)
    out[4, lane] = cuda.popc(ballot) + 100 * cuda.ffs(ballot) + 10000 * cuda.clz(int32(ballot))
    out[5, lane] = cuda.any_sync(EVERY_LANE, lane == 9) + 2 * cuda.all_sync(EVERY_LANE, lane != 9)
    out[6, lane] = cuda.syncthreads_count(int32(lane < 7))
    half = 0xFFFF << (lane & 16)
    out[7, lane] = cuda.all_sync(half, lane < 20)


@pytest.mark.usefixtures("either_order")
def test_shuffles_and_votes():
    out = xp.empty((8, 32))
    launch(confer, 1, 32, out)
    lane = np.arange(32)
    up, down = np.where(lane < 2, lane, lane - 2), np.where(lane > 29, lane, lane + 2)
    expected = np.broadcast_arrays(5, up, down, (lane ^ 3) + 0.5, 240405, 1, 7, lane < 16)
    np.testing.assert_array_equal(out.get(), expected)


def test_deadlock():
    @cuda.jit
    def stall():
        if cuda.laneid:
            cuda.syncwarp()
        cuda.syncthreads()

    with pytest.raises(KernelError, match="deadlock"):
        launch(stall, 1, 32)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint64, np.float32, np.float64])
def test_atomics(dtype):
    @cuda.jit
    def summarise(x, out):
        total = cuda.shared.array(1, dtype)
        total[0] = 0
        cuda.syncthreads()
        value = x[cuda.grid(1)]
        cuda.atomic.add(total, 0, value)
        cuda.atomic.min(out, 1, value)
        cuda.atomic.max(out, 2, value)
        cuda.syncthreads()
        if cuda.threadIdx.x == 0:
            cuda.atomic.add(out, 0, total[0])

    out = xp.full(3, 50, dtype)
    launch(summarise, 2, 50, xp.arange(1, 101, dtype=dtype), out)
    assert out.tolist() == [5100, 1, 100]


def test_compare_and_swap():
    @cuda.jit
    def claim(cells, wins):
        cuda.atomic.add(wins, 0, cuda.atomic.compare_and_swap(cells, 0, 1) == 0)
        cuda.atomic.add(wins, 1, cuda.atomic.cas(cells, 1, 0, 1) == 0)

    wins = xp.zeros(2, xp.int32)
    launch(claim, 2, 8, xp.zeros(2, xp.int64), wins)
    assert wins.tolist() == [1, 1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_mathematics(dtype):
    @cuda.jit
    def evaluate(values, out):
        x, y = values[0], values[1]
        out[0], out[1], out[2], out[3] = math.sqrt(x), abs(y), min(x, y), max(x, y)
        out[4], out[5], out[6], out[7] = (
            math.floor(y),
            cuda.libdevice.rint(y),
            round(y),
            math.log2(x),
        )
        out[8], out[9], out[10] = math.isnan(x), math.isinf(values[2]), math.isfinite(x)
        out[11], out[12] = math.frexp(x)
        out[13], out[14] = math.ldexp(x, int32(2)), cuda.fma(x, x, y)

    out = xp.empty(15)
    launch(evaluate, 1, 1, xp.asarray([16, -2.5, -np.inf], dtype), out)
    assert out.tolist() == [4, 2.5, -2.5, 16, -3, -2, -2, 4, 0, 1, 1, 0.5, 5, 64, 253.5]


def test_local_and_constant_arrays():
    @cuda.jit
    def look_up(out):
        mine = cuda.local.array(4, int32)
        for i in range(4):
            mine[i] = PRIMES[i] * cuda.threadIdx.x
        cuda.syncthreads()
        out[cuda.threadIdx.x] = mine[cuda.threadIdx.x] + PRIMES[cuda.threadIdx.x]

    out = xp.empty(4, xp.int32)
    launch(look_up, 1, 4, out)
    assert out.tolist() == [2, 6, 15, 28]


def test_what_is_not_modelled_is_refused():
    @cuda.jit
    def intrinsic(x):
        x[0] = cuda.match_any_sync(EVERY_LANE, 1)

    @cuda.jit
    def inline_ptx(x):
        x[0] = cuda.activemask()

    for kernel in (intrinsic, inline_ptx):
        with pytest.raises(NotImplementedError, match="no model"):
            launch(kernel, 1, 32, xp.zeros(1))


@pytest.mark.parametrize(
    ("i", "j", "place"),
    [(4, 0, "byte 32 of `target`"), (0, 4, "byte 32 of `source`"), (0, -5, "byte -8 of `source`")],
)
def test_access_out_of_bounds(i, j, place):
    memory = xp.arange(100.0)
    target, source = memory[10:14], memory[50:54]
    with pytest.raises(KernelError, match=f"out-of-bounds access at {place}"):
        launch(copy_at, 1, 1, target, i, source, j)
    assert memory.tolist() == list(range(100))
    launch(copy_at, 1, 1, target, 3, source, 3)
    assert memory[13] == 53


def test_loops_atomics_and_shared_arrays_are_checked_too():
    @cuda.jit
    def clear(x, n):
        for i in range(n):
            x[i] = 0

    @cuda.jit
    def bump(x, i):
        cuda.atomic.add(x, i, 1)

    for kernel, args in [(clear, [65]), (bump, [64]), (swap, [64, 2])]:
        with pytest.raises(KernelError, match="out-of-bounds"):
            launch(kernel, 1, 64, xp.zeros(64), *args)


def make_staged_copy(alignment):
    @cuda.jit
    def staged_copy(target, source, j):
        stage = cuda.shared.array(4, int32, alignment=alignment)
        ptx.copy_four(stage, 0, source, j)
        cuda.syncthreads()
        ptx.copy_four(target, 0, stage, 0)

    return staged_copy


def test_vector_access():
    target, source = xp.empty(4, xp.int32), xp.arange(10, dtype=xp.int32)
    aligned = make_staged_copy(16)
    launch(aligned, 1, 1, target, source, 4)
    assert target.tolist() == [4, 5, 6, 7]
    with pytest.raises(KernelError, match="misaligned access at byte 8 of `source`"):
        launch(aligned, 1, 1, target, source, 2)
    with pytest.raises(KernelError, match="out-of-bounds"):
        launch(aligned, 1, 1, target, source, 8)
    with pytest.raises(KernelError, match="misaligned access at byte 0 of a shared array"):
        launch(make_staged_copy(None), 1, 1, target, source, 4)


@cuda.jit
def products_and_sums(x, out):
    out[0] = x[0] * x[1] + x[2]
    out[1] = x[2] + x[1] * x[0]
    out[2] = x[0] * x[1] - x[3]
    out[3] = x[3] - x[0] * x[1]
    out[4] = x[0] * x[1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_product_and_its_sum_round_once(dtype):
    eps = np.finfo(dtype).eps
    out = xp.empty(5, dtype)
    launch(products_and_sums, 1, 1, xp.asarray(np.array([1 + eps, 1 - eps, -1, 1], dtype)), out)
    assert out.tolist() == [-(eps**2), -(eps**2), -(eps**2), eps**2, 1]
