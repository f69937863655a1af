"""PCA, LinearDiscriminantAnalysis, KMeans and LocalOutlierFactor against scikit-learn's."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import cluster, decomposition, discriminant_analysis, neighbors
from sklearn.covariance import OAS

import cuprep
from tests.engine.drop_ins.compare import CALLS, Data, DropIn, Known
from tests.engine.drop_ins.labels import LABELS

LIKELIHOODS = "(get_covariance|get_precision|score|score_samples)"
DECISIONS = "(coef_|intercept_|predict.*|decision_function|score)"


def make_tables():
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1, 2], [8, 13, 9]))
    rows = rng.normal(size=(36, 4)) * [1, 2, 3, 4]
    rows[:30] += np.array([[0, 0, 0, 0], [2, -1, 1, 2], [2, -4, 0, 2]])[y]
    X, new = rows[:30], rows[30:]
    wide = rng.normal(size=(18, 14))
    return {
        "float64": Data(X, y, new),
        "float32": Data(X.astype(np.float32), y, new.astype(np.float32)),
        "integers": Data((X * 1000).astype(int), y, (new * 1000).astype(int)),
        "pandas": Data(pd.DataFrame(X).add_prefix("c"), y, pd.DataFrame(new).add_prefix("c")),
        "wide": Data(wide[:12], np.arange(12) % 3, wide[12:]),
    }


TABLES = make_tables()


def given(**chosen):
    """A test of a case: each of these arguments, and `data`, has one of the values listed."""

    def test(case):
        found = {**case.arguments, "data": case.data}
        return all(found[name] in values for name, values in chosen.items())

    return test


def with_frames(namesake, data):
    is_frame = isinstance(data.X, pd.DataFrame)
    return namesake.set_output(transform="pandas") if is_frame else namesake


PCA = DropIn(
    cuprep.PCA,
    decomposition.PCA,
    {
        "n_components": [None, 0, 2, 4, 99, 0.9, 1.0, "mle", -1],
        "copy": [False],
        "whiten": [False, True],
        "svd_solver": ["auto", "full", "covariance_eigh", "arpack", "randomized"],
        "tol": [0.1, np.inf],
        "iterated_power": ["auto", 3, -1],
        "n_oversamples": [20, 0],
        "power_iteration_normalizer": ["auto", "QR", "LU", "none"],
        "random_state": [0],
    },
    crossed=[("n_components", "whiten")],
    base={"n_components": 2, "n_oversamples": 12},
    known=[
        Known(f"{LIKELIHOODS}: value", "theirs applies variances twice", given(whiten=[True])),
        Known(
            "(components_|(fit_|inverse_)?transform): value",
            "the last axis has no variance, and no one direction",
            given(data=["wide"], n_components=[None]),
        ),
        Known(
            f"{LIKELIHOODS}: refusal",
            "a singular model has no likelihood",
            given(data=["wide"], n_components=[None]),
        ),
        Known(f"{LIKELIHOODS}: dtype", "float32 stays", given(data=["float32"], n_components=[0])),
        Known(
            f"(noise_variance_|{LIKELIHOODS}): value",
            "theirs averages over more axes with this solver than with the others",
            given(data=["wide"], svd_solver=["covariance_eigh"]),
        ),
        Known("inverse_transform: type", "a frame gives a frame", given(data=["pandas"])),
    ],
    prepare=with_frames,
    rtol=1e-6,
)


def without_signs(method):
    def call(fitted, data):
        result = CALLS[method](fitted, data)
        signs = np.sign(np.asarray(result)[0])
        return result * signs, fitted.scalings_[:, : len(signs)] * signs

    return call


def is_singular(case):
    estimates = case.arguments["shrinkage"] or case.arguments["covariance_estimator"]
    return case.data == "wide" and not estimates


PRIORS = [None, [0.2, 0.3, 0.5], [1, 2, 3], [-1, 1, 1]]
LDA = DropIn(
    cuprep.LinearDiscriminantAnalysis,
    discriminant_analysis.LinearDiscriminantAnalysis,
    {
        "solver": ["svd", "lsqr", "eigen"],
        "shrinkage": [None, 0, 0.3, "auto", 2],
        "priors": PRIORS,
        "n_components": [1, 3],
        "store_covariance": [True],
        "tol": [1e-2, 0.5, -1],
        "covariance_estimator": [OAS()],
    },
    crossed=[
        ("solver", "shrinkage"),
        ("solver", "priors"),
        ("solver", "n_components"),
        ("solver", "covariance_estimator"),
        ("store_covariance", "priors"),
    ],
    known=[
        Known("scalings_: value", "signs differ; `transform` checks the columns that it uses"),
        Known(".*: dtype", "float32 stays float32", given(data=["float32"])),
        Known(
            f"{DECISIONS}: value|fit: refusal",
            "every solver standardises a singular scatter",
            lambda case: is_singular(case) and case.arguments["solver"] != "svd",
        ),
        Known(
            "get_feature_names_out: shape|(fit_)?transform: refusal",
            "theirs names dropped axes",
            given(tol=[0.5]),
        ),
    ],
    calls={name: without_signs(name) for name in ("transform", "fit_transform")},
    prepare=with_frames,
)


def first_rows(X, n_clusters, random_state):
    return X[:n_clusters].copy()


KMEANS = DropIn(
    cuprep.KMeans,
    cluster.KMeans,
    {
        "n_clusters": [1, 5, 99],
        "init": ["k-means++", "random", np.eye(3, 4), np.eye(2)],
        "n_init": ["auto", 2, 0],
        "max_iter": [1, 2, 300],
        "tol": [0, 0.1, 10],
        "verbose": [1],
        "random_state": [1],
        "copy_x": [False],
        "algorithm": ["lloyd", "elkan"],
    },
    crossed=[("max_iter", "tol")],
    base={"n_clusters": 3, "init": first_rows, "n_init": 1, "random_state": 0},
    known=[
        Known(".*: value", "draws differ", lambda case: isinstance(case.arguments["init"], str))
    ],
    prepare=with_frames,
    rtol=1e-6,
)

LOF = DropIn(
    cuprep.LocalOutlierFactor,
    neighbors.LocalOutlierFactor,
    {
        "n_neighbors": [1, 11, 0],
        "algorithm": ["auto", "ball_tree", "kd_tree", "brute"],
        "leaf_size": [2, 0],
        "metric": ["minkowski", "euclidean", "l2", "manhattan", "l1", "cityblock", "cosine"],
        "p": [1, 3, -1],
        "metric_params": [{}, {"p": 1}],
        "contamination": ["auto", 0.2, 0.6],
        "novelty": [False, True],
        "n_jobs": [1],
    },
    crossed=[("novelty", "metric"), ("novelty", "contamination")],
    base={"n_neighbors": 4},
    known=[
        Known(
            "fit: refusal",
            "only Euclidean, Manhattan and cosine",
            lambda case: case.arguments["p"] == 3 or case.arguments["metric_params"],
        ),
        Known("kneighbors(_graph)?: dtype", "distances are exact", given(data=["float32"])),
    ],
    calls={
        "kneighbors": lambda fitted, data: (
            fitted.kneighbors(),
            fitted.kneighbors(data.new, 2, return_distance=False),
        ),
        "kneighbors_graph": lambda fitted, data: (
            fitted.kneighbors_graph(),
            fitted.kneighbors_graph(data.new, 2, mode="distance"),
        ),
    },
    rtol=1e-6,
)

MODELS = {"PCA": PCA, "LDA": LDA, "KMeans": KMEANS, "LOF": LOF}
ON_BACK_ENDS = {
    "PCA": {"n_components": [None]},
    "LDA": {"solver": ["eigen"]},
    "KMeans": {"max_iter": [1], "tol": [0, 0.1]},
    "LOF": {"novelty": [True]},
}


@pytest.mark.parametrize("name", ["PCA", "LDA", "KMeans"])
def test_every_argument_attribute_and_method(name):
    MODELS[name].check_all(TABLES)


def test_every_argument_attribute_and_method_of_lof():
    """Each of scikit-learn's other metrics is refused."""
    names = {name for known in neighbors.VALID_METRICS.values() for name in known}
    others = sorted(names.difference(LOF.values["metric"]))
    for metric in others:
        with pytest.raises(ValueError, match=f"metric must be .*{metric}"):
            cuprep.LocalOutlierFactor(metric=metric).fit(TABLES["float64"].X)
    replace(LOF, values={**LOF.values, "metric": LOF.values["metric"] + others}).check_coverage()
    assert LOF.check(TABLES) == set(LOF.known)


@pytest.mark.parametrize("name", MODELS)
def test_on_each_back_end(backend, name):
    replace(MODELS[name], values=ON_BACK_ENDS[name], crossed=[]).check(
        {"float64": TABLES["float64"]}
    )


def test_lda_with_labels_of_each_type():
    X, y, new = TABLES["float64"]
    tables = {name: Data(X, make(y), new) for name, make in LABELS.items()}
    nullable = Known("(classes_|predict): dtype", "theirs are floats", given(data=["nullable"]))
    replace(LDA, values={}, crossed=[], known=[*LDA.known, nullable]).check(tables)
