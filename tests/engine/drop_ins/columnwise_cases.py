"""The tables and the argument values on which the column-wise drop-ins are compared."""

import numpy as np
import pandas as pd

from tests.engine.drop_ins.compare import Data

nan, BOTH = np.nan, [True, False]


def _with_gaps(X, rng, gap=nan):
    X = X.copy()
    X[:, 1:][rng.random(X[:, 1:].shape) < 0.15] = gap
    return X


def _framed(data, **types):
    X, new = (pd.DataFrame(x, columns=list("abc")).astype(types) for x in (data.X, data.new))
    return Data(X, new=new)


def numbers():
    """Three columns each. The new rows reach beyond the fitted ones."""
    rng = np.random.default_rng(0)
    X, new = (
        rng.normal([0, 5, -20], np.array([1, 2, 9]) * k, (n, 3)) for n, k in [(41, 1), (9, 3)]
    )
    gaps = Data(_with_gaps(X, rng), new=_with_gaps(new, rng))
    tied = Data(np.maximum(X.round(), [0, 0, -20]), new=new.round())
    whole = Data((X * 1000).astype(int), new=(new * 1000).astype(int))
    return {
        "float64": Data(X, new=new),
        "float32": Data(X.astype("f4"), new=new.astype("f4")),
        "integer": whole,
        "object": Data(X.astype(object), new=new.astype(object)),
        "gaps": gaps,
        "float32 gaps": Data(gaps.X.astype("f4"), new=gaps.new.astype("f4")),
        "ties": tied,
        "constant": Data(X * [1, 0, 0] + [0, 0, 4], new=new),
        "empty column": Data(gaps.X * [1, nan, 1], new=gaps.new),
        "frame": _framed(Data(X, new=new)),
        "integer frame": _framed(whole),
        "frame gaps": _framed(gaps),
    }


def labels():
    """Columns of four, two and three categories, of which "unknown" tables meet a new one."""
    rng = np.random.default_rng(0)
    counts = [[9, 2, 7, 2], [12, 8], [3, 14, 3]]
    codes = np.transpose([rng.permutation(np.repeat(range(len(n)), n)) for n in counts])
    novel = np.array([[4, 0, 1], [1, 1, 3], [0, 2, 0]])
    words = np.array(["ash", "elm", "fir", "oak", "yew"])
    gaps = _with_gaps(words[codes].astype(object), rng)
    return {
        "integer": Data(codes, new=codes[::2]),
        "float32": Data(codes.astype("f4"), new=codes[::2].astype("f4")),
        "integer unknown": Data(codes, new=novel),
        "float gaps": Data(_with_gaps(codes * 1.0, rng)),
        "text": Data(words[codes]),
        "text unknown": Data(words[codes].astype(object), new=words[novel].astype(object)),
        "text gaps": Data(gaps),
        "text frame gaps": _framed(Data(gaps, new=gaps[::2])),
        "integer frame unknown": _framed(Data(codes, new=novel)),
    }


STANDARD = {"copy": BOTH, "with_mean": BOTH, "with_std": BOTH}
MIN_MAX = {"feature_range": [(-2, 7.5), (3, 4)], "copy": BOTH, "clip": BOTH}
MAX_ABS = {"copy": BOTH, "clip": BOTH}
ROBUST = {
    "with_centering": BOTH,
    "with_scaling": BOTH,
    "quantile_range": [(10, 97.5), (0, 100), (50, 50), (75, 25)],
    "copy": BOTH,
    "unit_variance": BOTH,
}
K_BINS = {
    "n_bins": [2, 7, [3, 2, 4], 1, [2, 3]],
    "encode": ["onehot", "onehot-dense", "ordinal"],
    "strategy": ["uniform", "quantile", "kmeans"],
    "quantile_method": [
        *("inverted_cdf", "averaged_inverted_cdf", "closest_observation", "linear", "hazen"),
        *("interpolated_inverted_cdf", "weibull", "median_unbiased", "normal_unbiased"),
    ],
    "dtype": [np.float32, np.float64],
    "subsample": [None, 41],
    "random_state": [0],
}
_ENCODER = {
    "categories": [
        "auto",
        [[0, 1, 2, 3, 4]] * 3,
        [[0, 1, 2, nan]] * 3,
        [["yew", "oak", "elm", "ash", "fir"]] * 3,
        [["fir", "elm", "ash", "oak", nan]] * 3,
    ],
    "dtype": [np.float32, np.int8],
    "min_frequency": [3, 0.3],
    "max_categories": [1, 3],
}
ONE_HOT = _ENCODER | {
    "drop": ["first", "if_binary", [2, 0, 1], ["fir", "ash", "elm"]],
    "sparse_output": BOTH,
    "handle_unknown": ["error", "ignore", "infrequent_if_exist", "warn"],
    "feature_name_combiner": ["concat", lambda name, category: f"{category} in {name}"],
}
ORDINAL = _ENCODER | {
    "handle_unknown": ["error", "use_encoded_value"],
    "unknown_value": [-1, nan, 1],
    "encoded_missing_value": [-1, -2, 0],
}
_IMPUTER = {"copy": BOTH, "add_indicator": BOTH, "keep_empty_features": BOTH}
SIMPLE = _IMPUTER | {
    "missing_values": [nan, 0, pd.NA, "elm"],
    "strategy": ["mean", "median", "most_frequent", "constant", np.max],
    "fill_value": [7, 0.5, "none"],
}
KNN = _IMPUTER | {
    "missing_values": [nan, 0],
    "n_neighbors": [1, 3, 100],
    "weights": ["uniform", "distance", None, lambda distances: 1 / (1 + distances)],
    "metric": ["nan_euclidean", lambda a, b, missing_values: np.nansum(abs(a - b))],
}
