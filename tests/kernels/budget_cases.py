"""The calls whose costs are counted: each public name, and the options that take another route."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

import cuprep
from tests.engine.public_names import OTHER_CALLS, PUBLIC, SCALERS, fill_and_scale

SHORT, LONG = 288, 2304  # rows, for work that outgrows them and for other work
VERY_LONG = 32_256  # from which the buckets of a selection and a scatter's partial sums are fixed


@dataclass(frozen=True)
class Case:
    """`run(X, y)` on a float32 table on the card. With `fit`, it is `run(X, fit(X, y))`."""

    run: Callable
    n_rows: int = LONG
    n_labels: int | None = None  # of each column, or None for measurements
    has_gaps: bool = False
    passes: float | None = None  # its budget, if it has one
    fit: Callable | None = None
    is_on_host: bool = False
    each_round: str | None = None  # a function that a method with rounds calls once in each
    repeats_columns: bool = False  # a wider table, since rounds follow the hardest column

    def prepare(self, gpu, n_rows, n_columns=16, n_classes=2):
        """Give the table's size and the call. Class 0 is twice as large as each of the others."""
        y = np.maximum(np.arange(n_rows) % (n_classes + 1) - 1, 0)
        width = 16 if self.repeats_columns else n_columns
        X = np.tile(self._columns(y, width), n_columns // width).astype(np.float32)
        X, y = (X, y) if self.is_on_host else (gpu.put(X), gpu.put(y))
        given = self.fit(X, y) if self.fit else y
        return X.nbytes, lambda: self.run(X, given)

    def _columns(self, y, width):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(len(y), width)) + (y[:, None] > 0)
        if self.n_labels:
            X = (X * self.n_labels / 4).round() % self.n_labels
        if self.has_gaps:
            rows = np.arange(0, len(y), 2)
            X[rows, 1 + rows // 2 % (width - 1)] = np.nan
        return X


def _transforms(name, *arguments, **options):
    return lambda X, y: getattr(cuprep, name)(*arguments, **options).fit_transform(X, y)


def _clusters(name, n_clusters):
    make = getattr(cuprep, name)
    return lambda X, y: make(n_clusters, max_iter=4, tol=0, random_state=0).fit(X).labels_


def _used_once(make, method):
    def fit(X, y):
        getattr(fitted := make().fit(X), method)(X[:8])
        return fitted

    return Case(lambda X, fitted: getattr(fitted, method)(X[:8]), SHORT, fit=fit)


def _fill_and_scale():
    return cuprep.make_pipeline(*fill_and_scale())


_CUTS = {"each_round": "cuprep_kernels.tally.cuda._first_bests", "repeats_columns": True}
_QUANTILES = {"n_rows": VERY_LONG, "passes": 5.2}
_CUTTERS = "EntropyDiscretizer", "TreeDiscretizer", "information_gain", "InformationGainSelector"
_CHANGES = {
    **{name: {"passes": 3.1} for name in SCALERS},
    **{name: {"has_gaps": True} for name in ("drop_missing", "missing_cells")},
    **{f"{kind}Imputer": {"has_gaps": True} for kind in ("Simple", "KNN", "Group")},
    **dict.fromkeys(_CUTTERS, _CUTS),
    "KMeans": {"run": _clusters("KMeans", 8), "each_round": "cuprep.algorithms.lloyd._means"},
    "FuzzyCMeans": {
        "run": _clusters("FuzzyCMeans", 2),
        "each_round": "cuprep.clustering.cmeans.pull",
    },
    "ModelImputer": {
        "has_gaps": True,
        "each_round": "cuprep.cleaning.models.linear.expected_scatter",
    },
    "RobustScaler": _QUANTILES,
    "Winsorizer": _QUANTILES,
    "QuantileTransformer": {"n_rows": VERY_LONG, "passes": 3.1},
    "Normalizer": {"passes": 2.1},
    "PowerTransformer": {
        "each_round": "cuprep.algorithms.power_search.likelihood_sums",
        "repeats_columns": True,
        "n_rows": LONG // 2,
    },
    "KBinsDiscretizer": _QUANTILES,
    "BinSmoother": {"n_rows": VERY_LONG},
    "OutlierRemover": {"n_rows": VERY_LONG},
    "PCA": {"run": _transforms("PCA", 4), "passes": 3.5, "n_rows": 4 * LONG},
    "LinearDiscriminantAnalysis": {"passes": 3.5, "n_rows": 4 * LONG},
    "describe": {"run": lambda X, y: cuprep.describe(X), "passes": 8},
    "AutoPreprocessor": {"passes": 12},
    "report": {"n_rows": SHORT},
    "chi2_test": {"n_labels": 4},
    "duplicate_groups": {"n_labels": 4, "n_rows": SHORT},
}

CASES = {
    entry.name: Case(entry.run, SHORT if entry.searches else LONG, 4 if entry.nominal else None)
    for entry in PUBLIC
} | {name: Case(run) for name, run in OTHER_CALLS.items()}
CASES |= {name: replace(CASES[name], **changes) for name, changes in _CHANGES.items()}
CASES |= {
    "correlation, spearman": Case(lambda X, y: cuprep.correlation(X, method="spearman")),
    "correlation, gaps": Case(lambda X, y: cuprep.correlation(X), has_gaps=True),
    "describe, by": Case(lambda X, y: cuprep.describe(X, by=0), n_labels=4),
    "describe, integers": Case(lambda X, y: cuprep.describe(X.astype(np.int32)), n_labels=4),
    "SimpleImputer, median": Case(
        _transforms("SimpleImputer", strategy="median"), has_gaps=True, **_QUANTILES
    ),
    "SimpleImputer, mode": Case(
        _transforms("SimpleImputer", strategy="most_frequent"), has_gaps=True
    ),
    "GroupImputer, median": Case(
        _transforms("GroupImputer", 0, strategy="median"), SHORT, n_labels=4, has_gaps=True
    ),
    "KBinsDiscretizer, ties": Case(
        _transforms("KBinsDiscretizer", 8, encode="ordinal"), VERY_LONG, n_labels=4
    ),
    "KBinsDiscretizer, kmeans": Case(
        _transforms("KBinsDiscretizer", encode="ordinal", strategy="kmeans"),
        each_round="cuprep.algorithms.line_clusters.search_rows",
        repeats_columns=True,
    ),
    "TreeDiscretizer, variance": Case(
        _transforms("TreeDiscretizer", criterion="variance"), **_CUTS
    ),
    "InformationGainSelector, gaps": Case(
        _transforms("InformationGainSelector", 4), has_gaps=True, **_CUTS
    ),
    "information_gain, nominal": Case(
        lambda X, y: cuprep.information_gain(X, y, categorical=list(range(X.shape[1]))), n_labels=4
    ),
    "OneHotEncoder, sparse": Case(_transforms("OneHotEncoder", min_frequency=2), n_labels=4),
    "OrdinalEncoder, many labels": Case(_transforms("OrdinalEncoder"), n_labels=300),
    "Pipeline, transform": Case(
        lambda X, fitted: fitted.transform(X),
        has_gaps=True,
        passes=2,
        fit=lambda X, y: _fill_and_scale().fit(X),
    ),
    "Pipeline, from the host": Case(
        lambda X, y: _fill_and_scale().fit_transform(X), has_gaps=True, is_on_host=True
    ),
    "LocalOutlierFactor, second predict": _used_once(
        lambda: cuprep.LocalOutlierFactor(3, novelty=True), "predict"
    ),
    "KNNImputer, second transform": replace(
        _used_once(cuprep.KNNImputer, "transform"), has_gaps=True
    ),
}
