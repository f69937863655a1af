import datetime
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.estimator_checks import check_estimator

from cuprep import ModelImputer, config_context
from cuprep.cleaning.models import linear, tree
from tests.engine.containers import LIBRARIES, cells, frame, library_of, names_of

pd = pytest.importorskip("pandas")
MODELS = ["linear", "tree", "bayes"]
each_model = pytest.mark.parametrize("model", MODELS)


def related(rng, n_rows=120, width=4):
    truth = rng.normal(size=(n_rows, 1)) + 0.3 * rng.normal(size=(n_rows, width))
    return truth, np.where(rng.random(truth.shape) < 0.15, np.nan, truth)


@pytest.mark.parametrize(("model", "most"), [("linear", 0.45), ("tree", 0.5), ("bayes", 0.55)])
def test_penguins_beat_the_mean(shared_data, model, most):
    birds = pd.read_csv(shared_data / "penguins.csv")
    names, ratios = birds.columns[2:6], []
    truth = birds[names].to_numpy()
    for seed in range(10):
        hidden = (np.random.default_rng(seed).random(truth.shape) < 0.1) & (truth == truth)
        X = birds.copy()
        X[names] = np.where(hidden, np.nan, truth)
        ours, means = ModelImputer(model).fit_transform(X)[names], X[names].mean()
        errors = [((x.to_numpy() - truth) / np.nanstd(truth, 0))[hidden] for x in (ours, means)]
        ratios.append(np.linalg.norm(errors[0]) / np.linalg.norm(errors[1]))
    assert np.mean(ratios) <= most


@each_model
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_back_ends_row_order_and_chunks_agree(backend, rng, monkeypatch, model, dtype):
    monkeypatch.setattr(tree, "SAMPLE_ROWS", 70)
    X = related(rng)[1].astype(dtype)
    with config_context(backend="cpu", memory_limit=4000):
        expected = ModelImputer(model).fit_transform(X[::-1])[::-1]
    found = ModelImputer(model).fit_transform(backend.put(X))
    assert isinstance(found, backend.xp.ndarray)
    assert found.dtype == dtype
    assert_allclose(backend.get(found), expected, atol=1e-6)
    assert_array_equal(backend.get(found)[X == X], X[X == X])


@each_model
@pytest.mark.parametrize("library", LIBRARIES)
def test_every_kind_of_column_is_predicted_and_keeps_its_type(backend, model, library):
    days = [datetime.datetime(2020, 1, 1), datetime.datetime(2021, 5, 5)]
    kinds = {"size": [1.0, 9.0], "colour": ["red", "blue"], "ok": [True, False], "day": days}
    columns = {name: pair * 30 for name, pair in kinds.items()}
    whole = frame(library, columns | {"id": [f"n{i:02}" for i in range(60)]})
    for i, name in enumerate(kinds):
        columns[name][i] = None
    X = frame(library, columns | {"id": [None] + [f"n{i:02}" for i in range(1, 60)]})
    imputer = ModelImputer(model).fit(X)
    found = pickle.loads(pickle.dumps(imputer)).transform(X)
    assert (library_of(found), names_of(found)) == (library, names_of(X))
    assert_array_equal(imputer.predictors_, range(4))
    assert cells(found["size"])[0] == pytest.approx(1, abs=0.05)
    assert abs(cells(found["day"])[3] - days[1]) <= datetime.timedelta(2)
    assert cells(found["id"])[0] == "n01"
    for name in ("colour", "ok"):
        assert cells(found[name]) == cells(whole[name])
    for foreign in (b"sklearn.", b"pandas", b"polars", b"pyarrow", b"cuprep.", b"cuprep_kernels"):
        assert foreign not in pickle.dumps(imputer)


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2020-01-01", periods=20, tz="Asia/Tokyo"),
        pd.date_range("2020-01-01", periods=20).date,
        pd.to_timedelta(range(20), "min"),
    ],
    ids=["zoned", "dates", "durations"],
)
def test_times_are_interpolated(times):
    whole = pd.DataFrame({"t": times, "x": np.arange(20.0)}, index=[7] * 20)
    X = whole.assign(t=whole.t.where(whole.x != 5))
    pd.testing.assert_frame_equal(ModelImputer().fit_transform(X), whole)


