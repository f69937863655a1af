"""Step 3: how similar two objects are, from 0 to 1.

No matrix is made. Each similarity falls as some distance between rows grows, so its strongest
links are the minimum spanning tree of that distance.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cuprep.clustering.equivalence.indicators import Indicators
from cuprep.data import Table
from cuprep_kernels.neighbors import METRICS, embed
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.spanning_tree import spanning_tree, spanning_tree_of_matrix
from cuprep_kernels.spanning_tree.search import LARGEST, PRODUCT_RATIO, SQUARES, SUM, SUM_RATIO

_FLAT = 1e-13  # a row whose range is a smaller share of its size is constant


class Links(NamedTuple):
    left: np.ndarray
    right: np.ndarray
    similarities: np.ndarray


def _below_one(rows: Array) -> Array:
    """Return the rows scaled by a power of two, which is exact, so that no sum overflows."""
    size = max(float(rows.max()), -float(rows.min()))
    return rows * 2.0 ** -max(int(np.frexp(size)[1]), -1000)


def differences(indicators: Indicators) -> Array:
    """Return rows of size below 1, whose differences are in proportion to the indicators'."""
    return _below_one(indicators.rows - indicators.rows.min(axis=0))


def _values(indicators: Indicators) -> Array:
    return _below_one(indicators.rows + namespace(indicators.rows).asarray(indicators.origin))


def _roots(indicators: Indicators) -> Array:
    return namespace(indicators.rows).sqrt(_values(indicators))


def _unit_rows(rows: Array) -> Array:
    return embed(_below_one(rows), np.zeros(rows.shape[1]), METRICS["cosine"])


def _directions(indicators: Indicators) -> Array:
    return _unit_rows(_values(indicators))


def _profiles(indicators: Indicators) -> Array:
    rows = _values(indicators)
    low, high = rows.min(axis=1, keepdims=True), rows.max(axis=1, keepdims=True)
    rows = (rows - low) * (high - low > _FLAT * namespace(rows).maximum(high, -low))
    return _unit_rows(rows - rows.mean(axis=1, keepdims=True))


class Similarity(NamedTuple):
    points: Callable[[Indicators], Array]
    kind: int
    of_distance: Callable[[np.ndarray], np.ndarray]


SIMILARITIES = {
    "euclidean": Similarity(differences, SQUARES, lambda d: 1 - np.sqrt(d)),
    "manhattan": Similarity(differences, SUM, lambda d: 1 - d),
    "chebyshev": Similarity(differences, LARGEST, lambda d: 1 - d),
    "cosine": Similarity(_directions, SQUARES, lambda d: 1 - d / 4),
    "correlation": Similarity(_profiles, SQUARES, lambda d: 1 - d / 4),
    "max_min": Similarity(_values, SUM_RATIO, lambda d: (1 - d) / (1 + d)),
    "arithmetic_min": Similarity(_values, SUM_RATIO, lambda d: 1 - d),
    "geometric_min": Similarity(_roots, PRODUCT_RATIO, lambda d: 1 - d),
}


def calibrate(table: Table, indicators: Indicators, name: str) -> Links:
    """Return the strongest links that connect all objects."""
    points, kind, of_distance = SIMILARITIES[name]
    if kind in (SUM_RATIO, PRODUCT_RATIO):
        is_negative = to_host(indicators.rows.min(axis=0)) + indicators.origin < 0
        if is_negative.any():
            raise ValueError(
                f"similarity={name!r} takes no negative values, and "
                f"{table.label(int(is_negative.argmax()))} has some as standardised: "
                "use standardize='minmax'"
            )
    left, right, distances = spanning_tree(points(indicators), kind, relative=points is differences)
    return Links(left, right, of_distance(distances).clip(0, 1))


def calibrated(similarities: Array) -> Links:
    """Return the strongest links that connect all objects, from a matrix of similarities."""
    left, right, distances = spanning_tree_of_matrix(similarities)
    return Links(left, right, (-distances).clip(0, 1))
