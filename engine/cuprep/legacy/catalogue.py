"""Every public name: where it lives, what it takes, and which of its steps stay on the host.

The package loads names from this table, and the tests hold the code and the docs to it.
"""

from typing import NamedTuple

TABLES = ("NumPy", "list", "GPU array", "pandas", "polars", "pyarrow")
WITH_DASK = (*TABLES, "Dask")

_TEXT = "coding text and dates"
_TARGET = f"{_TEXT} in `y`"
_CATEGORIES = (_TEXT, "matching distinct values with categories")
_NEXT_CUT = "choosing which interval to cut next"
_TRAINING = "training the Kohonen layer"


class Entry(NamedTuple):
    module: str
    containers: tuple[str, ...] = TABLES
    host_steps: tuple[str, ...] = ()


_CHI_SQUARE = "cuprep.statistics.chi_square"
_SETTING = Entry("cuprep_kernels.runtime.settings", containers=())

CATALOGUE = {
    "StandardScaler": Entry("cuprep.transformation.scalers", WITH_DASK),
    "MinMaxScaler": Entry("cuprep.transformation.scalers", WITH_DASK),
    "MaxAbsScaler": Entry("cuprep.transformation.scalers", WITH_DASK),
    "RobustScaler": Entry("cuprep.transformation.scalers", WITH_DASK),
    "MeanAbsDevScaler": Entry("cuprep.transformation.scalers", WITH_DASK),
    "DecimalScaler": Entry("cuprep.transformation.scalers", WITH_DASK),
    "KBinsDiscretizer": Entry(
        "cuprep.transformation.kbins",
        WITH_DASK,
        host_steps=("moving the k-means centres", _TRAINING),
    ),
    "EntropyDiscretizer": Entry(
        "cuprep.transformation.supervised", host_steps=(_TARGET, _NEXT_CUT)
    ),
    "TreeDiscretizer": Entry("cuprep.transformation.supervised", host_steps=(_TARGET, _NEXT_CUT)),
    "NaiveDiscretizer": Entry("cuprep.transformation.supervised", host_steps=(_TARGET,)),
    "SemiNaiveDiscretizer": Entry("cuprep.transformation.supervised", host_steps=(_TARGET,)),
    "ConceptHierarchy": Entry("cuprep.transformation.hierarchy", host_steps=_CATEGORIES),
    "OneHotEncoder": Entry("cuprep.transformation.one_hot", WITH_DASK, host_steps=_CATEGORIES),
    "OrdinalEncoder": Entry("cuprep.transformation.ordinal", WITH_DASK, host_steps=_CATEGORIES),
    "KMeans": Entry("cuprep.clustering.kmeans", WITH_DASK, host_steps=("moving the centres",)),
    "KohonenNetwork": Entry("cuprep.clustering.kohonen", host_steps=(_TRAINING,)),
    "PCA": Entry(
        "cuprep.reduction.pca", WITH_DASK, host_steps=("choosing the number of components",)
    ),
    "LocalOutlierFactor": Entry(
        "cuprep.cleaning.local_outlier_factor",
        WITH_DASK,
        host_steps=("the `contamination` threshold", "`kneighbors_graph`'s sparse matrix"),
    ),
    "SMOTE": Entry("cuprep.balancing.smote", WITH_DASK, host_steps=(_TARGET,)),
    "covariance": Entry("cuprep.statistics.association", WITH_DASK),
    "correlation": Entry("cuprep.statistics.association", WITH_DASK),
    "contingency_table": Entry(_CHI_SQUARE, WITH_DASK, host_steps=(_TEXT,)),
    "chi2_test": Entry(_CHI_SQUARE, WITH_DASK, host_steps=(_TEXT, "the p-value")),
    "chi2_matrix": Entry(_CHI_SQUARE, WITH_DASK, host_steps=(_TEXT, "the p-values")),
    "drop_missing": Entry("cuprep.cleaning.missing"),
    "missing_cells": Entry("cuprep.cleaning.missing"),
    "fill_cells": Entry("cuprep.cleaning.missing", host_steps=("reading the entries",)),
    "SimpleImputer": Entry(
        "cuprep.cleaning.simple_imputer", WITH_DASK, host_steps=(_TEXT, "a callable `strategy`")
    ),
    "GroupImputer": Entry(
        "cuprep.cleaning.group_imputer", WITH_DASK, host_steps=(_TEXT, "matching groups")
    ),
    "ModelImputer": Entry(
        "cuprep.cleaning.model_imputer",
        host_steps=(
            _TEXT,
            "inverting the covariance",
            "growing the trees",
            "turning counts into log ratios",
        ),
    ),
    "KNNImputer": Entry("cuprep.cleaning.knn_imputer", host_steps=("callable `weights`",)),
    "BinSmoother": Entry("cuprep.cleaning.bin_smoother"),
    "RegressionSmoother": Entry(
        "cuprep.cleaning.regression_smoother", host_steps=("solving for the coefficients",)
    ),
    "OutlierRemover": Entry("cuprep.cleaning.outliers", host_steps=(_TARGET,)),
    "duplicated": Entry("cuprep.cleaning.duplicates", WITH_DASK, host_steps=(_TEXT,)),
    "drop_duplicates": Entry("cuprep.cleaning.duplicates", WITH_DASK, host_steps=(_TEXT,)),
    "near_duplicates": Entry(
        "cuprep.cleaning.linkage.pairs",
        host_steps=("preparing distinct values", "all comparison in a table with text"),
    ),
    "duplicate_groups": Entry(
        "cuprep.cleaning.linkage.groups", host_steps=("finding connected components",)
    ),
    "ValueCleaner": Entry(
        "cuprep.cleaning.value_cleaner", host_steps=("reading and cleaning text",)
    ),
    "describe": Entry(
        "cuprep.statistics.description",
        WITH_DASK,
        host_steps=(_TEXT, "counting text with many distinct values"),
    ),
    "entropy": Entry("cuprep.statistics.information", host_steps=(_TEXT,)),
    "information_gain": Entry("cuprep.statistics.information", host_steps=(_TEXT, _NEXT_CUT)),
    "match_schemas": Entry(
        "cuprep.integration.matching", host_steps=("comparing names and a sample of rows",)
    ),
    "integrate": Entry(
        "cuprep.integration.sources", host_steps=("matching columns", "joining and stacking")
    ),
    "RedundancyFilter": Entry(
        "cuprep.integration.redundancy", host_steps=(_TEXT, "judging the correlation matrix")
    ),
    "LinearDiscriminantAnalysis": Entry(
        "cuprep.reduction.lda",
        WITH_DASK,
        host_steps=(_TARGET, "solving for the axes", "a `covariance_estimator`"),
    ),
    "InformationGainSelector": Entry(
        "cuprep.reduction.gain_selector",
        host_steps=(_TEXT, _NEXT_CUT, "testing and ranking the gains"),
    ),
    "ForestSelector": Entry(
        "cuprep.reduction.forest_selector", host_steps=(_TEXT, "growing the trees, on a sample")
    ),
    "SubsetSelector": Entry(
        "cuprep.reduction.subsets.selector", host_steps=("the search", "cross-validation")
    ),
    "histogram": Entry("cuprep.reduction.histograms", host_steps=("placing the edges",)),
    "sample": Entry(
        "cuprep.reduction.sampling", WITH_DASK, host_steps=(_TEXT, "the strata's quotas")
    ),
    "ReservoirSampler": Entry("cuprep.reduction.reservoir", host_steps=("choosing the slots",)),
    "RegressionReducer": Entry(
        "cuprep.reduction.regression_reducer", host_steps=("choosing the columns",)
    ),
    "shrink": Entry("cuprep.reduction.shrinking"),
    "FuzzyClustering": Entry(
        "cuprep.clustering.fuzzy",
        host_steps=("joining the spanning tree's groups", "the cuts and the equivalence matrix"),
    ),
    "FuzzyCMeans": Entry("cuprep.clustering.cmeans", host_steps=("moving the centres",)),
    "SMOTENC": Entry(
        "cuprep.balancing.smotenc", host_steps=(_TEXT, "copying a frame's categories")
    ),
    "BorderlineSMOTE": Entry("cuprep.balancing.borderline", host_steps=(_TARGET,)),
    "ADASYN": Entry("cuprep.balancing.adasyn", host_steps=(_TARGET,)),
    "GaussianOverSampler": Entry("cuprep.balancing.gaussian", host_steps=(_TARGET,)),
    "RandomOverSampler": Entry("cuprep.balancing.random_samplers", host_steps=(_TARGET,)),
    "RandomUnderSampler": Entry("cuprep.balancing.random_samplers", host_steps=(_TARGET,)),
    "g_mean": Entry("cuprep.balancing.metrics", host_steps=(_TEXT, "the score, from the counts")),
    "f_measure": Entry(
        "cuprep.balancing.metrics", host_steps=(_TEXT, "the score, from the counts")
    ),
    "class_balance": Entry("cuprep.balancing.metrics", host_steps=(_TEXT,)),
    "AutoPreprocessor": Entry(
        "cuprep.auto.preprocessor",
        host_steps=(
            "reading and cleaning text and dates",
            "judging kinds",
            "the caller's own transformers",
        ),
    ),
    "report": Entry(
        "cuprep.reporting.page", host_steps=("reading and cleaning text", "writing the page")
    ),
    "set_config": _SETTING,
    "get_config": _SETTING,
    "config_context": _SETTING,
    "show_config": Entry("cuprep_kernels.runtime.overview", containers=()),
    "trace": Entry("cuprep_kernels.runtime.dispatch", containers=()),
}
