import numpy as np
import pytest

from cuprep_kernels.donors import Donors, fill_from_donors
from cuprep_kernels.runtime.arrays import namespace
from cuprep_kernels.runtime.settings import config_context
from cuprep_kernels.runtime.transfer import to_host
from tests.kernels.inputs import each_float
from tests.reference.donors import filled, with_holes


def fill(backend, X, donors, k):
    out, counts = backend.put(X.copy()), (~np.isnan(donors)).sum(axis=0)
    means = np.nansum(donors, axis=0, dtype=float) / np.maximum(counts, 1)
    fill_from_donors(out, Donors(backend.put(donors), counts, means), k, namespace(out).ones_like)
    return to_host(out)


def sparse_columns(rng):
    X = rng.normal(size=(300, 6))
    X[3:, 0], X[rng.random(300) < 0.95, 1], X[:, 2], X[7] = np.nan, np.nan, np.nan, np.nan
    return X


def far_apart(rng):
    """Squares, and even differences, overflow float32."""
    X = rng.normal(size=(90, 4))
    X[:, 0] = rng.uniform(-3e38, 3e38, size=90)
    X[:, 1] *= 2e19
    return X


def half_equal(rng):
    X = rng.integers(-9, 9, size=(700, 3)).astype(float)
    X[::2] = 0
    return X


TABLES = {
    "one column": lambda rng: rng.normal(size=(40, 1)),
    "two columns": lambda rng: rng.normal(size=(333, 2)),
    "wide": lambda rng: rng.normal(size=(131, 37)),
    "far from zero": lambda rng: rng.normal(size=(200, 5)) + 1e4,
    "tiny": lambda rng: rng.normal(size=(100, 5)) * 1e-24,
    "ties": lambda rng: rng.integers(0, 3, size=(500, 6)),
    "sorted": lambda rng: np.c_[np.arange(400), rng.normal(size=(400, 2))],
    "two values": lambda rng: np.c_[rng.integers(0, 2, size=700), rng.normal(size=700)],
    "half equal": half_equal,
    "sparse columns": sparse_columns,
    "far apart": far_apart,
}


@each_float
@pytest.mark.parametrize("kind", TABLES)
def test_cells_get_the_mean_of_their_nearest_donors(backend, rng, kind, dtype):
    X = with_holes(rng, TABLES[kind](rng).astype(dtype), 0.2)
    scale = np.nan_to_num(np.abs(X)).max(axis=0).astype(float) + 1e-300
    for k in (1, 5):
        found, expected = fill(backend, X, X, k) / scale, filled(X, X, k) / scale
        np.testing.assert_allclose(found, expected, rtol=0, atol=4 * np.finfo(dtype).eps)


def test_donors_closer_than_float32_can_tell_are_told_apart(backend):
    donors = np.array([[1000, 0.002, 1], [1000, 0.001, 2], [1000, 0.003, 3]], np.float32)
    assert fill(backend, np.array([[0, 0, np.nan]], np.float32), donors, 1)[0, 2] == 2


def test_more_neighbours_than_rows(backend, rng):
    X = with_holes(rng, rng.normal(size=(30, 3)))
    np.testing.assert_allclose(fill(backend, X, X, 10**12), filled(X, X, 30))


@pytest.mark.parametrize("settings", [{"memory_limit": 4000}, {"n_threads": 3}], ids=str)
def test_batches_blocks_and_threads_change_nothing(backend, rng, settings):
    is_slow = backend.name == "cuda" or (backend.is_plain and "memory_limit" in settings)
    X = with_holes(rng, rng.integers(0, 4, size=(150 if is_slow else 2500, 4)) / 3)
    expected = fill(backend, X, X, 3)
    with config_context(**settings):
        np.testing.assert_array_equal(fill(backend, X, X, 3), expected)


def far_clusters(rng):
    """The products' rounding is far larger than the distances within a cluster."""
    return rng.normal(size=(300, 14)) + 1e5 * rng.integers(3, size=(300, 1))


@each_float
@pytest.mark.parametrize("kind", ["far clusters", "far apart", "tiny", "ties", "sparse columns"])
def test_matrix_products_rule_out_no_donor_that_counts(virtual_gpu, monkeypatch, rng, kind, dtype):
    X = with_holes(rng, TABLES.get(kind, far_clusters)(rng).astype(dtype), 0.2)
    monkeypatch.setattr("cuprep_kernels.donors.cuda._MULTIPLIED_WIDTHS", ())
    expected = fill(virtual_gpu, X, X, 3)
    monkeypatch.setattr("cuprep_kernels.donors.cuda._MULTIPLIED_WIDTHS", range(99))
    monkeypatch.setattr("cuprep_kernels.donors.cuda._DONORS", 64)
    monkeypatch.setattr("cuprep_kernels.runtime.memory._PRODUCT_CELLS", 20_000)
    np.testing.assert_array_equal(fill(virtual_gpu, X, X, 3), expected)


def test_matrix_products_rule_out_most_donors(virtual_gpu, monkeypatch, rng):
    X, products = with_holes(rng, rng.normal(size=(400, 16)).astype(np.float32), 0.1), []
    matmul = virtual_gpu.xp.matmul

    def kept(*factors):
        products.append(matmul(*factors))
        return products[-1]

    monkeypatch.setattr(virtual_gpu.xp, "matmul", kept)
    fill(virtual_gpu, X[:40], X, 1)
    scores = virtual_gpu.get(products[-1])
    assert (scores.dtype, scores.shape[1]) == (np.float32, 400)
    assert (scores > 0).mean() > 0.85
