import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import impute
from sklearn.utils import estimator_checks

import cuprep
from cuprep import KNNImputer
from cuprep_kernels.runtime.arrays import backend_of
from cuprep_kernels.runtime.transfer import to_host
from tests.engine.containers import LIBRARIES, cells, frame, library_of, names_of
from tests.reference.donors import filled, with_holes

each_library = pytest.mark.parametrize("library", LIBRARIES)
pytestmark = pytest.mark.filterwarnings("ignore:Skipping features:UserWarning")


@pytest.fixture
def X(rng):
    return with_holes(rng, rng.normal(size=(80, 6)))


def bell(distances):
    return np.exp(-((distances / distances.max(axis=1, keepdims=True)) ** 2))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": "distance", "n_neighbors": 3},
        {"weights": bell},
        {"weights": lambda distances: None},
        {"n_neighbors": 500},
        {"add_indicator": True},
        {"keep_empty_features": True, "add_indicator": True},
        {"missing_values": -99},
    ],
    ids=lambda options: "+".join(options),
)
def test_agrees_with_scikit_learn(backend, X, options):
    X[:, 2], X[60] = nan, nan
    X = np.where(np.isnan(X), options.get("missing_values", nan), X)
    ours, theirs = KNNImputer(**options).fit(X[:50]), impute.KNNImputer(**options).fit(X[:50])
    assert_allclose(ours.transform(X[50:]), theirs.transform(X[50:]), atol=1e-9)
    names = theirs.get_feature_names_out().tolist()
    if ours.keep_empty_features:
        names = ["x0", "x1", "x2", *names[names.index("x3") :]]  # scikit-learn omits "x2"
    assert ours.get_feature_names_out().tolist() == names


@pytest.mark.parametrize("name", ["penguins", "titanic"])
def test_real_mixed_tables(backend, shared_data, rng, name):
    table = pytest.importorskip("pandas").read_csv(shared_data / f"{name}.csv")
    numeric = table.select_dtypes("number").columns
    table[numeric] += rng.normal(size=table[numeric].shape) / 100  # scikit-learn's ties are loose
    found = KNNImputer(columns="numeric").fit_transform(table)
    centre = table[numeric].mean().to_numpy()
    expected = impute.KNNImputer().fit_transform(table[numeric] - centre) + centre
    assert_allclose(found[numeric], expected)
    assert found.drop(columns=numeric).equals(table.drop(columns=numeric))


@pytest.mark.parametrize("library", ["numpy", *LIBRARIES])
def test_large_close_values(backend, library):
    T = 1.7e9
    X = np.array([[T, 10], [T + 3, 20], [T + 7, 30], [T + 12, 40], [T + 8, nan]])
    if library == "numpy":
        assert KNNImputer(n_neighbors=1).fit_transform(X)[4, 1] == 30
    else:
        assert cells(KNNImputer(n_neighbors=1).fit_transform(frame(library, X))["height"])[4] == 30


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_integers_past_float64(backend, library):
    T = 1_700_000_000_000_000_001
    columns = {"t": [T, T + 3, T + 7, T + 12, T + 8, None], "x": [10.0, 20, 30, 40, None, 21]}
    found = KNNImputer(n_neighbors=1).fit_transform(frame(library, columns))
    assert cells(found["t"]) == [T, T + 3, T + 7, T + 12, T + 8, T + 3]
    assert cells(found["x"]) == [10, 20, 30, 40, 30, 21]


def test_queries_of_another_type_than_the_donors(backend):
    T = 2**40
    model = KNNImputer(n_neighbors=1).fit(np.array([[T, 1], [T + 5, 2]]))
    assert model.transform([[T + 4.1, nan], [nan, 0.9]]).tolist() == [[T + 4.1, 2], [T, 0.9]]
    model = KNNImputer(n_neighbors=1).fit([[1 + 2e-12, 1], [1 + 1e-12, 2], [5, 1e100]])
    found = model.transform(np.array([[1, nan]], np.float32))
    assert (found.dtype, found[0, 1]) == (np.float32, 2)
    with pytest.raises(ValueError, match="too large for float32"):
        model.transform(np.array([[5, nan]], np.float32))


