from dataclasses import replace

import numpy as np
import pytest

from bench.harness import limits, plain, references
from bench.harness.arrays import to_host
from bench.harness.contenders import Contender, on_backend
from bench.harness.libraries import flashlib, torch
from bench.harness.targets import Faster, Under, Within
from bench.works.outliers import LOF, K

# Timing scikit-learn on these tables would add minutes to the run.
LOF_BESIDE_INTEL = replace(LOF, peers={"sklearnex": LOF.peers["sklearnex"]})


def with_sentinels(tables):
    X = tables.noise(50_000, 32)
    X[::50, 0] = 1e9
    return X


def with_half_equal(tables):
    X = tables.noise(50_000, 32)
    X[::2] = 0
    return X


HARD_TABLES = {
    "sentinels": with_sentinels,
    "tight clusters": lambda tables: tables.clusters(50_000, 32, spread=1e-3),
    "half the rows equal": with_half_equal,
}


def test_lof_clusters(compare, tables):
    X = tables.clusters(50_000, 32)
    compare(LOF_BESIDE_INTEL, X, Faster(3, "sklearnex"), note="50 clusters")


@pytest.mark.parametrize("columns", [32, 128])
def test_lof_no_structure(compare, tables, columns):
    work = replace(LOF_BESIDE_INTEL, limit=limits.row_products)
    compare(work, tables.noise(50_000, columns), Faster(2, "sklearnex"), note="no structure")


@pytest.mark.parametrize(("rows", "columns"), [(200_000, 3), (100_000, 8)])
def test_lof_few_columns(compare, tables, rows, columns):
    compare(LOF_BESIDE_INTEL, tables.noise(rows, columns), Faster(2, "sklearnex"))


@pytest.mark.parametrize("kind", HARD_TABLES)
def test_lof_hard(compare, tables, kind):
    X, name = HARD_TABLES[kind](tables), "cuprep on no structure"
    baselines = {name: tables.noise(50_000, 32)}
    compare(replace(LOF, peers={}), X, Within(1.5, name), note=kind, baselines=baselines)


def search_peer(search, X, share):
    """A peer that only finds neighbours, and only for the first rows: it is judged by recall."""
    queries = int(len(X) * share)

    def call(X):
        rows = torch.from_dlpack(X)
        return search(rows[:queries], rows, K + 1)

    def recall(positions):
        brute = references.BruteSearch(X)
        hits = [
            np.isin(brute.nearest(brute.rows[row], K + 1)[0][1:], found)
            for row, found in enumerate(to_host(positions)[:200])
        ]
        return f"search only, recall {np.mean(hits):.4f}"

    return Contender(call, len(X) / queries, recall)


@pytest.mark.gpu
def test_lof_no_structure_on_gpu(compare, tables):
    X = tables.noise(1_000_000, 64)
    peers = {
        "PyTorch": search_peer(plain.torch_neighbors, X, share=1 / 64),
        "FlashLib": search_peer(lambda *args: flashlib.flash_knn(*args)[1], X, share=1 / 8),
    }
    work = replace(LOF, peers=peers, limit=limits.device_products(lambda n, p: n * n * p / 2))
    compare(work, X, Under(1), Faster(10, "PyTorch"), Faster(1, "FlashLib"), note="no structure")


@pytest.mark.gpu
def test_lof_few_columns_on_gpu(compare, tables):
    X = tables.noise(5_000_000, 3)
    host, on_cpu = to_host(X), on_backend("cpu", LOF.call)
    compare(replace(LOF, peers={"cuprep cpu": lambda _: on_cpu(host)}), X, Faster(10, "cuprep cpu"))


@pytest.mark.gpu
@pytest.mark.parametrize("rows", [5_000, 50_000])
def test_lof_from_host(from_host, tables, rows):
    from_host(LOF, tables.noise(rows, 32))
