"""The steps of a concept hierarchy, checked and composed."""

import math
from bisect import bisect
from collections.abc import Hashable, Mapping
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from cuprep.data import cells
from cuprep.data.categories import UNKNOWN, positions_among, shown


class Route(NamedTuple):
    """A column's steps, composed into one."""

    cuts: list[Any] | None  # None if the first step is for categories
    keys: np.ndarray  # those categories, or the numbers of the bins
    concepts: np.ndarray  # for each key


def identity(steps: object) -> Hashable:
    """The same for lists of steps that are made of the very same objects."""
    if not isinstance(steps, list):
        return id(steps)
    return tuple([tuple(map(id, step)) if isinstance(step, tuple) else id(step) for step in steps])


def distinct(concepts: np.ndarray) -> np.ndarray:
    return cells.objects([x for x in dict.fromkeys(concepts) if not cells.is_missing(x)])


def route_of(steps: object, level: int, label: str) -> Route:
    if not isinstance(steps, list) or not steps:
        raise ValueError(f"levels must give a list of one or more steps for {label}, not {steps!r}")
    routes = [_step(steps[0], f"step 0 of {label}")]
    for i, step in enumerate(steps[1:], 1):
        routes.append(_followed(routes[-1], _step(step, name := f"step {i} of {label}"), name))
    return routes[min(max(level, -len(routes)), len(routes) - 1)]


def _step(step: Any, name: str) -> Route:
    if isinstance(step, Mapping) and step:
        if any(map(cells.is_missing, step)):
            raise ValueError(f"{name} lists a missing value, and missing cells stay missing")
        return Route(None, cells.objects(list(step)), cells.objects(list(step.values())))
    is_pair = isinstance(step, tuple | list) and len(step) == 2
    if not is_pair or any(isinstance(x, str | Mapping) or not hasattr(x, "__len__") for x in step):
        raise ValueError(f"{name} must be (cuts, labels) or a dict, not {step!r}")
    cuts = [cut.item() if isinstance(cut, np.number) else cut for cut in step[0]]
    are_finite = all(isinstance(cut, Real) and math.isfinite(cut) for cut in cuts)
    if not are_finite or any(low >= high for low, high in pairwise(cuts)):
        raise ValueError(f"the cuts in {name} must be finite numbers that increase, not {cuts}")
    if len(step[1]) != len(cuts) + 1:
        raise ValueError(
            f"{name} needs {len(cuts) + 1} labels for its cuts, and has {len(step[1])}"
        )
    return Route(cuts, np.arange(len(cuts) + 1.0), cells.objects(list(step[1])))


def _followed(route: Route, step: Route, name: str) -> Route:
    """The route, one step higher."""
    below = distinct(route.concepts)
    if step.cuts is None:
        positions = positions_among(below, step.keys)
    else:
        positions = np.array(
            [bisect(step.cuts, x) if isinstance(x, Real) else UNKNOWN for x in below]
        )
    if (positions == UNKNOWN).any():
        raise ValueError(f"{name} has no place for {shown(below[positions == UNKNOWN])}")
    above = dict(zip(below, step.concepts[positions], strict=True))
    return route._replace(concepts=cells.objects([above.get(x) for x in route.concepts]))
