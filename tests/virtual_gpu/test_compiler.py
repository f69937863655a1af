import pytest
from numba import float32

from cuprep_kernels.runtime.gpu import import_cuda
from tests.virtual_gpu import availability
from tests.virtual_gpu.compiler import CHIPS, chips_for, compile_kernel

availability.require()
cuda = import_cuda()

VECTOR = (float32[::1],)


def make_mirror(length):
    @cuda.jit
    def mirror(x):
        stage = cuda.shared.array(length, float32)
        stage[cuda.threadIdx.x] = x[cuda.threadIdx.x]
        cuda.syncthreads()
        x[cuda.threadIdx.x] = stage[x.size - 1 - cuda.threadIdx.x] * float32(2)

    return mirror


def test_a_clean_kernel_has_no_problems():
    kernel = make_mirror(64)
    assert chips_for(kernel, VECTOR) == CHIPS
    for chip in CHIPS:
        report = compile_kernel(kernel, VECTOR, chip)
        assert f".target sm_{chip}" in report.ptx
        assert report.registers > 0
        assert report.shared_bytes == 256
        assert report.problems() == []


def test_too_much_shared_memory():
    report = compile_kernel(make_mirror(13_000), VECTOR, 90)
    assert report.problems() == ["uses 52000 bytes of static shared memory"]


def test_a_python_float_brings_in_float64():
    @cuda.jit
    def tenth(x):
        x[0] *= 0.1

    report = compile_kernel(tenth, VECTOR, 80)
    assert "float64" in report.problems()[0]
    assert report.problems(allow_f64=True) == []


def test_an_array_indexed_at_run_time_needs_local_memory():
    @cuda.jit
    def pick(x):
        mine = cuda.local.array(64, float32)
        for i in range(x.size):
            mine[i] = x[i]
        x[0] = mine[cuda.threadIdx.x]

    report = compile_kernel(pick, VECTOR, 80)
    assert report.problems() == ["uses 256 bytes of local memory"]
    assert report.problems(allow_local=True) == []


@pytest.mark.parametrize(("limit", "spills"), [(24, True), (128, False)])
def test_spills(limit, spills):
    @cuda.jit(max_registers=limit)
    def powers(x):
        totals = cuda.local.array(32, float32)
        for k in range(32):
            totals[k] = x[k + cuda.threadIdx.x]
        for i in range(cuda.threadIdx.x, x.size, 32):
            power = x[i]
            for k in range(32):
                totals[k] += power
                power *= x[i]
        for k in range(32):
            x[k] = totals[k]

    assert any("spills" in p for p in compile_kernel(powers, VECTOR, 80).problems()) == spills


def test_nvvm_fuses_a_product_with_its_sum_as_the_emulator_assumes():
    @cuda.jit
    def line(x):
        x[0] = x[1] * x[2] + x[3]

    assert "fma.rn.f32" in compile_kernel(line, VECTOR, 80).ptx
