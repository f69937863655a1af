"""The classes that `accelerate` swaps in. Pickles find them here, so this name never changes."""

import importlib
import threading

NAMESAKES = {
    "sklearn.cluster": ["KMeans"],
    "sklearn.decomposition": ["PCA"],
    "sklearn.discriminant_analysis": ["LinearDiscriminantAnalysis"],
    "sklearn.feature_selection": ["SelectKBest", "VarianceThreshold"],
    "sklearn.impute": ["KNNImputer", "SimpleImputer"],
    "sklearn.neighbors": ["LocalOutlierFactor", "NearestNeighbors"],
    "sklearn.preprocessing": [
        "KBinsDiscretizer",
        "MaxAbsScaler",
        "MinMaxScaler",
        "Normalizer",
        "OneHotEncoder",
        "OrdinalEncoder",
        "PowerTransformer",
        "QuantileTransformer",
        "RobustScaler",
        "StandardScaler",
        "TargetEncoder",
    ],
    "imblearn.combine": ["SMOTEENN", "SMOTETomek"],
    "imblearn.over_sampling": [
        "ADASYN",
        "SMOTE",
        "SMOTENC",
        "BorderlineSMOTE",
        "RandomOverSampler",
    ],
    "imblearn.under_sampling": ["EditedNearestNeighbours", "RandomUnderSampler", "TomekLinks"],
}
"""The drop-ins, by the module that users import their namesakes from."""

_HOMES = {name: module for module, names in NAMESAKES.items() for name in names}
_lock = threading.RLock()


def __getattr__(name: str) -> type:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from cuprep.accelerated.proxy import proxy_class

    original = vars(importlib.import_module(_HOMES[name]))[name]
    with _lock:
        return globals().get(name) or globals().setdefault(name, proxy_class(original))
