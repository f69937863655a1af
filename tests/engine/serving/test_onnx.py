"""The ends of an ONNX model, and what `to_onnx` refuses."""

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model, preprocessing
from sklearn.exceptions import NotFittedError

import cuprep as cp
from tests.engine.serving.tables import run_onnx

onnx = pytest.importorskip("onnx")

FRAME = pd.DataFrame(
    {
        "features": [1.0, None, 3.0],
        "home town": ["", "Rome", None],
        "key": [2**60, 2**60 + 1, 2**60 + 2],
        "day": pd.date_range("2020", periods=3),
    }
)


def by_columns(*pairs):
    return cp.make_column_transformer(*((step, [name]) for step, name in pairs)).fit(FRAME)


def test_inputs_have_their_columns_names_and_types():
    steps = cp.MaxAbsScaler(), cp.OrdinalEncoder(), cp.MinMaxScaler()
    fitted = by_columns(*zip(steps, FRAME, strict=False))
    with pytest.raises(ValueError, match="'home town' has the label '', which marks no value"):
        cp.to_onnx(fitted)
    model = cp.to_onnx(fitted, dtype=np.float32, missing_text="?")
    assert [
        onnx.helper.printable_value_info(x) for x in [*model.graph.input, *model.graph.output]
    ] == [
        "%features[FLOAT, nx1]",
        "%home town[STRING, nx1]",
        "%key[INT64, nx1]",
        "%features_[FLOAT, nx3]",
    ]
    (result,) = run_onnx(model, [{"features": 6, "home town": "", "key": 2**60 + 1}, {}], "?")
    np.testing.assert_array_equal(result, [[2, 0, 0.5], [np.nan] * 3])


def test_an_unknown_label_that_is_an_error_stops_the_runtime():
    model = cp.to_onnx(by_columns((cp.OneHotEncoder(), "key")))
    with pytest.raises(Exception, match=r"step 'onehotencoder' .* unknown category"):
        run_onnx(model, [{"key": 5}])


@pytest.mark.parametrize(
    ("step", "column", "message"),
    [
        (cp.KNNImputer(), "features", r"step 'knnimputer' \(KNNImputer\) runs only on tables"),
        (cp.ValueCleaner(), "home town", r"step 'valuecleaner' .* parses .* 'home town'"),
        (preprocessing.MinMaxScaler(), "features", "'minmaxscaler' .* is not one of cuprep's"),
        (cp.OrdinalEncoder(), "day", "'ordinalencoder' .* labels that are not all text"),
        (cp.SimpleImputer(strategy="constant"), "home town", "filled with 'missing_value'"),
        ("drop", "key", "the result has no columns"),
    ],
)
def test_a_step_that_it_cannot_hold_is_named(step, column, message):
    with pytest.raises(ValueError, match=message):
        cp.to_onnx(by_columns((step, column)))


def test_other_refusals():
    X = np.eye(3)
    model = cp.make_pipeline(cp.MaxAbsScaler(), linear_model.Ridge()).fit(X, X[0])
    with pytest.raises(ValueError, match=r"step 'ridge' \(Ridge\) is not one of cuprep's"):
        cp.to_onnx(model)
    with pytest.raises(NotFittedError):
        cp.to_onnx(cp.PCA())
    with pytest.raises(ValueError, match="dtype must be float32 or float64"):
        cp.to_onnx(model[0], dtype=int)
    with pytest.raises(ValueError, match="a distinct name for each column"):
        cp.to_onnx(cp.MaxAbsScaler().fit(pd.DataFrame(X, columns=["a", "a", "b"])))


@pytest.mark.parametrize("cells", [[1e-60, 8e-60], [0, 2 + 2e-8]])
def test_a_lone_constant_keeps_its_digits(cells):
    model = cp.to_onnx(cp.StandardScaler().fit(np.array(cells)[:, None]))
    assert run_onnx(model, [{"x0": cells[0]}])[0] == pytest.approx(-1, abs=1e-14)
