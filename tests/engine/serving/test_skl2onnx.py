"""skl2onnx converts cuprep's steps together with a model."""

import numpy as np
import pytest
import sklearn.compose
import sklearn.pipeline
from numpy.testing import assert_allclose
from sklearn import ensemble, linear_model, preprocessing

import cuprep as cp
from tests.engine.serving.tables import LABELS, NUMBERS, awkward_rows, run_onnx, training

# It trails scikit-learn's releases, so `make test-peers` runs these.
skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)


def in_turn():
    return [
        cp.SimpleImputer(strategy="most_frequent"),
        cp.StandardScaler(columns=NUMBERS),
        cp.RandomOverSampler(random_state=0),
        cp.OneHotEncoder(columns=LABELS, sparse_output=False, handle_unknown="ignore"),
        preprocessing.MaxAbsScaler(),
        cp.PCA(5),
    ]


def side_by_side(library, make_pipeline):
    numbers = make_pipeline(cp.SimpleImputer(), cp.KBinsDiscretizer(3, encode="ordinal"))
    labels = cp.OneHotEncoder(sparse_output=False, handle_unknown="ignore")
    parts = (numbers, NUMBERS[:2]), (labels, ["city"])
    return library.make_column_transformer(*parts)


@pytest.mark.parametrize(
    "make",
    [
        lambda model: cp.make_pipeline(*in_turn(), model),
        lambda model: sklearn.pipeline.make_pipeline(side_by_side(cp, cp.make_pipeline), model),
        lambda model: cp.make_pipeline(
            side_by_side(sklearn.compose, sklearn.pipeline.make_pipeline), model
        ),
    ],
)
def test_a_mixed_frame(make, rng):
    frame, y = training(rng)
    model, rows = make(linear_model.LogisticRegression()).fit(frame, y), awkward_rows(frame, rng)
    converted = skl2onnx.to_onnx(model, frame[:1], options={id(model[-1]): {"zipmap": False}})
    expected = cp.Pipeline(model.steps).predict_proba(rows)
    assert_allclose(run_onnx(converted, rows)[1], expected, atol=1e-4)


def test_one_float32_array(rng):
    import onnxruntime

    X = (rng.integers(0, 9, (99, 4)) * 0.37).astype(np.float32)
    steps = cp.StandardScaler(), cp.KBinsDiscretizer(4, encode="ordinal")
    model = cp.make_pipeline(*steps, ensemble.RandomForestRegressor(3)).fit(X, X[:, 0])
    session = onnxruntime.InferenceSession(skl2onnx.to_onnx(model, X[:1]).SerializeToString())
    assert_allclose(session.run(None, {"X": X})[0][:, 0], model.predict(X), atol=1e-5)
    with pytest.raises(ValueError, match="KNNImputer runs only on tables"):
        skl2onnx.to_onnx(cp.KNNImputer().fit(X), X[:1])
