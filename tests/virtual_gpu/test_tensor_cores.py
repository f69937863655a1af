import functools

import numpy as np
import pytest
from numba import float32, uint32

from cuprep_kernels.runtime.gpu import import_cuda
from tests.virtual_gpu import availability, cards, compiler, ptx
from tests.virtual_gpu import strict_cupy as xp
from tests.virtual_gpu.emulator import KernelError, launch

availability.require()
cuda = import_cuda()

F16, TF32 = ("m16n8k16", "f16"), ("m16n8k8", "tf32")


@functools.cache
def make_product(*instruction):
    mma = ptx.make_mma(*instruction)

    @cuda.jit
    def product(a, b, c):
        """`c += a @ b.T`, where `a` and `b` are viewed as 32-bit registers."""
        g, t = cuda.laneid // 4, cuda.laneid % 4
        j = 2 * t
        c[g, j], c[g, j + 1], c[g + 8, j], c[g + 8, j + 1] = mma(
            (a[g, t], a[g + 8, t], a[g, t + 4], a[g + 8, t + 4]),
            (b[g, t], b[g, t + 4]),
            (c[g, j], c[g, j + 1], c[g + 8, j], c[g + 8, j + 1]),
        )

    return product


def multiply(kernel, a, b, c, lanes=32):
    out = xp.asarray(c, xp.float32)
    launch(kernel, 1, lanes, xp.asarray(a.view("u4")), xp.asarray(b.view("u4")), out)
    return out.get()


@pytest.mark.parametrize("side_effect", [False, True])
def test_float16_product(rng, side_effect):
    a, b = rng.normal(size=(16, 16)).astype("f2"), rng.normal(size=(8, 16)).astype("f2")
    c = rng.normal(size=(16, 8)).astype("f4")
    found = multiply(make_product(*F16, side_effect), a, b, c)
    np.testing.assert_allclose(found, c + a.astype(float) @ b.T, rtol=2**-23)


def test_tf32_product_ignores_the_low_bits(rng):
    a, b, c = (rng.normal(size=(rows, 8)).astype("f4") for rows in (16, 8, 16))
    short_a, short_b = ((x.view("u4") >> 13 << 13).view("f4").astype(float) for x in (a, b))
    found = multiply(make_product(*TF32), a, b, c)
    np.testing.assert_allclose(found, c + short_a @ short_b.T, rtol=2**-23)


def test_products_need_a_whole_warp_and_a_recent_chip(monkeypatch):
    operands = [np.ones((rows, 8), "f4") for rows in (16, 8, 16)]
    with pytest.raises(KernelError, match="deadlock"):
        multiply(make_product(*TF32), *operands, lanes=31)
    monkeypatch.setattr(cards, "capabilities", ("75", "75"))
    with pytest.raises(KernelError, match="needs tensor cores"):
        multiply(make_product(*TF32), *operands)


@pytest.mark.parametrize("instruction", [F16, TF32])
def test_products_compile_where_there_are_tensor_cores(instruction):
    kernel, argtypes = make_product(*instruction), (uint32[:, ::1], uint32[:, ::1], float32[:, ::1])
    assert compiler.chips_for(kernel, argtypes) == (80, 90, 120)
    assert instruction[0] in compiler.compile_kernel(kernel, argtypes, 80).ptx


@cuda.jit
def convert(x, halves, tf32):
    for i in range(x.size):
        halves[i] = ptx.to_halves(x[i], float32(1))
        tf32[i] = ptx.to_tf32(x[i])


def converted(x):
    halves, tf32 = xp.empty(len(x), xp.uint32), xp.empty(len(x), xp.uint32)
    launch(convert, 1, 1, xp.asarray(x, xp.float32), halves, tf32)
    return halves.get().view("f2").reshape(-1, 2), tf32.get().view("f4")


def test_conversion_to_float16_rounds_as_numpy_does(rng):
    edges = [0, np.inf, np.nan, 65519.9, 65520, 2**-25, 3 * 2**-25, 1 + 2**-11, 1 + 3 * 2**-11]
    x = np.r_[edges, rng.normal(size=2000) * 2.0 ** rng.integers(-28, 18, 2000)].astype("f4")
    halves, _ = converted(x)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(halves, np.c_[np.ones_like(x), x.astype("f2")])


def test_conversion_to_tf32_rounds_ties_away_from_zero():
    _, tf32 = converted([1 + 2**-12, 1 + 2**-11, -1 - 2**-11, np.inf, np.nan])
    np.testing.assert_array_equal(tf32, [1, 1 + 2**-10, -1 - 2**-10, np.inf, np.nan])
