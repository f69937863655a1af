"""What becomes of one column: the plan that `fit` makes, and the features by that plan."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from cuprep.auto import labels, numbers
from cuprep.auto.kinds import Kind, Levels, Verdict, examined, levels_of, names_codes
from cuprep.auto.numbers import Features
from cuprep.auto.reading import (
    alone,
    amounts,
    are_varied,
    as_numbers,
    cleaned,
    cleaner_of_numbers,
    first_second,
    n_changed,
    origin_of,
)
from cuprep.auto.steps import Frozen, frozen, thawed
from cuprep.auto.units import CLOCK, shared_unit
from cuprep.cleaning.simple_imputer import SimpleImputer
from cuprep.tables import Table, as_table
from cuprep.tables.retyping import holds_dates
from cuprep_kernels.runtime.arrays import Array

_UNUSED = ("identifier", "constant", "other", "drop")
_ASKED = "overrides says so"
_ENCODERS = {
    "boolean": labels.boolean_features,
    "category": labels.category_features,
    "text": labels.text_features,
}


class Plan(NamedTuple):
    kind: str
    reason: str
    treatment: str = "dropped"
    suffixes: tuple[str, ...] = ()
    state: Any = None
    cleaner: Frozen | None = None


class Column:
    """A column during `fit`: cleaned and judged, and ready to give its plan."""

    def __init__(self, table: Table, j: int, kind: str | None, conventions: dict[str, Any]) -> None:
        self.unit, self._notes, self._name = "", "", own_name(table, j)
        self._levels: Levels | None = None
        self.verdict = Verdict(cast(Kind, kind), _ASKED)
        if kind is None and (typed := as_numbers(table, j)):
            self.table, self._cleaner = typed, cleaner_of_numbers(conventions["decimal"])
            self.verdict, self._levels = examined(typed, 0, self._name)
            return
        self.table = raw = alone(table, j, self._name)
        if kind is None and raw.names and raw.kind(0) == "numeric":
            self.verdict = examined(raw, 0, self._name)[0]  # objects, which may be lists
        if self.verdict.kind not in _UNUSED:
            self._clean(raw, kind, conventions)

    def _clean(self, raw: Table, kind: str | None, conventions: dict[str, Any]) -> None:
        has_units = kind == "number" and raw.kind(0) == "text" and shared_unit(raw.factorize(0)[1])
        cleaner, self.table = cleaned(raw, "text" if has_units else kind, conventions)
        self._cleaner = frozen(cleaner)
        if kind is None:
            self.verdict, self._levels = examined(self.table, 0, self._name)
        if kind in (None, "number") and self.table.kind(0) != "numeric":
            self._read_units(is_asked=kind is not None)
        if changes := [f"{x['change']} {x['count']:,}" for x in cleaner.changes_]:
            self._notes = f"cells cleaned ({', '.join(changes)}); "
        if kind and n_changed(cleaner, "unreadable") and self.table.gaps(0).all():
            raise ValueError(f"overrides makes column 0 a {kind}, and no cell reads as one")

    def _read_units(self, is_asked: bool) -> None:
        if self.verdict.kind in ("date", "other"):
            return
        if is_asked or (are_varied(self.levels) and not names_codes(self._name)):
            self.unit = shared_unit(self.levels.labels)
        if self.unit and not is_asked:
            held = "times of day" if self.unit == CLOCK else f"amounts in {self.unit!r}"
            self.verdict = Verdict("number", f"it holds {held}")

    @property
    def levels(self) -> Levels:
        self._levels = self._levels or levels_of(self.table, 0)
        return self._levels

    @cached_property
    def origin(self) -> int:
        return (first_second if self.verdict.kind == "date" else origin_of)(self.table)

    @cached_property
    def amounts(self) -> Array:
        return amounts(self.table, self.origin, self.unit)

    def plan(self, width: int) -> Plan:
        """For any kind but numbers."""
        match self.verdict.kind:
            case "boolean":
                return self._plan(labels.fit_booleans(self.levels))
            case "category":
                return self._plan(labels.fit_categories(self.levels, width))
            case "text":
                return self._plan(labels.fit_text(self.levels, width))
            case "date":
                return self._plan(numbers.fit_dates(self.amounts, self.origin))
        return Plan(self.verdict.kind, self.verdict.reason)

    def number_plan(self, fitted: Features, width: int) -> Plan:
        state, suffixes, treatment = fitted
        state.update(origin=self.origin, unit=self.unit, levels=[])
        if self.verdict.has_levels:
            whole = self.levels.labels.tolist()[:width]
            state["levels"] = [float(int(x) - self.origin) for x in whole]
            suffixes += [f"_{int(x)}" for x in whole]
            treatment += ", and an indicator for each value"
        return self._plan(Features(state, suffixes, treatment))

    def _plan(self, fitted: Features) -> Plan:
        (kind, reason, _), (state, suffixes, treatment) = self.verdict, fitted
        return Plan(kind, reason, self._notes + treatment, tuple(suffixes), state, self._cleaner)

    def features(self, plan: Plan) -> list[Array]:
        return _features(plan, self.levels if plan.kind in _ENCODERS else self.amounts)


def own_name(table: Table, j: int) -> str:
    return "" if table.names is None else str(table.names[j])


def number_plans(columns: Sequence[Column], width: int) -> list[Plan]:
    may_log = [not column.verdict.has_levels for column in columns]
    found = numbers.fit_numbers([column.amounts for column in columns], may_log)
    return [column.number_plan(each, width) for column, each in zip(columns, found, strict=True)]


def new_features(plan: Plan, table: Table, j: int, name: str) -> list[Array]:
    """Of a column that `fit` did not see."""
    typed = as_numbers(table, j) if plan.kind == "number" else None
    raw = typed or alone(table, j, name)
    if plan.kind == "custom":
        transformer, imputer = plan.state
        return [thawed(imputer).transform(_dense(transformer.transform(_input(transformer, raw))))]
    assert plan.cleaner is not None
    cleaner, held = thawed(plan.cleaner), raw.kind(0)
    if plan.kind == "number":
        must_clean = held != "numeric" and not plan.state["unit"]
    elif plan.kind == "date":
        must_clean = not (held == "other" and holds_dates(raw, 0))
    else:  # labels that came as another type are matched as they are
        must_clean = held == "text" and "text" in cleaner.types_.values()
    if must_clean:
        cleaner._labels = raw.names  # an array may stand in for a frame, or the reverse
        raw = as_table(cleaner.transform(raw.native))
    if plan.kind in _ENCODERS:
        return _features(plan, levels_of(raw, 0))
    return _features(plan, amounts(raw, plan.state["origin"], plan.state.get("unit", "")))


def _features(plan: Plan, column: Any) -> list[Array]:
    """From the column's levels or its amounts, as the kind needs."""
    if plan.kind in _ENCODERS:
        return _ENCODERS[plan.kind](plan.state, column)
    if plan.kind == "date":
        return numbers.date_features(plan.state, column)
    indicators = [column[:, None] == x for x in plan.state["levels"]]
    return numbers.number_features(plan.state, column) + indicators


