"""The transformer that takes a messy table to a model's input."""

from collections.abc import Hashable, Mapping, Sequence
from typing import ClassVar, Literal, Self

import numpy as np
import sklearn
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from cuprep.auto.custom import treat_custom
from cuprep.auto.decide import decide
from cuprep.auto.names import usable_names
from cuprep.auto.numbers import needs_float64
from cuprep.auto.planning import feature_plan
from cuprep.auto.profile import Profile
from cuprep.auto.survey import Survey
from cuprep.auto.treatments import (
    BooleanEncoding,
    CategoryEncoding,
    CodeEncoding,
    Preferences,
    Treatment,
    loaded,
    saved,
)
from cuprep.base.arguments import NONE, Rule, integer, one_of
from cuprep.base.conventions import CONVENTIONS, ByColumn, conventions_given, for_each_column
from cuprep.base.estimator import looks_across_rows
from cuprep.base.labels import plain_labels
from cuprep.base.migrations import State
from cuprep.base.transformer import Transformer
from cuprep.data import Table
from cuprep.data.cell_lists import frame_from_lists
from cuprep.data.cells import objects
from cuprep.data.sources import Source
from cuprep.data.types import Container, Positions
from cuprep.plan import Plan

_KINDS = {kind: kind for kind in ("number", "category", "boolean", "date", "text", "identifier")}
_KINDS |= {"numeric": "number", "categorical": "category", "datetime": "date", "drop": "drop"}


def _is_override(value: object) -> bool:
    if isinstance(value, str):
        return value in _KINDS
    return hasattr(value, "fit") and hasattr(value, "transform") and not isinstance(value, type)


