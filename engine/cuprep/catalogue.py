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
