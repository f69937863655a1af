"""What `model="trees"` gives, and the means of y."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

import cuprep
from cuprep import AutoPreprocessor
from cuprep.algorithms.target_means import Target
from cuprep.auto.evidence import smoothing
from tests.engine.containers import values_of
from tests.engine.contracts.test_pickles import globals_in
from tests.engine.sources.kinds import SOURCES, assert_same, in_memory

N = 600
each_model = pytest.mark.parametrize("model", ["linear", "trees"])


@pytest.fixture
def shops(rng):
    """Sixty shops of ten rows, each with an effect on y."""
    shop = rng.permutation(N) % 60
    X = pd.DataFrame({"shop": [f"shop_{k}" for k in shop], "size": rng.normal(size=N)})
    return X, rng.normal(size=60)[shop] + rng.normal(size=N)


def means_in(result):
    return result.filter(like="_target")


def test_trees_get_codes_and_plain_numbers_in_float32(backend, rng):
    X = pd.DataFrame(
        {
            "city": ["Rome", " Oslo", "?", "York"] * 15,
            "price": [np.nan, *rng.lognormal(5, 2, 59)],
            "stars": rng.integers(1, 4, 60),
            "day": pd.date_range("2020-01-02", periods=60),
        }
    )
    auto = AutoPreprocessor(model="trees")
    found = auto.fit_transform(X)
    names = "city price price_missing stars day_time day_week_sin day_week_cos"
    assert list(found) == names.split()
    assert set(found.dtypes) == {np.dtype("float32")}
    assert found.city.tolist() == [2, 1, 0, 3] * 15
    assert_allclose(found.price, X.price.fillna(X.price.median()), rtol=1e-6)
    assert_array_equal(found.stars, X.stars)
    assert_allclose(found.day_week_cos, np.cos(np.arange(60) * 2 * np.pi / 7), atol=1e-6)
    assert auto.categories_ == {"city": ["Oslo", "Rome", "York"]}
    new = auto.set_params(model="linear").transform(X[:1].assign(city="Bern", price=1e300))
    assert new.city[0] == 4
    assert found.price.max() < new.price[0] < np.finfo(np.float32).max


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-60), (0, 1e60)])
def test_trees_keep_differences_that_float32_would_lose(rng, offset, unit):
    x = offset + unit * np.sort(rng.normal(size=(50, 1)), axis=0)
    assert (np.diff(AutoPreprocessor(model="trees").fit_transform(x)[:, 0]) > 0).all()


def test_each_code_of_many_labels_tells_them_apart(shops):
    X, _ = shops
    found = AutoPreprocessor(model="trees").fit_transform(X[["shop"]])
    assert list(found) == ["shop", *(f"shop_shuffled_{k}" for k in range(1, 6)), "shop_frequency"]
    assert len(found.drop_duplicates()) == 60
    assert found.nunique().tolist() == [60] * 6 + [1]


@each_model
@pytest.mark.parametrize("kind", ["continuous", "binary", "multiclass"])
def test_means_are_those_of_target_encoder_as_scores(backend, shops, model, kind):
    pytest.importorskip("sklearn", "1.9")  # from which its `cv` takes a splitter
    X, y = shops
    y = {"continuous": y, "binary": y > 0, "multiclass": np.digitize(y, [-0.5, 0.5])}[kind]
    auto = AutoPreprocessor(model=model)
    crossed, plain = auto.fit_transform(X, y), auto.transform(X)
    smooth, folds = auto._treatments[0].means.smooth, KFold(5, shuffle=True, random_state=0)
    encoder = TargetEncoder(smooth=smooth, cv=folds)
    expected = encoder.fit_transform(X[["shop"]], y), encoder.transform(X[["shop"]])
    centre = encoder.target_mean_
    deviation = np.sqrt(((expected[1] - centre) ** 2).mean(axis=0))
    for found, means in zip((crossed, plain), expected, strict=True):
        assert_allclose(means_in(found), (means - centre) / deviation, atol=1e-6)
    others = AutoPreprocessor(model=model).fit_transform(X)
    assert_array_equal(crossed.drop(columns=means_in(crossed).columns), others)
    assert_array_equal(auto.transform(X[7:8]), plain[7:8])
    assert not means_in(auto.transform(X[:2].assign(shop=["new", None]))).any(axis=None)


@each_model
@pytest.mark.parametrize("n_labels", [60, 300, 1500])
def test_a_random_target_changes_nothing(rng, model, n_labels):
    codes = rng.integers(n_labels, size=(2, 1500))
    X = pd.DataFrame({"label": [f"k_{k}" for k in codes[0]], "whole": codes[1]})
    expected = AutoPreprocessor(model=model).fit_transform(X)
    for y in rng.normal(size=1500), rng.random(1500) < 0.5, rng.integers(4, size=1500):
        assert_array_equal(AutoPreprocessor(model=model).fit(X, y).transform(X), expected)


def test_chance_is_seldom_taken_for_evidence(rng):
    target, n_found = Target("continuous"), 0
    for _ in range(500):
        n_labels = rng.choice([13, 50, 400])
        codes = rng.zipf(1.2, 1000) % n_labels + 1
        y = rng.choice([rng.normal(size=1000), rng.lognormal(0, 3, 1000), rng.random(1000) < 0.01])
        sums = np.column_stack([np.bincount(codes, y**k, n_labels + 2) for k in range(3)])
        n_found += smoothing(target, sums) < np.inf
    assert n_found <= 2


def test_smoothing_is_the_ratio_of_the_variances(rng):
    codes = rng.integers(1, 3001, 30_000)
    y = 5 + rng.normal(size=3001)[codes] + rng.normal(0, 2, 30_000)
    sums = np.column_stack([np.bincount(codes, y**k, 3002) for k in range(3)])
    assert smoothing(Target("continuous"), sums) == pytest.approx(4, rel=0.1)


def test_gaps_are_no_evidence_for_the_labels(rng):
    codes = np.where(np.arange(N) < 300, np.arange(N) % 100, np.nan)
    y = 5 * np.isnan(codes) + rng.normal(size=N)
    assert means_in(AutoPreprocessor().fit_transform(pd.DataFrame({"user_id": codes}), y)).empty


def test_a_weak_signal_in_rare_labels_is_not_encoded(rng):
    """It is certain, but each label's mean would be mostly its own rows' noise."""
    codes = np.arange(30_000) % 10_000
    y = rng.normal(0, 0.3, 10_000)[codes] + rng.normal(size=30_000)
    auto = AutoPreprocessor().fit(pd.DataFrame({"user_id": codes}), y)
    assert "user_id_target" not in auto.get_feature_names_out()


def test_a_pickle_has_plain_means_and_none_of_one_row(shops):
    X, y = shops
    X.loc[0, "shop"], y[0] = "lone", 9.0
    saved = pickle.dumps(auto := AutoPreprocessor().fit(X, y))
    assert globals_in(saved) <= globals_in(pickle.dumps(AutoPreprocessor().fit(X)))
    assert_array_equal(found := pickle.loads(saved).transform(X), auto.transform(X))
    assert found.shop_target[0] == 0
    assert "the mean of y for 60 of its values" in auto.explain().treatment[0]


def test_whole_numbers_are_encoded_only_beyond_a_line(backend, rng):
    X, noise = pd.DataFrame({"week": np.arange(N) % 30}), rng.normal(size=N)
    for line in 3 * X.week + noise, 0.1 * X.week:
        assert list(AutoPreprocessor().fit_transform(X, line)) == ["week"]
    y = np.rint(1000 * (3 * np.sin(X.week) + noise))  # amounts, although they are whole
    auto = AutoPreprocessor().fit(X, y)
    found = auto.transform(X)
    assert np.corrcoef(found.week_target, np.sin(X.week))[0, 1] > 0.98
    for other in X.astype(str), X.astype(object):
        assert_array_equal(auto.transform(other), found)
        assert_array_equal(AutoPreprocessor().fit(other, y).transform(X), found)
    assert list(AutoPreprocessor({"week": "number"}).fit_transform(X, y)) == ["week"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda y: np.c_[y, y], "one column"),
        (lambda y: np.where(y > 2, np.nan, y), "missing"),
        (lambda y: y.astype(str), "more than 20 classes"),
        (lambda y: pd.Series(np.arange(N) % 30, dtype="category"), "more than 20 classes"),
    ],
)
def test_a_target_that_has_no_mean_is_left_to_the_model(shops, spoil, cause):
    X, y = shops
    with pytest.warns(UserWarning, match=f"'shop' is not target-encoded, as .*{cause}"):
        assert means_in(AutoPreprocessor().fit_transform(X, spoil(y))).empty


ROUTES = {
    "alone": AutoPreprocessor,
    "pipeline": lambda: cuprep.make_pipeline(AutoPreprocessor(), cuprep.MinMaxScaler()),
    "branch": lambda: cuprep.make_column_transformer(
        (cuprep.make_pipeline(AutoPreprocessor()), ["shop", "size"])
    ),
}


@pytest.mark.parametrize("make", ROUTES.values(), ids=ROUTES)
@pytest.mark.parametrize("kind", ["folder", "Dask"])
def test_every_route_cross_fits(shops, tmp_path, monkeypatch, kind, make):
    monkeypatch.setattr("cuprep.data.sources.scan.MOST_ROWS", 250)
    X, y = shops
    table, fitted = pa.table(X.assign(y=y)), make()
    rows, source = in_memory(kind, table), SOURCES[kind](table, tmp_path)
    crossed, plain = fitted.fit_transform(rows, "y"), fitted.transform(rows)
    assert not np.allclose(values_of(crossed), values_of(plain))
    assert_allclose(values_of(make().fit_transform(source, "y")), values_of(crossed), atol=1e-9)
    assert_same(make().fit(source, "y").transform(source), plain)


def test_a_subclass_that_cannot_cross_fit_warns(shops):
    class Logged(AutoPreprocessor):
        def fit(self, X, y=None):
            return super().fit(X, y)

    with pytest.warns(UserWarning, match="not cross-fitted"):
        Logged().fit_transform(*shops)


@each_model
def test_one_row_is_that_of_a_table(shops, model):
    X, y = shops
    X = X.assign(day=pd.date_range("2020", periods=N), lot=np.arange(N) % 300 * 7)
    classes = np.digitize(y + 9 * np.sin(X.lot), [-2, 2]), np.digitize(y, [-1, 1])
    new = X[:4].assign(shop=["shop_3", " SHOP_3", "new", None], lot=[7, 8, np.nan, 14])
    for name, target in zip(["lot_target_2", "shop_target_2"], classes, strict=True):
        auto = AutoPreprocessor(model=model).fit(X, target)
        expected = auto.transform(new)
        assert name in expected
        found = list(map(auto.transform_one, new.to_dict("records")))
        assert_allclose(found, expected, atol=1e-12, rtol=0)


@pytest.mark.parametrize("start", [20_240_101, 1_700_000_000, 202_112_200_000])
def test_trees_get_float64_where_float32_would_merge_values(start):
    values = start + np.tile(np.r_[0:40, start // 4 : start // 4 + 40], 3)
    result = AutoPreprocessor(model="trees").fit_transform(pd.DataFrame({"stamp": values}))
    assert result["stamp"].nunique() == 80
