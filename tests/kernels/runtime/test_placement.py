"""The choice of back end, and the traffic that follows from it."""

import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from cuprep.base.work import load_of
from cuprep_kernels.runtime import gpu, hardware, placement, transfer
from cuprep_kernels.runtime.arrays import spans
from cuprep_kernels.runtime.matrix import Matrix

HEAVY = 1e15


def chosen(X, work):
    with cuprep.config_context(backend="auto"), placement.placed(Matrix.of(X), work) as numbers:
        return numbers.backend


def test_auto_moves_host_data_only_for_heavy_work(virtual_gpu):
    X = np.ones((100, 3))
    assert [chosen(X, 1), chosen(X, HEAVY), chosen(virtual_gpu.put(X), 1)] == [
        "cpu",
        "cuda",
        "cuda",
    ]


# Bandwidth and float64 ratio, from the makers' data sheets.
CARDS = {"RTX 3060": (360e9, 64), "RTX 4090": (1008e9, 64), "H100": (3350e9, 2)}
FILL_AND_PROJECT = [cuprep.SimpleImputer(strategy="median"), cuprep.StandardScaler(), cuprep.PCA(8)]
# The steps, their rows of 32 columns and type, the card, and the choice for 2, 16 and 32 threads.
CHOICES = [
    ([cuprep.StandardScaler()], 10**7, "f4", "H100", "cpu cpu cpu"),
    ([cuprep.StandardScaler()], 10**7, "f4", "RTX 4090", "cpu cpu cpu"),
    ([cuprep.RobustScaler()], 10**7, "f4", "RTX 4090", "cuda cpu cpu"),
    (FILL_AND_PROJECT, 10**4, "f4", "H100", "cpu cpu cpu"),
    (FILL_AND_PROJECT, 10**7, "f4", "RTX 4090", "cuda cpu cpu"),
    ([cuprep.EntropyDiscretizer()], 10**7, "f4", "RTX 4090", "cuda cuda cpu"),
    ([cuprep.EntropyDiscretizer()], 10**7, "f4", "H100", "cuda cuda cuda"),
    ([cuprep.EntropyDiscretizer()], 10**7, "f8", "RTX 4090", "cuda cpu cpu"),
    ([cuprep.EntropyDiscretizer()], 10**7, "f8", "H100", "cuda cuda cuda"),
    ([cuprep.KMeans(8)], 10**7, "f4", "RTX 4090", "cuda cuda cuda"),
    ([cuprep.AutoPreprocessor()], 10**7, "f4", "RTX 4090", "cuda cpu cpu"),
    ([cuprep.LocalOutlierFactor()], 10**5, "f4", "RTX 3060", "cuda cuda cuda"),
    ([cuprep.OutlierRemover()], 10**5, "f4", "RTX 4090", "cuda cuda cuda"),
    ([cuprep.SMOTE()], 10**6, "f4", "RTX 4090", "cuda cuda cuda"),
    ([cuprep.EntropyDiscretizer(columns=[0])], 10**7, "f4", "H100", "cpu cpu cpu"),
    ([cuprep.ForestSelector()], 10**7, "f4", "H100", "cpu cpu cpu"),
]


def report_figures(virtual_gpu, monkeypatch, bandwidth, ratio):
    device = virtual_gpu.xp.cuda.Device
    figures = {
        "GlobalMemoryBusWidth": 400,
        "MemoryClockRate": int(bandwidth / 100_000),
        "SingleToDoublePrecisionPerfRatio": ratio,
    }
    monkeypatch.setattr(device, "attributes", device.attributes | figures)


def choice(load, monkeypatch, n_threads, n_cores):
    monkeypatch.setattr(placement, "physical_cores", lambda: n_cores)
    with cuprep.config_context(backend="auto", n_threads=n_threads):
        return placement.choose_backend(load, is_on_gpu=False)[0]


