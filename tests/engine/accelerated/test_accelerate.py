"""Code that imports from scikit-learn runs on cuprep, and sees no other difference."""

import importlib
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
import sklearn.cluster
import sklearn.decomposition
import sklearn.discriminant_analysis
import sklearn.neighbors
import sklearn.preprocessing
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler as Original

import cuprep
from cuprep.accelerated import NAMESAKES

pytestmark = pytest.mark.usefixtures("swapped")
EVERY_NAME = [(module, name) for module, names in NAMESAKES.items() for name in names]


@pytest.fixture
def swapped():
    with cuprep.accelerate() as swap:
        yield swap


@pytest.fixture
def people(rng):
    return pd.DataFrame(rng.normal(size=(30, 3)), index=range(30, 0, -1), columns=list("xyz"))


def forms_of(call):
    with cuprep.trace() as calls:
        call()
    return {each.form for each in calls}


@pytest.mark.parametrize(("module", "name"), EVERY_NAME)
def test_each_drop_in_runs_on_cuprep_and_gives_the_originals_types(rng, module, name):
    module = pytest.importorskip(module)
    proxy, original = getattr(module, name), vars(module)[name]
    X = pd.DataFrame(rng.normal(size=(80, 12)).round(1)).add_prefix("c")
    y = pd.Series(np.arange(80) % 4 // 3)
    arguments = [[0]] if name == "SMOTENC" else []
    method = next(x for x in ("fit_resample", "fit_transform", "fit") if hasattr(original, x))
    with cuprep.trace() as calls:
        result = getattr(proxy(*arguments), method)(X, y)
    expected = getattr(original(*arguments), method)(X, y)
    assert not {"sklearn", "imblearn"} & {call.form for call in calls}
    assert proxy is not original
    assert isinstance(result, type(expected))
    assert getattr(result, "dtype", None) == getattr(expected, "dtype", None)


def test_a_frame_of_scores_holds_no_nan(people):
    scores = pd.DataFrame(sklearn.decomposition.PCA(2).fit_transform(people), columns=["a", "b"])
    assert_allclose(scores, cuprep.PCA(2).fit_transform(people))


def test_set_output_and_the_inverse(people):
    scaler = sklearn.preprocessing.StandardScaler().set_output(transform="pandas")
    scaled = scaler.fit_transform(people)
    assert scaled.index.equals(people.index)
    restored = scaler.inverse_transform(scaled)
    assert type(restored) is np.ndarray
    assert_allclose(restored, people)


def test_isinstance_holds_both_ways():
    proxy = sklearn.preprocessing.StandardScaler
    assert isinstance(proxy(), Original)
    assert isinstance(Original(), proxy)
    assert not isinstance(sklearn.preprocessing.MinMaxScaler(), proxy)
    assert not isinstance(Original(), type("Mine", (proxy,), {}))


def test_the_block_undoes_only_its_own_swap(swapped):
    with cuprep.accelerate():
        pass
    assert sklearn.preprocessing.StandardScaler is not Original
    swapped.close()
    assert sklearn.preprocessing.StandardScaler is Original


def test_an_argument_that_cuprep_lacks_goes_to_the_original(people):
    model = sklearn.neighbors.LocalOutlierFactor(5, metric="chebyshev")
    with cuprep.trace() as calls:
        found = model.fit_predict(people)
    assert [(x.op, x.form) for x in calls] == [("LocalOutlierFactor.fit_predict", "sklearn")]
    original = vars(sklearn.neighbors)["LocalOutlierFactor"](5, metric="chebyshev")
    assert_array_equal(found, original.fit_predict(people))
    assert "sklearn" not in forms_of(lambda: model.set_params(metric="l1").fit(people))


def test_an_error_is_the_originals(people):
    with pytest.raises(ValueError, match="Input X contains NaN"):
        sklearn.decomposition.PCA().fit(people.where(people > 0))
    with pytest.raises(ValueError, match="'with_mean' parameter of StandardScaler"):
        sklearn.preprocessing.StandardScaler(with_mean="no").fit(people)
    with pytest.raises(ValueError, match="unknown categor"):
        sklearn.preprocessing.OneHotEncoder().fit([["a"]]).transform([["b"]])


def test_copy_false_still_changes_the_input(rng):
    X = rng.normal(5, size=(9, 2))
    sklearn.preprocessing.StandardScaler(copy=False).fit_transform(X)
    assert_allclose(X.mean(axis=0), 0, atol=1e-12)


def test_edits_and_later_batches_count():
    scaler = sklearn.preprocessing.StandardScaler().partial_fit([[0.0]]).partial_fit([[4.0]])
    scaler.mean_ = np.array([1.0])
    assert scaler.transform([[5.0]]).tolist() == [[2.0]]
    assert scaler.set_params(with_std=False).transform([[5.0]]).tolist() == [[4.0]]


def test_a_subclass_keeps_its_overrides(people):
    class Doubled(sklearn.preprocessing.StandardScaler):
        def transform(self, X):
            return 2 * super().transform(X)

    assert_allclose(Doubled().fit_transform(people), 2 * Original().fit_transform(people))


def test_scikit_learns_own_modules_get_the_originals(people, monkeypatch):
    monkeypatch.delitem(sys.modules, "sklearn.manifold._isomap", raising=False)
    isomap = importlib.import_module("sklearn.manifold._isomap")
    assert isomap.NearestNeighbors is vars(sklearn.neighbors)["NearestNeighbors"]
    assert isomap.Isomap(n_neighbors=9).fit(people).transform(people).shape == (30, 2)


@pytest.mark.parametrize("build", [make_pipeline, cuprep.make_pipeline])
def test_in_a_search_with_routed_weights(rng, people, build):
    y, weights = rng.normal(size=30), rng.random(30)

    def predictions(scaler):
        steps = (x.set_fit_request(sample_weight=True) for x in (scaler(), Ridge()))
        search = GridSearchCV(build(*steps), {"ridge__alpha": [9]}, cv=2, error_score="raise")
        search.estimator[-1].set_score_request(sample_weight=False)
        return search.fit(people, y, sample_weight=weights).predict(people)

    with sklearn.config_context(enable_metadata_routing=True):
        assert_allclose(predictions(sklearn.preprocessing.StandardScaler), predictions(Original))


def test_an_original_that_is_defined_in_a_swapped_module_still_pickles(people):
    original = vars(sklearn.discriminant_analysis)["LinearDiscriminantAnalysis"]
    saved = pickle.dumps(fitted := original().fit(people, np.arange(30) % 2))
    assert b"cuprep" not in saved
    assert_array_equal(pickle.loads(saved).predict(people), fitted.predict(people))


def test_a_script_runs_unchanged_and_its_pickle_loads_without_the_swap(tmp_path, swapped):
    (tmp_path / "rows.py").write_text("ROWS = [[0.0], [1.0], [9.0]]")
    (tmp_path / "train.py").write_text(
        "import pickle, sys\n"
        "from sklearn.cluster import KMeans\n"
        "from rows import ROWS\n"
        "assert __name__ == '__main__' and sys.argv[1] == '--to'\n"
        "open(sys.argv[2], 'wb').write(pickle.dumps(KMeans(2, init=[[0], [9]]).fit(ROWS)))\n"
        "sys.exit(3)\n"
    )
    command = [sys.executable, "-m", "cuprep", "run", tmp_path / "train.py", "--to", tmp_path / "m"]
    assert subprocess.run(command, check=False).returncode == 3
    swapped.close()
    model = pickle.loads((tmp_path / "m").read_bytes())
    assert isinstance(model, sklearn.cluster.KMeans)
    assert model.predict([[2.0], [7.0]]).tolist() == [0, 1]
    assert forms_of(lambda: clone(model).fit([[0.0], [1.0]])) - {"numba"} <= {"numpy"}


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize("name", ["SimpleImputer", "KNNImputer"])
def test_an_imputer_of_means_gives_floats_for_integers(swapped, name, output):
    imputer = getattr(importlib.import_module("sklearn.impute"), name)().set_output(
        transform=output
    )
    result = imputer.fit_transform(pd.DataFrame({"a": np.array([200, 100, 30], "u1")}))
    assert (np.asarray(result) * 2).ravel().tolist() == [400, 200, 60]


def test_an_array_from_a_frame_is_the_callers_own(swapped):
    table = pd.DataFrame({"a": [1.0, 2, 3], "b": [4.0, 5, 9]})
    selector = importlib.import_module("sklearn.feature_selection").VarianceThreshold()
    selector.fit_transform(table)[0] = -1
    assert table.iloc[0].tolist() == [1, 4]
