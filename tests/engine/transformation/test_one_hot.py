import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from numpy.testing import assert_array_equal, assert_equal
from sklearn import preprocessing

from cuprep import OneHotEncoder
from cuprep_kernels.indicators import sparse_to_backend
from tests.engine.containers import LIBRARIES, col, frame

GROUPINGS = [{}, {"min_frequency": 9}, {"min_frequency": 0.1}, {"max_categories": 3}]


def on_host(backend, result):
    return backend.get(result.toarray() if hasattr(result, "tocsr") else result)


def skewed(rng, n_rows):
    """Columns of many categories, of two, of one, and with gaps."""
    X = rng.geometric([0.3, 0.5, 1, 0.4], (n_rows, 4)).astype(float)
    X[:, 1] %= 2
    X[::7, 3] = np.nan
    return X


def warnings_and_result(call, X):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call(X)
    return bool(caught), result


@pytest.mark.parametrize("grouping", [*GROUPINGS, {"max_categories": 1}], ids=str)
@pytest.mark.parametrize("sparse", [True, False])
def test_every_option_agrees_with_scikit_learn(backend, rng, sparse, grouping):
    X = skewed(rng, 90)
    drops = [None, "first", "if_binary"] + [[1, 1, 1, np.nan]] * (not grouping)
    for drop, unknown in itertools.product(
        drops, ["error", "ignore", "infrequent_if_exist", "warn"]
    ):
        options = {"drop": drop, "handle_unknown": unknown, "sparse_output": sparse, **grouping}
        ours = OneHotEncoder(**options).fit(backend.put(X))
        theirs = preprocessing.OneHotEncoder(**options).fit(X)
        for name in ("categories_", "drop_idx_", "infrequent_categories_"):
            assert_equal(getattr(ours, name, "absent"), getattr(theirs, name, "absent"))
        assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
        Q = X[:30] if unknown == "error" else np.r_[X[:30], [[99, 99, 99, 99]]]
        warned, found = warnings_and_result(ours.transform, backend.put(Q))
        should_warn, expected = warnings_and_result(theirs.transform, Q)
        assert warned == should_warn
        assert_array_equal(on_host(backend, found), on_host(backend, expected), strict=True)
        if expected.shape[1]:
            back, right = (
                backend.get(ours.inverse_transform(found)),
                theirs.inverse_transform(expected),
            )
            assert (
                pd.DataFrame(back)
                .astype(str)
                .fillna("")
                .replace("None", "")
                .equals(pd.DataFrame(right).astype(str).fillna("").replace("None", ""))
            )


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("name", ["titanic.csv", "penguins.csv", "adult.data.gz"])
def test_real_tables_agree_with_scikit_learn(shared_data, name, library):
    X = pd.read_csv(shared_data / name).iloc[:5000]
    columns = {c: X[c].astype(object).where(X[c].notna(), None).tolist() for c in X}
    for options in ({}, {"min_frequency": 5, "drop": "if_binary", "dtype": np.float32}):
        ours, theirs = OneHotEncoder(**options), preprocessing.OneHotEncoder(**options)
        found, expected = ours.fit_transform(frame(library, columns)), theirs.fit_transform(X)
        assert (type(found), found.dtype) == (type(expected), expected.dtype)
        assert (found != expected).nnz == 0
        assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.parametrize("sparse", [True, False])
def test_a_gpu_array_stays_on_the_gpu(virtual_gpu, rng, sparse):
    X = rng.integers(0, 5, (5000, 3)).astype(np.float32)
    encoder = OneHotEncoder(sparse_output=sparse, drop="first", min_frequency=2, columns=[0, 2])
    out = encoder.fit_transform(virtual_gpu.put(X))
    back = encoder.inverse_transform(out)
    assert not scipy.sparse.issparse(out)
    assert virtual_gpu.counts.download_bytes < 2000
    assert_array_equal(back.get(), X)


