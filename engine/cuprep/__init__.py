"""cuprep turns large, messy tables into model-ready data, on a GPU or the CPU.

Names load on first use, so importing cuprep touches neither CUDA, Numba nor scikit-learn.
"""

# SciPy, scikit-learn and the pool need these two, which cannot load once the main thread has ended.
import concurrent.futures.process
import concurrent.futures.thread  # noqa: F401
import importlib.util
from typing import TYPE_CHECKING, Any

from cuprep.catalogue import CATALOGUE

__version__ = "0.1.0"

__all__ = list(CATALOGUE)  # without `plot`, so that `import *` needs no Matplotlib

if TYPE_CHECKING:  # what editors and type checkers see
    from cuprep import plot as plot
    from cuprep.auto.preprocessor import AutoPreprocessor as AutoPreprocessor
    from cuprep.balancing.adasyn import ADASYN as ADASYN
    from cuprep.balancing.borderline import BorderlineSMOTE as BorderlineSMOTE
    from cuprep.balancing.gaussian import GaussianOverSampler as GaussianOverSampler
    from cuprep.balancing.metrics import class_balance as class_balance
    from cuprep.balancing.metrics import f_measure as f_measure
    from cuprep.balancing.metrics import g_mean as g_mean
    from cuprep.balancing.random_samplers import RandomOverSampler as RandomOverSampler
    from cuprep.balancing.random_samplers import RandomUnderSampler as RandomUnderSampler
    from cuprep.balancing.smote import SMOTE as SMOTE
    from cuprep.balancing.smotenc import SMOTENC as SMOTENC
    from cuprep.cleaning.bin_smoother import BinSmoother as BinSmoother
    from cuprep.cleaning.duplicates import drop_duplicates as drop_duplicates
    from cuprep.cleaning.duplicates import duplicated as duplicated
    from cuprep.cleaning.group_imputer import GroupImputer as GroupImputer
    from cuprep.cleaning.knn_imputer import KNNImputer as KNNImputer
    from cuprep.cleaning.linkage.groups import duplicate_groups as duplicate_groups
    from cuprep.cleaning.linkage.pairs import near_duplicates as near_duplicates
    from cuprep.cleaning.local_outlier_factor import LocalOutlierFactor as LocalOutlierFactor
    from cuprep.cleaning.missing import drop_missing as drop_missing
    from cuprep.cleaning.missing import fill_cells as fill_cells
    from cuprep.cleaning.missing import missing_cells as missing_cells
    from cuprep.cleaning.model_imputer import ModelImputer as ModelImputer
    from cuprep.cleaning.outliers import OutlierRemover as OutlierRemover
    from cuprep.cleaning.regression_smoother import RegressionSmoother as RegressionSmoother
    from cuprep.cleaning.simple_imputer import SimpleImputer as SimpleImputer
    from cuprep.cleaning.value_cleaner import ValueCleaner as ValueCleaner
    from cuprep.clustering.cmeans import FuzzyCMeans as FuzzyCMeans
    from cuprep.clustering.fuzzy import FuzzyClustering as FuzzyClustering
    from cuprep.clustering.kmeans import KMeans as KMeans
    from cuprep.clustering.kohonen import KohonenNetwork as KohonenNetwork
    from cuprep.integration.matching import match_schemas as match_schemas
    from cuprep.integration.redundancy import RedundancyFilter as RedundancyFilter
    from cuprep.integration.sources import integrate as integrate
    from cuprep.reduction.forest_selector import ForestSelector as ForestSelector
    from cuprep.reduction.gain_selector import InformationGainSelector as InformationGainSelector
    from cuprep.reduction.histograms import histogram as histogram
    from cuprep.reduction.lda import LinearDiscriminantAnalysis as LinearDiscriminantAnalysis
    from cuprep.reduction.pca import PCA as PCA
    from cuprep.reduction.regression_reducer import RegressionReducer as RegressionReducer
    from cuprep.reduction.reservoir import ReservoirSampler as ReservoirSampler
    from cuprep.reduction.sampling import sample as sample
    from cuprep.reduction.shrinking import shrink as shrink
    from cuprep.reduction.subsets.selector import SubsetSelector as SubsetSelector
    from cuprep.reporting.page import report as report
    from cuprep.statistics.association import correlation as correlation
    from cuprep.statistics.association import covariance as covariance
    from cuprep.statistics.chi_square import chi2_matrix as chi2_matrix
    from cuprep.statistics.chi_square import chi2_test as chi2_test
    from cuprep.statistics.chi_square import contingency_table as contingency_table
    from cuprep.statistics.description import describe as describe
    from cuprep.statistics.information import entropy as entropy
    from cuprep.statistics.information import information_gain as information_gain
    from cuprep.transformation.hierarchy import ConceptHierarchy as ConceptHierarchy
    from cuprep.transformation.kbins import KBinsDiscretizer as KBinsDiscretizer
    from cuprep.transformation.one_hot import OneHotEncoder as OneHotEncoder
    from cuprep.transformation.ordinal import OrdinalEncoder as OrdinalEncoder
    from cuprep.transformation.scalers import DecimalScaler as DecimalScaler
    from cuprep.transformation.scalers import MaxAbsScaler as MaxAbsScaler
    from cuprep.transformation.scalers import MeanAbsDevScaler as MeanAbsDevScaler
    from cuprep.transformation.scalers import MinMaxScaler as MinMaxScaler
    from cuprep.transformation.scalers import RobustScaler as RobustScaler
    from cuprep.transformation.scalers import StandardScaler as StandardScaler
    from cuprep.transformation.supervised import EntropyDiscretizer as EntropyDiscretizer
    from cuprep.transformation.supervised import NaiveDiscretizer as NaiveDiscretizer
    from cuprep.transformation.supervised import SemiNaiveDiscretizer as SemiNaiveDiscretizer
    from cuprep.transformation.supervised import TreeDiscretizer as TreeDiscretizer
    from cuprep_kernels.runtime.dispatch import trace as trace
    from cuprep_kernels.runtime.overview import show_config as show_config
    from cuprep_kernels.runtime.settings import config_context as config_context
    from cuprep_kernels.runtime.settings import get_config as get_config
    from cuprep_kernels.runtime.settings import set_config as set_config


def __getattr__(name: str) -> Any:
    if name == "plot":
        return importlib.import_module("cuprep.plot")
    if name not in CATALOGUE:
        raise AttributeError(f"module 'cuprep' has no attribute {name!r}")
    value = getattr(importlib.import_module(CATALOGUE[name].module), name)
    if CATALOGUE[name].containers:
        from cuprep.on_device import published

        value = published(value)
    return globals().setdefault(name, value)


def __dir__() -> list[str]:
    # `help` and `inspect` fetch every name that is listed, so `plot` is listed only if it loads.
    return [*__all__, "__version__", *["plot"] * bool(importlib.util.find_spec("matplotlib"))]
