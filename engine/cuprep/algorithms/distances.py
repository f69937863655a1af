"""The metrics of `NearestNeighbors`: each is one of the search's own, between rows that it maps."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from cuprep_kernels.neighbors import METRICS, embed
from cuprep_kernels.neighbors.exact import COSINE, EUCLIDEAN, MANHATTAN
from cuprep_kernels.runtime.arrays import Array, namespace

BasicMetric: TypeAlias = Literal[
    "minkowski", "euclidean", "l2", "manhattan", "l1", "cityblock", "cosine"
]
AnyMetric: TypeAlias = (
    BasicMetric | Literal["sqeuclidean", "correlation", "haversine", "seuclidean", "mahalanobis"]
)

ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
POWERS = {1: "manhattan", 2: "euclidean"}
KEEP_ZEROS = [*METRICS, *ALIASES, "sqeuclidean"]
# Each metric, with the keys that `metric_params` may have.
PARAMETERS = {
    **dict.fromkeys([*KEEP_ZEROS, "correlation", "haversine"], ()),
    "minkowski": ("p", "w"),
    "seuclidean": ("V",),
    "mahalanobis": ("V", "VI"),
}
_ROUNDING = 1e-10  # of the largest eigenvalue


def _same(values: Array) -> Array:
    return values


class Metric(NamedTuple):
    """How the search stands in for a metric."""

    code: int
    embedded: Callable[[Array], Array]  # checks rows, and gives them as the search takes them
    from_search: Callable[[Array], Array] = _same  # for distances
    to_search: Callable[[np.ndarray], np.ndarray] = _same  # for radii


def metric_for(name: str, parameters: Mapping, origin: np.ndarray, first: Array) -> Metric:
    """Return a metric for rows that are relative to `origin`, and lie about the `first`."""
    name, width = ALIASES.get(name, name), len(origin)

    def checked(rows: Array, code: int = EUCLIDEAN) -> Array:
        return embed(rows, origin, code, are_queries=True)

    def absolute(rows: Array) -> Array:
        return checked(rows) + namespace(rows).asarray(origin)

    def linear(code: int, factors: np.ndarray) -> Metric:
        def mapped(rows: Array) -> Array:
            xp = namespace(rows)
            moved, by = checked(rows) - xp.asarray(first, np.float64), xp.asarray(factors)
            return checked(moved * by if by.ndim == 1 else moved @ by)

        return Metric(code, mapped)

    if name in METRICS:
        return Metric(METRICS[name], lambda rows: checked(rows, METRICS[name]))
    if name == "sqeuclidean":
        return Metric(COSINE, checked, lambda halves: 2 * halves, lambda radii: radii / 2)
    if name == "correlation":
        return Metric(COSINE, lambda rows: _standardised(absolute(rows)))
    if name == "haversine":
        if width != 2:
            raise ValueError(f"haversine needs a latitude and a longitude, not {width} columns")
        return Metric(EUCLIDEAN, lambda rows: _on_sphere(absolute(rows)), _arcs, _chords)
    if name == "mahalanobis":
        return linear(EUCLIDEAN, _whitening(parameters, width))
    if name == "seuclidean":
        variances = _parameter(parameters, "V", width)
        if not (variances > 0).all():
            raise ValueError("metric_params['V'] must hold variances above 0")
        return linear(EUCLIDEAN, variances**-0.5)
    if ((weights := _parameter(parameters, "w", width)) < 0).any():
        raise ValueError("metric_params['w'] must hold weights of at least 0")
    return linear(MANHATTAN, weights) if parameters["p"] == 1 else linear(EUCLIDEAN, weights**0.5)


def _parameter(parameters: Mapping, key: str, *shape: int) -> np.ndarray:
    values = np.asarray(parameters.get(key), np.float64)
    if values.shape != shape or not np.isfinite(values).all():
        raise ValueError(
            f"this metric needs metric_params[{key!r}]: finite numbers of shape {shape}"
        )
    return values


def _whitening(parameters: Mapping, width: int) -> np.ndarray:
    """Return a square root of the inverse covariance."""
    key = "V" if parameters.get("VI") is None else "VI"
    matrix = _parameter(parameters, key, width, width)
    scales = np.sqrt(np.abs(matrix.diagonal()))  # so that no column's unit hides another's
    scales[scales == 0] = 1
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2 / np.outer(scales, scales))
    if key == "V" and values[0] > 0:
        return vectors / np.sqrt(values) / scales[:, None]
    if key == "VI" and values[0] >= -_ROUNDING * values[-1]:
        return vectors * np.sqrt(values.clip(min=0)) * scales[:, None]
    raise ValueError(f"metric_params[{key!r}] must be positive definite")


def _standardised(rows: Array) -> Array:
    moved = rows - rows[:, :1]  # so that a constant row becomes exact zeros
    moved -= moved.mean(axis=1, keepdims=True)
    return embed(moved, np.zeros(rows.shape[1]), COSINE, are_queries=True)


def _on_sphere(angles: Array) -> Array:
    xp = namespace(angles)
    (cos_latitude, cos_longitude), (sin_latitude, sin_longitude) = (
        xp.cos(angles).T,
        xp.sin(angles).T,
    )
    axes = [cos_latitude * cos_longitude, cos_latitude * sin_longitude, sin_latitude]
    return xp.ascontiguousarray(xp.stack(axes, axis=1))


def _arcs(chords: Array) -> Array:
    xp = namespace(chords)
    return 2 * xp.arcsin(xp.minimum(chords / 2, 1.0))


def _chords(arcs: np.ndarray) -> np.ndarray:
    return 2 * np.sin(np.minimum(arcs, np.pi) / 2)
