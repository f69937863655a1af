import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cuprep
from cuprep.data.sources.dask import DaskTable
from cuprep_kernels.moments import moments
from cuprep_kernels.order import order_statistics
from cuprep_kernels.order import partitioned as parted_search
from tests.engine.distributed.partitioned import each_collection, in_memory, partitioned, passes


def awkward(rng, n_rows):
    """Columns that are smooth, tied, mostly zero, constant, absent at first and crowded."""
    smooth, is_rare = rng.normal(size=n_rows), rng.random(n_rows) < 0.2
    late = np.where(np.arange(n_rows) < n_rows // 2, np.nan, smooth)
    crowded = np.where(rng.random(n_rows) < 0.4, 3 + 1e-9 * smooth, 10 * smooth)
    return np.column_stack([smooth, smooth.round(), smooth * is_rare, 0 * smooth, late, crowded])


@pytest.mark.parametrize(("n_rows", "dtype"), [(40, "f8"), (3000, "f8"), (3000, "f4")])
def test_order_statistics_are_those_of_a_sort(backend, rng, n_rows, dtype):
    X = np.column_stack([awkward(rng, n_rows), np.full(n_rows, np.nan)]).astype(dtype)
    ranks = (rng.random((9, 1)) * (X == X).sum(axis=0)).astype(int)
    with DaskTable(partitioned(X)).numbers(allow_missing=True) as numbers:
        found = order_statistics(numbers, moments(numbers), ranks)
    assert_array_equal(found, np.take_along_axis(np.sort(X, axis=0), ranks, axis=0))


def test_little_room_on_the_client_costs_only_passes(rng, monkeypatch):
    monkeypatch.setattr(parted_search, "_MOST_CANDIDATES", 1)
    X = rng.normal(size=(100_000, 2))
    with passes() as computed:
        fitted = cuprep.RobustScaler().fit(partitioned(X))
    assert len(computed) == 5
    assert_array_equal(fitted.center_, cuprep.RobustScaler().fit(X).center_)


@each_collection
def test_robust_scaling_is_exact_in_four_passes(rng, collection):
    X = in_memory(collection, 2**60 + rng.integers(10**6, size=(20_000, 3)))
    with passes() as computed:
        scaled = cuprep.RobustScaler().fit_transform(partitioned(X))
    assert len(computed) == 4
    assert_array_equal(scaled.compute(), cuprep.RobustScaler().fit_transform(X))


@pytest.mark.filterwarnings("ignore:column")
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize(
    ("options", "most_passes"),
    [
        ({"strategy": "uniform"}, 1),
        ({"n_bins": 7}, 8),
        ({"quantile_method": "linear"}, 8),
        ({"subsample": 99}, 2),
        ({"strategy": "kmeans", "subsample": 9999}, 2),
        ({"strategy": "kohonen", "subsample": 99}, 2),
    ],
)
def test_bins_are_those_in_memory(rng, options, most_passes, dtype):
    X = awkward(rng, 2000).astype(dtype)
    fitted, expected = (
        cuprep.KBinsDiscretizer(encode="ordinal", random_state=0, **options) for _ in range(2)
    )
    with passes() as computed:
        bins = fitted.fit_transform(partitioned(X))
        back = fitted.inverse_transform(bins)
    assert len(computed) <= most_passes
    assert_array_equal(bins.compute(), expected.fit_transform(X))
    assert_array_equal(np.concatenate(fitted.bin_edges_), np.concatenate(expected.bin_edges_))
    assert_array_equal(back.compute(), expected.inverse_transform(expected.transform(X)))


@pytest.mark.filterwarnings("ignore:column")
@pytest.mark.parametrize("subsample", [None, 900])
def test_no_more_values_than_bins_get_a_bin_each(rng, subsample):
    codes = rng.permutation(np.arange(5).repeat([260, 10, 10, 10, 10]))
    X = np.column_stack([codes, np.array([0, 1, 1 + 1e-9, 1 + 2e-9, 1e6])[codes], -codes])
    model = cuprep.KBinsDiscretizer(encode="ordinal", subsample=subsample)
    assert_array_equal(model.fit_transform(partitioned(X)).compute().T, [codes, codes, 4 - codes])


@each_collection
@pytest.mark.parametrize("encode", ["onehot", "onehot-dense"])
def test_one_hot_bins_are_those_in_memory(rng, collection, encode):
    X = in_memory(collection, rng.normal(size=(60, 2)))
    fitted = cuprep.KBinsDiscretizer(3, encode=encode)
    lazy = fitted.fit_transform(partitioned(X))
    found, expected = lazy.compute(), fitted.fit_transform(X)
    back = fitted.inverse_transform(lazy).compute()
    assert_array_equal(back, fitted.inverse_transform(expected))
    if encode == "onehot":
        found, expected = found.toarray(), expected.toarray()
    assert_array_equal(found, expected)