@pytest.mark.parametrize("dtype", ["?", "i1", "f4"])
def test_a_host_array_gives_scipy_matrices_of_any_type(backend, dtype):
    out = OneHotEncoder(dtype=dtype).fit_transform(col([3, 1]))
    assert isinstance(out, scipy.sparse.csr_matrix)
    assert_array_equal(out.toarray(), np.array([[0, 1], [1, 0]], dtype), strict=True)


def test_scikit_learns_choice_of_sparse_class_is_followed():
    with sklearn.config_context(sparse_interface="sparray"):
        assert isinstance(OneHotEncoder().fit_transform([[1]]), scipy.sparse.csr_array)


def test_numbers_pass_through_a_sparse_result(backend):
    X = pd.DataFrame({"n": [0, -2.5, np.nan], "c": list("aba"), "k": pd.array([1, None, 0])})
    encoder = OneHotEncoder(columns="text", drop="first", dtype=bool)
    out = encoder.fit_transform(X)
    assert_array_equal(out.toarray(), [[0, 0, 1], [-2.5, 1, np.nan], [np.nan, 0, 0]])
    assert encoder.inverse_transform(out)[:2, :2].tolist() == [[0, "a"], [-2.5, "b"]]
    with pytest.raises(ValueError, match="column 'c' passes through"):
        OneHotEncoder(columns=["n"]).fit_transform(X)


def test_the_inverse_takes_the_largest_entry(backend):
    encoder = OneHotEncoder().fit([[10, 1], [20, 2], [30, 2]])
    scores = np.array([[0.2, 0.7, 0.1, 0.5, 0.5], [0, 0.1, 0.9, 0, 1]])
    sparse = sparse_to_backend(scipy.sparse.csr_matrix(scores), backend.name)
    for X in (backend.put(scores), sparse, scipy.sparse.coo_array(scores)):
        assert backend.get(encoder.inverse_transform(X)).tolist() == [[20, 1], [30, 2]]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 0, 0]], "Expected 2 columns, got 3"),
        ([[1, 0], [0, 0]], "row 1 can not be inverted"),
        ([[1, np.nan]], "column 1 has missing"),
    ],
)
def test_what_cannot_be_inverted(X, message):
    with pytest.raises(ValueError, match=message):
        OneHotEncoder().fit([["a"], ["b"]]).inverse_transform(X)


@pytest.mark.parametrize(
    ("drop", "message"),
    [(["z"], "not found"), ([None], "not found"), (["b"], "infrequent"), ("ab", "drop must be")],
)
def test_what_cannot_be_dropped(drop, message):
    with pytest.raises(ValueError, match=message):
        OneHotEncoder(drop=drop, min_frequency=2).fit([["a"], ["a"], ["b"]])


def test_a_dense_result_that_cannot_fit_is_refused(backend, monkeypatch):
    monkeypatch.setattr("cuprep_kernels.runtime.memory._host_bytes", lambda: 10**8)
    X = pd.DataFrame({"sex": np.arange(5000) % 2, "ticket": np.arange(5000)})
    encoder = OneHotEncoder(sparse_output=False)
    with pytest.raises(MemoryError, match="column 'ticket' has 5,000 categories"):
        encoder.fit_transform(X)
    assert not hasattr(encoder, "categories_")
    assert OneHotEncoder().fit_transform(X).shape == (5000, 5002)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize(
    ("columns", "name"),
    [
        ({"pay": ["card_debit"], "pay_card": ["debit"]}, "pay_card_debit"),
        ({"pay": ["nan", None]}, "pay_nan"),
    ],
)
def test_no_two_columns_get_one_name(library, columns, name):
    with pytest.raises(ValueError, match=f"2 columns named '{name}'"):
        OneHotEncoder(sparse_output=False).fit_transform(frame(library, columns))


def test_names():
    X = frame("polars", {"a": ["b_c"], "a_b": ["c"]})
    encoder = OneHotEncoder(sparse_output=False, feature_name_combiner="{}={}".format)
    assert encoder.fit_transform(X).columns == ["a=b_c", "a_b=c"]
    with pytest.raises(TypeError, match="should return a Python string"):
        OneHotEncoder(feature_name_combiner=lambda *_: 1).fit(X).get_feature_names_out()
