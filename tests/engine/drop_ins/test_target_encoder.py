"""`TargetEncoder` beside scikit-learn's. Each known difference stands in docs/encoders.md."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import sklearn
from sklearn import model_selection as splitters
from sklearn import preprocessing

import cuprep
from tests.engine.drop_ins import columnwise_cases as cases
from tests.engine.drop_ins.compare import Data, DropIn, Known

ROWS = np.arange(20)
TARGETS = {
    "amounts": np.random.default_rng(0).normal(50, 9, 20),
    "two classes": np.where(ROWS % 3, "no", "yes"),
    "three classes": np.random.default_rng(1).permutation(ROWS % 3) * 5,
    "one class": np.full(20, 7),
}
PAIRS = {
    "integer unknown": "amounts",
    "float gaps": "three classes",
    "float32": "one class",
    "text unknown": "three classes",
    "text frame gaps": "two classes",
    "integer frame unknown": "three classes",
}
LABELS = cases.labels()
TABLES = {f"{X}, {y}": LABELS[X]._replace(y=TARGETS[y]) for X, y in PAIRS.items()}


def seeded(fitted, data):
    """With no seed of their own, both shuffle by NumPy's global generator."""
    before = np.random.get_state()  # noqa: NPY002
    np.random.seed(3)  # noqa: NPY002
    try:
        return deepcopy(fitted).fit_transform(data.X, data.y)
    finally:
        np.random.set_state(before)  # noqa: NPY002


def framed(namesake, data):
    return namesake.set_output(transform="pandas") if hasattr(data.X, "columns") else namesake


def is_declared(kind, *targets):
    return lambda case: case.arguments["target_type"] == kind and case.data.endswith(targets)


TARGET = DropIn(
    cuprep.TargetEncoder,
    preprocessing.TargetEncoder,
    {
        "categories": ["auto", [[0, 1, 2, np.nan]] * 3, [["yew", "oak", "elm", "ash"]] * 3],
        "target_type": ["auto", "continuous", "binary", "multiclass"],
        "smooth": ["auto", 0, 3.5, -1],
        "cv": [
            None,
            3,
            1,
            21,
            splitters.KFold(3),
            splitters.StratifiedKFold(3, shuffle=True, random_state=1),
            splitters.LeaveOneOut(),
            splitters.ShuffleSplit(random_state=0),
            [(ROWS[12:], ROWS[:10]), (ROWS[:7], ROWS[10:])],
        ],
        "shuffle": ["deprecated", True, False],
        "random_state": ["deprecated", None, 0, np.random.RandomState(2)],
    },
    known=[
        Known(
            "fit: refusal", "too many classes", is_declared("binary", "amounts", "three classes")
        ),
        Known(
            "fit(_transform)?: refusal",
            "any labels can be classes",
            is_declared("multiclass", "amounts", "two classes"),
        ),
        Known(".*: value", "a lone class has a share of 1", is_declared("multiclass", "one class")),
        Known(
            "fit: refusal",
            "a missing category may be given for integers",
            lambda case: "integer" in case.data and case.arguments["categories"] != "auto",
        ),
        Known(
            "fit_transform: value",
            "a label that is none of the categories gets its own fold's mean",
            lambda case: case.arguments["categories"] != "auto",
        ),
    ],
    calls={"fit_transform": seeded},
    prepare=framed,
)


@pytest.mark.parametrize("backend", ["cpu"], indirect=True)
def test_every_argument_on_every_table(backend):
    TARGET.check_all(TABLES)


def test_each_back_end(backend, rng):
    X = rng.integers(0, [3, 300], (900, 2))
    tables = {str(k): Data(X, y) for k, y in enumerate([X[:, 0] + rng.random(900), X.sum(1) % 4])}
    replace(TARGET, values={"cv": TARGET.values["cv"][5:6]}).check(tables)


def test_groups_reach_the_splitter(rng):
    X, y, groups = rng.integers(0, 4, (40, 2)), rng.random(40), rng.integers(0, 7, 40)
    ours, theirs = (kind(cv=splitters.GroupKFold(3)) for kind in (TARGET.ours, TARGET.namesake))
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        ours.fit_transform(X, y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        expected = theirs.fit_transform(X, y, groups=groups)
        for each in (ours, cuprep.make_pipeline(ours)):
            np.testing.assert_allclose(each.fit_transform(X, y, groups=groups), expected)
