import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn import preprocessing

from cuprep import OrdinalEncoder
from tests.engine.containers import col
from tests.engine.transformation.test_one_hot import GROUPINGS, skewed

UNKNOWN = {"handle_unknown": "use_encoded_value"}


@pytest.mark.parametrize("grouping", GROUPINGS, ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {**UNKNOWN, "unknown_value": np.nan, "encoded_missing_value": -2, "dtype": np.float32},
        {**UNKNOWN, "unknown_value": -1, "encoded_missing_value": 99, "dtype": np.int8},
    ],
)
def test_every_option_agrees_with_scikit_learn(backend, rng, options, grouping):
    X = skewed(rng, 90)
    Q = np.r_[X, [[77, np.nan, 77, 77]]] if options else X
    ours = OrdinalEncoder(**options, **grouping).fit(backend.put(X))
    theirs = preprocessing.OrdinalEncoder(**options, **grouping).fit(X)
    for name in ("categories_", "infrequent_categories_"):
        assert_equal(getattr(ours, name, "absent"), getattr(theirs, name, "absent"))
    with np.errstate(invalid="ignore"):
        expected = theirs.transform(Q)
    assert_array_equal(backend.get(ours.transform(backend.put(Q))), expected, strict=True)
    if not grouping:
        assert_array_equal(
            backend.get(ours.inverse_transform(ours.transform(backend.put(X)))).astype(float), X
        )


@pytest.mark.parametrize("name", ["titanic.csv", "penguins_raw.csv"])
def test_real_tables_agree_with_scikit_learn_and_come_back(backend, shared_data, name):
    X, encoder = pd.read_csv(shared_data / name), OrdinalEncoder()
    out = encoder.fit_transform(X)
    assert_array_equal(out, preprocessing.OrdinalEncoder().fit_transform(X))
    pd.testing.assert_frame_equal(encoder.inverse_transform(out), X)


def test_the_inverse_of_infrequent_unknown_and_missing_cells(backend):
    encoder = OrdinalEncoder(**UNKNOWN, unknown_value=-1, min_frequency=2)
    encoder.fit(col(["b", "b", "a", "c", None], object))
    back = encoder.inverse_transform(encoder.transform(col(["b", "a", "z", None], object)))
    assert_equal(back[:, 0].tolist(), ["b", "infrequent_sklearn", None, np.nan])


@pytest.mark.parametrize("code", [2, -1, 0.5, np.nan, "a"])
def test_the_inverse_refuses_what_is_no_code(code):
    with pytest.raises(ValueError, match="column 0 holds"):
        OrdinalEncoder().fit([["a"], ["b"]]).inverse_transform([[code]])


def test_a_gpu_array_stays_on_the_gpu(virtual_gpu, rng):
    X = rng.integers(0, 300, (9000, 2)) * [1, 2**50]
    encoder = OrdinalEncoder(**UNKNOWN, unknown_value=-1)
    back = encoder.inverse_transform(encoder.fit_transform(virtual_gpu.put(X)))
    assert virtual_gpu.counts.download_bytes < X.nbytes / 10
    assert_array_equal(back.get(), X, strict=True)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        (UNKNOWN, TypeError, "should be an integer or np.nan"),
        ({"unknown_value": -1}, TypeError, "should only be set"),
        ({**UNKNOWN, "unknown_value": 199}, ValueError, "already used"),
        ({"encoded_missing_value": 0}, ValueError, "already used"),
        ({"dtype": int}, ValueError, "encoded_missing_value=nan, which int64 cannot hold"),
        ({"dtype": "u1", "encoded_missing_value": -1}, ValueError, "uint8 cannot hold"),
        ({"dtype": "i1"}, ValueError, "column 0 has 200 categories"),
    ],
)
def test_codes_that_would_clash_or_overflow(options, error, message):
    with pytest.raises(error, match=message):
        OrdinalEncoder(**options).fit(col([*range(200), np.nan]))