@pytest.mark.parametrize(("steps", "n_rows", "dtype", "card", "expected"), CHOICES, ids=str)
def test_the_choices_for_a_fit(virtual_gpu, monkeypatch, steps, n_rows, dtype, card, expected):
    report_figures(virtual_gpu, monkeypatch, *CARDS[card])
    assert hardware.card_figures() == CARDS[card]
    load = load_of([(step, True) for step in steps], (n_rows, 32), np.dtype(dtype).itemsize)
    assert [choice(load, monkeypatch, n, n) for n in (2, 16, 32)] == expected.split()


def test_threads_beyond_the_cores_passes_and_trips_all_count(virtual_gpu, monkeypatch):
    load = placement.Load(10**9, 800)
    assert [choice(load, monkeypatch, 32, n_cores) for n_cores in (32, 16)] == ["cpu", "cuda"]
    assert choice(load._replace(n_passes=20), monkeypatch, 32, 32) == "cuda"
    assert choice(load._replace(n_trips=2), monkeypatch, 16, 16) == "cpu"


def test_two_threads_of_a_core_count_once(monkeypatch, tmp_path):
    for number, siblings in enumerate(["0,2", "1,3", "0,2", "1,3"]):
        (folder := tmp_path / f"cpu{number}/topology").mkdir(parents=True)
        (folder / "thread_siblings_list").write_text(siblings)
    monkeypatch.setattr(hardware, "_CPUS", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1, 2}, raising=False)
    assert hardware.physical_cores.__wrapped__() == 2


def test_a_lone_step_goes_by_its_whole_work(virtual_gpu, rng, monkeypatch):
    monkeypatch.setattr(placement, "_pays_to_move", lambda load, _: load.work > 1000)
    monkeypatch.setattr(cuprep.StandardScaler, "_cell_work", (2000, 1))
    X, step = rng.normal(size=(2**12, 4)), cuprep.StandardScaler()
    for method, expected in (step.fit, "cuda"), (step.transform, "cpu"):
        with cuprep.config_context(backend="auto"), cuprep.trace() as calls:
            method(X)
        assert {call.backend for call in calls} == {expected}


def test_light_work_never_starts_cuda(monkeypatch):
    monkeypatch.setattr(gpu, "probe", lambda: pytest.fail("looked for a GPU"))
    assert chosen(np.ones((100, 3)), 1) == "cpu"


def test_no_driver_is_silent_unless_cuda_was_asked_for(monkeypatch):
    monkeypatch.setattr(gpu, "_found", gpu.NoGpu("no NVIDIA driver is installed"))
    assert chosen(np.ones((9, 3)), HEAVY) == "cpu"
    with (
        cuprep.config_context(backend="cuda"),
        pytest.raises(RuntimeError, match="no NVIDIA driver"),
    ):
        cuprep.covariance(np.eye(3))


def test_a_driver_without_cupy_is_mentioned_once(monkeypatch):
    monkeypatch.setattr(gpu, "_found", None)
    monkeypatch.setattr("ctypes.CDLL", lambda name: None)
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.warns(RuntimeWarning, match="pip install") as caught:
        assert [chosen(np.ones((9, 3)), HEAVY) for _ in range(2)] == ["cpu", "cpu"]
    assert len(caught) == 1


def test_a_child_forked_after_cuda_started_uses_the_cpu(virtual_gpu):
    gpu._disown_after_fork()
    assert chosen(np.ones((9, 3)), HEAVY) == "cpu"


@pytest.mark.parametrize("estimator", [cuprep.StandardScaler(), cuprep.PCA(2)], ids=str)
def test_one_call_uploads_once_and_gpu_data_stays(virtual_gpu, rng, estimator):
    X = rng.normal(size=(5000, 4))
    estimator.fit_transform(X)
    assert X.nbytes <= virtual_gpu.counts.upload_bytes < 1.1 * X.nbytes
    on_gpu = virtual_gpu.put(X)
    virtual_gpu.counts.reset()
    estimator.fit_transform(on_gpu)
    assert virtual_gpu.counts.upload_bytes + virtual_gpu.counts.download_bytes < 1000


