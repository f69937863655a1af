"""All that a fitted estimator tells its user, as plain Python."""

import numpy as np
import pandas as pd
from scipy import sparse

ON_ROWS = ["transform", "predict", "predict_proba", "decision_function", "score_samples"]
ON_ROWS += ["radius_neighbors_graph"]
ALONE = ["get_feature_names_out", "get_support", "equivalence_matrix", "explain"]


def answers(estimator, X, y):
    """The calls that change the estimator come last."""
    found = _attributes(estimator)
    found |= {name: getattr(estimator, name)() for name in ALONE if hasattr(estimator, name)}
    found |= {name: getattr(estimator, name)(X) for name in ON_ROWS if hasattr(estimator, name)}
    if hasattr(estimator, "inverse_transform"):
        found["inverse_transform"] = _attempt(estimator.inverse_transform, found["transform"])
    found = plain(found)
    if hasattr(estimator, "fit_resample"):
        found["fit_resample"] = plain(estimator.fit_resample(X, y))
    if hasattr(estimator, "partial_fit"):
        found["partial_fit"] = plain(_attributes(estimator.partial_fit(X, y)))
    return found


def _attempt(method, X):
    try:
        return method(X)
    except ValueError:  # such as an imputer without indicators
        return None


def _attributes(estimator):
    names = (name for name in dir(estimator) if name.endswith("_") and not name.startswith("_"))
    return {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}


def plain(value):
    if sparse.issparse(value):
        value = value.toarray()
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("list")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {plain(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if hasattr(value, "get_params"):
        return plain(_attributes(value))
    if pd.isna(value):
        return None
    return value if isinstance(value, int | float | str) else str(value)