class AutoPreprocessor(OneToOneFeatureMixin, Transformer):
    """Turn a messy table into numbers with no missing cells, keeping every row.

    Each column is cleaned, and judged to hold numbers, categories, booleans, dates, identifiers
    or free text. Identifiers, constants and exact repeats are dropped. The others are
    filled, encoded and scaled. `explain` says what was done to each, and why. `transform` finds
    a frame's columns by name.

    Given `y`, a column of many labels that predict it also gets each label's mean of `y`.
    `fit_transform` cross-fits those means, so use it for the training rows, as a pipeline does.

    Parameters
    ----------
    overrides : dict, optional
        Gives a column a kind ("number", "category", "boolean", "date", "text" or "identifier"),
        "drop", or a transformer, of which a copy is fitted to the column as it came.
    model : {"linear", "trees"}, default="linear"
        What the result is for. "trees" gives codes in place of a category's indicators, and numbers
        that are not scaled. They are float32, unless that would merge a column's values.
    max_categories : int, default=50
        The most indicator columns for one column of categories or text. A column with this many
        labels may be target-encoded.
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

    _reads_on_card = False
    _rules: ClassVar[dict[str, Rule]] = {
        "overrides": NONE
        | Rule(
            lambda v: isinstance(v, Mapping) and all(map(_is_override, v.values())),
            f"a dict that gives columns a transformer or one of {', '.join(map(repr, _KINDS))}",
        ),
        "model": one_of("linear", "trees"),
        "max_categories": integer(2),
        **CONVENTIONS,
        "errors": one_of("auto", "raise", "missing"),
    }
    _reads, _takes_made_up_rows, _uses_target = "passes", False, True

    kinds_: dict[Hashable, str]
    _treatments: list[Treatment]
    _names_out: list[str]
    _needed: list[int]  # the columns that `transform` must be given
    _library: str
    _dtype: str | None  # of the result, unless that follows the columns
    _sees_batches = False  # so that a stretch of cells that `fit` could not read is no error

    def __init__(
        self,
        overrides: ByColumn[str | TransformerMixin] | None = None,
        *,
        model: Literal["linear", "trees"] = "linear",
        max_categories: int = 50,
        decimal: Literal[".", ","] | ByColumn[Literal[".", ","]] | None = None,
        dayfirst: bool | ByColumn[bool] | None = None,
        yearfirst: bool | ByColumn[bool] | None = None,
        errors: Literal["auto", "raise", "missing"] = "auto",
    ) -> None:
        self.overrides = overrides
        self.model = model
        self.max_categories = max_categories
        self.decimal = decimal
        self.dayfirst = dayfirst
        self.yearfirst = yearfirst
        self.errors = errors

    @property
    def categories_(self) -> dict[Hashable, list[str]]:
        self._require_fitted()
        encodings = zip(self._keys(), (each.encoding for each in self._treatments), strict=True)
        return {
            key: list(each.vocabulary.known)
            for key, each in encodings
            if isinstance(each, BooleanEncoding | CategoryEncoding | CodeEncoding)
            and each.vocabulary.known
        }

    def explain(self) -> Container:
        """A row for each `column`, with its `kind`, `treatment`, `reason` and `n_features`.

        This is a frame of the library that `fit` saw, or for an array a dict of columns.
        """
        self._require_fitted()
        columns: dict[str, Sequence[object]] = {
            "column": list(self._keys()),
            "kind": [each.kind for each in self._treatments],
            "treatment": [each.description for each in self._treatments],
            "reason": [each.reason for each in self._treatments],
            "n_features": [len(each.suffixes) for each in self._treatments],
        }
        return frame_from_lists(self._library, columns)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The result's columns, such as `age`, `age_missing` and `city_Paris`. None repeats."""
        self._require_fitted()
        stems = super().get_feature_names_out(input_features)
        if input_features is None or list(stems) == self._input_labels():
            return objects(self._names_out)
        return objects(self._names_for(list(stems)))

    def _keys(self) -> Sequence[Hashable]:
        return range(self.n_features_in_) if self._labels is None else self._input_labels()

    def _names_for(self, stems: Sequence[object]) -> list[str]:
        pairs = zip(stems, self._treatments, strict=True)
        return usable_names(f"{stem}{suffix}" for stem, each in pairs for suffix in each.suffixes)

    @property
    def _needs_rows(self) -> bool:
        return not all(isinstance(each, str) for each in (self.overrides or {}).values())

    _may_guard_against_leaks = _needs_rows

    @property
    def _is_cross_fitted(self) -> bool:
        return any(each.means for each in self._treatments)

    @property
    def _looks_across_rows(self) -> bool:
        return any(map(looks_across_rows, (self.overrides or {}).values()))

    def _columns_needed(self, table: Table) -> Positions:
        places = self._locate(table)
        return sorted(places[j] for j in places if self._treatments[j].suffixes)

    def _detached(self) -> Self:
        copy = super()._detached()
        copy._sees_batches = True
        return copy

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return 700 + 4e7 / n_rows if is_fit else 420  # a fit has a fixed cost for each column

    def _fit(self, source: Source) -> None:
        table, profiles = source.table, {}
        found: dict[int, Treatment] = {}
        overrides = for_each_column(table, self.overrides, "overrides")
        judged = [j for j, x in enumerate(overrides) if x not in ("drop", "identifier")]
        wanted = Preferences(self.max_categories, for_trees=self.model == "trees")
        with sklearn.config_context(transform_output="default"):  # for the estimators inside
            survey = Survey(source, judged)
            for j, given in enumerate(conventions_given(self, table)):
                if isinstance(asked := overrides[j], str | None):
                    profiles[j] = Profile(survey, j, _KINDS.get(asked or ""), given, self.errors)
                else:
                    found[j], source.read_in_fit[j] = treat_custom(asked, table, j, source.y)
            found |= decide(survey, profiles, wanted)
        if not any(each.suffixes for each in found.values()):
            table.require_rows(2, type(self).__name__)
            raise ValueError(
                f"every column would be dropped ({table.label(0)}: {found[0].reason}): "
                "give one a kind in overrides"
            )
        for j, column in profiles.items() if source.is_in_memory else ():
            is_read = found[j].suffixes and found[j].kind != "other"
            if is_read and not (column.is_quantity and column.reader.reads_as_it_lies(table)):
                source.read_in_fit[j] = column.as_numbers() if column.is_quantity else column.levels
        self._treatments = [found[j] for j in range(table.n_columns)]
        self._dtype = None
        if wanted.for_trees:
            is_wide = any(needs_float64(column, found[j]) for j, column in profiles.items())
            self._dtype = "float64" if is_wide else "float32"
        self._needed = [j for j, given in enumerate(overrides) if given != "drop"]
        self._library, self._names_out = (
            source.schema.library,
            self._names_for(self._input_labels()),
        )
        self.kinds_ = {key: found[j].kind for j, key in enumerate(self._keys())}

    def _check_columns(self, table: Table, expects_names: bool = True) -> None:
        if self._labels is None or table.names is None:  # otherwise `_locate` finds them
            super()._check_columns(table, expects_names)

    def _locate(self, table: Table | None) -> dict[int, int]:
        """Return where the table has each needed column. Repeated labels go in their order."""
        if self._labels is None or table is None or (given := plain_labels(table)) is None:
            return {j: j for j in self._needed}
        free: dict[Hashable, list[int]] = {}
        for place, label in enumerate(given):
            free.setdefault(label, []).append(place)
        places = {j: free[x].pop(0) for j, x in enumerate(self._labels) if free.get(x)}
        if absent := [j for j in self._needed if j not in places]:
            names = ", ".join(map(repr, objects(self._input_labels())[absent]))
            raise ValueError(f"X is missing columns that fit saw: {names}")
        return {j: places[j] for j in self._needed}

    def _plan(self, table: Table | None = None, is_fit: bool = False) -> Plan:
        """Given a table, the plan suits its length and the order of its columns.

        If that table `is_fit`, and so comes with its y, the plan cross-fits.
        """
        positions = self._locate(table)
        self._rules["errors"].check("errors", self.errors)
        errors = "batch" if self._sees_batches and self.errors == "auto" else self.errors
        columns = self._treatments, self._input_labels(), positions
        return feature_plan(*columns, errors, table, self._dtype, is_fit)

    def _apply(self, source: Source) -> Container:
        plan = self._plan(source.table, is_fit=source.y is not None)
        return plan.run(source, self._output(source.table))

    def __getstate__(self) -> State:
        state = super().__getstate__()
        if "_treatments" in state:
            state["_treatments"] = list(map(saved, self._treatments))
        return state

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        if "_treatments" in vars(self):
            self._treatments = list(map(loaded, self._treatments))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
