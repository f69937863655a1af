"""Every public name: where it lives, what it takes, and which of its steps stay on the host.

The package loads names from this table, and the tests hold the code and the docs to it.
"""

from typing import NamedTuple

TABLES = ("NumPy", "list", "GPU array", "pandas", "polars", "pyarrow")

_TEXT = "coding text and dates"


class Entry(NamedTuple):
    module: str
    containers: tuple[str, ...] = TABLES
    host_steps: tuple[str, ...] = ()


_CHI_SQUARE = "cuprep.statistics.chi_square"
_SETTING = Entry("cuprep_kernels.runtime.settings", containers=())

CATALOGUE = {
    "StandardScaler": Entry("cuprep.transformation.scalers"),
    "MinMaxScaler": Entry("cuprep.transformation.scalers"),
    "MaxAbsScaler": Entry("cuprep.transformation.scalers"),
    "RobustScaler": Entry("cuprep.transformation.scalers"),
    "MeanAbsDevScaler": Entry("cuprep.transformation.scalers"),
    "DecimalScaler": Entry("cuprep.transformation.scalers"),
    "KBinsDiscretizer": Entry("cuprep.transformation.kbins"),
    "EntropyDiscretizer": Entry("cuprep.transformation.supervised"),
    "TreeDiscretizer": Entry("cuprep.transformation.supervised"),
    "NaiveDiscretizer": Entry("cuprep.transformation.supervised"),
    "SemiNaiveDiscretizer": Entry("cuprep.transformation.supervised"),
    "ConceptHierarchy": Entry("cuprep.transformation.hierarchy"),
    "OneHotEncoder": Entry("cuprep.transformation.one_hot"),
    "OrdinalEncoder": Entry("cuprep.transformation.ordinal"),
    "KMeans": Entry("cuprep.clustering.kmeans"),
    "KohonenNetwork": Entry("cuprep.clustering.kohonen"),
    "PCA": Entry("cuprep.reduction.pca", host_steps=("choosing the number of components",)),
    "LocalOutlierFactor": Entry(
        "cuprep.cleaning.local_outlier_factor",
        host_steps=("the `contamination` threshold", "`kneighbors_graph`'s sparse matrix"),
    ),
    "SMOTE": Entry("cuprep.balancing.smote", host_steps=(f"{_TEXT} in `y`",)),
    "covariance": Entry("cuprep.statistics.association"),
    "correlation": Entry("cuprep.statistics.association"),
    "contingency_table": Entry(_CHI_SQUARE, host_steps=(_TEXT,)),
    "chi2_test": Entry(_CHI_SQUARE, host_steps=(_TEXT, "the p-value")),
    "chi2_matrix": Entry(_CHI_SQUARE, host_steps=(_TEXT, "the p-values")),
    "set_config": _SETTING,
    "get_config": _SETTING,
    "config_context": _SETTING,
    "show_config": Entry("cuprep_kernels.runtime.overview", containers=()),
    "trace": Entry("cuprep_kernels.runtime.dispatch", containers=()),
}
