"""Values as the broader concepts that they fall under."""

import math
from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from cuprep.arguments import Rule, one_of
from cuprep.tables import Table, cells
from cuprep.tables.selection import find_column
from cuprep.tables.table import Labelled
from cuprep.transformation.categories import UNKNOWN, positions_among, shown
from cuprep.transformation.columnwise import ColumnwiseTransformer, in_place
from cuprep.transformation.found import Found, found_in
from cuprep_kernels.bucketize import bucketize
from cuprep_kernels.factorize import code_columns

_MOST_FLOAT32 = float(np.finfo(np.float32).max)


class _Route(NamedTuple):
    """A column's steps, composed into one."""

    cuts: list[Any] | None  # None if the first step is for categories
    keys: np.ndarray  # those categories, or the numbers of the bins
    concepts: np.ndarray  # for each key


class ConceptHierarchy(ColumnwiseTransformer, public=True):
    """Replace values by broader concepts: ages by age groups, cities by countries.

    Missing cells stay missing, and the columns that `levels` does not name pass through.

    Parameters
    ----------
    levels : dict
        For each column, by name (by position in an array), a list of steps upward. A step is
        `(cuts, labels)` for numbers, with one label more than cuts, or a dict for categories.
        A value on a cut goes up.
    level : int, default=-1
        The last step to take, as an index into each list: 0 is the first, and -1 the top.
        A column with too few steps stops at the nearest one that it has.
    handle_unknown : "error" or "missing", default="error"
        What becomes of a category that a column's first step does not list.

    Attributes
    ----------
    categories_ : list with the concepts of each column in `levels`, in the table's order

    Examples
    --------
    >>> from cuprep import ConceptHierarchy
    >>> ages = {0: [([35, 60], ["young", "middle", "senior"])]}
    >>> ConceptHierarchy(ages).fit_transform([[20], [35], [71]]).tolist()
    [['young'], ['middle'], ['senior']]
    """

    _rules: ClassVar = {
        "levels": Rule(lambda v: isinstance(v, Mapping) and len(v) > 0, "a dict of columns' steps"),
        "level": Rule(lambda v: isinstance(v, Integral) and not isinstance(v, bool), "an integer"),
        "handle_unknown": one_of("error", "missing"),
    }

    categories_: list[np.ndarray]
    _routes: dict[int, tuple[Any, ...]]  # each a `_Route`, as a pickle may hold it

    def __init__(self, levels: Any, level: int = -1, *, handle_unknown: str = "error") -> None:
        self.levels = levels
        self.level = level
        self.handle_unknown = handle_unknown

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the steps, and find their columns. Nothing is learned from the cells."""
        table, routes = self._table_to_fit(X), {}
        for name, steps in self.levels.items():
            for j in find_column(table, name, "levels"):
                routes[j] = _route(steps, self.level, table.label(j))
        if numeric := [j for j, route in routes.items() if route.cuts is not None]:
            table.matrix(numeric)  # which refuses text
        self._keep(
            table,
            categories_=[_distinct(routes[j].concepts) for j in sorted(routes)],
            _routes={j: tuple(routes[j]) for j in sorted(routes)},
        )
        return self

    def transform(self, X: Any) -> Any:
        """Give each cell its concept."""
        table = self._table_like_fitted(X)
        routes = {j: _Route._make(route) for j, route in self._routes.items()}
        cuts = {j: route.cuts for j, route in routes.items() if route.cuts is not None}
        new: dict[int, Labelled] = {}
        with ExitStack() as stack:  # the table's GPU stays current until the result is built
            if cuts:
                new |= self._climbed(stack.enter_context(_binned(table, cuts)), routes)
            if others := [j for j in routes if j not in cuts]:
                new |= self._climbed(stack.enter_context(found_in(table, others)), routes)
            return self._assembled(table, in_place(table.n_columns, new))

    def _climbed(self, found: Found, routes: dict[int, _Route]) -> dict[int, Labelled]:
        return {j: self._concepts(found, c, routes[j]) for c, j in enumerate(found.columns)}

    def _concepts(self, found: Found, c: int, route: _Route) -> Labelled:
        is_narrow = found.labels[c].dtype == np.float32
        keys = cells.objects(_in_float32(route.keys)) if is_narrow else route.keys
        positions = positions_among(found.labels[c], keys)
        if self.handle_unknown == "error" and (positions == UNKNOWN).any():
            raise ValueError(
                f"{found.label(c)} holds {shown(found.labels[c][positions == UNKNOWN])}, which its "
                'first step does not list: add them, or set handle_unknown="missing"'
            )
        positions = np.append(UNKNOWN if found.has_missing[c] else positions[0], positions)
        labels = cells.objects([*route.concepts, None])[positions]
        concepts = _distinct(route.concepts)
        if all(isinstance(concept, str) for concept in concepts):
            order = None if route.cuts is None else concepts.tolist()
            return Labelled(found.codes[c], labels, order)
        return Labelled(found.codes[c], _as_numbers(labels, found.table))


@contextmanager
def _binned(table: Table, cuts: dict[int, list[Any]]) -> Iterator[Found]:
    """Numeric columns, as the numbers of their bins."""
    columns = list(cuts)
    narrow = [j for j in columns if table.is_float(j) and table.values(j).dtype == np.float32]
    cuts = cuts | {j: _in_float32(cuts[j]) for j in narrow}
    near = np.array([float(min(each, key=abs, default=0)) for each in cuts.values()])
    with table.numbers(columns=columns, allow_missing=True, near=near) as numbers:
        pairs = zip(cuts.values(), numbers.origin, strict=True)
        bins = bucketize(numbers, [_relative(each, origin) for each, origin in pairs])
        yield Found.of(table, columns, code_columns(bins))


def _in_float32(values: Iterable[Any]) -> list[Any]:
    """Keys or cuts for a float32 column, where 0.7 stands for float32's 0.7."""
    return [
        float(np.float32(x)) if isinstance(x, float) and abs(x) <= _MOST_FLOAT32 else x
        for x in values
    ]


