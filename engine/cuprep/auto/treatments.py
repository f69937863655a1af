"""What becomes of one column: the plan that `fit` makes, and the features by that plan."""

from typing import Any, NamedTuple, cast

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from cuprep.auto import labels, numbers
from cuprep.auto.kinds import Kind, Levels, Verdict, examined, levels_of, names_codes
from cuprep.auto.numbers import Features
from cuprep.auto.reading import amounts, are_varied, cleaned, first_second, n_changed, origin_of
from cuprep.auto.steps import Frozen, frozen, thawed
from cuprep.auto.units import CLOCK, shared_unit
from cuprep.cleaning.simple_imputer import SimpleImputer
from cuprep.tables import Table, as_table
from cuprep.tables.retyping import holds_dates
from cuprep_kernels.runtime.arrays import Array

_UNUSED = ("identifier", "constant", "other", "drop")
_ASKED = "overrides says so"


class Plan(NamedTuple):
    kind: str
    reason: str
    treatment: str = "dropped"
    suffixes: tuple[str, ...] = ()
    state: Any = None
    cleaner: Frozen | None = None


class Column:
    """A column during `fit`: cleaned and judged, and ready to give its plan."""

    def __init__(self, raw: Table, kind: str | None, conventions: dict[str, Any]) -> None:
        self.table, self.unit, self._notes = raw, "", ""
        self._levels: Levels | None = None
        self.verdict = Verdict(cast(Kind, kind), _ASKED)
        if kind is None and raw.names and raw.kind(0) == "numeric" and not raw.is_exact(0):
            self.verdict = examined(raw, 0)[0]  # objects, which may be lists
        if self.verdict.kind in _UNUSED:
            return
        has_units = kind == "number" and raw.kind(0) == "text" and shared_unit(raw.factorize(0)[1])
        self._cleaner, self.table = cleaned(raw, "text" if has_units else kind, conventions)
        if kind is None:
            self.verdict, self._levels = examined(self.table, 0)
        if kind in (None, "number") and self.table.kind(0) != "numeric":
            self._read_units(is_asked=kind is not None)
        if changes := [f"{x['change']} {x['count']:,}" for x in self._cleaner.changes_]:
            self._notes = f"cells cleaned ({', '.join(changes)}); "
        if kind and n_changed(self._cleaner, "unreadable") and self.table.gaps(0).all():
            raise ValueError(f"overrides makes column 0 a {kind}, and no cell reads as one")

    def _read_units(self, is_asked: bool) -> None:
        if self.verdict.kind in ("date", "other"):
            return
        is_code = self.table.names is not None and names_codes(self.table.names[0])
        if is_asked or (are_varied(self.levels) and not is_code):
            self.unit = shared_unit(self.levels.labels)
        if self.unit and not is_asked:
            held = "times of day" if self.unit == CLOCK else f"amounts in {self.unit!r}"
            self.verdict = Verdict("number", f"it holds {held}")

    @property
    def levels(self) -> Levels:
        self._levels = self._levels or levels_of(self.table, 0)
        return self._levels

    def plan(self, width: int) -> Plan:
        kind, reason, _ = self.verdict
        if kind in _UNUSED:
            return Plan(kind, reason)
        state, suffixes, treatment = self._fit(width)
        cleaner = frozen(self._cleaner)
        return Plan(kind, reason, self._notes + treatment, tuple(suffixes), state, cleaner)

    def _fit(self, width: int) -> Features:
        match self.verdict.kind:
            case "boolean":
                return labels.fit_booleans(self.levels)
            case "category":
                return labels.fit_categories(self.levels, width)
            case "text":
                return labels.fit_text(self.levels, width)
            case "date":
                origin = first_second(self.table)
                return numbers.fit_dates(amounts(self.table, origin), origin)
        origin = origin_of(self.table)
        state, suffixes, treatment = numbers.fit_numbers(
            amounts(self.table, origin, self.unit), may_log=not self.verdict.has_levels
        )
        state.update(origin=origin, unit=self.unit, levels=None)
        if self.verdict.has_levels:
            whole = self.levels.labels.tolist()[:width]
            state["levels"] = np.array([float(int(x) - origin) for x in whole])
            suffixes += [f"_{int(x)}" for x in whole]
            treatment += ", and an indicator for each value"
        return Features(state, suffixes, treatment)

    def features(self, plan: Plan, dtype: Any) -> list[Array]:
        return _features(plan, self.table, self._levels, dtype)


def new_features(plan: Plan, raw: Table, dtype: Any) -> list[Array]:
    """Of a column that `fit` did not see."""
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
    return _features(plan, raw, None, dtype)


def _features(plan: Plan, column: Table, levels: Levels | None, dtype: Any) -> list[Array]:
    if plan.kind == "date":
        return numbers.date_features(plan.state, amounts(column, plan.state["origin"]))
    if plan.kind == "number":
        values = amounts(column, plan.state["origin"], plan.state["unit"])
        blocks = numbers.number_features(plan.state, values)
        whole = plan.state["levels"]
        return blocks + [values[:, None] == x for x in (() if whole is None else whole.tolist())]
    encode = {
        "boolean": labels.boolean_features,
        "category": labels.category_features,
        "text": labels.text_features,
    }
    return encode[plan.kind](plan.state, levels or levels_of(column, 0), dtype)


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
