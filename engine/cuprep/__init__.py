"""cuprep turns large, messy tables into model-ready data, on a GPU or the CPU.

Names load on first use, so importing cuprep touches neither CUDA, Numba nor scikit-learn.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "LocalOutlierFactor": "cuprep.cleaning.local_outlier_factor",
    "PCA": "cuprep.reduction.pca",
    "SMOTE": "cuprep.balancing.smote",
    "StandardScaler": "cuprep.transformation.scalers",
    "chi2_matrix": "cuprep.statistics.chi_square",
    "chi2_test": "cuprep.statistics.chi_square",
    "config_context": "cuprep_kernels.runtime.settings",
    "contingency_table": "cuprep.statistics.chi_square",
    "correlation": "cuprep.statistics.association",
    "covariance": "cuprep.statistics.association",
    "get_config": "cuprep_kernels.runtime.settings",
    "set_config": "cuprep_kernels.runtime.settings",
    "show_config": "cuprep_kernels.runtime.overview",
    "trace": "cuprep_kernels.runtime.dispatch",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:  # what editors and type checkers see
    from cuprep.balancing.smote import SMOTE as SMOTE
    from cuprep.cleaning.local_outlier_factor import LocalOutlierFactor as LocalOutlierFactor
    from cuprep.reduction.pca import PCA as PCA
    from cuprep.statistics.association import correlation as correlation
    from cuprep.statistics.association import covariance as covariance
    from cuprep.statistics.chi_square import chi2_matrix as chi2_matrix
    from cuprep.statistics.chi_square import chi2_test as chi2_test
    from cuprep.statistics.chi_square import contingency_table as contingency_table
    from cuprep.transformation.scalers import StandardScaler as StandardScaler
    from cuprep_kernels.runtime.dispatch import trace as trace
    from cuprep_kernels.runtime.overview import show_config as show_config
    from cuprep_kernels.runtime.settings import config_context as config_context
    from cuprep_kernels.runtime.settings import get_config as get_config
    from cuprep_kernels.runtime.settings import set_config as set_config


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cuprep' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