def test_exact_relations_are_found_at_any_scale(backend, rng):
    a, b = rng.normal(size=(2, 60))
    truth = np.column_stack([1e-9 * a, 1e9 * b, a - b + 1e6, np.full(60, 0.1)])
    X = truth.copy()
    X[np.arange(20), np.arange(20) % 4] = np.nan
    errors = (ModelImputer().fit_transform(X) - truth) / [1e-9, 1e9, 1, 1e-9]
    assert np.abs(errors).max() < 1e-5


def test_a_category_is_chosen_by_discriminant_analysis(backend):
    X, y = load_iris(return_X_y=True)
    X, y = X[:130], y[:130]
    table = pd.DataFrame(X).assign(kind=pd.Categorical(y))
    imputer, asked = ModelImputer().fit(table), table.assign(kind=table.kind.where(y < 0))
    for known in ([0, 1, 2, 3], [2]):
        asked[[j for j in range(4) if j not in known]] = np.nan
        expected = LinearDiscriminantAnalysis().fit(X[:, known], y).predict(X[:, known])
        assert (imputer.transform(asked).kind == expected).mean() > 0.98


def test_a_covariance_spoilt_by_rounding_has_a_positive_inverse():
    precision = linear._inverse(np.array([[1, 1 + 1e-12], [1 + 1e-12, 1]]))
    assert_allclose(np.linalg.eigvalsh(precision), [0.5, 1e8], rtol=1e-6)


def test_more_columns_than_rows(rng):
    truth, X = related(rng, 30, 40)
    assert np.sqrt(np.mean((ModelImputer().fit_transform(X) - truth)[X != X] ** 2)) < 0.42


@each_model
def test_new_gaps_unseen_categories_and_an_empty_row(backend, model):
    X = pd.DataFrame({"x": [0.0, 0, 6] * 20, "y": [3.0, 3, 9] * 20, "c": list("aab") * 20})
    new = pd.DataFrame({"x": [6, np.nan], "y": [None, None], "c": ["unseen", None]})
    found = ModelImputer(model).fit(X).transform(new)
    assert found.c.tolist() == ["unseen", "a"]
    assert_allclose(found[["x", "y"]].astype(float), [[6, 9], [2, 5]], atol=0.3)


@each_model
def test_empty_columns_markers_and_indicators(backend, model):
    X = np.array([[1, -1, 5], [-1, -1, 5], [3, -1, 5.0]])
    with pytest.warns(UserWarning, match="column 1"):
        assert_allclose(ModelImputer(model, missing_values=-1).fit_transform(X)[1], [2, 5])
    imputer = ModelImputer(model, missing_values=-1, add_indicator=True, keep_empty_features=True)
    assert_allclose(imputer.fit_transform(backend.put(X))[1].tolist(), [2, 0, 5, 1, 1])


@each_model
def test_integers_past_two_to_the_53(backend, model):
    steps = np.arange(40) % 2 * 10
    X = pd.DataFrame({"id": pd.array(2**60 + 1 + steps, "Int64"), "x": steps, "z": -steps})
    X.loc[1, "id"] = None
    imputer = ModelImputer(model).fit(X)
    assert imputer.transform(X).id.tolist() == (2**60 + 1 + steps).tolist()
    floats = pd.DataFrame({"id": [2.0**60], "x": [np.nan], "z": [0]})
    assert imputer.transform(floats).x[0] < 3


@each_model
def test_titanic_is_completed_without_its_free_text(shared_data, model):
    X = pd.read_csv(shared_data / "titanic.csv")
    imputer = ModelImputer(model).fit(X)
    found = imputer.transform(X)
    assert {"Name", "Ticket", "Cabin"} == set(X.columns) - set(X.columns[imputer.predictors_])
    assert found.notna().all(axis=None)
    pd.testing.assert_frame_equal(found.where(X.notna()), X)


@each_model
def test_titanic_gets_possible_values(shared_data, rng, model):
    truth = pd.read_csv(shared_data / "titanic.csv")
    found = ModelImputer(model).fit_transform(truth.mask(rng.random(truth.shape) < 0.1))
    assert set(found.Survived) == {0, 1}
    assert (found[["Age", "SibSp", "Parch", "Fare"]] >= 0).all(axis=None)


@each_model
def test_rare_levels_do_not_drown_the_other_columns(shared_data, rng, model):
    truth = pd.read_csv(shared_data / "penguins_raw.csv")
    X = truth.mask(rng.random(truth.shape) < 0.1)
    found, name = ModelImputer(model).fit_transform(X), "Flipper Length (mm)"
    assert (found.Species == truth.Species)[X.Species.isna()].mean() > 0.9
    errors = [
        ((x - truth[name]) ** 2)[X[name].isna()].mean() for x in (found[name], X[name].mean())
    ]
    assert errors[0] < 0.6**2 * errors[1]


