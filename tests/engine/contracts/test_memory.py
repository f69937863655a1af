"""Tables larger than `memory_limit` or than the GPU, and a GPU that runs out of memory."""

import operator
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from cuprep_kernels.repeats import streamed
from cuprep_kernels.runtime import gpu, placement, transfer
from cuprep_kernels.runtime.chunks import fold_rows, reduce_rows
from cuprep_kernels.runtime.matrix import Matrix
from tests.engine.public_names import SCALERS, each_name

LIMIT = 10**6
# The names that stream, and the bytes that each may hold for a row, beyond the limit.
ROW_BYTES = dict.fromkeys([*SCALERS, "SimpleImputer", "KBinsDiscretizer", "covariance", "PCA"], 0)
ROW_BYTES |= {
    "sample": 8,
    "GroupImputer": 16,
    "LinearDiscriminantAnalysis": 16,
    "describe": 24,
    "duplicated": 24,
    "KMeans": 32,
}
# Scratch that no limit shrinks, and that does not grow with the rows: for 32 columns.
SCRATCH = {
    "RobustScaler": 2 * 10**6,
    "KBinsDiscretizer": 2 * 10**6,
    "LinearDiscriminantAnalysis": 4 * 10**6,
    "KMeans": 8 * 10**6,
}
streaming = each_name(lambda entry: entry.name in ROW_BYTES)


def wide(entry, rng, n_rows, n_columns=32):
    """So that a copy of the table is much more than a few numbers for each row."""
    parts = [entry.data(rng, n_rows) for _ in range(n_columns // 4)]
    return np.hstack([X for X, _ in parts]), parts[0][1]


def peak_of(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@streaming
@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("i4", "F")])
def test_a_memory_map_is_read_within_the_limit(rng, tmp_path, entry, dtype, order):
    X, y = wide(entry, rng, 100_000 if entry.name in SCRATCH else 40_000)
    np.save(tmp_path / "X.npy", X.astype(dtype, order))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    allowed = LIMIT + SCRATCH.get(entry.name, 0) + ROW_BYTES[entry.name] * len(X)
    with cuprep.config_context(backend="cpu", memory_limit=LIMIT, n_threads=2):
        expected = entry.run(np.array(mapped), y)  # compiles, too
        result, peak = peak_of(lambda: entry.run(mapped, y))
        assert peak - result.nbytes <= allowed
        if entry.make:
            assert peak_of(lambda: entry.make().fit(mapped, y))[1] <= allowed
    assert_allclose(result, expected, rtol=1e-9, atol=1e-9)


@streaming
def test_a_host_table_larger_than_the_gpu_streams_through_it(virtual_gpu, rng, entry):
    shapes = {"RobustScaler": (16_000, 8), "KMeans": (50_000, 32), "covariance": (1500, 32)}
    X, y = wide(entry, rng, *shapes.get(entry.name, (4000, 32)))  # the scratch must fit
    with cuprep.config_context(backend="cpu"):
        expected = entry.run(X, y)
    virtual_gpu.limit_memory(X.nbytes // 2)
    assert_allclose(entry.run(X, y), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("first_hashes_collide", [False, True])
def test_repeated_rows_are_found_across_chunks(virtual_gpu, rng, monkeypatch, first_hashes_collide):
    def salts(parts, attempt):
        """With one salt for all columns, rows of the same cells in any order collide."""
        return [each * int(attempt > 0) for each in real(parts, attempt)]

    real = streamed.salts_for
    if first_hashes_collide:
        monkeypatch.setattr(streamed, "salts_for", salts)
    X = rng.choice([0.0, -0.0, 1.0, np.nan], (40, 32))[rng.integers(40, size=2000)]
    with cuprep.config_context(backend="cpu"):
        expected = cuprep.duplicated(X)
    virtual_gpu.limit_memory(X.nbytes // 3)
    assert_array_equal(cuprep.duplicated(X), expected)
    assert expected.sum() == 1960


def column_sums(X, merge=operator.iadd):
    """Of twice X, by way of a copy of each chunk."""
    return reduce_rows(lambda chunk: (chunk.data * 2).sum(axis=0), merge, X).get()


@pytest.fixture
def cells():
    return np.arange(3000.0).reshape(1000, 3)


@pytest.mark.parametrize("where", ["host", "device"])
def test_chunks_shrink_until_they_fit(virtual_gpu, cells, where):
    heap = virtual_gpu.limit_memory(2000 + cells.nbytes * (where == "device"))
    data = virtual_gpu.put(cells) if where == "device" else cells
    with placement.placed(Matrix.of(data)) as X:
        assert_array_equal(column_sums(X), 2 * cells.sum(axis=0))
    assert heap.refusals > 1


def test_finished_chunks_are_not_run_again(virtual_gpu, cells):
    def task(rows, chunk):
        if rows.stop > 500 and chunk.n_rows > 30:
            raise virtual_gpu.xp.cuda.memory.OutOfMemoryError(1, 1, 1)
        seen.extend(range(rows.start, rows.stop))

    seen = []
    fold_rows(task, lambda *_: None, Matrix.of(virtual_gpu.put(cells)), tiled=False)
    assert seen == list(range(1000))


def test_a_merge_that_fails_halfway_counts_no_row_twice(virtual_gpu, cells):
    def merge(a, b):
        a += b
        if failures and failures.pop():
            raise virtual_gpu.xp.cuda.memory.OutOfMemoryError(1, 1, 1)
        return a

    failures = [True, False, True, False]
    with cuprep.config_context(memory_limit=10_000), placement.placed(Matrix.of(cells)) as X:
        assert_array_equal(column_sums(X, merge), 2 * cells.sum(axis=0))
    assert not failures


def test_an_upload_needs_little_room_beside_its_result(virtual_gpu, cells):
    heap = virtual_gpu.limit_memory(cells.nbytes + 1000)
    assert_array_equal(transfer.upload(Matrix.of(cells)).get(), cells)
    assert heap.refusals


def test_a_table_streams_if_its_room_is_taken_before_the_upload(virtual_gpu, cells, monkeypatch):
    monkeypatch.setattr(placement, "fits_on_gpu", lambda n_bytes: True)
    virtual_gpu.limit_memory(cells.nbytes // 2)
    assert_allclose(cuprep.StandardScaler().fit(cells).mean_, cells.mean(axis=0))


def test_a_gpu_with_no_room_for_one_row_says_so(virtual_gpu, cells):
    heap, scaler = virtual_gpu.limit_memory(40), cuprep.StandardScaler()
    with pytest.raises(MemoryError, match="even one row at a time"):
        scaler.fit(cells)
    assert not hasattr(scaler, "mean_")
    heap.limit = 10**6
    assert_allclose(scaler.fit(cells).mean_, cells.mean(axis=0))


def test_free_memory_follows_the_limit_of_the_pool(virtual_gpu):
    virtual_gpu.limit_memory(1000)
    view = virtual_gpu.xp.zeros(100)[:2]
    assert gpu.current().free_bytes == 200
    del view
    assert gpu.current().free_bytes == 1000
