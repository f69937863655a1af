import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition, impute, pipeline, preprocessing
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV

import cuprep as c
from tests.engine.compose.test_fusion import table
from tests.engine.containers import LIBRARIES, NAMES, frame, library_of, names_of


class Recorder(BaseEstimator):
    def __init__(self, error=None):
        self.error = error

    def fit(self, X, y=None, X_val=None):
        self.seen_ = X, y, X_val
        if self.error:
            raise self.error
        return self

    def predict(self, X):
        return X


def ours(*last, **options):
    return c.make_pipeline(c.SimpleImputer(), c.StandardScaler(), c.PCA(2), *last, **options)


def theirs(*last, **options):
    steps = impute.SimpleImputer(), preprocessing.StandardScaler(), decomposition.PCA(2)
    return pipeline.make_pipeline(*steps, *last, **options)


@pytest.mark.parametrize(
    "method", ["predict", "predict_proba", "predict_log_proba", "decision_function", "score"]
)
def test_a_model_answers_as_in_the_namesake(backend, rng, method):
    X, y = table(rng)
    weights, arguments = rng.random(len(y)), (X, y) if method == "score" else (X,)
    found, expected = (
        getattr(
            make(LogisticRegression()).fit(X, y, logisticregression__sample_weight=weights), method
        )
        for make in (ours, theirs)
    )
    assert_allclose(found(*arguments), expected(*arguments), atol=1e-6)


def test_it_has_the_namesakes_attributes_and_methods(rng):
    X, y = table(rng)
    X = frame("pandas", X)
    for last in ([], [LogisticRegression()], ["passthrough"]):
        found, expected = (make(*last).fit(X, y) for make in (ours, theirs))
        public = [name for name in dir(pipeline.Pipeline) if name[0] != "_"]
        assert [hasattr(found, x) for x in public] == [hasattr(expected, x) for x in public]
        assert is_classifier(found) == is_classifier(expected)
        assert list(found.named_steps) == list(expected.named_steps)
    assert isinstance(found[1:], c.Pipeline)
    assert found.feature_names_in_.tolist() == NAMES
    assert found.get_feature_names_out().tolist() == ["pca0", "pca1"]
    scores = expected[:3].transform(X)
    assert_allclose(found[1:].inverse_transform(scores), expected[1:].inverse_transform(scores))
    assert_allclose(found[:3].score_samples(X), expected[:3].score_samples(X))


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize("n_steps", [2, 3])
def test_set_output(backend, rng, library, output, n_steps):
    X = table(rng)[0]
    for given in (X, frame(library, X)):
        result = ours()[:n_steps].set_output(transform=output).fit_transform(given)
        expected = theirs()[:n_steps].set_output(transform=output).fit_transform(given)
        assert library_of(result) == library_of(expected)
        assert output == "default" or names_of(result) == names_of(expected)
        assert_allclose(result, expected, atol=1e-9)


def test_the_index_is_kept(backend, rng):
    X = frame("pandas", table(rng)[0]).iloc[::-1]
    for each in (ours(), ours(c.MinMaxScaler()).set_output(transform="pandas")):
        assert each.fit_transform(X).index.equals(X.index)


def test_a_search_in_two_processes_finds_the_namesakes_scores(rng):
    X, y = table(rng)
    grid = {"pca__n_components": [1, 3], "standardscaler": ["passthrough", c.MinMaxScaler()]}
    found = GridSearchCV(ours(LogisticRegression()), grid, scoring="neg_log_loss", n_jobs=2)
    expected = clone(found).set_params(estimator=theirs(LogisticRegression()), n_jobs=None)
    scores = (each.fit(X, y).cv_results_["mean_test_score"] for each in (found, expected))
    assert_allclose(*scores, atol=1e-6)
    assert_array_equal(pickle.loads(pickle.dumps(found)).predict(X), expected.predict(X))


def test_a_sampler_sees_only_the_training_rows(backend, rng):
    X, y = table(rng)
    model = c.make_pipeline(
        c.SimpleImputer(), c.SMOTE(random_state=0), c.MinMaxScaler(), Recorder()
    )
    assert np.bincount(model.fit(X, y)[-1].seen_[1]).tolist() == [60, 60]
    assert len(model.predict(X)) == len(model[:2].transform(X)) == 90
    assert [len(each) for each in clone(model[:2]).fit_resample(X, y)] == [120, 120]
    assert not hasattr(model, "fit_resample")
    assert_allclose(model[1:3].inverse_transform(model.predict(X)), model[0].transform(X))


def test_an_inner_pipeline_passes_its_y_on_or_is_refused(rng):
    X, y = table(rng)
    inner = c.make_pipeline(c.SimpleImputer(), c.RandomOverSampler())
    model = c.make_pipeline(inner, Recorder()).fit(X, y)
    assert (len(model[-1].seen_[1]), model.predict(X).shape) == (120, X.shape)
    assert not np.isnan(model.predict(X)).any()
    hidden = c.make_pipeline(c.RandomOverSampler(), c.SimpleImputer())
    with pytest.raises(TypeError, match="'pipeline' is a Pipeline with a sampler inside"):
        c.make_pipeline(hidden, Recorder()).fit(X, y)


