"""Values as the broader concepts that they fall under."""

from collections.abc import Hashable, Iterable, Mapping
from fractions import Fraction
from numbers import Integral
from typing import Any, ClassVar, Literal

import numpy as np

from cuprep.base.arguments import Rule, one_of
from cuprep.base.columnwise import ColumnwiseTransformer
from cuprep.data import Table, cells
from cuprep.data.categories import UNKNOWN, positions_among, shown
from cuprep.data.coded_columns import CodedColumns
from cuprep.data.selection import find_column, in_place, unless_all
from cuprep.data.sources import Source
from cuprep.data.table import Categorical
from cuprep.data.types import Container
from cuprep.plan import Job, Opaque, Plan
from cuprep.transformation.routes import Route, distinct, identity, route_of
from cuprep_kernels.bucketize import bin_codes
from cuprep_kernels.lookup import lookup
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host

_MOST_FLOAT32 = float(np.finfo(np.float32).max)


class ConceptHierarchy(ColumnwiseTransformer):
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

    _cell_work, _is_host_bound, _reads_on_card = (110, 110), True, False
    _reads, _takes_made_up_rows = "passes", False
    _rules: ClassVar = {
        "levels": Rule(lambda v: isinstance(v, Mapping) and len(v) > 0, "a dict of columns' steps"),
        "level": Rule(lambda v: isinstance(v, Integral) and not isinstance(v, bool), "an integer"),
        "handle_unknown": one_of("error", "missing"),
    }

    categories_: list[np.ndarray]
    _routes: dict[int, tuple[object, ...]]  # each a `Route`, as a pickle may hold it

    def __init__(
        self,
        levels: Mapping[Hashable, list[object]],
        level: int = -1,
        *,
        handle_unknown: Literal["error", "missing"] = "error",
    ) -> None:
        self.levels = levels
        self.level = level
        self.handle_unknown = handle_unknown

    @property
    def _fits_in_one_pass(self) -> bool:
        return True

    def _fit(self, source: Source) -> None:
        """Check the steps, and find their columns. Nothing is learned from the cells."""
        table, routes, composed = source.table, {}, {}
        for name, steps in self.levels.items():
            for j in find_column(table, name, "levels"):
                if (key := identity(steps)) not in composed:
                    route = route_of(steps, self.level, table.label(j))
                    composed[key] = tuple(route), distinct(route.concepts), steps
                routes[j] = composed[key]
        columns = sorted(routes)
        if numeric := [j for j in columns if Route._make(routes[j][0]).cuts is not None]:
            source.schema.matrix(unless_all(table, numeric))  # which refuses text
        self.categories_ = [routes[j][1] for j in columns]
        self._routes = {j: routes[j][0] for j in columns}

    def _plan(self) -> Plan:
        return Plan(Opaque(self._to_concepts))

    def _to_concepts(self, job: Job) -> Container:
        table = job.batch.table
        shared = {id(route): route for route in self._routes.values()}
        ladders = {key: _Ladder(Route._make(route), table) for key, route in shared.items()}
        own = {j: ladders[id(route)] for j, route in self._routes.items()}
        numeric = {j: ladder for j, ladder in own.items() if ladder.route.cuts is not None}
        new: dict[int, Categorical] = {}
        if numeric:
            codes = _binned(job.batch, numeric)
            has_missing = (to_host(codes.min(axis=1)) == 0).tolist()
            labels = list(map(_Ladder.of_bins, numeric.values(), has_missing))
            if len(numeric) == table.n_columns and _make_one_block(labels, table):
                return job.output.assemble([lookup(codes, labels).T])
            orders = (ladder.order for ladder in numeric.values())
            new.update(zip(numeric, map(Categorical, codes, labels, orders), strict=True))
        if others := [j for j in own if j not in numeric]:
            found = job.batch.codes(others)
            new |= {j: self._concepts(found, c, own[j]) for c, j in enumerate(others)}
        return job.output.assemble(in_place(table.n_columns, new))

    def _concepts(self, found: CodedColumns, c: int, ladder: "_Ladder") -> Categorical:
        is_narrow, keys = found.labels[c].dtype == np.float32, ladder.route.keys
        positions = positions_among(
            found.labels[c], cells.objects(_in_float32(keys)) if is_narrow else keys
        )
        if self.handle_unknown == "error" and (positions == UNKNOWN).any():
            raise ValueError(
                f"{found.label(c)} holds {shown(found.labels[c][positions == UNKNOWN])}, which its "
                'first step does not list: add them, or set handle_unknown="missing"'
            )
        return Categorical(found.codes[c], ladder.labels(positions, found.has_missing[c]))


