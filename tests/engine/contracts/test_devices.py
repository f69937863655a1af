"""Every public name, with two GPUs, with an old one, and with a CuPy that is unfit."""

import pickle
import sys
from dataclasses import replace
from types import SimpleNamespace

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from cuprep.cli.check import NO_GPU, run_check
from cuprep_kernels.runtime import gpu, placement
from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.matrix import Matrix
from tests.engine.public_names import OTHER_CALLS, PUBLIC, Name, each_name

ENTRIES = [*PUBLIC, *(Name(name, run, nominal=True) for name, run in OTHER_CALLS.items())]
every_call = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)


def on_second(backend, *arrays):
    with backend.xp.cuda.Device(1):
        return [backend.put(array) for array in arrays]


def on_cpu(entry, X, y):
    with cuprep.config_context(backend="cpu"):
        return entry.run(X, y)


@pytest.fixture
def launched_on(virtual_gpu, monkeypatch):
    """The set of the cards that kernels ran on."""
    cards = set()

    def launch(*arguments):
        cards.add(virtual_gpu.xp.cuda.Device().id)
        virtual_gpu.launch(*arguments)

    monkeypatch.setattr(gpu, "_found", gpu.Gpu(virtual_gpu.xp, launch))
    return cards


@pytest.fixture
def heavy_work(virtual_gpu, monkeypatch):
    """The back end is "auto", and any work is worth the transfer."""
    monkeypatch.setattr(placement, "_pays_to_move", lambda load, card: True)
    placement._warn_once.cache_clear()
    with cuprep.config_context(backend="auto"):
        yield


@every_call
def test_work_and_results_stay_on_the_card_of_the_data(virtual_gpu, launched_on, rng, entry):
    X, y = entry.data(rng)
    if entry.name == "NearestNeighbors":  # with no X, its queries are its copy on the host
        entry = replace(entry, run=entry.transformed)
    result = entry.run(*on_second(virtual_gpu, X, y))
    assert launched_on <= {1}
    assert isinstance(result, np.ndarray) or result.device.id == 1
    assert virtual_gpu.xp.cuda.Device().id == 0
    assert_allclose(virtual_gpu.get(result), on_cpu(entry, X, y), rtol=1e-9, atol=1e-9)


@every_call
def test_host_data_goes_to_the_card_in_the_settings(launched_on, rng, entry):
    X, y = entry.data(rng)
    with cuprep.config_context(device=1):
        result = entry.run(X, y)
    assert launched_on <= {1}
    assert_allclose(result, on_cpu(entry, X, y), rtol=1e-9, atol=1e-9)


@each_name(lambda entry: entry.use)
def test_a_fit_on_one_card_serves_the_other(virtual_gpu, rng, entry):
    X, y = entry.data(rng)
    fitted = entry.make().fit(*on_second(virtual_gpu, X, y))
    first = entry.use(pickle.loads(pickle.dumps(fitted)), virtual_gpu.put(X))
    second = entry.use(fitted, *on_second(virtual_gpu, X))
    assert_array_equal(virtual_gpu.get(first), virtual_gpu.get(second))
    if entry.has_inverse:
        back = fitted.inverse_transform(second)
        assert_array_equal(virtual_gpu.get(back), virtual_gpu.get(fitted.inverse_transform(first)))


def test_a_sparse_matrix_is_read_on_its_card(virtual_gpu):
    (X,) = on_second(virtual_gpu, np.array([[5.0], [7.0], [5.0]]))
    encoder = cuprep.OneHotEncoder()
    back = encoder.inverse_transform(encoder.fit_transform(X))
    assert (back.device.id, back.tolist()) == (1, X.tolist())


def test_a_dask_task_runs_on_the_card_of_its_partition(virtual_gpu, launched_on):
    X = da.from_array(np.arange(8.0).reshape(4, 2), chunks=2)
    X = X.map_blocks(lambda part: on_second(virtual_gpu, part)[0], meta=X._meta)
    with dask.config.set(scheduler="synchronous"):
        assert cuprep.StandardScaler().fit(X).mean_.tolist() == [3, 4]
    assert launched_on == {1}


def test_arguments_on_two_cards_are_refused(virtual_gpu):
    X, (y,) = virtual_gpu.put(np.eye(2)), on_second(virtual_gpu, np.arange(2))
    with pytest.raises(ValueError, match="on GPUs 0 and 1"):
        cuprep.information_gain(X, y=y)


def test_the_launcher_refuses_data_on_another_card(virtual_gpu):
    (other,) = on_second(virtual_gpu, np.ones(2))
    with pytest.raises(ValueError, match="on GPU 0 was given data on GPU 1"):
        gpu.launch(None, 1, 1, virtual_gpu.put(np.ones(2)), (3, other))


def test_a_public_function_pickles_as_itself():
    assert pickle.loads(pickle.dumps(cuprep.covariance)) is cuprep.covariance