def fit_custom(given: Any, raw: Table, y: Any) -> tuple[Plan, list[Array]]:
    """The caller's transformer. Its `fit_transform` is used, as that may guard against leaks."""
    transformer = clone(given, safe=False)
    cells = _input(transformer, raw)
    if hasattr(transformer, "fit_transform"):
        result = transformer.fit_transform(cells, y)
    else:
        result = transformer.fit(cells, y).transform(cells)
    imputer = SimpleImputer(keep_empty_features=True)
    values = imputer.fit_transform(_dense(result))
    try:
        names = list(map(str, transformer.get_feature_names_out()))
    except AttributeError:
        names = [""] if values.shape[1] == 1 else list(map(str, range(values.shape[1])))
    own = "x0" if raw.names is None else str(raw.names[0])
    rests = ["" if name == own else name.removeprefix(f"{own}_") for name in names]
    suffixes = tuple(rest and f"_{rest}" for rest in rests)
    state = transformer, frozen(imputer)
    return Plan("custom", _ASKED, type(given).__name__, suffixes, state), [values]


def _input(transformer: Any, raw: Table) -> Any:
    """A table of one column or, for a text vectoriser, a list of texts."""
    if not hasattr(transformer, "__sklearn_tags__") or get_tags(transformer).input_tags.two_d_array:
        return raw.native
    levels = levels_of(raw, 0)
    return np.array(["", *map(str, levels.labels)], object)[levels.codes].tolist()


def _dense(result: Any) -> Array:
    result = result.toarray() if hasattr(result, "toarray") else result
    table = as_table(result.reshape(-1, 1) if getattr(result, "ndim", 2) == 1 else result)
    if any(table.kind(j) != "numeric" for j in range(table.n_columns)):
        raise ValueError("the transformer that overrides gives column 0 must return numbers")
    return table.native if table.gpu_data is not None else np.asarray(table.native, np.float64)
