from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from scipy import stats
from sklearn import preprocessing

import cuprep
from bench.harness import limits
from bench.harness.contenders import Work
from bench.harness.tables import FORMS
from bench.harness.targets import Faster, Lean
from bench.works.curves import NORMAL_SCORES, NORMALIZER, POWER, QUANTILES, WINSORIZER, by_column


def skewed(tables):
    return np.exp(tables.noise(1_000_000, 16)) - np.float32(0.5)


@pytest.mark.parametrize("work", [QUANTILES, NORMAL_SCORES, POWER], ids=lambda work: work.name)
def test_skewed_columns(compare, tables, work):
    compare(work, skewed(tables), Faster(10, "scikit-learn"), Lean())


def test_given_powers_beside_gators(compare, tables):
    """Gators finds no lambdas, so both are given them."""
    scalers, X = pytest.importorskip("gators.scalers"), skewed(tables)
    head = FORMS["polars"](X[:100])
    ours = cuprep.PowerTransformer(standardize=False).fit(head)
    ours.lambdas_ = np.full(X.shape[1], 0.3)
    theirs = scalers.YeoJohnson(lambdas=dict.fromkeys(head.columns, 0.3)).fit(head)
    reference = by_column(lambda x: stats.yeojohnson(x, 0.3))
    peers = {"Gators": theirs.transform}
    work = Work("PowerTransformer.transform", ours.transform, reference, peers, limits.copy)
    compare(work, X, Faster(2, "Gators"), form="polars")


def test_normalizer(compare, tables):
    compare(NORMALIZER, tables.measurements(1_000_000, 64), Faster(2), Lean())


def test_winsorizer_beside_gators_and_polars_ds(compare, tables):
    clippers, pipeline = map(pytest.importorskip, ("gators.clippers", "polars_ds.pipeline"))

    def polars_ds(frame):
        plan = pipeline.Blueprint(frame).winsorize(frame.columns, 0.05, 0.95, "linear")
        return plan.materialize().transform(frame)

    gators = clippers.QuantileClipper(lower_quantile=0.05, upper_quantile=0.95)
    peers = {**WINSORIZER.peers, "polars-ds": polars_ds, "Gators": gators.fit_transform}
    compare(replace(WINSORIZER, peers=peers), skewed(tables), Faster(2), form="polars")


@pytest.mark.parametrize(
    ("name", "options"),
    [("Normalizer", {}), ("QuantileTransformer", {"subsample": None})],
    ids=["Normalizer", "QuantileTransformer"],
)
def test_sparse(compare, tables, name, options):
    cells = np.abs(tables.noise(200_000, 200))
    X = scipy.sparse.csr_array(cells * (cells > 2))
    ours, theirs = (getattr(library, name)(**options) for library in (cuprep, preprocessing))
    expected = theirs.fit_transform(X)
    work = Work(
        f"{name}, sparse",
        lambda _: ours.fit_transform(X),
        lambda _: lambda found: abs(found - expected).max(),
        {"scikit-learn": lambda _: theirs.fit_transform(X)},
        tolerance=2e-3,  # two quantiles, since scikit-learn has changed its definition
    )
    compare(work, cells, Faster(2, "scikit-learn"))
