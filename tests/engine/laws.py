"""What the mathematics says becomes of each public name's result when its data changes.

A law gives the expected result from the old one. Text in its place says why there is none.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cuprep
from tests.engine.containers import names_of, values_of
from tests.engine.public_names import OTHER_CALLS, PUBLIC, Name, listed


@dataclass(frozen=True)
class Change:
    shift: Any = 0
    scale: Any = 1
    rows: Any = ...
    columns: Any = ...

    def of(self, X):
        return (X * self.scale + self.shift)[self.rows].T[self.columns].T


def unchanged(result, change):
    return result


def as_cells(result, change):
    return change.of(result.astype(np.float64) if result.dtype == np.float32 else result)


def as_lengths(result, change):
    return result * change.scale


def as_products(result, change):
    return result * np.outer(change.scale, change.scale)


def by_row(result, change):
    return result[change.rows]


def by_column(result, change):
    return result.T[change.columns].T


def by_pair(result, change):
    return result[change.columns][:, change.columns]


class Laws(NamedTuple):
    shift: Any = unchanged  # of each column by its own amount
    scale: Any = unchanged  # of all columns by one positive factor
    stretch: Any = unchanged  # of each column by its own positive factor
    rows: Any = by_row
    columns: Any = by_column
    classes: Any = unchanged  # new names, in another order


DISTANCES = "distances weigh each column by its unit"
DRAWN = "draws go by position"
FROM_ZERO = "it measures from zero"
DECIMAL = "it reads decimal digits"

CODES = Laws()
CELLS = Laws(as_cells, as_cells, as_cells)
OF_ROWS = Laws(columns=unchanged)
OF_COLUMNS = Laws(rows=unchanged)
OF_PAIRS = Laws(rows=unchanged, columns=by_pair)
OF_TABLE = Laws(rows=unchanged, columns=unchanged)
SOME_ROWS = CELLS._replace(rows=DRAWN)
NEW_ROWS = SOME_ROWS._replace(stretch=DISTANCES)
CLUSTERS = OF_ROWS._replace(stretch=DISTANCES, rows=DRAWN)
OF_CLASSES = OF_TABLE._replace(classes=lambda result, change: result[::-1])

LAWS = {
    "covariance": OF_PAIRS._replace(scale=as_products, stretch=as_products),
    "correlation": OF_PAIRS,
    "chi2_matrix": OF_PAIRS,
    "chi2_test": OF_TABLE,
    "contingency_table": OF_CLASSES,
    "describe": OF_COLUMNS,
    "entropy": OF_TABLE,
    "information_gain": OF_COLUMNS,
    "drop_missing": CELLS._replace(rows="it keeps the order of the rows that it leaves"),
    "missing_cells": CODES,
    "fill_cells": CELLS,
    "SimpleImputer": CELLS,
    "KNNImputer": CELLS._replace(stretch=DISTANCES),
    "ModelImputer": CELLS,
    "GroupImputer": CELLS,
    "SequenceImputer": CELLS._replace(rows="it fills from the rows beside"),
    "BinSmoother": CELLS,
    "RegressionSmoother": CELLS,
    "LocalOutlierFactor": OF_ROWS._replace(stretch=DISTANCES),
    "NearestNeighbors": OF_ROWS._replace(scale=as_lengths, stretch=DISTANCES),
    "OutlierRemover": OF_ROWS,
    "duplicated": OF_ROWS,
    "drop_duplicates": CELLS._replace(rows="it keeps the first of equal rows"),
    "near_duplicates": OF_ROWS._replace(shift=DECIMAL),
    "duplicate_groups": OF_ROWS._replace(shift=DECIMAL),
    "link_records": OF_ROWS._replace(shift=DECIMAL),
    "ValueCleaner": CELLS,
    "match_schemas": OF_TABLE,
    "integrate": CELLS._replace(rows="it stacks two tables"),
    "RedundancyFilter": OF_COLUMNS._replace(columns="it drops the later of two columns"),
    "PCA": OF_ROWS._replace(scale=as_lengths, stretch=DISTANCES),
    "LinearDiscriminantAnalysis": OF_ROWS._replace(stretch="the largest weight sets the sign"),
    "InformationGainSelector": OF_COLUMNS,
    "ForestSelector": OF_COLUMNS._replace(columns=DRAWN, classes="draws go by the rows' hashes"),
    "SubsetSelector": OF_COLUMNS,
    "VarianceThreshold": CELLS,
    "SelectKBest": OF_COLUMNS,
    "histogram": OF_TABLE,
    "sample": SOME_ROWS,
    "ReservoirSampler": SOME_ROWS,
    "RegressionReducer": CELLS._replace(columns="the first of equal predictors stays"),
    "shrink": CELLS,
    "StandardScaler": CODES,
    "MinMaxScaler": CODES,
    "MaxAbsScaler": CODES._replace(shift=FROM_ZERO),
    "RobustScaler": CODES,
    "MeanAbsDevScaler": CODES,
    "DecimalScaler": Laws(FROM_ZERO, DECIMAL, DECIMAL),
    "QuantileTransformer": CODES,
    "PowerTransformer": Laws(*[FROM_ZERO] * 3),
    "Normalizer": CODES._replace(shift=FROM_ZERO, stretch=DISTANCES),
    "Winsorizer": CELLS,
    "KBinsDiscretizer": CODES,
    "EntropyDiscretizer": CODES,
    "TreeDiscretizer": CODES,
    "NaiveDiscretizer": CODES,
    "SemiNaiveDiscretizer": CODES,
    "ConceptHierarchy": Laws(*["its cuts are given"] * 3),
    "OneHotEncoder": CODES._replace(columns="each column becomes several"),
    "OrdinalEncoder": CODES,
    "TargetEncoder": CODES._replace(rows=DRAWN, classes="it gives the later class's share"),
    "KMeans": CLUSTERS,
    "KohonenNetwork": CLUSTERS,
    "FuzzyCMeans": CLUSTERS._replace(columns="its centres are sorted by the columns in turn"),
    "FuzzyClustering": OF_ROWS,
    "SMOTE": NEW_ROWS,
    "SMOTENC": NEW_ROWS,
    "BorderlineSMOTE": NEW_ROWS,
    "ADASYN": NEW_ROWS,
    "GaussianOverSampler": NEW_ROWS._replace(columns=DRAWN),
    "RandomOverSampler": SOME_ROWS,
    "RandomUnderSampler": SOME_ROWS._replace(classes="its result is sorted by class"),
    "TomekLinks": NEW_ROWS._replace(rows="it keeps the order of the rows that it leaves"),
    **dict.fromkeys(
        ["EditedNearestNeighbours", "SMOTEENN"],
        NEW_ROWS._replace(classes="its result is sorted by class"),
    ),
    "SMOTETomek": NEW_ROWS,
    "g_mean": OF_TABLE,
    "f_measure": OF_CLASSES,
    "class_balance": OF_TABLE,
    **dict.fromkeys(["Pipeline", "make_pipeline"], CODES),
    **dict.fromkeys(["ColumnTransformer", "make_column_transformer"], CODES),
    "AutoPreprocessor": CODES._replace(columns="each column becomes several"),
    "report": OF_TABLE,
    "drift": OF_COLUMNS,
}


def _first(X):
    return X[names_of(X)[0]] if hasattr(X, "columns") else X[:, 0]


def _host(values):
    return values.get() if hasattr(values, "__cuda_array_interface__") else np.asarray(values)


def _sizes(labels):
    """Each row's group, by its size, since the groups' numbers are arbitrary."""
    return np.bincount(_host(labels))[_host(labels)]


def _gaps(X, y):
    cells, mask = cuprep.missing_cells(X), np.zeros(X.shape)
    labels = names_of(X) if hasattr(X, "columns") else list(range(X.shape[1]))
    mask[listed("row")(cells), [labels.index(x) for x in listed("column")(cells)]] = 1
    return mask


def _partners(X, y):
    pairs = cuprep.near_duplicates(X, window=len(X), threshold=0.01)
    ends = np.r_[listed("left")(pairs), listed("right")(pairs)]
    return np.bincount(ends, np.tile(listed("score")(pairs), 2), len(X))


def _own_links(X, y):
    pairs = cuprep.link_records(X, X, threshold=0.01)  # which pairs equal rows off
    return np.bincount(
        listed("left")(pairs), listed("left")(pairs) == listed("right")(pairs), len(X)
    )


def _rebuilt(X, y):
    reducer = cuprep.RegressionReducer(0.8).fit(X)
    return reducer.inverse_transform(reducer.transform(X))


def _described(X, y):
    table = cuprep.describe(X)
    return np.array([listed(name)(table) for name in ("missing", "distinct", "skew")], float)


def _mismatches(X, y):
    pairs = cuprep.match_schemas(X, X)
    return [np.count_nonzero(listed("left")(pairs) != listed("right")(pairs))]


def _guesses(y):
    """Right for two thirds of one class, whatever the order of the rows."""
    y = _host(y)
    guesses, rare = y.copy(), np.flatnonzero(y == min(set(y), key=list(y).count))
    guesses[rare[::3]] = np.delete(y, rare)[0]
    return y, guesses


# Where the table of public names has a call that would show too little of a wrong result.
CALLS = {
    "chi2_test": lambda X, y: [cuprep.chi2_test(_first(X), y).statistic],
    "contingency_table": lambda X, y: cuprep.contingency_table(y, _first(X)).counts,
    "describe": _described,
    "entropy": lambda X, y: [cuprep.entropy(y)],
    "missing_cells": _gaps,
    "OutlierRemover": lambda X, y: np.bincount(
        cuprep.OutlierRemover(threshold=1.2).fit(X, y).sample_indices_, minlength=len(X)
    ),
    "duplicated": lambda X, y: cuprep.duplicated(X, keep=False),
    "near_duplicates": _partners,
    "duplicate_groups": lambda X, y: _sizes(OTHER_CALLS["duplicate_groups"](X, y)),
    "link_records": _own_links,
    "match_schemas": _mismatches,
    "RedundancyFilter": lambda X, y: cuprep.RedundancyFilter(0.7).fit(X).get_support(),
    "InformationGainSelector": lambda X, y: cuprep.InformationGainSelector(1).fit(X, y).scores_,
    "ForestSelector": lambda X, y: (
        cuprep.ForestSelector("all", n_estimators=2, random_state=0).fit(X, y).scores_
    ),
    "SubsetSelector": lambda X, y: cuprep.SubsetSelector(2).fit(X, y).get_support(),
    "SelectKBest": lambda X, y: cuprep.SelectKBest(k=1).fit(X, y).scores_,
    "histogram": lambda X, y: cuprep.histogram(_first(X), 4).counts,
    "RegressionReducer": _rebuilt,
    "FuzzyClustering": lambda X, y: _sizes(cuprep.FuzzyClustering().fit_predict(X)),
    "g_mean": lambda X, y: [cuprep.g_mean(*_guesses(y))],
    "f_measure": lambda X, y: cuprep.f_measure(*_guesses(y), average=None),
    "class_balance": lambda X, y: np.sort(OTHER_CALLS["class_balance"](X, y)),
}
NOMINAL = {"chi2_test", "contingency_table", "duplicate_groups"}

_OTHERS = [
    Name(name, run, skips_missing=True, nominal=name in NOMINAL)
    for name, run in OTHER_CALLS.items()
]
SUBJECTS = [replace(entry, run=CALLS.get(entry.name, entry.run)) for entry in PUBLIC + _OTHERS]


def each_subject(condition=lambda entry: True):
    chosen = [entry for entry in SUBJECTS if condition(entry)]
    return pytest.mark.parametrize("entry", chosen, ids=[entry.name for entry in chosen])


def result_of(entry, X, y):
    """As a host array. Advice to the user is allowed, but no warning from the arithmetic."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        result = entry.run(X, y)
    return values_of(result) if hasattr(result, "columns") else _host(result)


def assert_close(result, expected, note, rounding=0.0, share=1e-7):
    """Within a share of each column's range, beside the rounding of the result's own type."""
    result, expected = np.asarray(result, float), np.asarray(expected, float)
    assert result.shape == expected.shape, note
    low, high = (pick.reduce(expected, initial=np.nan) for pick in (np.fmin, np.fmax))
    unit = np.where(high > low, high - low, np.fmax(np.abs(high), 1e-3))
    assert_allclose(result / unit, expected / unit, rounding, share, err_msg=str(note))
