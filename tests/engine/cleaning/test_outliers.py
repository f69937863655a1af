import pickle

import numpy as np
import pytest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.utils.estimator_checks import check_estimator

import cuprep
from cuprep_kernels.runtime.transfer import to_backend, to_host
from tests.engine.containers import LIBRARIES, cells, col, frame, library_of, series
from tests.reference.rows import beyond_fences

pd = pytest.importorskip("pandas")
each_method = pytest.mark.parametrize("method", ["lof", "iqr", "zscore"])


def dropped(X, y=None, *arguments, **options):
    kept = cuprep.OutlierRemover(*arguments, **options).fit(X, y).sample_indices_
    return sorted(set(range(len(X))) - set(kept.tolist()))


def with_an_outlier(n=40):
    return np.append(np.linspace(0, 2, n - 1), 50)


@pytest.mark.parametrize(("method", "threshold"), [("iqr", 1.5), ("iqr", 3), ("zscore", 2.5)])
@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("f8", "F")])
def test_fences_follow_the_definition(backend, rng, method, threshold, dtype, order):
    X = np.array(rng.standard_t(3, (300, 3)) + 1e4, dtype, order=order)
    X[rng.random(X.shape) < 0.1] = np.nan
    expected = np.flatnonzero(beyond_fences(X, method, threshold)).tolist()
    assert dropped(X, None, method, threshold=threshold) == expected != []


def test_a_cell_on_a_fence_stays(backend):
    assert dropped(col([-2, 1, 2, 3, 6]), None, "iqr", threshold=1.5) == []


def test_lof_ignores_units(backend, rng):
    X = rng.standard_t(4, (200, 3))
    low, high = np.quantile(X, [0.25, 0.75], axis=0)
    factors = -LocalOutlierFactor(10).fit(X / (high - low)).negative_outlier_factor_
    found = dropped(X * [1e-6, 1, 1e6], n_neighbors=10, threshold=1.8)
    assert found == np.flatnonzero(factors > 1.8).tolist() != []


@each_method
@pytest.mark.parametrize("library", LIBRARIES)
def test_mixed_frames(backend, library, method):
    x = with_an_outlier()
    X = frame(library, {"name": [f"n{i}" for i in range(40)], "x": x, "rare": x == 0})
    remover = cuprep.OutlierRemover(method)
    kept, y = remover.fit_resample(X, series(library, ["a"] * 40))
    assert (library_of(kept), library_of(y)) == (library, library)
    assert cells(kept["name"]) == [f"n{i}" for i in range(39)]
    assert pickle.loads(pickle.dumps(remover)).sample_indices_.tolist() == list(range(39))


@each_method
def test_each_class_is_judged_by_itself_in_any_row_order(backend, rng, method):
    X = col([*with_an_outlier(), *np.linspace(49, 51, 8), 0, 1, 2, 900])
    y, order = np.repeat([0, 1, 2], [40, 8, 4]), rng.permutation(52)
    assert order[dropped(X[order], y[order], method)].tolist() == [39]
    assert dropped(X, y, "iqr", min_class_size=4) == [39, 51]


