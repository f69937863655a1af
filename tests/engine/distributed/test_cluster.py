"""Every name that Dask's workers share, on processes that these tests start on loopback."""

import os
import signal
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import cuprep
from cuprep_kernels.neighbors import blocks
from tests.engine.catalogue import CATALOGUE
from tests.engine.distributed.partitioned import (
    LAZY_PAIRS,
    each_collection,
    in_memory,
    mixed,
    partitioned,
)
from tests.engine.public_names import OTHER_CALLS, PUBLIC, Name

ENTRIES = {name: Name(name, run, nominal=True) for name, run in OTHER_CALLS.items()}
ENTRIES |= {entry.name: entry for entry in PUBLIC}
ENTRIES["chi2_test"] = Name("chi2_test", lambda X, y: cuprep.chi2_test(y, y).expected)
WITH_DASK = [name for name, entry in CATALOGUE.items() if "Dask" in entry.containers]
N_WORKERS = 2


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=N_WORKERS,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("workers"),
        env={"CUPREP_BACKEND": "cpu"},
    )
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture(autouse=True)
def _on_the_cluster(_one_task_at_a_time, client, monkeypatch):
    monkeypatch.setattr(blocks, "LEAST_ROWS", 1)  # so that blocks travel
    """By name: a restarted worker is sent the settings, and a client cannot be pickled."""
    with dask.config.set(scheduler="distributed"), cuprep.config_context(backend="cpu"):
        yield


def assert_same(result, expected):
    (result,) = dask.compute(result)
    assert type(result) is type(expected)
    assert_allclose(np.asarray(result, float), np.asarray(expected, float), rtol=1e-9, atol=1e-9)


@each_collection
@pytest.mark.parametrize("name", WITH_DASK)
def test_results_equal_those_in_memory(rng, name, collection):
    entry = ENTRIES[name]
    X, y = (in_memory(collection, data) for data in entry.data(rng))
    expected = entry.run(X, y)  # first, so that the workers find the kernels compiled
    assert_same(entry.run(partitioned(X), partitioned(y)), expected)


def test_equal_cells_meet_whichever_process_hashes_them():
    X = mixed()
    assert cuprep.drop_duplicates(partitioned(X)).compute().equals(cuprep.drop_duplicates(X))


def fatal_once(X, folder, reading):
    """`X`, where the worker that reads one partition for the `reading`-th time is killed."""
    tester = os.getpid()

    def read(part, block_id):
        if block_id[0] == 5:
            n_earlier = len(list(Path(folder).iterdir()))
            Path(folder, f"{n_earlier + 1}-{os.getpid()}").touch()
            if n_earlier + 1 == reading and os.getpid() != tester:
                os.kill(os.getpid(), signal.SIGKILL)
        return part

    return da.map_blocks(read, partitioned(X), meta=X[:0])


@pytest.mark.parametrize(
    ("name", "reading"), [("PCA", 1), ("RobustScaler", 2), ("AutoPreprocessor", 3), ("Pipeline", 2)]
)
def test_a_fit_outlives_a_worker(client, rng, tmp_path, name, reading):
    X, _ = ENTRIES[name].data(rng)
    client.wait_for_workers(N_WORKERS, timeout=60)
    workers = set(client.run(os.getpid).values())
    fitted = ENTRIES[name].make().fit(fatal_once(X, tmp_path, reading))
    readers = dict(map(int, path.name.split("-")) for path in tmp_path.iterdir())
    assert readers[reading] in workers
    assert readers[reading + 1] != readers[reading]
    assert_same(fitted.transform(partitioned(X)), ENTRIES[name].make().fit_transform(X))
    client.wait_for_workers(N_WORKERS, timeout=60)  # a cluster cannot close while one restarts


def test_a_workers_error_reaches_the_caller_and_leaves_the_fit(rng):
    X = rng.normal(size=(50, 3))
    pca = cuprep.PCA(2).fit(X)
    expected, bad = pca.transform(X), X.copy()
    bad[40, 2] = np.inf
    with pytest.raises(ValueError, match="column 2 has infinite"):
        pca.fit(partitioned(bad))
    assert_same(pca.transform(partitioned(X)), expected)


@pytest.mark.parametrize("name", LAZY_PAIRS)
def test_a_frame_is_computed_straight_after_the_array_that_goes_with_it(rng, name):
    X, y = ENTRIES["SMOTE"].data(rng)
    y = in_memory("frame", y)
    results = LAZY_PAIRS[name](partitioned(X), partitioned(y))
    for result, expected in zip(results, LAZY_PAIRS[name](X, y), strict=True):
        assert_same(result, expected)
