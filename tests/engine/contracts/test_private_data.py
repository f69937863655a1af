"""After `fit`, a pickle holds no row or cell beyond the public fitted attributes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cuprep
from tests.engine.public_names import each_name, labels_for

NEED_ROWS = {"KNNImputer", "LocalOutlierFactor", "NearestNeighbors", "ReservoirSampler"}
HOLD_RANGES = {"ModelImputer"}
ADDRESSES = [f"person{i}@example.org" for i in range(1000)]


def floats_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, np.ndarray) and value.dtype != object:
        return set(value.astype(float).ravel().tolist()) if value.dtype.kind == "f" else set()
    if isinstance(value, list | tuple | np.ndarray):
        return set().union(*map(floats_in, value))
    return {float(value)} if isinstance(value, float | np.floating) else set()


def hidden_numbers(estimator):
    state = vars(pickle.loads(pickle.dumps(estimator)))
    return floats_in(state) - floats_in([v for name, v in state.items() if name.endswith("_")])


@each_name(lambda entry: entry.make and entry.name not in NEED_ROWS and not entry.nominal)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_cell_of_numbers(backend, rng, entry, dtype):
    X, _ = entry.data(rng, dtype=dtype)
    found = hidden_numbers(entry.fit(backend.put(X))) & set(X.ravel().tolist())
    ends = {*X.min(axis=0).tolist(), *X.max(axis=0).tolist()}
    assert found <= (ends if entry.name in HOLD_RANGES else set())


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("RegressionSmoother", {"target": 0, "degree": 2}),
        ("GroupImputer", {"by": 3}),
        ("SimpleImputer", {"strategy": "most_frequent"}),
        ("LinearDiscriminantAnalysis", {"solver": "eigen", "shrinkage": "auto"}),
    ],
)
def test_no_cell_with_other_arguments(backend, rng, name, options):
    X = np.column_stack([rng.normal(size=(60, 3)), np.arange(60) % 3])
    estimator = getattr(cuprep, name)(**options).fit(backend.put(X), labels_for(X))
    assert hidden_numbers(estimator).isdisjoint(X[:, :3].ravel().tolist())


def test_a_wide_discriminant_holds_no_rows_less_their_mean(backend, rng):
    X, y = rng.normal(size=(12, 40)), np.arange(12) % 2
    lda = cuprep.LinearDiscriminantAnalysis().fit(backend.put(X), y)
    saved, residuals = np.array(sorted(hidden_numbers(lda))), X - lda.means_[y]
    assert np.abs(saved[:, None] - residuals[0]).min(axis=0).max() > 1e-9
    whole = cuprep.LinearDiscriminantAnalysis().fit(np.vstack([X, X + 1]), np.tile(y, 2))
    assert_allclose(lda.partial_fit(X + 1, y).coef_, whole.coef_, atol=1e-6)


@pytest.mark.parametrize(
    "estimator",
    [
        cuprep.SimpleImputer(strategy="most_frequent"),
        cuprep.SimpleImputer(strategy="auto"),
        cuprep.GroupImputer("team"),
        cuprep.GroupImputer("team", "most_frequent"),
        cuprep.ModelImputer(),
        cuprep.ValueCleaner(),
        cuprep.AutoPreprocessor(),
        cuprep.AutoPreprocessor({"mail": "text"}),
        cuprep.OneHotEncoder(categories=[["a"], ADDRESSES[:1]], handle_unknown="ignore"),
    ],
    ids=lambda x: type(x).__name__,
)
def test_no_list_of_addresses(estimator):
    X = pd.DataFrame({"team": ["a", "b"] * 500, "mail": ADDRESSES})
    saved = pickle.dumps(estimator.fit(X))
    assert sum(address.encode() in saved for address in ADDRESSES) <= 2


def test_labels_that_are_kept_are_public():
    X = pd.DataFrame({"mail": ADDRESSES[:60] * 5})
    assert cuprep.AutoPreprocessor().fit(X).categories_ == {"mail": sorted(ADDRESSES[:60])}
    assert cuprep.ValueCleaner().fit(X).spellings_ == {"mail": sorted(ADDRESSES[:60])}


def test_unreadable_cells_are_not_kept():
    X = pd.DataFrame({"age": [*map(str, range(18, 90)), ADDRESSES[0]]})
    assert b"example.org" not in pickle.dumps(cuprep.AutoPreprocessor().fit(X))


@pytest.mark.parametrize(
    "imputer",
    [cuprep.SimpleImputer(strategy="most_frequent"), cuprep.GroupImputer("team", "most_frequent")],
)
def test_partial_fit_after_a_fit_of_modes_says_where_to_start(imputer):
    X = pd.DataFrame({"team": ["a"] * 3, "town": ["Ely", "Rye", "Rye"]})
    with pytest.raises(ValueError, match="start with partial_fit"):
        imputer.fit(X).partial_fit(X)


def test_means_can_still_be_added_to_after_fit(backend, rng):
    X = np.column_stack([np.arange(60) % 3, rng.normal(size=60)])
    imputer = cuprep.GroupImputer(0).fit(X[:20]).partial_fit(X[20:])
    assert_allclose(imputer.group_statistics_, cuprep.GroupImputer(0).fit(X).group_statistics_)