@each_method
@pytest.mark.parametrize("y", [np.arange(40) / 3, np.arange(40) // 2])
def test_a_continuous_target_makes_one_class(backend, method, y):
    X = to_backend(col(with_an_outlier()), backend.name)
    kept, target = cuprep.OutlierRemover(method).fit_resample(X, to_backend(y, backend.name))
    assert type(kept) is type(target) is type(X)
    assert to_host(target).tolist() == y[:39].tolist()


@each_method
def test_a_missing_cell_flags_nothing_and_hides_nothing(backend, method):
    X = np.column_stack([with_an_outlier(), np.linspace(5, 7, 40), np.full(40, np.nan)])
    X[39, 1] = X[0, 0] = X[1] = np.nan
    assert dropped(X, None, method) == [39]


@each_method
def test_columns_with_no_spread_flag_nothing(backend, method):
    constant, rare = np.full(40, 0.7), np.arange(40) == 3
    constant[5] = np.nextafter(0.7, 1)
    assert dropped(np.column_stack([constant, rare]), None, method) == []
    assert dropped([[1.0, 2.0]], None, method) == []


@each_method
def test_the_ordinary_values_of_a_column_of_mostly_zeros_stay(backend, method):
    gains = np.where(np.arange(40) % 8, 0, np.arange(40) * 1e3)
    assert dropped(np.column_stack([with_an_outlier(), gains]), None, method) == [39]
    assert dropped(col([0] * 198 + [100, 150]), None, method) == []


@each_method
@pytest.mark.parametrize(("dtype", "peak", "sign"), [("f4", 0, 1), ("f8", 0.7, -1), ("i8", 40, 1)])
def test_a_wild_value_in_a_peaked_column_goes(backend, rng, method, dtype, peak, sign):
    gains = np.append(np.where(np.arange(199) % 8, 0, rng.integers(-20, 100, 199)), 10**6)
    X = np.column_stack([np.arange(200) % 7, peak + sign * gains]).astype(dtype)
    assert dropped(X, None, method) == dropped(X, np.arange(200) // 100, method) == [199]


@pytest.mark.parametrize("library", ["numpy", "pandas"])
def test_zscore_finds_the_peak_of_a_long_column(rng, library):
    gains = np.where(np.arange(8000) % 10, 0, rng.uniform(1, 100, 8000))
    X = np.column_stack([rng.random(8000), gains])
    X[7, 0] = 50
    assert dropped(X if library == "numpy" else pd.DataFrame(X), None, "zscore") == [7]


@each_method
@pytest.mark.parametrize(
    "counts", [(50, 50, 50, 50), (5, 10, 15, 170), (3, 0, 0, 40), (4, 5, 6, 4)]
)
def test_a_444_among_ratings_goes_alone(backend, method, counts):
    ratings = col([*np.repeat([1, 2, 3, 4], counts), 444])
    assert dropped(ratings, None, method) == [sum(counts)]


def test_the_commonest_value_stays(backend):
    assert dropped(col([0] * 70 + [*range(100, 130)])) == []


def test_a_wild_value_in_a_mostly_missing_column_goes(backend):
    sparse = np.where(np.arange(40) % 3, np.nan, with_an_outlier())
    assert dropped(np.column_stack([np.arange(40) % 7, sparse])) == [39]


@pytest.mark.parametrize("seed", range(20))
def test_at_most_a_tenth_of_the_rows_go_in_any_order(seed):
    rng = np.random.default_rng(seed)
    n_rows, width = rng.integers(10, 300), rng.integers(1, 5)
    X = rng.lognormal(0, 4, (n_rows, width)).round(rng.integers(-1, 2))
    X[rng.random(X.shape) < rng.choice([0, 0.6], width)] = rng.choice([0, np.nan])
    y, order = rng.integers(0, n_rows // 6 + 1, n_rows).astype(str), rng.permutation(n_rows)
    for found, shuffled in (
        (dropped(X), dropped(X[order])),
        (dropped(X, y), dropped(X[order], y[order])),
    ):
        assert 10 * len(found) <= n_rows
        assert sorted(order[shuffled]) == found


def test_a_long_tail_raises_the_default_threshold_only(backend):
    weights = col([*np.geomspace(0.01, 5000, 60), 1e8])
    assert dropped(weights)[-1] == 60
    assert len(dropped(weights)) <= 4 < 12 <= len(dropped(weights, threshold=2))


def test_under_ten_rows_only_a_gross_outlier_goes(backend):
    assert dropped(col([1, 2, 3, 4, 5, 20])) == []
    assert dropped(col([1, 2, 3, 4, 5, 444])) == [5]


@each_method
@pytest.mark.parametrize("name", ["id", "customerID", "Unnamed: 0", "zip code", "index"])
def test_a_column_named_as_an_identifier_is_not_judged(method, name):
    X = pd.DataFrame({"x": with_an_outlier(), name: [10**6, *range(0, 78, 2)]})
    assert dropped(X, None, method) == dropped(X, ["a", "b"] * 20, method) == [39]
    assert dropped(X, None, method, columns=["x", name]) == [0, 39]
    assert dropped(X.rename(columns={name: "price_index"}), None, method) == [0, 39]


@pytest.mark.parametrize(("dtype", "start"), [("f4", 0), ("f8", 1001)])
def test_row_numbers_change_nothing(backend, rng, dtype, start):
    x, y = col(rng.standard_t(2, 300), dtype), np.arange(300) % 2
    numbered = np.column_stack([rng.permutation(300) + start, x]).astype(dtype)
    assert dropped(numbered) == dropped(x) != []
    assert dropped(numbered, y) == dropped(x, y) != []


@each_method
def test_large_integers(backend, method):
    assert dropped(col([*range(39), 999], np.int64) + 2**62, None, method) == [39]


def test_only_the_named_columns_are_judged(backend):
    X = pd.DataFrame({"a": with_an_outlier(), "b": np.arange(40) == 2})
    assert dropped(X, None, "zscore", columns=["b"]) == [2]


@pytest.mark.parametrize(
    ("options", "column", "message"),
    [
        ({}, [1, np.inf], "column 'a' has infinite"),
        ({}, ["u", "v"], "no numeric column"),
        ({"columns": ["a"]}, ["u", "v"], "column 'a' holds text"),
        ({"columns": "text"}, [1, 2], "numeric columns"),
        ({"threshold": 0.5}, [1, 2], "above 1"),
        ({"method": "mad"}, [1, 2], "method must be"),
    ],
)
def test_bad_input(backend, options, column, message):
    remover = cuprep.OutlierRemover(**options)
    with pytest.raises(ValueError, match=message):
        remover.fit_resample(pd.DataFrame({"a": column}), [0, 1])
    assert not hasattr(remover, "sample_indices_")


@each_method
def test_mammography_keeps_its_positive_class(shared_data, method):
    X = pd.read_csv(shared_data / "mammography.csv.gz", header=None)
    y = X.pop(6)
    kept = cuprep.OutlierRemover(method).fit_resample(X, y)[1]
    assert 0.95 * 260 < (kept == "'1'").sum() < 260


@each_method
@pytest.mark.parametrize(
    ("name", "options", "label"),
    [
        ("adult.data.gz", {"header": None}, 14),
        ("bank.csv", {"sep": None, "engine": "python"}, "y"),
        ("titanic.csv", {}, "Survived"),
    ],
)
def test_defaults_spare_real_tables_and_drop_gross_errors(
    shared_data, method, name, options, label
):
    X = pd.read_csv(shared_data / name, **options)
    y, age = X.pop(label), next(each for each in (0, "age", "Age") if each in X)
    X.loc[[1, 2, 3], age] = [400, 999, -999]
    kept = cuprep.OutlierRemover(method).fit_resample(X, y)[1]
    assert (kept.value_counts() > 0.95 * y.value_counts()).all()
    assert not {1, 2, 3} & set(kept.index)


def test_the_shoulders_of_a_peaked_column_stay(backend):
    hours = np.repeat([10, 20, 30, 38, 40, 50, 60, 400], [4, 8, 10, 8, 50, 12, 7, 1])
    assert dropped(col(hours), None, "iqr") == [99]
    assert len(dropped(col(hours), None, "iqr", threshold=1.5)) == 42


@pytest.mark.parametrize(("n_rows", "n_bad"), [(5, 1), (10, 2), (20, 3), (100, 10), (3000, 300)])
@pytest.mark.parametrize("bad", [-999, 999])
def test_gross_outliers_do_not_shield_each_other(backend, n_rows, n_bad, bad):
    x = [bad] * n_bad + [*np.linspace(0, 2, n_rows - n_bad)]
    assert dropped(col(x), None, "iqr") == list(range(n_bad))


@pytest.mark.parametrize("method", ["iqr", "zscore"])
def test_many_normal_columns_cost_few_rows(backend, rng, method):
    assert len(dropped(rng.normal(size=(500, 100)), None, method)) <= 2


def test_few_normal_rows_in_many_columns_mostly_stay(backend, rng):
    assert len(dropped(rng.normal(size=(12, 30)), None, "iqr")) <= 1


@each_method
def test_check_estimator(method):
    results = check_estimator(cuprep.OutlierRemover(method), on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_defaults_drop_about_a_hundredth_of_real_tables():
    tables = pytest.importorskip("bench.real_tables").tuning(40)
    shares = [len(dropped(X[:2000])) / len(X[:2000]) for _, X in tables]
    assert np.mean(shares) < 0.015
    assert max(shares) <= 0.1
