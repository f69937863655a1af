"""The table of public names that drives the contract tests."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

import cuprep


@dataclass(frozen=True)
class Name:
    """`run(X, y)` gives the main result; an estimator has `make()` and `use(fitted, X)` too."""

    name: str
    run: Callable
    make: Callable | None = None
    use: Callable | None = None
    numeric: bool = True
    skips_missing: bool = False
    gives_table: bool = True
    min_rows: int = 2
    searches: bool = False

    def data(self, rng, n_rows=60, dtype=np.float64):
        """Four columns that suit this name, and labels of which a quarter are 1."""
        X = rng.normal(size=(n_rows, 4)) @ np.triu(np.ones((4, 4))) * [8, 4, 2, 1] + 50
        if not self.numeric:
            X = X.round() % 4
        return X.astype(dtype), (np.arange(n_rows) % 4 == 0).astype(np.int64)


def transformer(name, *arguments, **traits):
    def make():
        return getattr(cuprep, name)(*arguments)

    return Name(
        name,
        run=lambda X, y: make().fit_transform(X, y),
        make=make,
        use=lambda fitted, X: fitted.transform(X),
        **traits,
    )


SCALERS = [
    f"{kind}Scaler" for kind in ("Standard", "MinMax", "MaxAbs", "Robust", "MeanAbsDev", "Decimal")
]

PUBLIC = [
    *(transformer(name, skips_missing=True, min_rows=1) for name in SCALERS),
    transformer("PCA"),
    Name(
        "LocalOutlierFactor",
        run=lambda X, y: cuprep.LocalOutlierFactor(3).fit(X, y).negative_outlier_factor_,
        make=lambda: cuprep.LocalOutlierFactor(3, novelty=True),
        use=lambda fitted, X: fitted.score_samples(X),
        gives_table=False,
        searches=True,
    ),
    Name(
        "SMOTE",
        run=lambda X, y: cuprep.SMOTE(k_neighbors=1, random_state=0).fit_resample(X, y)[0],
        make=lambda: cuprep.SMOTE(k_neighbors=1, random_state=0),
        searches=True,
    ),
    Name("covariance", run=lambda X, y: cuprep.covariance(X), skips_missing=True),
    Name("correlation", run=lambda X, y: cuprep.correlation(X), skips_missing=True, min_rows=1),
    Name(
        "chi2_matrix",
        run=lambda X, y: cuprep.chi2_matrix(X).statistic,
        numeric=False,
        skips_missing=True,
        min_rows=1,
    ),
]

# These give codes or labels, or need a target. Their folders' tests hold them to the same rules.
CODERS = {
    "ConceptHierarchy": lambda: cuprep.ConceptHierarchy({0: [([2.5], [10, 20])]}),
    "EntropyDiscretizer": lambda: cuprep.EntropyDiscretizer(),
    "KBinsDiscretizer": lambda: cuprep.KBinsDiscretizer(2, encode="ordinal", strategy="uniform"),
    "KMeans": lambda: cuprep.KMeans(2, random_state=0),
    "KohonenNetwork": lambda: cuprep.KohonenNetwork(2, random_state=0),
    "NaiveDiscretizer": lambda: cuprep.NaiveDiscretizer(),
    "OneHotEncoder": lambda: cuprep.OneHotEncoder(sparse_output=False),
    "OrdinalEncoder": lambda: cuprep.OrdinalEncoder(),
    "SemiNaiveDiscretizer": lambda: cuprep.SemiNaiveDiscretizer(),
    "TreeDiscretizer": lambda: cuprep.TreeDiscretizer(),
}
# The rest take no table. The first two are covered in statistics/, the others with the runtime.
NOT_IN_THE_TABLE = {
    *CODERS,
    "chi2_test",
    "contingency_table",
    "config_context",
    "get_config",
    "set_config",
    "show_config",
    "trace",
}


def each_name(condition=lambda entry: True):
    """Run a test once for each `entry` of the table that meets the condition."""
    chosen = [entry for entry in PUBLIC if condition(entry)]
    return pytest.mark.parametrize("entry", chosen, ids=[entry.name for entry in chosen])
