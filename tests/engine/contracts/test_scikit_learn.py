"""The estimators work wherever scikit-learn's own do."""

import inspect

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn import decomposition, neighbors, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.validation import has_fit_parameter

import cuprep
from tests.engine.containers import NAMES, frame, library_of, values_of
from tests.engine.public_names import each_name

transformers = each_name(lambda entry: entry.use and entry.gives_table)
OURS = cuprep.StandardScaler, cuprep.PCA
THEIRS = preprocessing.StandardScaler, decomposition.PCA


@pytest.mark.parametrize(
    "estimator",
    [
        cuprep.StandardScaler(),
        cuprep.PCA(),
        cuprep.LocalOutlierFactor(5),
        cuprep.LocalOutlierFactor(5, novelty=True),
        cuprep.SMOTE(),
        cuprep.BorderlineSMOTE(),
        cuprep.ADASYN(),
        cuprep.GaussianOverSampler(),
        cuprep.NearestNeighbors(),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:.*n_neighbors:UserWarning")
def test_check_estimator(backend, estimator):
    results = estimator_checks.check_estimator(estimator, on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@each_name(lambda entry: entry.use and not entry.by_name)
def test_column_name_check(entry):
    estimator_checks.check_dataframe_column_names_consistency(entry.name, entry.make())


@transformers
@pytest.mark.parametrize(
    "check",
    [
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names:UserWarning")
@pytest.mark.filterwarnings("ignore:TargetEncoder's shuffle and random_state:FutureWarning")
def test_output_checks_that_check_estimator_leaves_out(entry, check):
    getattr(estimator_checks, check)(entry.name, entry.make())


@pytest.mark.parametrize("theirs", [*THEIRS, neighbors.LocalOutlierFactor])
def test_the_same_arguments_and_defaults(theirs):
    ours = getattr(cuprep, theirs.__name__)
    expected = inspect.signature(theirs).parameters
    found = inspect.signature(ours).parameters
    assert {name: found[name].default for name in expected} == theirs().get_params()
    assert has_fit_parameter(ours, "sample_weight") == has_fit_parameter(theirs, "sample_weight")


@transformers
@pytest.mark.parametrize("given", ["numpy", "pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("asked", ["default", "pandas", "polars"])
def test_set_output_wins(rng, entry, given, asked):
    expected = pytest.importorskip("numpy" if asked == "default" else asked).__name__
    X, y = entry.data(rng)
    table = X if given == "numpy" else frame(given, X)
    estimator = entry.make().set_output(transform=asked)
    results = estimator.fit_transform(table, y), estimator.transform(table)
    for result, call in zip(results, (entry.run, entry.transformed), strict=True):
        assert library_of(result) == expected
        assert_allclose(values_of(result), call(X, y), atol=1e-9)


@transformers
def test_the_global_output_setting(backend, rng, entry):
    with sklearn.config_context(transform_output="pandas"):
        assert library_of(entry.run(*entry.data(rng))) == "pandas"


def test_grid_search_over_a_pipeline(backend):
    X, y = load_wine(return_X_y=True, as_frame=True)

    def scores(scaler, pca):
        pipeline = make_pipeline(scaler(), pca(), RidgeClassifier())
        search = GridSearchCV(pipeline, {"pca__n_components": [1, 0.8]}, cv=2, error_score="raise")
        return search.fit(X, y).cv_results_["mean_test_score"]

    assert_allclose(scores(*OURS), scores(*THEIRS))


@pytest.mark.parametrize("output", [None, "pandas"])
def test_column_transformer(backend, rng, output):
    table = frame("pandas", rng.normal(size=(40, 4))).set_index(np.arange(40)[::-1])

    def transformed(scaler, pca):
        steps = (scaler(), ["income"]), (pca(1), ["age", "height"])
        model = make_column_transformer(*steps, remainder="passthrough")
        result = model.set_output(transform=output).fit_transform(table)
        return result, list(model.get_feature_names_out())

    (result, names), (expected, expected_names) = transformed(*OURS), transformed(*THEIRS)
    assert type(result) is type(expected)
    assert names == expected_names
    assert_allclose(result, expected, atol=1e-9)


@transformers
def test_every_transformer_in_a_column_transformer_in_a_grid_search(rng, entry):
    X, y = entry.data(rng)
    table = frame("pandas", X).set_index(np.arange(len(X))[::-1])
    columns = make_column_transformer((entry.make(), NAMES[:3]), remainder="passthrough")
    pipeline = make_pipeline(columns, RidgeClassifier()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"ridgeclassifier__alpha": [1]}, cv=2, error_score="raise")
    result = search.fit(table, y).best_estimator_[0].transform(table)
    assert result.index.equals(table.index)
    assert_allclose(result, np.c_[entry.transformed(X[:, :3], y), X[:, 3]], atol=1e-9)


@each_name(lambda entry: entry.make and hasattr(entry.make(), "fit_resample"))
def test_every_sampler_in_a_pipeline_of_imbalanced_learn(rng, entry):
    pipelines = pytest.importorskip("imblearn.pipeline")
    X, y = entry.data(rng)
    pipeline = pipelines.make_pipeline(entry.make(), RidgeClassifier()).fit(X, y)
    expected = RidgeClassifier().fit(*entry.make().fit_resample(X, y))
    assert_allclose(pipeline.decision_function(X), expected.decision_function(X))
