"""The transformer that takes a messy table to a model's input."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import sklearn
from sklearn.base import OneToOneFeatureMixin

from cuprep.auto.custom import fit_custom
from cuprep.auto.names import usable_names
from cuprep.auto.profile import ASKED, Profile
from cuprep.auto.treatments import (
    Treatment,
    fitted_features,
    new_features,
    number_treatments,
    treatment_for,
)
from cuprep.base.arguments import NONE, Rule, integer, one_of
from cuprep.base.labels import plain_labels
from cuprep.cleaning.value_cleaner import ValueCleaner, conventions_given, for_each_column
from cuprep.data import Table, as_table
from cuprep.data.cells import objects
from cuprep.data.headings import names_what_is_counted
from cuprep.integration.redundancy import RedundancyFilter
from cuprep.legacy.estimator import Transformer
from cuprep_kernels.runtime.arrays import Array, namespace, spans
from cuprep_kernels.runtime.placement import chosen_backend

_KINDS = {kind: kind for kind in ("number", "category", "boolean", "date", "text", "identifier")}
_KINDS |= {"numeric": "number", "categorical": "category", "datetime": "date", "drop": "drop"}
_CELLS_AT_ONCE = 2**18  # of the columns of numbers that are fitted together


def _is_override(value: Any) -> bool:
    if isinstance(value, str):
        return value in _KINDS
    return hasattr(value, "fit") and hasattr(value, "transform") and not isinstance(value, type)


class AutoPreprocessor(OneToOneFeatureMixin, Transformer, public=True):
    """Turn a messy table into numbers with no missing cells, keeping every row.

    Each column is cleaned, and judged to hold numbers, categories, booleans, dates, identifiers
    or free text. Identifiers, constants and exact repeats are dropped. The others are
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
    yearfirst : bool or dict, optional
        Whether 23/08/27 is in 2023, likewise.
    errors : {"auto", "raise", "missing"}, default="auto"
        What becomes of a cell that cannot be read. "auto" makes it missing, with a warning unless
        `fit` saw it too, and raises if that is most of a column. "missing" says nothing.

    Attributes
    ----------
    kinds_ : dict
        Each column's kind, by label; an array's by position.
    categories_ : dict
        The labels of each column that is encoded by them, pooled ones included.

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
        "yearfirst": ValueCleaner._rules["yearfirst"],
        "errors": one_of("auto", "raise", "missing"),
    }

    kinds_: dict[Any, str]
    _treatments: list[tuple[Any, ...]]  # each a `Treatment`, as a pickle may hold it
    _names_out: list[str]
    _needed: list[int]
    _library: str

    def __init__(
        self,
        overrides: Any = None,
        *,
        max_categories: int = 50,
        decimal: Any = None,
        dayfirst: Any = None,
        yearfirst: bool | Mapping[Any, bool] | None = None,
        errors: str = "auto",
    ) -> None:
        self.overrides = overrides
        self.max_categories = max_categories
        self.decimal = decimal
        self.dayfirst = dayfirst
        self.yearfirst = yearfirst
        self.errors = errors

    @property
    def categories_(self) -> dict[Any, list[str]]:
        self._require_fitted()
        states = zip(self._keys(), (each.state for each in self._each_treatment()), strict=True)
        return {key: list(x["known"]) for key, x in states if x and x.get("known")}

    def _keys(self) -> Sequence[Any]:
        return range(self.n_features_in_) if self._labels is None else self._input_labels()

    def _each_treatment(self) -> list[Treatment]:
        return list(map(Treatment._make, self._treatments))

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

            def features(j: int, treatment: Treatment) -> list[Array]:
                return [custom[j]] if j in custom else fitted_features(treatment, columns.pop(j))

            values = self._side_by_side(table, features, _precision(table, range(table.n_columns)))
        return self._new_columns(table, values)

    def transform(self, X: Any) -> Any:
        """Treat each row as `fit` decided. A frame's columns are found by name."""
        table, places = self._located(X)
        self._rules["errors"].check("errors", self.errors)
        labels = self._input_labels()

        def features(j: int, treatment: Treatment) -> list[Array]:
            return new_features(treatment, table, places[j], str(labels[j]), self.errors)

        with _inside(table):
            values = self._side_by_side(table, features, _precision(table, list(places.values())))
        return self._new_columns(table, values)

    def explain(self) -> Any:
        """A row for each `column`, with its `kind`, `treatment`, `reason` and `n_features`.

        This is a frame of the library that `fit` saw, or for an array a dict of columns.
        """
        self._require_fitted()
        treatments = self._each_treatment()
        columns = {
            "column": list(self._keys()),
            "kind": [each.kind for each in treatments],
            "treatment": [each.description for each in treatments],
            "reason": [each.reason for each in treatments],
            "n_features": [len(each.suffixes) for each in treatments],
        }
        if self._library == "numpy":
            return {name: np.array(values) for name, values in columns.items()}
        library = __import__(self._library)
        return (library.table if self._library == "pyarrow" else library.DataFrame)(columns)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The result's columns, such as `age`, `age_missing` and `city_Paris`. None repeats."""
        self._require_fitted()
        stems = super().get_feature_names_out(input_features)
        if input_features is None or list(stems) == self._input_labels():
            return objects(self._names_out)
        return objects(self._names_for(list(stems)))

    def _names_for(self, stems: Sequence[object]) -> list[str]:
        pairs = zip(stems, self._each_treatment(), strict=True)
        return usable_names(f"{stem}{suffix}" for stem, each in pairs for suffix in each.suffixes)

    def _fit(self, table: Table, y: Any) -> tuple[dict[int, Profile], dict[int, Array]]:
        overrides = for_each_column(table, self.overrides, "overrides")
        columns, custom, found, numbers = {}, {}, {}, []
        for j, given in enumerate(conventions_given(self, table)):
            if not (overrides[j] is None or isinstance(overrides[j], str)):
                name = "" if table.names is None else str(table.names[j])
                (state, suffixes, how), custom[j] = fit_custom(overrides[j], table, j, name, y)
                found[j] = Treatment("custom", ASKED, how, tuple(suffixes), state)
                continue
            columns[j] = Profile(table, j, _KINDS.get(overrides[j] or ""), given, self.errors)
            if columns[j].verdict.kind == "number":
                numbers.append(j)
            else:
                found[j] = treatment_for(columns[j], self.max_categories)
        for batch in spans(len(numbers), max(_CELLS_AT_ONCE // table.n_rows, 1)):
            fitted = number_treatments([columns[j] for j in numbers[batch]], self.max_categories)
            found.update(zip(numbers[batch], fitted, strict=True))
        for j, reason in _redundant(table, columns).items():
            if overrides[j] is None:
                found[j] = Treatment("constant" if reason == "constant" else found[j].kind, reason)
        if not any(each.suffixes for each in found.values()):
            table.require_rows(2, type(self).__name__)
            raise ValueError(
                f"every column would be dropped ({table.label(0)}: {found[0].reason}): "
                "give one a kind in overrides"
            )
        self._set_fitted(
            table,
            _treatments=[tuple(found[j]) for j in range(table.n_columns)],
            _needed=[j for j, given in enumerate(overrides) if given != "drop"],
            _library=table.library,
        )
        self._names_out = self._names_for(self._input_labels())
        self.kinds_ = {key: found[j].kind for j, key in enumerate(self._keys())}
        return columns, custom

    def _located(self, X: Any) -> tuple[Table, dict[int, int]]:
        """The table, and where it has each fitted column. Repeated labels go in their order."""
        self._require_fitted()
        table = as_table(X)
        if self._labels is None or (given := plain_labels(table)) is None:
            return self._check_columns(X), {j: j for j in self._needed}
        free: dict[Any, list[int]] = {}
        for place, label in enumerate(given):
            free.setdefault(label, []).append(place)
        places = {j: free[x].pop(0) for j, x in enumerate(self._labels) if free.get(x)}
        labels = self._input_labels()
        if absent := [repr(labels[j]) for j in self._needed if j not in places]:
            raise ValueError(f"X is missing columns that fit saw: {', '.join(absent)}")
        return table, {j: places[j] for j in self._needed}

    def _side_by_side(
        self, table: Table, features: Callable[[int, Treatment], list[Array]], dtype: Any
    ) -> Array:
        """Each column's features go into the result as they are made, so few are held at once."""
        xp, start = np if table.gpu_data is None else namespace(table.gpu_data), 0
        out = xp.empty((table.n_rows, len(self._names_out)), dtype, "F")
        for j, treatment in enumerate(self._each_treatment()):
            for block in features(j, treatment) if treatment.suffixes else ():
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


def _precision(table: Table, columns: Sequence[int]) -> Any:
    is_narrow = all(table.is_exact(j) and table.values(j).dtype == np.float32 for j in columns)
    return np.float32 if is_narrow else np.float64


def _is_sequence(values: Array) -> bool:
    """Whether these fill a range, as row numbers and years do. Any two such can agree by design."""
    return float(values.max()) - float(values.min()) + 1 == len(values)


def _redundant(table: Table, columns: Mapping[int, Profile]) -> dict[int, str]:
    """The reason for each column that says nothing new. Categories are compared as codes.

    They go first, since their indicators hold all that a number for each of them could. The
    names of the rows go last, so that they take no measurement's place.
    """

    def turn(j: int) -> tuple[bool, bool]:
        return columns[j].verdict.kind == "number", names_what_is_counted(columns[j].name, False)

    values: dict[int, Array] = {}
    nominal = []
    for j in sorted(columns, key=turn):
        column, kind = columns[j], columns[j].verdict.kind
        if kind == "number" and not _is_sequence(column.amounts):
            values[j] = column.amounts
        elif kind in ("category", "boolean") and len(column.levels.labels) > 1:
            nominal.append(len(values))
            codes = column.levels.codes
            values[j] = namespace(codes).where(codes > 0, codes, np.nan)
    if not values:
        return {}
    places, arrays = list(values), list(values.values())
    search = RedundancyFilter(1, categorical=nominal or None)
    found = search.fit(namespace(arrays[0]).stack(arrays).T).dropped_
    return {
        places[int(str(i))]: re.sub(r"column (\d+)", lambda m: table.label(places[int(m[1])]), why)
        for i, why in found.items()
    }
