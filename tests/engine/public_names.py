"""The table of public names that drives the contract tests."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

import cuprep
from cuprep.data import is_scanned
from cuprep.data.adapters.cudf import is_cudf
from cuprep.data.foreign import on_host
from tests.engine.containers import NAMES, names_of


def labels_for(X):
    """A quarter of them are 1."""
    return (np.arange(len(X)) % 4 == 0).astype(np.int64)


@dataclass(frozen=True)
class Name:
    """`run(X, y)` gives the main result; an estimator has `make()` and `use(fitted, X)` too."""

    name: str
    run: Callable
    make: Callable | None = None
    use: Callable | None = None
    gives: str = "columns"  # those of X, "new columns", "rows" (of X) or "array"
    nominal: bool = False  # its data has few distinct values
    takes_text: bool = False
    takes_infinity: bool = False
    skips_missing: bool = False
    computes: bool = True  # its result is float32 for float32, and float64 for other numbers
    min_rows: int = 2
    selects: bool = False  # once fitted, it passes some columns on unread
    by_name: bool = False  # once fitted, it takes its columns in any order, among others
    runs_ops: bool = True  # on clean numbers
    joins_steps: bool = False  # the first of which is an imputer
    searches: bool = False  # its work grows faster than the rows

    @property
    def gives_table(self):
        return self.gives != "array"

    @property
    def has_inverse(self):
        """An imputer has none without its indicators."""
        imputes = self.joins_steps or self.name == "SimpleImputer"
        return bool(self.make) and hasattr(self.make(), "inverse_transform") and not imputes

    def data(self, rng, n_rows=60, dtype=np.float64):
        """Four columns that suit this name, and labels that the first column tells of."""
        X = rng.normal(size=(n_rows, 4)).cumsum(axis=1) * [8, 4, 2, 1] + 50
        X[:, 0] += 16 * labels_for(X)
        if self.nominal:
            X = X.round() % 4
        return X.astype(dtype), labels_for(X)

    def fit(self, X):
        return self.make().fit(X, labels_for(X))

    def transformed(self, X, y):
        """What `transform` gives for the fitted rows, which `run` may have cross-fitted."""
        return self.use(self.make().fit(X, y), X)


def _maker(name, arguments, options):
    return lambda: getattr(cuprep, name)(*arguments, **options or {})


def transformer(name, *arguments, options=None, **traits):
    make = _maker(name, arguments, options)
    return Name(
        name,
        run=lambda X, y: make().fit_transform(X, y),
        make=make,
        use=lambda fitted, X: fitted.transform(X),
        **traits,
    )


def composite(name, arguments, **traits):
    """A transformer of other steps, which `arguments` makes anew."""

    def make():
        return getattr(cuprep, name)(*arguments())

    def run(X, y):
        return make().fit_transform(X, y)

    traits |= COLUMNWISE | {"joins_steps": True}
    return Name(name, run, make, lambda fitted, X: fitted.transform(X), **traits)


def fill_and_scale():
    return cuprep.SimpleImputer(), cuprep.StandardScaler()


def all_columns():
    return cuprep.make_pipeline(*fill_and_scale()), slice(0, 99)


def predictor(name, *arguments, options=None, **traits):
    make = _maker(name, arguments, options)
    return Name(
        name,
        run=lambda X, y: make().fit(X, y).predict(X),
        make=make,
        use=lambda fitted, X: fitted.predict(X),
        gives="array",
        computes=False,
        **traits,
    )


def sampler(name, *arguments, options=None, **traits):
    make = _maker(name, arguments, options)
    return Name(
        name,
        run=lambda X, y: make().fit_resample(X, y)[0],
        make=make,
        gives="rows",
        computes=False,
        **traits,
    )


def after_smote(name):
    def make():
        return getattr(cuprep, name)(smote=cuprep.SMOTE(k_neighbors=1, **SEEDED))

    traits = {"gives": "rows", "computes": False, "searches": True}
    return Name(name, lambda X, y: make().fit_resample(X, y)[0], make, **traits)


def function(name, pick=lambda result: result, **traits):
    return Name(name, run=lambda X, y: pick(getattr(cuprep, name)(X)), **traits)


def on_first_column(name, argument=lambda label: label, **traits):
    """A transformer whose first argument names a column, which arrays do by position."""

    def run(X, y):
        label = NAMES[0] if is_scanned(X) else [*names_of(X), 0][0] if hasattr(X, "columns") else 0
        return getattr(cuprep, name)(argument(label)).fit_transform(X, y)

    return Name(name, run=run, **traits)


def listed(column):
    """One column of a result that is a table, as a host array."""

    def pick(table):
        values = on_host(table[column]) if is_cudf(table) else table[column]
        return values.get() if hasattr(values, "__cuda_array_interface__") else np.asarray(values)

    return pick


HALVES = [(np.s_[::2], np.s_[1::2]), (np.s_[1::2], np.s_[::2])]  # folds for any number of rows
SEEDED = {"random_state": 0}
COLUMNWISE = {"skips_missing": True, "min_rows": 1}
BY_COLUMNS = {"gives": "new columns", "by_name": True}
ANY_CELLS = COLUMNWISE | {"takes_text": True, "takes_infinity": True, "computes": False}
SELECTS_ANY = {"selects": True, "computes": False, "takes_text": True, "skips_missing": True}

SCALERS = [
    f"{kind}Scaler" for kind in ("Standard", "MinMax", "MaxAbs", "Robust", "MeanAbsDev", "Decimal")
]

PUBLIC = [
    function("covariance", skips_missing=True),
    function("correlation", **COLUMNWISE),
    function("chi2_matrix", lambda result: result.statistic, nominal=True, **ANY_CELLS),
    function(
        "describe",
        listed("distinct"),
        gives="array",
        **ANY_CELLS | {"takes_infinity": False},
    ),
    Name(
        "information_gain",
        run=lambda X, y: cuprep.information_gain(X, y),
        gives="array",
        takes_text=True,
        **COLUMNWISE,
    ),
    # Cleaning
    function("drop_missing", gives="rows", **ANY_CELLS),
    function("missing_cells", listed("row"), gives="array", runs_ops=False, **ANY_CELLS),
    transformer("SimpleImputer", **COLUMNWISE),
    transformer("KNNImputer", computes=False, searches=True, **COLUMNWISE),
    transformer("ModelImputer", computes=False, takes_text=True, **COLUMNWISE),
    on_first_column("GroupImputer", computes=False, takes_text=True, nominal=True, **COLUMNWISE),
    transformer("SequenceImputer", computes=False, **COLUMNWISE),
    transformer("BinSmoother", 3, **COLUMNWISE),
    on_first_column("RegressionSmoother", takes_text=True, **COLUMNWISE),
    Name(
        "LocalOutlierFactor",
        run=lambda X, y: cuprep.LocalOutlierFactor(3).fit(X, y).negative_outlier_factor_,
        make=lambda: cuprep.LocalOutlierFactor(3, novelty=True),
        use=lambda fitted, X: fitted.score_samples(X),
        gives="array",
        searches=True,
    ),
    Name(
        "NearestNeighbors",
        run=lambda X, y: cuprep.NearestNeighbors(n_neighbors=1).fit(X, y).kneighbors()[0][:, 0],
        make=lambda: cuprep.NearestNeighbors(n_neighbors=1),
        use=lambda fitted, X: fitted.kneighbors(X)[0],
        gives="array",
        computes=False,
        searches=True,
    ),
    sampler("OutlierRemover", "iqr", takes_text=True, **COLUMNWISE),
    function("duplicated", gives="array", nominal=True, **ANY_CELLS),
    function("drop_duplicates", gives="rows", nominal=True, **ANY_CELLS),
    function(
        "near_duplicates",
        listed("right"),
        gives="array",
        nominal=True,
        searches=True,
        **ANY_CELLS | {"takes_infinity": False},
    ),
    transformer("ValueCleaner", runs_ops=False, **ANY_CELLS),
    # Integration
    transformer("RedundancyFilter", min_rows=1, **SELECTS_ANY),
    # Reduction
    transformer("PCA", gives="new columns"),
    transformer("LinearDiscriminantAnalysis", gives="new columns"),
    transformer("InformationGainSelector", "all", **SELECTS_ANY),
    transformer(
        "ForestSelector", "all", options=SEEDED | {"n_estimators": 3}, searches=True, **SELECTS_ANY
    ),
    transformer("SubsetSelector", 2, gives="new columns", selects=True, computes=False),
    transformer("VarianceThreshold", selects=True, computes=False, skips_missing=True),
    transformer("SelectKBest", options={"k": "all"}, selects=True, computes=False, min_rows=1),
    transformer("RegressionReducer", selects=True, computes=False, takes_text=True, min_rows=1),
    Name(
        "sample",
        run=lambda X, y: cuprep.sample(X, fraction=0.5, random_state=0),
        gives="rows",
        **ANY_CELLS,
    ),
    Name(
        "ReservoirSampler",
        run=lambda X, y: cuprep.ReservoirSampler(20, 0).fit(X).sample_,
        make=lambda: cuprep.ReservoirSampler(20, 0),
        gives="rows",
        **ANY_CELLS,
    ),
    function("shrink", **ANY_CELLS),
    # Transformation
    *(transformer(name, **COLUMNWISE) for name in SCALERS),
    transformer("QuantileTransformer", options={"n_quantiles": 20} | SEEDED, **COLUMNWISE),
    transformer("PowerTransformer", **COLUMNWISE),
    transformer("Normalizer", min_rows=1),
    transformer("Winsorizer", "quantile", **COLUMNWISE),
    transformer("KBinsDiscretizer", 2, options={"encode": "ordinal"}, **COLUMNWISE),
    *(
        transformer(f"{kind}Discretizer", **COLUMNWISE)
        for kind in ("Entropy", "Tree", "Naive", "SemiNaive")
    ),
    on_first_column(
        "ConceptHierarchy", lambda label: {label: [([50], [10, 20])]}, nominal=True, **ANY_CELLS
    ),
    transformer(
        "OneHotEncoder",
        options={"sparse_output": False},
        gives="new columns",
        nominal=True,
        **ANY_CELLS,
    ),
    transformer("OrdinalEncoder", nominal=True, **ANY_CELLS),
    transformer(
        "TargetEncoder", options={"cv": HALVES}, nominal=True, **ANY_CELLS | {"min_rows": 2}
    ),
    # Clustering
    predictor("KMeans", 2, options=SEEDED),
    predictor("KohonenNetwork", 2, options=SEEDED, searches=True),
    predictor("FuzzyCMeans", 2, 1.1, options=SEEDED),
    Name(
        "FuzzyClustering",
        run=lambda X, y: cuprep.FuzzyClustering().fit_predict(X),
        make=lambda: cuprep.FuzzyClustering(),
        gives="array",
        computes=False,
        searches=True,
        min_rows=1,
    ),
    # Balancing
    sampler("SMOTE", options=SEEDED | {"k_neighbors": 1}, searches=True),
    sampler("SMOTENC", [0], options=SEEDED | {"k_neighbors": 1}, searches=True),
    sampler(
        "BorderlineSMOTE", options=SEEDED | {"k_neighbors": 1, "m_neighbors": 2}, searches=True
    ),
    sampler("ADASYN", options=SEEDED | {"n_neighbors": 1}, searches=True),
    sampler("GaussianOverSampler", options=SEEDED | {"k_neighbors": 1}, searches=True),
    *(
        sampler(name, options=SEEDED, takes_text=True, takes_infinity=True, skips_missing=True)
        for name in ("RandomOverSampler", "RandomUnderSampler")
    ),
    sampler("TomekLinks", searches=True),
    sampler("EditedNearestNeighbours", options={"n_neighbors": 1}, searches=True),
    *map(after_smote, ("SMOTEENN", "SMOTETomek")),
    # Whole jobs
    composite("Pipeline", lambda: [list(zip("ab", fill_and_scale(), strict=True))]),
    composite("make_pipeline", fill_and_scale),
    composite("ColumnTransformer", lambda: [[("all", *all_columns())]], **BY_COLUMNS),
    composite("make_column_transformer", lambda: [all_columns()], **BY_COLUMNS),
    # In one call
    transformer(
        "AutoPreprocessor", gives="new columns", takes_text=True, skips_missing=True, by_name=True
    ),
]

# These take something else than one table. `test_other_calls.py` holds them to the rules.
OTHER_CALLS = {
    "contingency_table": lambda X, y: cuprep.contingency_table(y, y).counts,
    "chi2_test": lambda X, y: cuprep.chi2_test(X).expected,
    "histogram": lambda X, y: cuprep.histogram(y, 2).counts,
    "g_mean": lambda X, y: np.array([cuprep.g_mean(y, y)]),
    "f_measure": lambda X, y: cuprep.f_measure(y, y, average=None),
    "class_balance": lambda X, y: listed("share")(cuprep.class_balance(y)),
    "report": lambda X, y: np.array([cuprep.report(X, y).html.count("<article")]),
    "drift": lambda X, y: listed("missing_current")(cuprep.drift(X, X)),
    "entropy": lambda X, y: np.array([cuprep.entropy(y)]),
    "match_schemas": lambda X, y: np.array([len(cuprep.match_schemas(X, X)["left"])]),
    "integrate": lambda X, y: cuprep.integrate([X, X]).table,
    "fill_cells": lambda X, y: cuprep.fill_cells(X, {"row": [], "column": [], "value": []}),
    "duplicate_groups": lambda X, y: cuprep.duplicate_groups(cuprep.near_duplicates(X), len(y)),
}
SETTINGS = {"accelerate", "config_context", "get_config", "set_config", "show_config", "trace"}
OF_ESTIMATORS = {"to_onnx"}  # which take no table


def each_name(condition=lambda entry: True):
    """Run a test once for each `entry` of the table that meets the condition."""
    chosen = [entry for entry in PUBLIC if condition(entry)]
    return pytest.mark.parametrize("entry", chosen, ids=[entry.name for entry in chosen])
