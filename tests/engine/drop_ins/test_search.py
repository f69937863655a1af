"""NearestNeighbors against scikit-learn's."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import neighbors

import cuprep
from cuprep.algorithms.distances import PARAMETERS
from tests.engine.drop_ins.compare import Data, DropIn, Known
from tests.engine.drop_ins.test_models import TABLES

SCALES = np.array([1.0, 2, 3, 4])
COVARIANCE = np.diag(SCALES) + 0.5
LACKED = sorted(set().union(*neighbors.VALID_METRICS.values()) - set(PARAMETERS))


def within(fitted, data):
    """In the order of a tree, unsorted rows could come in any order."""
    radius = np.median(fitted.kneighbors(data.new, 3)[0]) * 1.01
    rows = fitted.radius_neighbors(data.new, radius, return_distance=False)
    return (
        [np.sort(each) for each in rows],
        *map(list, fitted.radius_neighbors(sort_results=True)),
        *map(list, fitted.radius_neighbors(data.new, radius, sort_results=True)),
    )


SEARCH = DropIn(
    cuprep.NearestNeighbors,
    neighbors.NearestNeighbors,
    {
        "n_neighbors": [1, 11, 30, 0, None],
        "radius": [0, 4.5, -1],
        "algorithm": ["auto", "ball_tree", "kd_tree", "brute"],
        "leaf_size": [2, 0],
        "metric": [name for name in PARAMETERS if name not in ("seuclidean", "mahalanobis")],
        "p": [1, 3, -1],
        "metric_params": [{}, {"p": 1}],
        "n_jobs": [1],
    },
    known=[
        Known("fit: refusal", "p is 1 or 2", lambda case: case.arguments["p"] == 3),
        Known(r"\w+: dtype", "distances are exact", lambda case: case.data == "float32"),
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
        "radius_neighbors": within,
        "radius_neighbors_graph": lambda fitted, data: (
            fitted.radius_neighbors_graph(),
            fitted.radius_neighbors_graph(data.new, 4.5, "distance", sort_results=True),
        ),
    },
    rtol=1e-6,
)


def test_every_argument_attribute_and_method():
    for metric in LACKED:
        with pytest.raises(ValueError, match=f"metric must be .*{metric}"):
            cuprep.NearestNeighbors(metric=metric).fit([[1.0]])
    replace(SEARCH, values=SEARCH.values | {"metric": [*PARAMETERS, *LACKED]}).check_coverage()
    met = SEARCH.check({"float64": TABLES["float64"]})
    X, _, new = TABLES["float64"]
    others = TABLES | {"sparse": Data(csr_array(X * (X > -2)), None, csr_array(new))}
    met |= replace(SEARCH, values={"metric": ["cosine"]}).check(others)
    assert met == set(SEARCH.known)


@pytest.mark.parametrize(
    ("metric", "parameters"),
    [
        ("minkowski", {"w": SCALES}),
        ("seuclidean", {"V": SCALES}),
        ("mahalanobis", {"V": COVARIANCE}),
        ("mahalanobis", {"VI": COVARIANCE}),
        ("haversine", None),
    ],
)
def test_metrics_that_need_parameters_or_angles(metric, parameters):
    X, _, new = TABLES["float64"]
    data = Data(X, None, new) if parameters else Data(X[:, :2] / 4, None, new[:, :2] / 4)
    arguments = {"metric": metric, "metric_params": parameters}
    replace(SEARCH, values={}, base=arguments).check({"float64": data})
