from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_selection import chi2, f_classif, f_regression

import cuprep
from bench.harness.arguments import classes
from bench.harness.arrays import as_array
from bench.harness.contenders import Work
from bench.harness.libraries import pd, pl
from bench.harness.targets import Faster, NoSlower
from bench.works.targets import TARGET, VARIANCE, k_best

WORDS = np.array([f"level {i}" for i in range(1000)], object)
TARGETS = {
    "amounts": lambda X: X[:, 0] + np.random.default_rng(0).normal(size=len(X)),
    "two classes": classes,
    "four classes": lambda X: classes(X, (0.25,) * 4),
}


def as_text(X):
    return pd.DataFrame(WORDS[X]).rename(columns=str)


def with_gators(X, y):
    from gators.encoders import TargetEncoder

    return TargetEncoder().fit(X, y).transform(X)


def with_polars_ds(X, y):
    """Its smoothing is a logistic curve, which these arguments turn off."""
    from polars_ds.pipeline.transforms import target_encode

    options = {"target": y.name, "min_samples_leaf": 0, "smoothing": 1e-3}
    return X.with_columns(target_encode(X.with_columns(y), X.columns, **options))


@pytest.mark.parametrize("target", TARGETS)
def test_cross_fitted_text(compare, tables, target):
    """The frame is made beforehand, so each contender ignores the codes that it is given."""
    X = tables.codes(1_000_000, 8, len(WORDS))
    text, peer = as_text(X), TARGET.peers["scikit-learn"]
    peers = {"scikit-learn": lambda _, y: peer(text, y)}
    work = replace(TARGET, call=lambda _, y: TARGET.call(text, y), peers=peers)
    compare(work, (X, TARGETS[target](X)), Faster(10, "scikit-learn"), note=f"text, {target}")


def test_cross_fitted_integers(compare, tables):
    X = tables.codes(1_000_000, 8, len(WORDS))
    compare(TARGET, (X, classes(X)), Faster(10, "scikit-learn"), note="integers, two classes")


def test_plain_means(compare, tables):
    """Neither peer cross-fits, so this is `fit` and then `transform`."""
    pytest.importorskip("polars")
    X = tables.codes(1_000_000, 8, len(WORDS))
    text, y = pl.from_pandas(as_text(X)), pl.Series("y", classes(X))
    expected = pd.Series(y.to_numpy()).groupby(X[:, 0]).transform("mean").to_numpy()
    work = Work(
        "TargetEncoder",
        lambda _: cuprep.TargetEncoder(smooth=0).fit(text, y).transform(text),
        lambda _: lambda found: np.abs(as_array(found)[:, 0] - expected).max(),
        {"Gators": lambda _: with_gators(text, y), "polars-ds": lambda _: with_polars_ds(text, y)},
    )
    compare(work, X, Faster(2), note="text, not cross-fitted")


def test_variance_threshold(compare, tables):
    compare(VARIANCE, tables.measurements(1_000_000, 32), NoSlower("scikit-learn"))


@pytest.mark.parametrize("score", [f_classif, f_regression, chi2])
def test_k_best(compare, tables, score):
    X = np.abs(tables.measurements(1_000_000, 32))
    compare(k_best(score), (X, classes(X)), NoSlower("scikit-learn"))