@every_call
def test_auto_keeps_off_a_card_that_is_too_old(virtual_gpu, heavy_work, rng, entry):
    virtual_gpu.set_compute_capability(70)
    X, y = entry.data(rng)
    expected = on_cpu(entry, X, y)
    assert_array_equal(entry.run(X, y), expected)
    assert virtual_gpu.counts.uploads == 0
    result = entry.run(virtual_gpu.put(X), virtual_gpu.put(y))
    assert_allclose(virtual_gpu.get(result), expected, rtol=1e-9, atol=1e-9)


def test_each_card_is_judged_by_itself(virtual_gpu, launched_on, heavy_work):
    virtual_gpu.set_compute_capability(70, second=75)
    with cuprep.config_context(device=1):
        assert cuprep.StandardScaler().fit(np.eye(2)).mean_.tolist() == [0.5, 0.5]
    assert launched_on == {1}


def test_an_old_card_runs_the_plain_form_and_says_why(virtual_gpu, launched_on, capsys):
    virtual_gpu.set_compute_capability(61)
    with cuprep.trace() as calls:
        result = cuprep.covariance(virtual_gpu.put(np.eye(3)))
    assert np.allclose(result.get(), np.cov(np.eye(3)))
    assert {(call.backend, call.form) for call in calls} == {("cuda", "cupy")}
    assert launched_on == set()
    cuprep.show_config()
    assert "GPU 0 is sm_61, and the kernels need sm_75 or later" in capsys.readouterr().out


def test_an_old_card_under_cuda_13_is_named_where_a_gpu_is_asked_for(
    virtual_gpu, capsys, monkeypatch
):
    virtual_gpu.set_compute_capability(61)
    monkeypatch.setattr("tests.virtual_gpu.cards.cuda_version", 13000)
    reason = "GPU 0 is sm_61, for which CUDA 13 does not compile"
    with pytest.raises(RuntimeError, match=reason):
        cuprep.covariance(np.eye(3))
    cuprep.show_config()
    assert run_check() == NO_GPU
    assert capsys.readouterr().out.count(reason) == 2


def test_cupys_tf32_products_are_never_used(virtual_gpu, launched_on, heavy_work, monkeypatch):
    X = np.eye(3, dtype=np.float32)
    monkeypatch.setenv("CUPY_TF32", "1")
    with pytest.warns(RuntimeWarning, match="runs on the CPU, because CUPY_TF32 is set"):
        cuprep.covariance(virtual_gpu.put(X))
    with cuprep.config_context(backend="cuda"), pytest.raises(RuntimeError, match="CUPY_TF32"):
        cuprep.covariance(X)
    assert launched_on == set()
    monkeypatch.setenv("CUPY_TF32", "0")
    cuprep.covariance(X)
    assert launched_on == {0}


@pytest.mark.parametrize(("version", "is_used"), [("14.0.1", False), ("14.2.0", True)])
def test_a_cupy_whose_sort_can_be_corrupt_is_not_used(virtual_gpu, monkeypatch, version, is_used):
    monkeypatch.setattr("ctypes.CDLL", lambda name: None)
    cupy = SimpleNamespace(__version__=version, cuda=virtual_gpu.xp.cuda)
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    found = gpu._connect()
    assert isinstance(found, gpu.Gpu) == is_used
    assert is_used or found.reason.startswith("CuPy 14.0.1 is older than 14.2")


def test_a_missing_cusparse_is_named(virtual_gpu, monkeypatch, capsys):
    cuprep.show_config()
    assert "cuSPARSE loads" in capsys.readouterr().out
    monkeypatch.setitem(sys.modules, "tests.virtual_gpu.strict_cupyx.cusparse", None)
    cuprep.show_config()
    assert "need cuSPARSE, which does not load" in capsys.readouterr().out
    with pytest.raises(ImportError, match=r"need cuSPARSE.*pip install"):
        cuprep.OneHotEncoder().fit_transform(virtual_gpu.put(np.eye(2)))


def test_a_sort_that_runs_out_of_memory_is_tried_on_fewer_rows(virtual_gpu, rng):
    X = rng.normal(size=(4000, 1))
    numbers = Matrix.of(virtual_gpu.put(X))
    heap = virtual_gpu.limit_memory(X.nbytes + X.nbytes // 2)
    assert reduce_rows(lambda c: float(c.xp.sort(c.data, axis=0)[-1, 0]), max, numbers) == X.max()
    assert heap.refusals


def test_a_reservoir_is_read_and_saved_on_the_card_of_its_rows(virtual_gpu):
    X = np.arange(6.0).reshape(3, 2)
    reservoir = cuprep.ReservoirSampler(9).fit(*on_second(virtual_gpu, X))
    reservoir.partial_fit(virtual_gpu.put(X))
    assert reservoir.sample_.device.id == 1
    assert pickle.loads(pickle.dumps(reservoir)).sample_.tolist() == 2 * X.tolist()
