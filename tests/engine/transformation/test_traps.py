"""Arguments and tables on which a column-wise step could go wrong in silence."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from tests.engine.containers import col, frame

T = 1_700_000_000_000_000_000
FITTED = {
    "scaler": lambda: cuprep.MinMaxScaler(),
    "PCA": lambda: cuprep.PCA(),
    "bins": lambda: cuprep.KBinsDiscretizer(2, encode="ordinal"),
    "hierarchy": lambda: cuprep.ConceptHierarchy({0: [([T + 2], [0, 1])]}),
    "k-means": lambda: cuprep.KMeans(2, random_state=0),
    "LOF": lambda: cuprep.LocalOutlierFactor(2, novelty=True),
}


@pytest.mark.parametrize("kind", FITTED)
@pytest.mark.parametrize("sentinel", [0, -T, 2**63 - 1])
def test_a_rows_result_does_not_depend_on_its_batch(backend, kind, sentinel):
    model = FITTED[kind]().fit(col([T, T + 1, T + 10, T + 11], "i8"))
    use = getattr(model, "transform", None) or model.score_samples
    alone, with_sentinel = (use(col([T + 1, T + 30, *more], "i8")) for more in ([], [sentinel]))
    assert_array_equal(with_sentinel[:2], alone)
    assert (alone[0] != alone[1]).any()


@pytest.mark.parametrize(
    "model",
    [cuprep.OneHotEncoder(sparse_output=False), cuprep.KBinsDiscretizer(2, encode="onehot-dense")],
    ids=["one-hot", "bins"],
)
def test_reordered_indicators_are_not_inverted(model):
    result = model.fit_transform(pd.DataFrame({"a": [1, 2]}))
    with pytest.raises(ValueError, match="order"):
        model.inverse_transform(result.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (cuprep.MinMaxScaler(columns=np.array([True, False, True])), "mask"),
        (cuprep.MinMaxScaler(columns={0, 1}), "set"),
        (cuprep.OrdinalEncoder(categories=[{1, 4}, {2, 5}, {3, 6}]), "set"),
    ],
)
def test_masks_and_sets_are_refused(model, named):
    with pytest.raises(ValueError, match=named):
        model.fit(pd.DataFrame([[1, 2, 3], [4, 5, 6]]))


def test_a_list_of_bin_counts_follows_columns():
    table = pd.DataFrame({"a": range(9), "b": range(9)})
    assert cuprep.KBinsDiscretizer([2, 4], columns=["b", "a"]).fit(table).n_bins_.tolist() == [4, 2]


def test_concepts_keep_their_order_in_another_library():
    pytest.importorskip("polars")
    model = cuprep.ConceptHierarchy({"a": [([2], ["lo", "hi"])]}).set_output(transform="polars")
    result = model.fit_transform(pd.DataFrame({"a": [1, 3]}))
    assert cuprep.OrdinalEncoder().fit(result).categories_[0].tolist() == ["lo", "hi"]


@pytest.mark.parametrize("kind", ["decimals", "prices"])
def test_a_continuous_target_in_disguise(backend, rng, kind):
    X = rng.normal(size=(400, 1))
    prices = (X[:, 0] * 1e5 + 1e6).astype(int)
    y = prices if kind == "prices" else [Decimal(int(x) // 10**5) / 4 for x in prices]
    with pytest.raises(ValueError, match="continuous"):
        cuprep.EntropyDiscretizer().fit(X, y)
    found, expected = (
        cuprep.TreeDiscretizer(4, criterion=c).fit(X, y) for c in ("auto", "variance")
    )
    assert_array_equal(found.cut_points_[0], expected.cut_points_[0])


def test_a_new_column_never_takes_the_name_of_another():
    with pytest.raises(ValueError, match="'a_x'"):
        cuprep.OneHotEncoder(columns=["a"], sparse_output=False).fit_transform(
            pd.DataFrame({"a": ["x", "y"], "a_x": [5, 6]})
        )


def test_a_result_with_no_columns_does_not_lose_its_rows():
    model = cuprep.OneHotEncoder(drop="first", sparse_output=False)
    with pytest.raises(ValueError, match="no columns"):
        model.fit_transform(frame("polars", {"a": ["x", "x"]}))


def test_steps_that_square_nothing_take_any_size(backend):
    X = col([1, 2, 3, 4, np.finfo(float).max])
    assert_allclose(cuprep.RobustScaler().fit_transform(X)[:4, 0], [-1, -0.5, 0, 0.5])
    assert cuprep.KBinsDiscretizer(2).fit(X).cut_points_[0].tolist() == [3]
    for size in (1e200, 1e-200):
        assert_allclose(cuprep.MinMaxScaler().fit_transform(X[:3] * size)[:, 0], [0, 0.5, 1])
    with pytest.raises(ValueError, match="column 0 spans"):
        cuprep.MinMaxScaler().fit(col([-1e308, 1e308]))


def test_half_a_bin_is_not_inverted(backend):
    model = cuprep.KBinsDiscretizer(2, encode="ordinal").fit(col([1, 2, 3, 4]))
    with pytest.raises(ValueError, match="fractions"):
        model.inverse_transform([[0.7]])


def test_text_that_ends_in_a_zero_character_is_its_own_category():
    assert cuprep.OrdinalEncoder().fit_transform([["a"], ["a\0"]]).tolist() == [[0], [1]]


def test_categories_may_come_as_an_arrow_array():
    encoder = cuprep.OrdinalEncoder(categories=[pytest.importorskip("pyarrow").array(["b", "a"])])
    assert encoder.fit_transform([["a"], ["b"]]).tolist() == [[1], [0]]
