import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cuprep import ConceptHierarchy, OrdinalEncoder
from tests.engine.containers import LIBRARIES, cells, col, frame, library_of, names_of
from tests.reference.categories import concept

AGES = [
    ([35, 60], ["young", "middle", "senior"]),
    {"young": "working", "middle": "working", "senior": "retired"},
]
PLACES = [
    {"Lyon": "France", "Kobe": "Japan"},
    {"France": "Europe", "Japan": "Asia"},
    {"Europe": 1, "Asia": 2},
]
PEOPLE = {
    "city": ["Kobe", None, "Lyon", "Lyon"],
    "id": [1, 2, 3, 4],
    "age": [60.0, 35.0, None, 34.9],
}


def listed(column):
    return [None if pd.isna(x) else x for x in cells(column)]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("level", "n_ages", "n_places"), [(0, 1, 1), (1, 2, 2), (-1, 2, 3), (-3, 1, 1), (9, 2, 3)]
)
def test_each_level(backend, library, level, n_ages, n_places):
    X = frame(library, PEOPLE)
    fitted = ConceptHierarchy({"age": AGES, "city": PLACES}, level).fit(X)
    out = pickle.loads(pickle.dumps(fitted)).transform(X)
    assert (library_of(out), names_of(out)) == (library, list(PEOPLE))
    assert listed(out["age"]) == [concept(x, AGES[:n_ages]) for x in PEOPLE["age"]]
    assert listed(out["city"]) == [concept(x, PLACES[:n_places]) for x in PEOPLE["city"]]
    assert out["id"].equals(X["id"])


@pytest.mark.parametrize("library", LIBRARIES)
def test_ranges_keep_their_order_for_an_encoder(library):
    out = ConceptHierarchy({"age": AGES}, 0).fit_transform(frame(library, PEOPLE))
    categories = OrdinalEncoder(columns=["age"]).fit(out).categories_[0]
    assert categories[:3].tolist() == ["young", "middle", "senior"]


def test_numbers_stay_on_their_device_and_in_their_precision(backend):
    X = np.float32([[0.5, 7, 1], [2, 8, 2], [np.nan, 9, 2]])
    levels = {0: [([1], [10, 20]), ([20], [-1, 1])], -1: [{1: 0, 2: 5}]}
    out = ConceptHierarchy(levels).fit_transform(backend.put(X))
    assert isinstance(out, backend.xp.ndarray)
    assert_array_equal(
        backend.get(out), np.float32([[-1, 7, 0], [1, 8, 5], [np.nan, 9, 5]]), strict=True
    )


def test_text_from_an_array_comes_as_objects(backend):
    out = ConceptHierarchy({1: AGES}).fit_transform(backend.put(np.array([[1, 70], [2, np.nan]])))
    assert out.tolist() == [[1, "retired"], [2, None]]


def test_cuts_among_large_integers_are_exact(backend):
    T = 1_700_000_000_000_000_001
    X = backend.put(col([T - 1, T, T + 1], "i8"))
    out = ConceptHierarchy({0: [([T, T + 1], [0, 1, 2])]}).fit_transform(X)
    assert backend.get(out).tolist() == [[0], [1], [2]]


def test_unknown_categories():
    X = pd.DataFrame({"city": ["Lyon", "Oslo"]})
    with pytest.raises(ValueError, match=r"column 'city' holds \['Oslo'\]"):
        ConceptHierarchy({"city": PLACES}).fit_transform(X)
    out = ConceptHierarchy({"city": PLACES}, 0, handle_unknown="missing").fit_transform(X)
    assert listed(out["city"]) == ["France", None]


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ({}, "levels must be"),
        ({"height": AGES}, "levels names 'height'"),
        ({"age": AGES[0]}, "a list of one or more steps for column 'age'"),
        ({"age": ["young"]}, "step 0 of column 'age' must be"),
        ({"age": [([2, 2], [0, 1, 2])]}, "numbers that increase"),
        ({"age": [([np.nan], [0, 1])]}, "finite numbers"),
        ({"age": [([2], [0])]}, "needs 2 labels"),
        ({"age": [AGES[0], {"young": 0}]}, r"step 1 .* no place for \['middle', 'senior'\]"),
        ({"age": [AGES[0], AGES[0]]}, "no place for"),
        ({"city": [{None: "nowhere"}]}, "lists a missing value"),
        ({"city": AGES}, "column 'city' holds text"),
    ],
)
def test_bad_levels(levels, message):
    with pytest.raises(ValueError, match=message):
        ConceptHierarchy(levels).fit(pd.DataFrame(PEOPLE))


def test_infinity_names_its_column(backend):
    with pytest.raises(ValueError, match="column 'age' has infinite values"):
        ConceptHierarchy({"age": AGES}).fit_transform(pd.DataFrame({"age": [1, np.inf]}))


@given(st.lists(st.integers(-9, 9), min_size=1), st.sets(st.integers(-9, 9)))
def test_any_cuts(backend, values, cuts):
    steps = [(sorted(cuts), [f"bin {i // 2}" for i in range(len(cuts) + 1)])]
    out = ConceptHierarchy({0: steps}).fit_transform(backend.put(col(values)))
    assert out[:, 0].tolist() == [concept(x, steps) for x in values]


@pytest.mark.parametrize("step", [{0.1: "low", 0.7: "high"}, ([0.7, 1e300], ["low", "high", "no"])])
def test_keys_and_cuts_meet_their_float32(backend, step):
    X = np.float32([[0.1], [0.7]])
    assert ConceptHierarchy({0: [step]}).fit_transform(X).tolist() == [["low"], ["high"]]
    mixed = pd.DataFrame({"a": X[:, 0], "b": [0.1, 0.7]})
    result = ConceptHierarchy({"a": [step], "b": [step]}).fit_transform(mixed)
    assert result.to_numpy().tolist() == [["low", "low"], ["high", "high"]]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("last", [0.9, None])
def test_columns_that_share_their_steps(backend, library, last):
    steps, columns = [([0.5, 0.7], [10, 20, 30])], {"a": [0.1, 0.7, 0.6], "b": [0.5, 0.2, last]}
    out = ConceptHierarchy(dict.fromkeys(columns, steps)).fit_transform(frame(library, columns))
    for name, values in columns.items():
        assert listed(out[name]) == [concept(x, steps) for x in values]


def test_the_type_does_not_depend_on_which_bins_occur(backend):
    fitted = ConceptHierarchy({0: [([1], [1, 2.5])]}).fit([[0.0]])
    assert {fitted.transform([[x]]).dtype for x in (0.0, 2.0)} == {np.dtype(float)}