class _Ladder:
    """A route as one table meets it. The columns that share it share what is worked out here."""

    def __init__(self, route: Route, table: Table) -> None:
        concepts = distinct(route.concepts).tolist()
        self.route, self._table = route, table
        self.order = concepts if all(isinstance(x, str) for x in concepts) else None
        self.nearest_cut = float(min(route.cuts or (), key=abs, default=0))
        self._known: dict[Any, np.ndarray] = {}

    def cuts(self, is_narrow: bool, origin: float) -> np.ndarray:
        """Less the origin, which is subtracted exactly, for cuts among large integers."""
        if (key := (is_narrow, origin)) not in self._known:
            cuts = _in_float32(self.route.cuts or ()) if is_narrow else self.route.cuts or ()
            relative = [Fraction(cut) - Fraction(origin) for cut in cuts] if origin else cuts
            self._known[key] = np.array(relative, np.float64)
        return self._known[key]

    def labels(self, positions: np.ndarray, has_missing: bool) -> np.ndarray:
        """For each code of a column, given the key that each code above 0 stands for."""
        positions = np.append(UNKNOWN if has_missing else positions[0], positions)
        labels = cells.objects([*self.route.concepts, None])[positions]
        return _as_numbers(labels, self._table) if self.order is None else labels

    def of_bins(self, has_missing: bool) -> np.ndarray:
        if has_missing not in self._known:
            self._known[has_missing] = self.labels(np.arange(len(self.route.keys)), has_missing)
        return self._known[has_missing]


def _binned(batch: Source, ladders: dict[int, _Ladder]) -> Array:
    """Return numeric columns as the codes of their bins."""
    table, near = batch.table, np.array([ladder.nearest_cut for ladder in ladders.values()])
    X = batch.numbers(unless_all(table, list(ladders)), near=near)
    if (block := table.block()) is not None:
        are_narrow = [block.dtype == np.float32] * len(ladders)
    else:
        are_narrow = [table.is_float(j) and table.values(j).dtype == "f4" for j in ladders]
    return bin_codes(X, list(map(_Ladder.cuts, ladders.values(), are_narrow, X.origin.tolist())))


def _make_one_block(labels: list[np.ndarray], table: Table) -> bool:
    """Whether they are numbers of one type. A frame has its own way to hold a missing one."""
    dtype, *others = {each.dtype for each in labels}
    if others or dtype.kind not in "fiub":
        return False
    return table.names is None or not np.isnan(np.concatenate(labels)).any()


def _in_float32(values: Iterable[Any]) -> list[Any]:
    """Keys or cuts for a float32 column, where 0.7 stands for float32's 0.7."""
    return [
        float(np.float32(x)) if isinstance(x, float) and abs(x) <= _MOST_FLOAT32 else x
        for x in values
    ]


def _as_numbers(labels: np.ndarray, table: Table) -> np.ndarray:
    """Concepts that are numbers, as such. A float32 array stays one, if that rounds none."""
    labels = cells.tightened(labels)
    if table.names is None and table.native.dtype == np.float32 and labels.dtype != object:
        narrow = labels.astype(np.float32)
        return narrow if np.array_equal(narrow, labels, equal_nan=True) else labels
    return labels