@each_library
def test_other_columns_pass_through(backend, library):
    table = frame(library, {"a": [1, 2, 9], "tree": ["oak", None, "elm"], "b": [1.5, None, 7.0]})
    found = KNNImputer(n_neighbors=1, columns=["b", "a"]).fit_transform(table)
    assert (library_of(found), names_of(found)) == (library, ["a", "tree", "b"])
    assert cells(found["b"]) == [1.5, 1.5, 7]
    assert found["tree"].equals(table["tree"])
    assert found["a"].equals(table["a"])
    with pytest.raises(ValueError, match="'tree' holds text"):
        KNNImputer().fit(table)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_arrays_keep_their_type_and_device_and_are_not_shared(backend, X, dtype, order):
    X = X.astype(dtype, order)
    given = backend.put(X.copy(order))
    model = KNNImputer(copy=False).fit(given)
    found = model.transform(given)
    assert (found.dtype, backend_of(found)) == (dtype, backend.name)
    assert_array_equal(to_host(given), X)
    given[...] = 0
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(X), to_host(found))


def test_the_order_of_untied_rows_changes_nothing(backend, X, rng):
    order = rng.permutation(len(X))
    expected = KNNImputer().fit_transform(X)[order]
    assert_allclose(KNNImputer().fit_transform(X[order]), expected, atol=1e-14)


def test_values_in_a_column_that_was_empty_are_kept(backend):
    model = KNNImputer(keep_empty_features=True).fit([[1, nan], [3, nan]])
    assert model.transform([[nan, 7], [5, nan]]).tolist() == [[2, 7], [5, 0]]


def test_ties_go_to_the_earlier_row(backend):
    assert KNNImputer(n_neighbors=1).fit_transform([[2, 7], [0, 5], [1, nan]])[2, 1] == 7


def test_a_cell_without_donors_or_weights_gets_the_mean(backend):
    donors = [[1, nan, 3], [nan, 10, 5], [nan, 20, 10]]
    found = KNNImputer(n_neighbors=1).fit(donors).transform([[nan, nan, nan], [4, nan, nan]])
    assert found.tolist() == [[1, 15, 6], [4, 15, 3]]
    assert KNNImputer(weights=np.zeros_like).fit(donors).transform([[1, 2, nan]])[0, 2] == 6


@given(
    arrays(
        float, st.tuples(st.integers(1, 40), st.just(3)), elements=st.sampled_from([0, 1, 3, nan])
    ),
    st.integers(1, 6),
    st.booleans(),
)
def test_small_tables_match_the_definition(backend, X, k, by_distance):
    weights = "distance" if by_distance else "uniform"
    found = KNNImputer(n_neighbors=k, weights=weights, keep_empty_features=True).fit_transform(X)
    assert_allclose(found, np.nan_to_num(filled(X, X, k, by_distance)), atol=1e-12)
    assert_array_equal(found[~np.isnan(X)], X[~np.isnan(X)])


@pytest.mark.parametrize("form", ["numpy", "numba"])
def test_memory_stays_within_the_limit(rng, form):
    X = with_holes(rng, rng.normal(size=(1000 if form == "numpy" else 3000, 16)))
    with cuprep.config_context(backend=form, memory_limit=10**6):
        model = KNNImputer(n_neighbors=20).fit(X)
        model.transform(X[:300])  # compiling takes memory too
        tracemalloc.start()
        model.transform(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes + 10**6


@pytest.mark.parametrize(
    ("value", "message"), [(np.inf, "column 1 has infinite"), (1e200, "column 1 has values too")]
)
def test_bad_values_are_named(backend, X, value, message):
    model, row = KNNImputer().fit(X), [[nan, value, 0, 0, 0, 0]]
    expected = model.transform(X)
    for call in (model.fit, model.transform):
        with pytest.raises(ValueError, match=message):
            call(row)
    assert_array_equal(model.transform(X), expected)


@pytest.mark.parametrize(
    "options", [{"n_neighbors": 0}, {"metric": max}, {"weights": "near"}, {"weights": np.sum}]
)
def test_bad_arguments_are_named(X, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must"):
        KNNImputer(**options).fit_transform(X)


def test_check_estimator(backend):
    results = estimator_checks.check_estimator(KNNImputer(), on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
