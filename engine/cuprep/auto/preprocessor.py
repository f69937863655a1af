"""The transformer that takes a messy table to a model's input."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import sklearn
from sklearn.base import OneToOneFeatureMixin

from cuprep.arguments import NONE, Rule, integer
from cuprep.auto.reading import alone
from cuprep.auto.treatments import Column, Plan, fit_custom, new_features, number_plans, own_name
from cuprep.cleaning.values.cleaner import ValueCleaner, for_each_column
from cuprep.cleaning.values.errors import ColumnError, Terms
from cuprep.estimator import Transformer, plain_labels
from cuprep.integration.redundancy import RedundancyFilter
from cuprep.tables import Table, as_table
from cuprep.tables.cells import objects
from cuprep_kernels.runtime.arrays import Array, namespace, spans
from cuprep_kernels.runtime.placement import chosen_backend

_KINDS = {kind: kind for kind in ("number", "category", "boolean", "date", "text", "identifier")}
_KINDS |= {"numeric": "number", "categorical": "category", "datetime": "date", "drop": "drop"}
_COPY = 0.999  # a correlation beyond which a number is another, rounded or in other units
_CELLS_AT_ONCE = 2**18  # of the columns of numbers that are fitted together


def _is_override(value: Any) -> bool:
    if isinstance(value, str):
        return value in _KINDS
    return hasattr(value, "fit") and hasattr(value, "transform") and not isinstance(value, type)


class AutoPreprocessor(OneToOneFeatureMixin, Transformer, public=True):
    """Turn a messy table into numbers with no missing cells, keeping every row.

    Each column is cleaned, and judged to hold numbers, categories, booleans, dates, identifiers
    or free text. Identifiers and constant or redundant columns are dropped. The others are
    filled, encoded and scaled. `explain` says what was done to each, and why.

    Parameters
    ----------
    overrides : dict, optional
        Gives a column a kind ("number", "category", "boolean", "date", "text" or "identifier"),
        "drop", or a transformer, of which a copy is fitted to the column as it came.
    max_categories : int, default=50
        The most indicator columns for one column of categories or text.
    decimal : {".", ","} or dict, optional
        The decimal mark, for all columns or by column. Needed only where no cell settles it.
    dayfirst : bool or dict, optional
        Whether 03/04/2020 is in April, likewise.

    Attributes
    ----------
    kinds_ : dict
        Each column's kind, by label; an array's by position.

    Examples
    --------
    >>> from cuprep import AutoPreprocessor
    >>> X = [[" yes", "1.5"], ["no", "n/a"], ["yes", "3.5"], ["no", "n/a"]]
    >>> auto = AutoPreprocessor().fit(X)
    >>> auto.get_feature_names_out().tolist()
    ['x0_yes', 'x1', 'x1_missing']
    >>> auto.transform([["yes", "?"]]).tolist()
    [[1.0, 0.0, 1.0]]
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "overrides": NONE
        | Rule(
            lambda v: isinstance(v, Mapping) and all(map(_is_override, v.values())),
            f"a dict that gives columns a transformer or one of {', '.join(map(repr, _KINDS))}",
        ),
        "max_categories": integer(2),
        "decimal": ValueCleaner._rules["decimal"],
        "dayfirst": ValueCleaner._rules["dayfirst"],
    }

    kinds_: dict[Any, str]
    _plans: list[tuple[Any, ...]]  # each a `Plan`, as a pickle may hold it
    _needed: list[int]
    _library: str

    def __init__(
        self,
        overrides: Any = None,
        *,
        max_categories: int = 50,
        decimal: Any = None,
        dayfirst: Any = None,
    ) -> None:
        self.overrides = overrides
        self.max_categories = max_categories
        self.decimal = decimal
        self.dayfirst = dayfirst

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose and fit each column's treatment. Only transformers in `overrides` see `y`."""
        table = self._table_to_fit(X)
        with _inside(table):
            self._fit(table, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit and transform, cleaning each cell once."""
        table = self._table_to_fit(X)
        with _inside(table):
            columns, custom = self._fit(table, y)

            def features(j: int, plan: Plan) -> list[Array]:
                return custom[j] if j in custom else columns.pop(j).features(plan)

            values = self._side_by_side(table, features, _precision(table, range(table.n_columns)))
        return self._new_columns(table, values)

    def transform(self, X: Any) -> Any:
        """Treat each row as `fit` decided. A frame's columns are found by name."""
        table, places = self._located(X)
        labels = self._input_labels()

        def features(j: int, plan: Plan) -> list[Array]:
            with _naming(table, places[j]):
                return new_features(plan, table, places[j], str(labels[j]))

        with _inside(table):
            values = self._side_by_side(table, features, _precision(table, list(places.values())))
        return self._new_columns(table, values)

    def explain(self) -> Any:
        """A row for each `column`, with its `kind`, `treatment`, `reason` and `n_features`.

        This is a frame of the library that `fit` saw, or for an array a dict of columns.
        """
        self._require_fitted()
        plans = list(map(Plan._make, self._plans))
        labels = range(len(plans)) if self._labels is None else self._input_labels()
        columns = {
            "column": list(labels),
            "kind": [plan.kind for plan in plans],
            "treatment": [plan.treatment for plan in plans],
            "reason": [plan.reason for plan in plans],
            "n_features": [len(plan.suffixes) for plan in plans],
        }
        if self._library == "numpy":
            return {name: np.array(values) for name, values in columns.items()}
        library = __import__(self._library)
        return (library.table if self._library == "pyarrow" else library.DataFrame)(columns)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The result's columns, such as `age`, `age_missing` and `city_Paris`. None repeats."""
        self._require_fitted()
        stems = list(super().get_feature_names_out(input_features))
        if input_features is None:
            stems = self._input_labels()
        names: dict[str, None] = {}
        for stem, plan in zip(stems, map(Plan._make, self._plans), strict=True):
            for suffix in plan.suffixes:
                name, copies = f"{stem}{suffix}", 1
                while name in names:
                    copies += 1
                    name = f"{stem}{suffix}_{copies}"
                names[name] = None
        return objects(list(names))

    def _fit(self, table: Table, y: Any) -> tuple[dict[int, Column], dict[int, list[Array]]]:
        overrides, decimal, dayfirst = (
            for_each_column(table, getattr(self, name), name)
            for name in ("overrides", "decimal", "dayfirst")
        )
        columns, custom, plans, numbers = {}, {}, {}, []
        for j, given in enumerate(overrides):
            with _naming(table, j):
                if not (given is None or isinstance(given, str)):
                    plans[j], custom[j] = fit_custom(given, alone(table, j, own_name(table, j)), y)
                    continue
                conventions = {"decimal": decimal[j], "dayfirst": dayfirst[j]}
                columns[j] = Column(table, j, _KINDS.get(given or ""), conventions)
                if columns[j].verdict.kind == "number":
                    numbers.append(j)
                else:
                    plans[j] = columns[j].plan(self.max_categories)
        for batch in spans(len(numbers), max(_CELLS_AT_ONCE // table.n_rows, 1)):
            plans |= self._number_plans(table, {j: columns[j] for j in numbers[batch]})
        for j, reason in _redundant(table, columns).items():
            if overrides[j] is None:
                plans[j] = Plan("constant" if reason == "constant" else plans[j].kind, reason)
        if not any(plan.suffixes for plan in plans.values()):
            table.require_rows(2, type(self).__name__)
            raise ValueError(
                f"every column would be dropped ({table.label(0)}: {plans[0].reason}): "
                "give one a kind in overrides"
            )
        self._keep(
            table,
            _plans=[tuple(plans[j]) for j in range(table.n_columns)],
            _needed=[j for j, given in enumerate(overrides) if given != "drop"],
            _library=table.library,
        )
        labels = range(table.n_columns) if table.names is None else self._input_labels()
        self.kinds_ = {label: plans[j].kind for j, label in enumerate(labels)}
        return columns, custom

    def _number_plans(self, table: Table, columns: Mapping[int, Column]) -> dict[int, Plan]:
        try:
            plans = number_plans(list(columns.values()), self.max_categories)
        except (ValueError, TypeError):
            for j, column in columns.items():  # one at a time, to name the one at fault
                with _naming(table, j):
                    number_plans([column], self.max_categories)
            raise
        return dict(zip(columns, plans, strict=True))

    def _located(self, X: Any) -> tuple[Table, dict[int, int]]:
        """The table, and where it has each fitted column. Repeated labels go in their order."""
        self._require_fitted()
        table = as_table(X)
        if self._labels is None or (given := plain_labels(table)) is None:
            return self._table_like_fitted(X), {j: j for j in self._needed}
        free: dict[Any, list[int]] = {}
        for place, label in enumerate(given):
            free.setdefault(label, []).append(place)
        places = {j: free[x].pop(0) for j, x in enumerate(self._labels) if free.get(x)}
        labels = self._input_labels()
        if absent := [repr(labels[j]) for j in self._needed if j not in places]:
            raise ValueError(f"X is missing columns that fit saw: {', '.join(absent)}")
        return table, {j: places[j] for j in self._needed}

    def _side_by_side(
        self, table: Table, features: Callable[[int, Plan], list[Array]], dtype: Any
    ) -> Array:
        """Each column's features go into the result as they are made, so few are held at once."""
        plans, start = list(map(Plan._make, self._plans)), 0
        xp = np if table.gpu_data is None else namespace(table.gpu_data)
        out = xp.empty((table.n_rows, sum(len(plan.suffixes) for plan in plans)), dtype, "F")
        for j, plan in enumerate(plans):
            blocks = features(j, plan) if plan.suffixes else []
            if (width := sum(block.shape[1] for block in blocks)) != len(plan.suffixes):
                raise ValueError(
                    f"the transformer that overrides gives {self._input_labels()[j]!r} made "
                    f"{len(plan.suffixes)} columns in fit, and makes {width} here"
                )
            for block in blocks:
                out[:, start : start + block.shape[1]] = xp.asarray(block)
                start += block.shape[1]
        return out

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


@contextmanager
def _inside(table: Table) -> Iterator[None]:
    """The steps work on the table's own GPU, and the caller's choice of output is not for them."""
    with sklearn.config_context(transform_output="default"), ExitStack() as stack:
        if table.gpu_data is not None:
            stack.enter_context(chosen_backend(0, 0, table.gpu_data))
        yield


@contextmanager
def _naming(table: Table, j: int) -> Iterator[None]:
    """Steps see one column, and advise on their own arguments. Put that in the caller's terms."""
    try:
        yield
    except ColumnError as error:
        kinds = {j if table.names is None else table.names[j]: "category"}
        terms = Terms(
            table.label(j),
            keep_as_text=f"overrides={kinds}",
            give="give AutoPreprocessor",
            types="overrides",
            with_replace="",
        )
        raise ValueError(error.worded(terms)) from None
    except (ValueError, TypeError) as error:
        if type(error) not in (ValueError, TypeError):
            raise
        text = str(error).replace("column 0", table.label(j), 1)
        text = text if table.label(j) in text else f"{table.label(j)}: {text}"
        raise type(error)(text) from error


def _precision(table: Table, columns: Sequence[int]) -> Any:
    is_narrow = all(table.is_exact(j) and table.values(j).dtype == np.float32 for j in columns)
    return np.float32 if is_narrow else np.float64


def _redundant(table: Table, columns: Mapping[int, Column]) -> dict[int, str]:
    """The reason for each column that says nothing new. Categories are compared as codes.

    They go first, since their indicators hold all that a number for each of them could.
    """
    values: dict[int, Array] = {}
    nominal = []
    for j, column in sorted(columns.items(), key=lambda pair: pair[1].verdict.kind == "number"):
        kind = column.verdict.kind
        if kind == "number":
            values[j] = column.amounts
        elif kind in ("category", "boolean") and len(column.levels.labels) > 1:
            nominal.append(len(values))
            codes = column.levels.codes
            values[j] = namespace(codes).where(codes > 0, codes, np.nan)
    if not values:
        return {}
    places, arrays = list(values), list(values.values())
    search = RedundancyFilter(_COPY, categorical=nominal or None)
    found = search.fit(namespace(arrays[0]).stack(arrays).T).dropped_
    return {
        places[int(str(i))]: re.sub(r"column (\d+)", lambda m: table.label(places[int(m[1])]), why)
        for i, why in found.items()
    }
