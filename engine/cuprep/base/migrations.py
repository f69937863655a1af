"""Brings the state that an older format pickled to the current one."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from cuprep.base.attributes import checksums

FORMAT = 2

State = dict[str, Any]


def migrated(names: Iterable[str], state: State) -> State:
    """Pickled state as the current format holds it. `names` are of the class and its bases."""
    names, state = list(names), dict(state)
    if (found := state.pop("_format")) > FORMAT:
        raise ValueError(
            f"this {names[0]} was saved in format {found} by a newer cuprep, and this one reads "
            f"formats up to {FORMAT}: upgrade cuprep"
        )
    if found == 1:
        for name in _FROM_FORMAT_1.keys() & names:
            state = _NEW_ARGUMENTS.get(name, {}) | state
            if "n_features_in_" in state:
                _FROM_FORMAT_1[name](state)
    return state


def _with_checksums(*names: str) -> Callable[[State], None]:
    def migrate(state: State) -> None:
        if "coef_" in state:
            state["_checksums"] = checksums(state, *names)

    return migrate


def _pca(state: State) -> None:
    root, products = state.pop("_root"), state.pop("_scatter", None)
    scatter = (root, True) if products is None else (products, False)
    state["_accumulated"] = state.pop("_moments"), *scatter, state["mean_"].dtype.name


def _discriminant_analysis(state: State) -> None:
    _with_checksums("coef_", "intercept_", "scalings_", "xbar_")(state)
    sums, state["_spreads"], dtype = state.pop("_partial") or (None, {}, None)
    state["_accumulated"] = sums and (*sums, dtype)


def _regression_reducer(state: State) -> None:
    _with_checksums("coef_", "intercept_")(state)
    moments = np.array(state.pop("_moments"))
    state["_accumulated"] = moments, state.pop("_products"), False, "float64"


def _regression_smoother(state: State) -> None:
    _with_checksums("coef_", "intercept_", "predictors_")(state)
    state["_accumulated"] = state.pop("_sums")


def _bin_smoother(state: State) -> None:
    state["_edges"] = list(map(np.subtract, state["bin_edges_"], state["_origin"]))


def _scaler(state: State) -> None:
    if "_moments" in state:
        n_rows = int(np.max(state["n_samples_seen_"]))
        state["_accumulated"] = state.pop("_moments"), n_rows, state.pop("_dtype", "float32")


def _encoder(state: State) -> None:
    state["_accumulated"] = state.pop("_seen")
    state.pop("_dropped", None)
    state["categories_"] = [np.array(labels) for labels in state["categories_"]]


def _imputer(state: State) -> None:
    state["_rounded"] = state.pop("_whole")


def _model_imputer(state: State) -> None:
    readings = state.pop("_readings")
    state["_levels"] = {j: fields for j, fields in readings.items() if len(fields) == 2}
    state["_times"] = {j: fields for j, fields in readings.items() if len(fields) == 3}


def _simple_imputer(state: State) -> None:
    state["_accumulated"] = None
    if seen := state.pop("_seen"):
        strategy, n_rows, parts = seen
        saved: tuple[object, ...] = n_rows, parts
        if strategy == "mean":
            saved = np.array(parts), n_rows, "float64"
        elif strategy == "most_frequent":
            names = [f"column {j}" for j in state["_positions"] or range(len(parts))]
            saved = n_rows, names, [_category_counts(n_rows, *each) for each in parts]
        state["_accumulated"] = strategy, saved


def _category_counts(n_rows: int, labels: np.ndarray, counts: np.ndarray) -> tuple[object, ...]:
    n_missing = n_rows - int(counts.sum())
    return labels, n_missing > 0, np.append(n_missing, counts), None


def _group_imputer(state: State) -> None:
    choices = state.pop("_choices")
    state["group_statistics_"] = [choices[j][1:] for j in sorted(choices)]
    state["_accumulated"] = None
    if seen := state.pop("_seen"):
        (strategy, n_rows, held), groups = seen, state["groups_"]
        summed = sorted(j for j in held if held[j][0] == "Sums")
        fields = [np.array([held[j][1][k] for j in summed]) for k in range(5)]
        sums = np.array(summed, int), *(x.reshape(-1, len(groups) + 1) for x in fields[:2])
        counts = {
            j: ((x[1], x[2], x[0]), _category_counts(n_rows, *x[3:5]), x[5] == "median")
            for j, (kind, x) in held.items()
            if kind == "Pairs"
        }
        state["_accumulated"] = strategy, (n_rows, groups, (*sums, *fields[2:]), counts)


def _value_cleaner(state: State) -> None:
    from cuprep.parsing.years import latest_beside

    state["_column_rules"] = []
    labels = state["_labels"] or range(state["n_features_in_"])
    for label, plan in zip(labels, state.pop("_plans"), strict=True):
        kind, replace, is_declared, way, unit, *rest = plan
        least = _examples(state, label, "number")
        scale = None
        if least and all("%" in str(typed) for typed, _ in least):
            unit, scale = "%", _percent_scale(max(abs(value) for _, value in least))
        latest = latest_beside(np.zeros(0, "M8[us]"), label)
        rules = kind, replace, is_declared, way, unit, *rest, False, latest, scale
        state["_column_rules"].append(rules)


def _percent_scale(largest: float) -> tuple[Any, ...]:
    """The true range was not kept. In this one, a bare number up to 1 still reads as written."""
    high = max(float(largest), 1.0)
    return True, high / 99.99, high, None


def _examples(cleaner: State, label: object, change: str) -> list[tuple[Any, Any]]:
    entries = (x for x in cleaner["changes_"] if x["column"] == label and x["change"] == change)
    return [pair for entry in entries for pair in entry["examples"]]


def _auto_preprocessor(state: State) -> None:
    """Its columns keep their names, and its scores stay unbounded: a model was fitted to them."""
    plans = state.pop("_plans")
    state["_treatments"] = list(map(_treatment, plans))
    labels = state["_labels"] or [f"x{j}" for j in range(len(plans))]
    stems = [x[1] if isinstance(x, tuple) and x[:1] == ("label as text",) else x for x in labels]
    names: dict[str, None] = {}
    for stem, plan in zip(stems, plans, strict=True):
        for suffix in plan[3]:
            name, copies = f"{stem}{suffix}", 1
            while name in names:
                copies += 1
                name = f"{stem}{suffix}_{copies}"
            names[name] = None
    state["_names_out"], state["_dtype"] = list(names), None


def _treatment(plan: tuple[Any, ...]) -> tuple[Any, ...]:
    from cuprep.parsing.column import Rules

    kind, reason, description, suffixes, fitted, frozen = plan
    form = spelling = None
    if kind == "custom":
        fitted = {"transformer": fitted[0], "fills": fitted[1][1]["statistics_"]}
    elif fitted is not None:
        cleaner, fitted = dict(frozen[1]), dict(fitted)
        _value_cleaner(cleaner)
        rules = Rules._make(cleaner["_column_rules"][0])
        if kind in ("number", "date"):
            form = _format(kind, fitted, rules, cleaner)
        elif rules.kind == "text":
            spelling = rules.markers, rules.spellings
        elif rules.kind == "number":
            form = _format("number", None, rules, cleaner)
    encoding = fitted and _encoding(kind, fitted)
    form = form and _record("Format", *form)
    return _record("Treatment", kind, reason, description, suffixes, encoding, form, spelling)


def _record(name: str, *fields: object) -> tuple[object, ...]:
    return "record", name, fields


def _encoding(kind: str, fitted: State) -> tuple[object, ...]:
    if kind == "custom":
        return _record("CustomEncoding", fitted["transformer"], fitted["fills"])
    if "tokens" in fitted:
        return _record("TextEncoding", fitted["tokens"], fitted["longest"], fitted["marks"])
    if kind in ("number", "date"):
        fields = fitted["fill"], fitted["marks"], math.inf, fitted["line"], *(fitted["log"] or ())
        levels, cycles = tuple(fitted.get("levels", ())), tuple(fitted.get("cycles", ()))
        scaling = _record("Scaling", *fields)
        return _record("QuantityEncoding", scaling, fitted["origin"], levels, cycles)
    vocabulary = _record("Vocabulary", fitted["known"], _novelty(fitted.get("frequencies")))
    if kind == "boolean":
        return _record("BooleanEncoding", vocabulary, fitted["share"], fitted["marks"])
    return _record("CategoryEncoding", vocabulary, fitted["common"], fitted["frequencies"])


def _format(kind: str, fitted: State | None, rules: Any, cleaner: State) -> tuple[Any, ...]:
    """The fitted range was not kept, so that of a flat spread with its mean stands for it."""
    from cuprep.parsing import units
    from cuprep.parsing.formats import Format, digest
    from cuprep.parsing.periods import DAY_NUMBER

    counts = {each["change"]: each["count"] for each in cleaner["changes_"]}
    n_strays, label = counts.get("unreadable", 0), (cleaner["_labels"] or [0])[0]
    strays = frozenset(digest(cell) for cell, _ in _examples(cleaner, label, "unreadable"))
    share = n_strays / (n_strays + counts.get(kind, 1))
    form = Format(kind, units.PLAIN, rules.way, tuple(rules.style), None, None, strays, share)
    if fitted is None:
        return tuple(form)
    mean, _, deviation = fitted["line"]
    low, high = fitted["origin"] + mean + math.sqrt(3) * deviation * np.array([-1, 1])
    if kind == "date":
        form = form._replace(factors={rules.unit: 1.0, DAY_NUMBER: 1.0})
        return tuple(form.around(np.array([low, high], np.int64).view("M8[s]")))
    if (unit := fitted.pop("unit")) == units.CLOCK or rules.kind == "other":
        bare = {} if unit else {units.BARE: 1.0}
        return tuple(form._replace(factors=units.TIME | bare, way=0))
    if unit:  # it was saved in lower case, in which mW and MW are alike
        spellings = unit, unit[0] + unit[1:].capitalize()
        factors = dict.fromkeys([*map(units.unit_of, spellings), units.BARE], 1.0)
        return tuple(form._replace(factors=factors, way=0))
    if rules.unit not in ("", "%"):
        return tuple(form._replace(factors={rules.unit: 1.0, units.BARE: 1.0}))
    if rules.scale:
        return tuple(form._replace(scale=_percent_scale(max(abs(low), abs(high)))))
    return tuple(form)


def _novelty(frequencies: np.ndarray | None) -> float:
    """Counts were kept only as logarithms, and only for pooled labels. The rarest is taken as 1.

    Without them, the share is so high that only a batch of mostly new labels warns.
    """
    if frequencies is None:
        return 0.25
    logs = frequencies[1:-1]
    counts = np.rint(np.expm1(logs * math.log(2) / logs.min()))
    return float((np.count_nonzero(counts == 1) + 1) / (counts.sum() + 1))


_NEW_ARGUMENTS: dict[str, State] = {
    "AutoPreprocessor": {"model": "linear", "yearfirst": None, "errors": "auto"},
    "ValueCleaner": {"yearfirst": None},
}
_FROM_FORMAT_1: dict[str, Callable[[State], None]] = {
    "AutoPreprocessor": _auto_preprocessor,
    "BinSmoother": _bin_smoother,
    "ConceptHierarchy": lambda state: state.update(_positions=None),
    "GroupImputer": _group_imputer,
    "Imputer": _imputer,
    "LinearDiscriminantAnalysis": _discriminant_analysis,
    "ModelImputer": _model_imputer,
    "OneHotEncoder": _encoder,
    "OrdinalEncoder": _encoder,
    "PCA": _pca,
    "RegressionReducer": _regression_reducer,
    "RegressionSmoother": _regression_smoother,
    "Scaler": _scaler,
    "SimpleImputer": _simple_imputer,
    "ValueCleaner": _value_cleaner,
}
