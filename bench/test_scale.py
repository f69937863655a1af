"""A Parquet table that is larger than the workers' memory, from disk to disk."""

import importlib.util
import math
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

import cuprep
from bench.harness.libraries import pd
from bench.harness.machines import N_THREADS
from bench.harness.records import Case, Result
from bench.harness.targets import Faster

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

TABLE_BYTES, FILE_BYTES, WORKER_BYTES = 6e9, 64e6, 10**9
N_COLUMNS, N_COMPONENTS = 32, 8
NAMES = [f"x{j}" for j in range(N_COLUMNS)]
SCORES = [f"pca{j}" for j in range(N_COMPONENTS)]


def with_cuprep(source, destination):
    scaled = cuprep.StandardScaler().fit_transform(dd.read_parquet(source))
    cuprep.PCA(N_COMPONENTS).fit_transform(scaled).to_parquet(destination)


def with_dask_ml(source, destination):
    """Its `PCA` gathers the table in one task, which no worker survives.

    The scaled columns are centred already, so its `TruncatedSVD` gives the same answer.
    """
    from dask_ml.decomposition import TruncatedSVD
    from dask_ml.preprocessing import StandardScaler

    scaled = StandardScaler().fit_transform(dd.read_parquet(source).to_dask_array(lengths=True))
    scores = TruncatedSVD(N_COMPONENTS).fit(scaled).transform(scaled)
    dd.from_dask_array(scores, SCORES).to_parquet(destination)


def write_table(folder, n_bytes, least_files=2):
    """Correlated float64 columns in different units. Gives their count, mean and covariance."""
    rng, n_files = np.random.default_rng(0), max(math.ceil(n_bytes / FILE_BYTES), least_files)
    rows = int(n_bytes / n_files / N_COLUMNS / 8)
    mixing = rng.normal(size=(N_COLUMNS, N_COLUMNS)) * np.geomspace(1, 0.01, N_COLUMNS)[:, None]
    mixing *= np.geomspace(8, 1, N_COLUMNS)
    totals, products = 0, 0
    folder.mkdir()
    for i in range(n_files):
        X = (mixing.T @ rng.random((N_COLUMNS, rows))).T
        totals, products = totals + X.sum(axis=0), products + X.T @ X
        frame = pd.DataFrame(X, columns=NAMES, copy=False)
        frame.to_parquet(folder / f"part.{i}.parquet", index=False, use_dictionary=False)
    mean = totals / (rows * n_files)
    return rows * n_files, mean, products / (rows * n_files) - np.outer(mean, mean)


def error_of(source, destination, n_rows, mean, covariance):
    """The largest in the first and last files. An axis may point either way."""
    scale = np.sqrt(covariance.diagonal())
    axes = np.linalg.eigh(covariance / np.outer(scale, scale))[1][:, ::-1][:, :N_COMPONENTS]
    given, found = dd.read_parquet(source), dd.read_parquet(destination)
    if len(found) != n_rows:
        return math.inf
    X, scores = (np.vstack([each.head(1000), each.tail(1000)]) for each in (given, found))
    expected = (X - mean) / scale @ axes
    return float(np.abs(scores * np.sign((scores * expected).sum(axis=0)) - expected).max())


def seconds_on_a_new_cluster(call, sample, source, destination):
    """A run on the sample comes first, so that every worker has imported and compiled."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": "ERROR"}
    with (
        distributed.LocalCluster(
            n_workers=min(N_THREADS, 4),
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            local_directory=destination.parent / "spilled",
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **options,
        ) as cluster,
        distributed.Client(cluster),
    ):
        call(sample, destination.with_suffix(".sample"))
        start = time.perf_counter()
        call(source, destination)
        return time.perf_counter() - start


def test_scale_and_project(compare, pytestconfig):
    n_bytes = TABLE_BYTES * pytestconfig.option.scale
    results = [Result("cuprep", "subject"), Result("dask-ml", "peer")]
    calls = [with_cuprep, with_dask_ml if importlib.util.find_spec("dask_ml") else None]
    with TemporaryDirectory() as name:
        sample, source = Path(name, "sample"), Path(name, "table")
        write_table(sample, 1e6, least_files=16)
        facts = write_table(source, n_bytes)
        for result, call in zip(results, calls, strict=True):
            if not call:
                continue
            destination = Path(name, result.name)
            try:
                result.seconds = seconds_on_a_new_cluster(call, sample, source, destination)
            except distributed.KilledWorker:
                result.failure = "its workers ran out of memory"
            else:
                result.error = error_of(source, destination, *facts)
    table = f"{n_bytes / 1e9:.3g} GB of Parquet, {N_COLUMNS} columns, 1 GB a worker"
    case = Case(compare.area, "StandardScaler, PCA(8)", table, int(n_bytes), results)
    compare.conclude(case, Faster(2), tolerance=1e-6)
    assert (results[1].error or 0) < 1e-6, "dask-ml's answer differs"