def test_gpu_data_comes_back_to_the_gpu_from_the_cpu_back_end(virtual_gpu):
    with cuprep.config_context(backend="cpu"), cuprep.trace() as calls:
        result = cuprep.StandardScaler().fit_transform(virtual_gpu.put(np.eye(2)))
    assert {call.backend for call in calls} == {"cpu"}
    assert result.get().tolist() == [[1, -1], [-1, 1]]


def test_host_data_larger_than_the_gpu_streams_through_it(virtual_gpu, rng, monkeypatch):
    monkeypatch.setattr("cuprep_kernels.runtime.memory._ALWAYS_FITS", 0)
    monkeypatch.setattr(placement, "upload", lambda X: pytest.fail("uploaded all of it"))
    virtual_gpu.set_free_memory(100_000)
    X = rng.normal(size=(9000, 4))
    assert_allclose(
        cuprep.StandardScaler().fit_transform(X), (X - X.mean(0)) / X.std(0), atol=1e-12
    )


def test_the_next_piece_is_copied_beside_the_work_on_this_one(virtual_gpu, monkeypatch):
    cuda, log = virtual_gpu.xp.cuda, []
    copy, record = virtual_gpu.xp.ndarray.set, cuda.Stream.record

    def name(stream):
        return "work" if stream is cuda.get_current_stream() else "copies"

    def logged_copy(array, values, stream):
        log.append(f"{name(stream)}: send {values.item():g}")
        copy(array, values, stream)

    def logged_record(stream):
        event = record(stream)
        event.after = next((x for x in reversed(log) if x.startswith(name(stream))), "nothing")
        return event

    monkeypatch.setattr(virtual_gpu.xp.ndarray, "set", logged_copy)
    monkeypatch.setattr(cuda.Stream, "record", logged_record)
    monkeypatch.setattr(
        cuda.Stream, "wait_event", lambda s, e: log.append(f"({name(s)} waits for {e.after})")
    )
    for piece in transfer.stream(Matrix.of(np.arange(3.0)[:, None]), spans(3, 1)):
        log.append(f"work: use {piece.item():g}")
    assert log == [
        "(copies waits for nothing)",
        "copies: send 0",
        "(copies waits for nothing)",
        "copies: send 1",
        "(work waits for copies: send 0)",
        "work: use 0",
        "(copies waits for work: use 0)",
        "copies: send 2",
        "(work waits for copies: send 1)",
        "work: use 1",
        "(work waits for copies: send 2)",
        "work: use 2",
    ]


def test_a_fits_text_tables_are_uploaded_once(virtual_gpu):
    X = pd.DataFrame({"word": [f"word {k}" for k in range(500)]}, dtype="string[pyarrow]")
    encoder = cuprep.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(X[1:])
    uploaded = []
    for _ in range(2):
        virtual_gpu.counts.reset()
        assert encoder.transform(X[:2])["word"].tolist() == [-1, 0]
        uploaded.append(virtual_gpu.counts.upload_bytes)
    assert uploaded[0] > 10_000 > 200 > uploaded[1]
    assert encoder.set_params(unknown_value=-2).transform(X[:2])["word"].tolist() == [-2, 0]


@pytest.mark.parametrize("order", ["C", "F"])
def test_staged_copies_keep_values_and_layout(backend, rng, monkeypatch, order):
    monkeypatch.setattr(transfer, "STAGE_BYTES", 2**16)
    monkeypatch.setattr(transfer, "_TASK_BYTES", 2**13)
    X = np.asarray(rng.normal(size=(30_001, 5)), order=order)
    with placement.placed(Matrix.of(X)) as numbers:
        back = transfer.to_host(numbers.data)
    assert_array_equal(back, X)
    assert back.flags[order]