@each_model
def test_zeros_and_ones_are_categories_but_shares_are_not(backend, rng, model):
    truth, X = related(rng)
    X[:, 0] = np.where(np.isnan(X[:, 0]), np.nan, truth[:, 0] > 0)
    X[:, 1] = X[:, 1].clip(0, 1)
    found = backend.get(ModelImputer(model).fit_transform(backend.put(X)))
    assert set(found[:, 0]) == {0, 1}
    assert (found[:, 0] == (truth[:, 0] > 0))[np.isnan(X[:, 0])].mean() > 0.7
    assert set(found[np.isnan(X[:, 1]), 1]) - {0, 1}


def test_only_a_nearly_exact_relation_leaves_the_fitted_range(backend, rng):
    x = rng.normal(size=60)
    X = np.column_stack([x, 2 * x, x + rng.normal(size=60)])
    found = ModelImputer().fit(X).transform(np.array([[-999, np.nan, np.nan]]))
    assert_allclose(found, [[-999, -1998, X[:, 2].min()]], rtol=1e-5)


def test_a_tree_does_not_follow_noise(rng):
    truth = rng.normal(size=(400, 3))
    X = np.where(rng.random(truth.shape) < 0.3, np.nan, truth)
    assert ModelImputer("tree").fit_transform(X)[X != X].std() < 0.15


@given(
    st.sampled_from(MODELS),
    arrays(float, (7, 3), elements=st.sampled_from([np.nan, 0, 1, -2.5, 1e12])),
)
def test_every_gap_is_filled_and_nothing_else_changes(model, X):
    found = ModelImputer(model, keep_empty_features=True).fit_transform(X)
    assert np.isfinite(found).all()
    assert_array_equal(found[X == X], X[X == X])


def test_bad_input_is_named_and_leaves_the_fit(backend):
    X = pd.DataFrame({"x": [1, 2, np.nan], "t": pd.date_range("2020", periods=3)})
    imputer = ModelImputer().fit(X)
    expected = imputer.transform(X)
    for call, table, message in [
        (imputer.fit, X.assign(x=[1, 2, np.inf]), "'x' has infinite"),
        (imputer.transform, X.assign(x=[1, 2, np.inf]), "'x' has infinite"),
        (imputer.transform, X.assign(x="a"), "'x' held numbers"),
        (imputer.transform, X.assign(t="a"), "'t' held dates"),
        (ModelImputer("forest").fit, X, "model must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            call(table)
    assert imputer.transform(X).equals(expected)


@each_model
def test_check_estimator(model):
    results = check_estimator(ModelImputer(model), on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_a_tree_settles_ties_whatever_the_units_and_the_order_of_columns(rng):
    for n_rows in (20, 50, 300):
        X = np.rint(1.5 * related(rng, n_rows, 6)[1])
        order, scales, shifts = rng.permutation(6), rng.uniform(0.1, 9, 6), rng.normal(0, 50, 6)
        moved = ModelImputer("tree").fit_transform((X * scales + shifts)[::-1, order])
        expected = ModelImputer("tree").fit_transform(X) * scales + shifts
        assert_allclose(moved, expected[::-1, order], atol=1e-6)


def test_rows_with_many_gaps_get_the_same_fills_from_lapack(rng, monkeypatch):
    truth, X = related(rng)
    kinds = np.array(["a", "b", "c", None])[np.where(X[:, 0] > 1, 3, truth[:, 1].argsort() % 3)]
    X = pd.DataFrame(X).assign(kind=kinds).rename(columns=str)
    with config_context(backend="cpu"):
        expected = ModelImputer().fit_transform(X)
        monkeypatch.setattr("cuprep_kernels.conditional.cpu._MANY_MISSING", 0)
        pd.testing.assert_frame_equal(ModelImputer().fit_transform(X), expected, rtol=1e-9)


@pytest.mark.parametrize("large", [30.0, 1e9])
def test_a_tree_fills_a_small_value_exactly_beside_large_ones(large):
    kinds = np.arange(300) % 3 // 2
    truth = np.column_stack([kinds, np.where(kinds, large, 10.0)])
    X = truth.copy()
    X[:7, 1] = np.nan
    assert_allclose(ModelImputer("tree").fit_transform(X), truth, rtol=0, atol=1e-13 * large)