def test_another_librarys_step_gets_host_data(virtual_gpu, rng):
    X, y = map(virtual_gpu.put, table(rng))
    assert {type(each) for each in ours(Recorder()).fit(X, y)[-1].seen_[:2]} == {np.ndarray}
    assert type(ours().fit_transform(X)) is type(X)
    encoded = c.make_pipeline(c.OneHotEncoder(), Recorder()).fit(X)[-1].seen_[0]
    assert library_of(encoded) == "scipy"


def test_dask_stays_lazy_until_another_librarys_step(rng):
    da, (X, y) = pytest.importorskip("dask.array"), table(rng)
    lazy, labels = da.from_array(X, (40, 4)), da.from_array(y, 40)
    assert_allclose(ours().fit_transform(lazy).compute(), ours().fit_transform(X), atol=1e-9)
    assert {type(each) for each in ours(Recorder()).fit(lazy, labels)[-1].seen_[:2]} == {np.ndarray}


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (slice(0, 3), "^step 'simpleimputer': column 'weight' has infinite values"),
        (slice(1, 3), "^step 'standardscaler': column 'weight' has infinite values"),
    ],
)
def test_an_error_names_the_step_and_the_column(backend, rng, steps, message):
    X = np.nan_to_num(table(rng)[0])
    fitted = ours()[steps].fit(frame("pandas", X))
    X[3, 2] = np.inf
    for call in (fitted.transform, fitted.fit):
        with pytest.raises(ValueError, match=message):
            call(frame("pandas", X))


def test_a_later_steps_error_names_it(backend, rng):
    X = frame("polars", table(rng)[0])
    with pytest.raises(ValueError, match=r"^step 'pca': column 'height' has missing values"):
        ours()[1:].fit(X)
    with pytest.raises(ValueError, match=r"^step 'pca': PCA's n_components"):
        ours().set_params(pca__n_components="many").fit(X)
    with pytest.raises(ValueError, match=r"^step 'simpleimputer': .*feature names"):
        ours().fit(X).transform(X.rename({"age": "years"}))
    with pytest.raises(KeyError, match="in step 'recorder'"):
        ours(Recorder(KeyError("x"))).fit(X)


@pytest.mark.parametrize("error", [RuntimeError("no"), KeyboardInterrupt()])
def test_a_failed_fit_leaves_every_step_as_it_was(rng, error):
    X, y = table(rng)
    inner = pipeline.make_pipeline(preprocessing.MinMaxScaler())
    model = ours(inner, Recorder(error))
    with pytest.raises(type(error)):
        model.fit(X, y)
    assert not any(
        name.endswith("_") for step in [*model[:3], inner[0], model[-1]] for name in vars(step)
    )
    before = model.set_params(recorder__error=None).fit(X, y).predict(X)
    with pytest.raises(type(error)):
        model.set_params(recorder__error=error).fit(X * 7, y)
    assert_array_equal(model.predict(X), before)


def test_a_warm_start_is_undone_too(rng):
    class Stopped(SGDClassifier):
        def fit(self, X, y):
            self.coef_ += 1
            raise KeyboardInterrupt

    X, y = table(rng)
    step = Stopped(warm_start=True)
    step.coef_ = np.zeros(2)
    with pytest.raises(KeyboardInterrupt):
        ours(step).fit(X, y)
    assert step.coef_.tolist() == [0, 0]


def test_memory_spares_the_second_fit(rng, tmp_path):
    X, y = table(rng)
    first = ours(LogisticRegression(), memory=str(tmp_path)).fit(X, y)
    with c.trace() as calls:
        second = clone(first).fit(X, y)
    assert not calls
    assert_array_equal(second.predict_proba(X), first.predict_proba(X))


def test_verbose_times_each_step(rng, capsys):
    ours(verbose=True).fit(table(rng)[0])
    assert capsys.readouterr().out.count("Processing") == 3


def test_routed_arguments_reach_their_steps(rng):
    (X, y), weights = table(rng), rng.random(90)
    with sklearn.config_context(enable_metadata_routing=True):
        last = Recorder().set_fit_request(X_val=True)
        model = ours(c.SMOTE(), last, transform_input=["X_val"]).fit(X, y, X_val=X[:5])
        assert_allclose(last.seen_[2], model.predict(X[:5]))
        weighed = LogisticRegression().set_fit_request(sample_weight=True)
        model = ours(weighed.set_score_request(sample_weight=True))
        model["standardscaler"].set_fit_request(sample_weight=False)
        model.fit(X, y, sample_weight=weights)
        score = model.score(X, y, sample_weight=weights)
    expected = theirs(LogisticRegression()).fit(X, y, logisticregression__sample_weight=weights)
    assert score == pytest.approx(expected.score(X, y, sample_weight=weights))


def test_explain(rng, capsys):
    model = ours(LogisticRegression())
    with pytest.raises(NotFittedError):
        model.explain()
    with c.config_context(backend="auto"):
        pickle.loads(pickle.dumps(model.fit(*table(rng)))).explain()
    assert capsys.readouterr().out.splitlines() == [
        "1. simpleimputer + standardscaler + pca, fused",
        "   on the CPU: the work would not repay a copy to a GPU",
        "   passes: moments, scatter, project",
        "2. logisticregression",
        "   as it is: the step is another library's",
    ]
