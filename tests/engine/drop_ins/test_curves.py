"""`QuantileTransformer`, `PowerTransformer` and `Normalizer` beside scikit-learn's.

Each known difference stands in docs/scalers.md.
"""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import preprocessing
from sklearn.utils.estimator_checks import check_estimator

import cuprep
from tests.engine.drop_ins import columnwise_cases as cases
from tests.engine.drop_ins.compare import Data, DropIn, Known
from tests.engine.drop_ins.test_columnwise import FLOAT64, FRAMES, on

BOTH = [True, False]
NUMBERS = cases.numbers()
SOME = {
    x: NUMBERS[x] for x in ("float32 gaps", "ties", "constant", "empty column", "integer frame")
}
POSITIVE = Data(np.abs(NUMBERS["gaps"].X) + 0.5, new=np.abs(NUMBERS["gaps"].new) + 0.5)
SPARSE = {
    f"{name} sparse": Data(scipy.sparse.csc_array(np.where(np.abs(X) % 1 < 0.6, X, 0)))
    for name, X in {
        "signed": NUMBERS["float64"].X,
        "positive": np.abs(NUMBERS["float64"].X),
    }.items()
}


def frames_for_frames(namesake, data):
    return namesake.set_output(transform="pandas") if isinstance(data.X, pd.DataFrame) else namesake


def drop_in(name, values, crossed, known, **options):
    kinds = getattr(cuprep, name), getattr(preprocessing, name)
    return DropIn(*kinds, values, crossed, known=known, prepare=frames_for_frames, **options)


QUANTILE = drop_in(
    "QuantileTransformer",
    {
        "n_quantiles": [2, 11, 1000],
        "output_distribution": ["uniform", "normal"],
        "ignore_implicit_zeros": [True],
        "subsample": [None, 41, 5],
        "random_state": [0],
        "copy": [False],
    },
    [("output_distribution", "ignore_implicit_zeros")],
    [FRAMES],
    base={"n_quantiles": 30},
)
POWER = drop_in(
    "PowerTransformer",
    {"method": ["yeo-johnson", "box-cox"], "standardize": [False], "copy": [False]},
    [],
    [
        FRAMES,
        FLOAT64,
        Known(".*: (value|refusal)", "an empty column gets a lambda of 1", on("empty")),
    ],
    rtol=2e-5,  # as far as scikit-learn's own search goes
)
NORMALIZER = drop_in(
    "Normalizer",
    {"norm": ["l1", "l2", "max"], "copy": BOTH},
    [],
    [Known(".*transform: type", "CSC gives CSC", on("sparse"))],
)


@pytest.mark.parametrize(
    ("each", "tables"),
    [
        (QUANTILE, SOME | SPARSE),
        (POWER, SOME | {"positive": POSITIVE}),
        (NORMALIZER, NUMBERS | SPARSE),
    ],
    ids=["QuantileTransformer", "PowerTransformer", "Normalizer"],
)
def test_every_argument_on_every_table(each, tables):
    each.check_all(tables)


@pytest.mark.parametrize(
    "step",
    [
        cuprep.QuantileTransformer(n_quantiles=9),
        cuprep.PowerTransformer(),
        cuprep.Normalizer(),
        cuprep.Winsorizer(),
    ],
    ids=repr,
)
def test_check_estimator(step):
    results = check_estimator(step, on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
