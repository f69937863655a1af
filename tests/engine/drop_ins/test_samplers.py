"""The samplers against imbalanced-learn's."""

from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import OneHotEncoder

import cuprep
from tests.engine.drop_ins.compare import Data, DropIn, Known
from tests.engine.drop_ins.labels import LABELS

over_sampling = pytest.importorskip("imblearn.over_sampling")
under_sampling = pytest.importorskip("imblearn.under_sampling")
combine = pytest.importorskip("imblearn.combine")

RNG = np.random.default_rng(0)
Y = RNG.permutation(np.repeat([0, 1, 2], [12, 30, 18]))
X = np.column_stack([RNG.normal(size=(60, 2)), RNG.integers(3, size=60)])
FRAME = pd.DataFrame(X, 2 * np.arange(60), list("abc")).astype({"a": np.float32, "c": np.int8})
TABLES = {
    "float64": Data(X, Y),
    "two classes": Data(X, np.minimum(Y, 1)),
}
OTHER_TABLES = {
    "float32": Data(X.astype(np.float32), Y),
    "integers": Data((X * 10_000).astype(np.int32), Y),
    "wide": Data(np.column_stack([X, RNG.normal(size=(60, 70))]), Y),
    "pandas": Data(FRAME, pd.Series(Y, FRAME.index, name="class")),
    "sparse": Data(csr_array(X), Y),
    "one-hot y": Data(X, np.eye(3, dtype=int)[Y]),
    "equal classes": Data(X, np.arange(60) % 5 % 3),
    **{f"y as {name}": Data(X, make(Y)) for name, make in LABELS.items()},
}
WORDS = ["auto", "minority", "majority", "not minority", "not majority", "all"]
SIZES = [0.1, 0.5, 1.0, 1.5, {0: 40}, {1: 7, 0: 0}, {7: 1}, lambda y: {0: len(y) // 5}]
SHARED = {"sampling_strategy": WORDS + SIZES, "random_state": [1, np.random.RandomState(0), "a"]}
CLEANING = {"sampling_strategy": [*WORDS, [0, 2], [7], *SIZES[-4:]], "n_jobs": [1, "a"]}
SEARCH = NearestNeighbors(n_neighbors=4)


def resampled(fitted, data):
    """All of a `fit_resample` that does not depend on the draws."""
    sampler = deepcopy(fitted)
    X, y = sampler.fit_resample(data.X, data.y)
    is_frame = isinstance(X, pd.DataFrame)
    name = type(sampler).__name__
    if hasattr(sampler, "sample_indices_"):
        assert np.asarray(data.y)[sampler.sample_indices_].ravel().tolist() == np.ravel(y).tolist()
    strategy = sampler.sampling_strategy_.items()  # theirs makes floats of nullable integers
    kept = 0 if name == "RandomUnderSampler" else len(data.y)
    return {
        "fit": sampler,
        "strategy": [(str(label).removesuffix(".0"), n) for label, n in strategy],
        "in danger": list(getattr(sampler, "in_danger_indices", {}).values()),
        "given rows": X[:kept],
        "types": str(X.dtypes if is_frame else X.dtype) + str(getattr(y, "dtype", "")),
        "names": str(getattr(y, "name", None)),
        "labels": y[:kept] if name == "ADASYN" else y,
    }


def cleaned(fitted, data):
    """Nothing is drawn, so all of it."""
    sampler = deepcopy(fitted)
    X, y = sampler.fit_resample(data.X, data.y)
    return {"fit": sampler, "rows": X, "labels": y}


def combined(fitted, data):
    """Both are given the same first step, so that the same rows are drawn."""
    steps = deepcopy(fitted)
    steps.fit_resample(data.X, data.y)
    sampler = deepcopy(fitted).set_params(smote=cuprep.SMOTE(random_state=0))
    second = steps.enn_ if hasattr(steps, "enn_") else steps.tomek_
    return {
        "fit": steps,
        "steps": [steps.smote_.k_neighbors, repr(second)],
        "result": sampler.fit_resample(data.X, data.y),
    }


def sampler(name, values, crossed=(), known=(), **required):
    module = next(each for each in (over_sampling, under_sampling, combine) if hasattr(each, name))
    kinds = [getattr(each, name) for each in (cuprep, module)]
    if required:
        kinds = [partial(kind, **required) for kind in kinds]
    shared = [
        Known(r"(fit_resample\.)?(\w+_\.)?sampling_strategy_: type", "a plain dict, in that order")
    ]
    if {"k_neighbors", "n_neighbors", "smote"} & values.keys():
        shared.append(Known(r"fit_resample\.(\w+_\.)?nn_([km]_)?\.\w+: presence", "it is unfitted"))
    if name in ("TomekLinks", "EditedNearestNeighbours"):
        values, base, calls = CLEANING | values, {}, {"fit_resample": cleaned}
    else:
        values, base = SHARED | values, {"random_state": 0}
        calls = {"fit_resample": combined if module is combine else resampled}
    return DropIn(*kinds, values, list(crossed), base, [*shared, *known], calls)


def refused_early(name, *values):
    return Known(
        "fit: refusal", "theirs waits for fit_resample", lambda c: c.arguments[name] in values
    )


DRAWS = Known(r"fit_resample\.sample_indices_: value", "draws differ")
OF_STEPS = [
    Known(r"fit_resample\.\w+_\.sample_indices_: (shape|value)", "draws differ"),
    Known(
        r"fit_resample\.sampling_strategy_: value",
        "theirs is the argument",
        lambda c: isinstance(c.arguments["sampling_strategy"], dict),
    ),
]
COMBINED = {"smote": [over_sampling.SMOTE(k_neighbors=2, random_state=0), "a"], "n_jobs": [1]}
SAMPLERS = {
    "SMOTE": sampler("SMOTE", {"k_neighbors": [1, 11, 12, 0, SEARCH]}),
    "SMOTENC": sampler(
        "SMOTENC",
        {
            "categorical_features": [[-1], (2, 0), [False, False, True], "auto", [0, 1, 2]],
            "categorical_encoder": [OneHotEncoder()],
            "k_neighbors": [1, 12, SEARCH],
        },
        known=[
            Known(r"fit_resample\.categorical_encoder_: presence", "nothing is encoded"),
            Known(
                "fit: refusal", "nothing is encoded", lambda c: c.arguments["categorical_encoder"]
            ),
            refused_early("categorical_features", "auto", [0, 1, 2]),
        ],
        categorical_features=[2],
    ),
    "BorderlineSMOTE": sampler(
        "BorderlineSMOTE",
        {
            "k_neighbors": [1, 11, SEARCH],
            "m_neighbors": [4, 59, 60, SEARCH],
            "kind": ["borderline-1", "borderline-2"],
        },
        crossed=[("kind", "m_neighbors")],
    ),
    "ADASYN": sampler("ADASYN", {"n_neighbors": [1, 11, 12, SEARCH]}),
    "RandomOverSampler": sampler(
        "RandomOverSampler",
        {"shrinkage": [0, 0.5, {0: 1, 2: 0.1}, {2: 1}, -1]},
        known=[DRAWS],
    ),
    "RandomUnderSampler": sampler(
        "RandomUnderSampler",
        {"replacement": [False, True]},
        crossed=[("replacement", "sampling_strategy")],
        known=[DRAWS],
    ),
    "TomekLinks": sampler("TomekLinks", {}),
    "EditedNearestNeighbours": sampler(
        "EditedNearestNeighbours",
        {"n_neighbors": [1, 4, 59, 60, 0, SEARCH], "kind_sel": ["all", "mode", "any"]},
        crossed=[("n_neighbors", "kind_sel")],
    ),
    "SMOTEENN": sampler(
        "SMOTEENN",
        COMBINED | {"enn": [under_sampling.EditedNearestNeighbours(n_neighbors=1), "a"]},
        known=OF_STEPS,
    ),
    "SMOTETomek": sampler(
        "SMOTETomek", COMBINED | {"tomek": [under_sampling.TomekLinks(), "a"]}, known=OF_STEPS
    ),
}


@pytest.mark.parametrize("name", SAMPLERS)
def test_every_argument_attribute_and_method(name):
    SAMPLERS[name].check_all(TABLES)


@pytest.mark.parametrize("name", SAMPLERS)
def test_tables_and_labels_of_each_type(name):
    known = [
        *SAMPLERS[name].known,
        Known(r"fit_resample\.median_std_: type", "labels", lambda c: c.data == "y as nullable"),
        Known("fit_resample: shape", "y keeps its shape", lambda c: c.data == "y as column"),
        Known("fit_resample: (type|value)", "an array", lambda c: c.data == "y as list"),
        Known(
            "fit_resample: shape",
            "integers are rounded before the rows are judged",
            lambda c: c.data == "pandas" and "smote" in c.arguments,
        ),
    ]
    replace(SAMPLERS[name], values={}, crossed=[], known=known).check(OTHER_TABLES)