def _relative(cuts: list[Any], origin: float) -> np.ndarray:
    """Subtracted exactly, for cuts among large integers."""
    return np.array([float(Fraction(cut) - Fraction(origin)) for cut in cuts])


def _as_numbers(labels: np.ndarray, table: Table) -> np.ndarray:
    """Concepts that are numbers, as such. A float32 array stays one, if that rounds none."""
    labels = cells.tightened(labels)
    if table.names is None and table.native.dtype == np.float32 and labels.dtype != object:
        narrow = labels.astype(np.float32)
        return narrow if np.array_equal(narrow, labels, equal_nan=True) else labels
    return labels


def _distinct(concepts: np.ndarray) -> np.ndarray:
    return cells.objects([x for x in dict.fromkeys(concepts) if not cells.is_missing(x)])


def _route(steps: Any, level: int, label: str) -> _Route:
    if not isinstance(steps, list) or not steps:
        raise ValueError(f"levels must give a list of one or more steps for {label}, not {steps!r}")
    routes = [_step(steps[0], f"step 0 of {label}")]
    for i, step in enumerate(steps[1:], 1):
        routes.append(_followed(routes[-1], _step(step, name := f"step {i} of {label}"), name))
    return routes[min(max(level, -len(routes)), len(routes) - 1)]


def _step(step: Any, name: str) -> _Route:
    if isinstance(step, Mapping) and step:
        if any(map(cells.is_missing, step)):
            raise ValueError(f"{name} lists a missing value, and missing cells stay missing")
        return _Route(None, cells.objects(list(step)), cells.objects(list(step.values())))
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
    return _Route(cuts, np.arange(len(cuts) + 1.0), cells.objects(list(step[1])))


def _followed(route: _Route, step: _Route, name: str) -> _Route:
    """The route, one step higher."""
    below = _distinct(route.concepts)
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
