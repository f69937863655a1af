"""What each public name takes, and which of its steps stay on the host."""

from typing import NamedTuple

TABLES = ("NumPy", "list", "GPU array", "pandas", "polars", "pyarrow")
WITH_DASK = (*TABLES, "Dask")  # whose workers share the work, where other names load the rows

_TEXT = "coding text and dates"
_TARGET = f"{_TEXT} in `y`"
_CATEGORIES = (_TEXT, "matching distinct values with categories")
_NEXT_CUT = "choosing which interval to cut next"
_TRAINING = "training the Kohonen layer"


class Entry(NamedTuple):
    containers: tuple[str, ...] = TABLES
    host_steps: tuple[str, ...] = ()


_SETTING = Entry(containers=())

CATALOGUE = {
    "StandardScaler": Entry(WITH_DASK),
    "MinMaxScaler": Entry(WITH_DASK),
    "MaxAbsScaler": Entry(WITH_DASK),
    "RobustScaler": Entry(WITH_DASK),
    "MeanAbsDevScaler": Entry(WITH_DASK),
    "DecimalScaler": Entry(WITH_DASK),
    "QuantileTransformer": Entry(WITH_DASK),
    "PowerTransformer": Entry(WITH_DASK, host_steps=("choosing the next lambdas",)),
    "Normalizer": Entry(WITH_DASK),
    "Winsorizer": Entry(WITH_DASK),
    "KBinsDiscretizer": Entry(
        WITH_DASK,
        host_steps=("moving the k-means centres", _TRAINING),
    ),
    "EntropyDiscretizer": Entry(host_steps=(_TARGET, _NEXT_CUT)),
    "TreeDiscretizer": Entry(host_steps=(_TARGET, _NEXT_CUT)),
    "NaiveDiscretizer": Entry(host_steps=(_TARGET,)),
    "SemiNaiveDiscretizer": Entry(host_steps=(_TARGET,)),
    "ConceptHierarchy": Entry(host_steps=_CATEGORIES),
    "OneHotEncoder": Entry(WITH_DASK, host_steps=_CATEGORIES),
    "OrdinalEncoder": Entry(WITH_DASK, host_steps=_CATEGORIES),
    "TargetEncoder": Entry(
        WITH_DASK, host_steps=(*_CATEGORIES, "drawing the folds", "shrinking the means")
    ),
    "KMeans": Entry(WITH_DASK, host_steps=("moving the centres",)),
    "KohonenNetwork": Entry(host_steps=(_TRAINING,)),
    "PCA": Entry(WITH_DASK, host_steps=("choosing the number of components",)),
    "LocalOutlierFactor": Entry(
        WITH_DASK,
        host_steps=("the `contamination` threshold", "`kneighbors_graph`'s sparse matrix"),
    ),
    "NearestNeighbors": Entry(
        host_steps=("ordering the rows within a radius", "the graphs' sparse matrices"),
    ),
    "SMOTE": Entry(WITH_DASK, host_steps=(_TARGET,)),
    "covariance": Entry(WITH_DASK),
    "correlation": Entry(WITH_DASK),
    "contingency_table": Entry(WITH_DASK, host_steps=(_TEXT,)),
    "chi2_test": Entry(WITH_DASK, host_steps=(_TEXT, "the p-value")),
    "chi2_matrix": Entry(WITH_DASK, host_steps=(_TEXT, "the p-values")),
    "drop_missing": Entry(),
    "missing_cells": Entry(),
    "fill_cells": Entry(host_steps=("reading the entries",)),
    "SimpleImputer": Entry(WITH_DASK, host_steps=(_TEXT, "a callable `strategy`")),
    "GroupImputer": Entry(WITH_DASK, host_steps=(_TEXT, "matching groups")),
    "ModelImputer": Entry(
        host_steps=(
            _TEXT,
            "inverting the covariance",
            "growing the trees",
            "turning counts into log ratios",
        ),
    ),
    "KNNImputer": Entry(host_steps=("callable `weights`",)),
    "SequenceImputer": Entry(host_steps=(_TEXT, "copying a frame's labels")),
    "BinSmoother": Entry(),
    "RegressionSmoother": Entry(host_steps=("solving for the coefficients",)),
    "OutlierRemover": Entry(host_steps=(_TARGET,)),
    "duplicated": Entry(WITH_DASK, host_steps=(_TEXT,)),
    "drop_duplicates": Entry(WITH_DASK, host_steps=(_TEXT,)),
    "near_duplicates": Entry(
        host_steps=("preparing distinct values", "all comparison in a table with text"),
    ),
    "duplicate_groups": Entry(host_steps=("finding connected components",)),
    "ValueCleaner": Entry(host_steps=("reading and cleaning text",)),
    "describe": Entry(
        WITH_DASK,
        host_steps=(_TEXT, "counting text with many distinct values"),
    ),
    "entropy": Entry(host_steps=(_TEXT,)),
    "information_gain": Entry(host_steps=(_TEXT, _NEXT_CUT)),
    "match_schemas": Entry(host_steps=("comparing names and a sample of rows",)),
    "integrate": Entry(host_steps=("matching columns", "joining and stacking")),
    "RedundancyFilter": Entry(host_steps=(_TEXT, "judging the correlation matrix")),
    "LinearDiscriminantAnalysis": Entry(
        WITH_DASK,
        host_steps=(_TARGET, "solving for the axes", "a `covariance_estimator`"),
    ),
    "InformationGainSelector": Entry(
        host_steps=(_TEXT, _NEXT_CUT, "testing and ranking the gains"),
    ),
    "ForestSelector": Entry(host_steps=(_TEXT, "growing the trees, on a sample")),
    "SubsetSelector": Entry(host_steps=("the search", "cross-validation")),
    "VarianceThreshold": Entry(WITH_DASK),
    "SelectKBest": Entry(WITH_DASK, host_steps=(_TARGET, "the p-values", "any other `score_func`")),
    "histogram": Entry(host_steps=("placing the edges",)),
    "sample": Entry(WITH_DASK, host_steps=(_TEXT, "the strata's quotas")),
    "ReservoirSampler": Entry(host_steps=("choosing the slots",)),
    "RegressionReducer": Entry(WITH_DASK, host_steps=("choosing the columns",)),
    "shrink": Entry(),
    "FuzzyClustering": Entry(
        host_steps=("joining the spanning tree's groups", "the cuts and the equivalence matrix"),
    ),
    "FuzzyCMeans": Entry(host_steps=("moving the centres",)),
    "SMOTENC": Entry(host_steps=(_TEXT, "copying a frame's categories")),
    "BorderlineSMOTE": Entry(host_steps=(_TARGET,)),
    "ADASYN": Entry(host_steps=(_TARGET,)),
    "GaussianOverSampler": Entry(host_steps=(_TARGET,)),
    "RandomOverSampler": Entry(host_steps=(_TARGET,)),
    "RandomUnderSampler": Entry(host_steps=(_TARGET,)),
    "TomekLinks": Entry(host_steps=(_TARGET,)),
    "EditedNearestNeighbours": Entry(host_steps=(_TARGET,)),
    "SMOTEENN": Entry(host_steps=(_TARGET,)),
    "SMOTETomek": Entry(host_steps=(_TARGET,)),
    "g_mean": Entry(host_steps=(_TEXT, "the score, from the counts")),
    "f_measure": Entry(host_steps=(_TEXT, "the score, from the counts")),
    "class_balance": Entry(host_steps=(_TEXT,)),
    "AutoPreprocessor": Entry(
        WITH_DASK,
        host_steps=(
            "reading and cleaning text and dates",
            "judging kinds",
            "the caller's own transformers",
        ),
    ),
    "Pipeline": Entry(WITH_DASK),
    "make_pipeline": Entry(WITH_DASK),
    "ColumnTransformer": Entry(WITH_DASK, host_steps=("joining sparse results",)),
    "make_column_transformer": Entry(),
    "report": Entry(host_steps=("reading and cleaning text", "writing the page")),
    "accelerate": _SETTING,
    "drift": Entry(WITH_DASK, host_steps=("reading text and dates", "the tests, from the counts")),
    "to_onnx": Entry(containers=()),
    "set_config": _SETTING,
    "get_config": _SETTING,
    "config_context": _SETTING,
    "show_config": Entry(containers=()),
    "trace": Entry(containers=()),
}

FITTING = ("fit", "fit_transform", "fit_predict", "fit_resample", "partial_fit")
ROW_BY_ROW = (
    "transform",
    "inverse_transform",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score_samples",
)
