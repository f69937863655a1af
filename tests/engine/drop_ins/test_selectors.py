"""The selectors beside scikit-learn's. Each known difference stands in docs/selection.md."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn import feature_selection as theirs

import cuprep
from tests.engine.drop_ins import columnwise_cases as cases
from tests.engine.drop_ins.compare import Data, DropIn, Known

CLASSES = np.arange(41) % 3
NUMBERS = {name: data._replace(y=CLASSES) for name, data in cases.numbers().items()}
COUNTS = np.random.default_rng(0).poisson([0.3, 0, 9, 1], (41, 4))
TABLES = NUMBERS | {
    "counts": Data(COUNTS, np.array(list("abc"))[CLASSES]),
    "equal scores": Data(COUNTS[:, [0, 0, 2, 0]], CLASSES > 0),
    "amounts": Data(COUNTS, np.linspace(0, 1, 41).round(1)),
    "several targets": Data(COUNTS, np.c_[CLASSES > 0, CLASSES < 2]),
    "no target": Data(COUNTS),
    "sparse": Data(sparse.csr_array(COUNTS), CLASSES),
}


def on(*words):
    return lambda case: any(word in case.data for word in words)


def framed(namesake, data):
    return namesake.set_output(transform="pandas") if hasattr(data.X, "columns") else namesake


def spread(X, y):
    return np.ravel((X.toarray() if sparse.issparse(X) else X).std(axis=0))


SHARED = [Known("inverse_transform: type", "it gives what it is given", on("frame", "sparse"))]
VARIANCE = [Known("inverse_transform: refusal", "missing cells pass through", on("gaps", "empty"))]
K_BEST = [
    Known("(scores|pvalues)_: value", "sums are float64", on("float32")),
    Known(
        "(fit_)?transform: type",
        "a sparse result with no columns stays sparse",
        lambda case: case.data == "sparse" and case.arguments["k"] == 0,
    ),
]
OPTIONS = {"calls": {"get_support": lambda fitted, data: fitted.get_support()}, "prepare": framed}
DROP_INS = [
    DropIn(
        cuprep.VarianceThreshold,
        theirs.VarianceThreshold,
        {"threshold": [0, 2.5, 1e12, -1]},
        known=SHARED + VARIANCE,
        **OPTIONS,
    ),
    DropIn(
        cuprep.SelectKBest,
        theirs.SelectKBest,
        {
            "score_func": [theirs.f_regression, theirs.chi2, theirs.r_regression, spread, "chi2"],
            "k": ["all", 0, 1, 10, -1],
        },
        base={"k": 2},
        known=SHARED + K_BEST,
        **OPTIONS,
    ),
]
each_drop_in = pytest.mark.parametrize("each", DROP_INS, ids=lambda each: each.ours.__name__)


@each_drop_in
@pytest.mark.parametrize("backend", ["cpu"], indirect=True)
def test_every_argument_on_every_table(backend, each):
    each.check_all(TABLES)


@each_drop_in
def test_each_back_end(backend, each):
    name, values = next(iter(each.values.items()))
    tables = {name: TABLES[name] for name in ("amounts", "equal scores", "sparse")}
    replace(each, values={name: values[:2]}).check(tables)
