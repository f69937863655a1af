"""cuprep's side of each job."""

import numpy as np

import cuprep
from bench.jobs.tables import TRIP_LABELS

ORDINAL = {
    "dtype": np.int32,
    "handle_unknown": "use_encoded_value",
    "unknown_value": -1,
    "encoded_missing_value": -1,
}


def trips():
    return cuprep.make_pipeline(
        cuprep.SimpleImputer(strategy="median", columns="numeric"),
        cuprep.StandardScaler(columns="numeric"),
        cuprep.OneHotEncoder(columns="text", sparse_output=False, dtype=np.uint8),
    )


def trips_by_columns():
    """As it is written for scikit-learn."""
    labels = cuprep.OneHotEncoder(sparse_output=False, dtype=np.uint8)
    numbers = cuprep.make_pipeline(cuprep.SimpleImputer(strategy="median"), cuprep.StandardScaler())
    return cuprep.make_column_transformer(
        (numbers, [f"x{j}" for j in range(10)]), (labels, list(TRIP_LABELS))
    )


def clicks():
    return cuprep.make_pipeline(
        cuprep.SimpleImputer(columns="numeric"),
        cuprep.StandardScaler(columns="numeric"),
        cuprep.OrdinalEncoder(columns="text", **ORDINAL),
    )


def chain():
    return cuprep.make_pipeline(cuprep.SimpleImputer(), cuprep.StandardScaler(), cuprep.PCA(8))
