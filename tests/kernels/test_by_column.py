"""Columns go in batches, and each comes out as it does alone on the CPU."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from cuprep_kernels.order.rows import search_rows
from cuprep_kernels.runtime import by_column
from cuprep_kernels.runtime.together import to_host_together
from cuprep_kernels.runtime.transfer import to_host
from tests.kernels.inputs import each_float

N_ROWS = 400


def cuts_by(name, *arguments, **options):
    return lambda X, y: getattr(cuprep, name)(*arguments, **options).fit(X, y).cut_points_


def fills_by(name, *arguments, **options):
    return lambda X, y: getattr(cuprep, name)(*arguments, **options).fit_transform(X).T


CALLS = {
    "entropy": cuts_by("EntropyDiscretizer"),
    "three bins": cuts_by("EntropyDiscretizer", 3),
    "gini": cuts_by("TreeDiscretizer"),
    "variance": cuts_by("TreeDiscretizer", criterion="variance"),
    "naive": cuts_by("NaiveDiscretizer"),
    "semi-naive": cuts_by("SemiNaiveDiscretizer"),
    "quantiles": cuts_by("KBinsDiscretizer", 6),
    "kmeans": cuts_by("KBinsDiscretizer", 6, strategy="kmeans"),
    "gain": lambda X, y: [cuprep.information_gain(X, y)],
    "nominal gain": lambda X, y: [cuprep.information_gain(X, y, categorical=[0, 1, 3, 4, 7])],
    "evidence": lambda X, y: [cuprep.InformationGainSelector(2).fit(X, y).pvalues_],
    "mode": fills_by("SimpleImputer", strategy="most_frequent"),
    "group medians": fills_by("GroupImputer", 1, strategy="median"),
    "codes": fills_by("OrdinalEncoder", min_frequency=2),
    "ranks": lambda X, y: cuprep.correlation(X, method="spearman"),
    "summary": lambda X, y: cuprep.describe(X).values(),
    "summary by": lambda X, y: cuprep.describe(X, by=1).values(),
}


def awkward_table(rng):
    """Ties, outliers, a constant, empty columns, and another share of gaps in each column."""
    y = rng.integers(0, 3, N_ROWS)
    X = rng.normal(size=(N_ROWS, 9)) + 2 * y[:, None]
    X[:, 1], X[:, 2], X[:, 4] = X[:, 1].round() % 3, 7, X[:, 4].clip(2).round(1)
    X[:3, 5], X[:, 6] = 1e4, rng.normal(size=N_ROWS)
    X[rng.random(X.shape) < [0, 0, 0.1, 1, 0.2, 0.5, 0.05, 0.97, 1]] = np.nan
    return X, y


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("width", "dtype"), [(1, "f4"), (4, "f8"), (9, "f4")])
@pytest.mark.parametrize("name", CALLS)
def test_the_width_of_a_batch_changes_no_result(backend, rng, monkeypatch, name, width, dtype):
    X, y = awkward_table(rng)
    X = X.astype(dtype)
    monkeypatch.setitem(by_column._BATCH_CELLS, backend.name, width * N_ROWS)
    found = CALLS[name](backend.put(X), backend.put(y))
    monkeypatch.setitem(by_column._BATCH_CELLS, "cpu", 1)
    with cuprep.config_context(backend="numpy"):
        expected = CALLS[name](X, y)
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(
            backend.get(ours), theirs, rtol=2e-6 if dtype == "f4" else 1e-11, atol=1e-12
        )


@each_float
@pytest.mark.parametrize("side", ["left", "right"])
def test_each_row_is_searched_for_its_own_probes(backend, rng, side, dtype):
    rows = np.sort(awkward_table(rng)[0].T.round().astype(dtype))
    probes = [np.r_[-np.inf, rng.integers(-2, 9, size), np.inf].astype(dtype) for size in range(9)]
    probes[2] = probes[2][:0]
    expected = [row.searchsorted(own, side) for row, own in zip(rows, probes, strict=True)]
    found = search_rows(backend.put(rows), probes, side)
    assert_array_equal(to_host(found), np.concatenate(expected))


def test_results_of_any_types_come_exactly_with_one_wait(virtual_gpu):
    arrays = [
        np.array([True, False, True]),
        np.array([[2**63 - 1, -5], [3, 4]], order="F"),
        np.empty((0, 2)),
        np.array(1e-45, np.float32),
    ]
    sent = list(map(virtual_gpu.put, arrays))
    *found, number = to_host_together(*sent, 0.5)
    assert (number, virtual_gpu.counts.syncs) == (0.5, 1)
    for ours, theirs in zip(found, arrays, strict=True):
        assert_array_equal(ours, theirs, strict=True)
