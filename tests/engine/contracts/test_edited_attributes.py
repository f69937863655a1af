"""A fitted attribute that the user changes is honoured, or refused if it has the wrong shape."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import discriminant_analysis, preprocessing

import cuprep
from tests.engine.containers import col
from tests.engine.public_names import labels_for


@pytest.fixture
def X(rng):
    return np.column_stack([rng.normal(size=(60, 2)) + 5, np.arange(60) % 3])


def shortened(value):
    if isinstance(value, list) or value.dtype == object:
        return value[:-1]
    return value[..., :-1]


@pytest.mark.parametrize(
    ("estimator", "method", "names"),
    [
        (cuprep.StandardScaler(), "transform", "mean_ scale_"),
        (cuprep.MinMaxScaler(), "transform", "min_ scale_ data_min_"),
        (cuprep.MaxAbsScaler(), "inverse_transform", "scale_"),
        (cuprep.DecimalScaler(), "transform", "scale_"),
        (cuprep.MeanAbsDevScaler(), "transform", "mean_ scale_"),
        (cuprep.RobustScaler(), "transform", "center_ scale_"),
        (cuprep.QuantileTransformer(n_quantiles=5), "transform", "quantiles_"),
        (cuprep.PowerTransformer(), "transform", "lambdas_"),
        (cuprep.Winsorizer(), "transform", "lower_ upper_"),
        (cuprep.SimpleImputer(), "transform", "statistics_"),
        (cuprep.GroupImputer(2), "transform", "statistics_ group_statistics_ groups_"),
        (cuprep.ModelImputer(), "transform", "predictors_"),
        (cuprep.BinSmoother(2), "transform", "bin_values_ bin_edges_ cut_points_"),
        (cuprep.KBinsDiscretizer(2), "transform", "bin_edges_ cut_points_"),
        (cuprep.OrdinalEncoder(), "transform", "categories_"),
        (cuprep.OneHotEncoder(drop="first"), "transform", "categories_ drop_idx_"),
        (cuprep.PCA(2, whiten=True), "transform", "components_ mean_ explained_variance_"),
        (cuprep.PCA(2), "score_samples", "components_ mean_ explained_variance_"),
        (cuprep.LinearDiscriminantAnalysis(), "predict", "coef_ intercept_ classes_"),
        (cuprep.LinearDiscriminantAnalysis(), "transform", "xbar_"),
        (cuprep.RegressionSmoother(0), "transform", "coef_ predictors_"),
        (cuprep.KMeans(2, random_state=0), "predict", "cluster_centers_"),
        (cuprep.FuzzyCMeans(2, random_state=0), "predict_proba", "cluster_centers_"),
        (cuprep.KohonenNetwork(2, random_state=0), "predict", "weights_"),
    ],
    ids=lambda x: x if isinstance(x, str) else type(x).__name__,
)
def test_a_wrong_length_is_refused(backend, X, estimator, method, names):
    saved = pickle.dumps(estimator.fit(X, labels_for(X)))
    for name in names.split():
        edited = pickle.loads(saved)
        setattr(edited, name, shortened(getattr(edited, name)))
        with pytest.raises(ValueError, match="must have"):
            getattr(edited, method)(backend.put(X))


@pytest.mark.parametrize("method", ["mean", "boundary"])
def test_too_few_values_for_a_columns_bins(backend, X, method):
    smoother = cuprep.BinSmoother(3, method).fit(X)
    smoother.bin_values_[0] = smoother.bin_values_[0][:1]
    with pytest.raises(ValueError, match=r"bin_values_\[0\] must have shape"):
        smoother.transform(X)


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize(
    ("module", "name", "method", "attribute"),
    [
        *[(preprocessing, "MinMaxScaler", "transform", x) for x in ("min_", "scale_")],
        (preprocessing, "MinMaxScaler", "inverse_transform", "min_"),
        *[(preprocessing, "StandardScaler", "transform", x) for x in ("mean_", "scale_")],
        *[
            (discriminant_analysis, "LinearDiscriminantAnalysis", method, attribute)
            for method in ("decision_function", "predict_proba", "predict")
            for attribute in ("coef_", "intercept_")
        ],
        (discriminant_analysis, "LinearDiscriminantAnalysis", "transform", "xbar_"),
    ],
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_edit_acts_as_in_scikit_learn(
    backend, X, module, name, method, attribute, in_place, n_classes
):
    y, results = np.arange(60) // 7 % n_classes, []
    for library in (cuprep, module):
        fitted = getattr(library, name)().fit(X, y)
        if hasattr(fitted, "scalings_"):  # whose signs differ
            fitted.scalings_ = np.abs(fitted.scalings_)
        value = getattr(fitted, attribute)
        value = value if in_place else value.copy()
        value[..., 0] += 1.5
        setattr(fitted, attribute, value)
        results.append(getattr(pickle.loads(pickle.dumps(fitted)), method)(X))
    assert_allclose(*results, atol=1e-8)


def test_a_new_centre_drops_the_last_digits_of_the_old_one(backend):
    scaler = cuprep.StandardScaler(with_std=False).fit(col([2**62 + 1, 2**62 + 101], np.int64))
    scaler.mean_ = [10.0]
    assert scaler.transform(col([11])).tolist() == [[1]]


@pytest.mark.parametrize("encode", ["ordinal", "onehot-dense"])
@pytest.mark.parametrize(
    "edit",
    [
        lambda bins: setattr(bins, "bin_edges_", [[0, 1, 8, 9]]),
        lambda bins: bins.bin_edges_.__setitem__(0, np.array([0, 1, 8, 9])),
        lambda bins: setattr(bins, "cut_points_", [[1, 8]]),
    ],
)
def test_new_edges(backend, encode, edit):
    bins = cuprep.KBinsDiscretizer(2, encode=encode).fit(col(range(10)))
    edit(bins)
    result = bins.transform(col([0, 5, 9]))
    assert_array_equal(result, col([0, 1, 2]) if encode == "ordinal" else np.eye(3))
    assert len(bins.get_feature_names_out()) == result.shape[1]
    assert_array_equal(bins.inverse_transform(result), col([0.5, 4.5, 8.5]))


def test_an_edge_moved_in_place_or_out_of_order(backend):
    bins = cuprep.KBinsDiscretizer(2, encode="ordinal").fit(col(range(10)))
    bins.bin_edges_[0][1] = 8
    assert bins.transform(col([7, 8])).tolist() == [[0], [1]]
    bins.bin_edges_[0][1] = 99
    with pytest.raises(ValueError, match="rising order"):
        bins.transform(col([7]))


def test_new_bins_and_values_of_a_smoother(backend):
    smoother = cuprep.BinSmoother(2).fit(col(range(10)))
    smoother.cut_points_, smoother.bin_values_ = [[1, 8]], [[10, 20, 30]]
    assert smoother.transform(col([0, 5, 9])).tolist() == [[10], [20], [30]]
    smoother = cuprep.BinSmoother(1, "boundary").fit(col(range(10)))
    smoother.bin_values_[0][0] = [0, 2]
    assert smoother.transform(col([0.5, 1.5])).tolist() == [[0], [2]]


def test_new_categories(backend):
    X = pd.DataFrame({"size": ["high", "low", None, "mid"]})
    encoder = cuprep.OrdinalEncoder().fit(X)
    encoder.categories_ = [["low", "mid", "high", None]]
    assert_array_equal(encoder.transform(X)["size"], [2, 0, np.nan, 1])
    encoder = cuprep.OneHotEncoder(sparse_output=False, drop="first").fit(X)
    encoder.categories_[0][:2] = "low", "high"
    assert list(encoder.transform(X)) == ["size_high", "size_mid", "size_nan"]
    encoder.drop_idx_[0] = 2
    assert encoder.transform(X).to_numpy().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 0]]
    encoder.categories_[0][0] = "high"
    with pytest.raises(ValueError, match="duplicate"):
        encoder.transform(X)


def test_new_infrequent_categories(backend):
    X = col([*"aaabbbcd"], object)
    encoder = cuprep.OrdinalEncoder(min_frequency=2).fit(X)
    encoder.infrequent_categories_ = [["a", "d"]]
    assert encoder.transform(col([*"abcd"], object)).ravel().tolist() == [2, 0, 1, 2]


def test_new_fills(backend):
    X = np.array([[0, 1], [1, 9], [0, np.nan], [2, np.nan]])
    imputer = cuprep.SimpleImputer().fit(X)
    imputer.statistics_ = [0, -1]
    assert imputer.transform(X)[2:, 1].tolist() == [-1, -1]
    imputer = cuprep.GroupImputer(0).fit(X[:2])
    imputer.statistics_[0], imputer.group_statistics_[0] = -1, [7, 8]
    assert imputer.transform(X)[2:, 1].tolist() == [7, -1]


def test_new_lines(backend):
    X = np.column_stack([np.arange(10.0), 2 * np.arange(10.0) + 1])
    smoother = cuprep.RegressionSmoother(1).fit(X)
    smoother.intercept_ = 5
    assert_allclose(smoother.transform(X)[:, 1], 2 * X[:, 0] + 5)
    reducer = cuprep.RegressionReducer().fit(X)
    reducer.intercept_, reducer.coef_[0, 0] = [5], 3
    assert_allclose(reducer.inverse_transform(X[:, :1])[:, 1], 3 * X[:, 0] + 5)


def test_more_centres(backend, X):
    model = cuprep.KMeans(2, random_state=0).fit(X)
    model.cluster_centers_ = X[:3]
    assert model.predict(X[:3]).tolist() == [0, 1, 2]
    assert len(model.get_feature_names_out()) == model.transform(X).shape[1] == 3
