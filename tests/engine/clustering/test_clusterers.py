"""What all estimators that find centres promise."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import estimator_checks

import cuprep
from tests.engine.containers import LIBRARIES, col, frame
from tests.reference.clustering import blobs, nearest


@pytest.fixture(params=["KMeans", "FuzzyCMeans", "KohonenNetwork"])
def make(request):
    return lambda count=5: getattr(cuprep, request.param)(count, random_state=0)


def centres_of(model):
    return model.weights_ if hasattr(model, "weights_") else model.cluster_centers_


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.rotates("backend")
def test_check_estimator(backend, make):
    checks = (f"check_sample_weight_equivalence_on_{x}_data" for x in ("dense", "sparse"))
    expected = dict.fromkeys(checks, "shuffled rows draw other starts, as in scikit-learn's KMeans")
    results = estimator_checks.check_estimator(
        make(3), expected_failed_checks=expected, on_skip=None, on_fail=None
    )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.filterwarnings("ignore:.*centres have collapsed")  # as they do on its noise
def test_column_name_check(make):
    estimator_checks.check_dataframe_column_names_consistency("clusterer", make())


def test_labels_are_the_nearest_centres(backend, rng, make):
    X, model = blobs(rng), make()
    labels = model.fit_predict(backend.put(X))
    assert isinstance(labels, backend.xp.ndarray)
    assert_array_equal(backend.get(labels), nearest(X, centres_of(model)))
    assert_array_equal(model.labels_, backend.get(labels))
    assert_array_equal(model.predict(X[::-1]), model.labels_[::-1])


@pytest.mark.parametrize("n_rows", [300, 17_000], ids=["whole", "sampled"])
def test_back_ends_agree(backend, rng, make, n_rows):
    X = blobs(rng, n_rows, 2, 3).round()
    with cuprep.trace() as calls:
        model = make(3).fit(X)
    assert {call.backend for call in calls} == {backend.traced}
    with cuprep.config_context(backend="cpu"):
        expected = make(3).fit(X)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(centres_of(model), centres_of(expected))


def test_chunks_change_nothing(backend, rng, make):
    X = blobs(rng).astype(np.int32)
    with cuprep.config_context(memory_limit=8000):
        chunked = make().fit(X)
    assert_allclose(centres_of(chunked), centres_of(make().fit(X)), rtol=1e-12)


@pytest.mark.parametrize("library", LIBRARIES)
def test_frames(backend, rng, make, library):
    X = blobs(rng)
    model = make().fit(frame(library, X))
    assert_allclose(centres_of(model), centres_of(make().fit(X)), rtol=1e-12)
    assert_array_equal(model.predict(frame(library, X)), model.labels_)


def test_float32_far_from_the_origin(backend, rng, make):
    X = (blobs(rng) + 1e6).astype(np.float32)
    model, near = make().fit(X), make().fit(X.astype(np.float64) - 1e6)
    assert centres_of(model).dtype == np.float32
    assert_array_equal(centres_of(model), (centres_of(near) + 1e6).astype(np.float32))
    assert_array_equal(model.labels_, near.labels_)
    assert_array_equal(model.predict(X), near.labels_)


def test_large_integers(backend, make):
    X = col([0, 1, 2, 20, 21, 22], np.int64) + 2**62
    labels = make(2).fit(backend.put(X)).predict(X)
    assert labels.tolist() in ([0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0])


def test_too_few_rows(backend, make):
    with cuprep.trace() as calls, pytest.raises(ValueError, match="needs at least 4 rows"):
        make(4).fit(col([1, 2, 3]))
    assert calls == []


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(("value", "fault"), [(np.nan, "missing"), (np.inf, "infinite")])
def test_a_bad_cell_is_named_and_spoils_no_fit(backend, make, library, value, fault):
    model = make(2).fit(frame(library, col([1, 2, 9])))
    before, bad = centres_of(model), frame(library, col([1, value, 3]))
    for call in (model.fit, model.predict):
        with pytest.raises(ValueError, match=f"column 'age' has {fault}"):
            call(bad)
    assert centres_of(model) is before


@pytest.mark.parametrize("library", [None, *LIBRARIES])
def test_too_few_distinct_rows(backend, make, library):
    X = col([1, 1, 1, 6, 6])
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model = make(3).fit(frame(library, X) if library else backend.put(X))
    assert set(centres_of(model).ravel()) == {1, 6}
    assert len(set(model.labels_)) == 2
    assert getattr(model, "inertia_", 0) == 0


def test_pickles_hold_no_gpu_array(backend, rng, make):
    X = blobs(rng)
    saved = pickle.dumps(make().fit(backend.put(X)))
    assert b"cuprep." not in saved
    assert b"cupy" not in saved
    assert b"virtual" not in saved
    with cuprep.config_context(backend="cpu"):
        model = pickle.loads(saved)
        assert_array_equal(model.predict(X), model.labels_)


def test_predict_before_fit(make):
    with pytest.raises(NotFittedError):
        make().predict([[1.0]])
