"""What the encoders share: learning each column's categories, and finding them again."""

from abc import ABC, abstractmethod
from collections.abc import Sequence, Set
from typing import ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils import Tags

from cuprep.accumulators import Fit, Gathered
from cuprep.accumulators.value_counts import CategoryCounts, TableCounts, ValueCounts
from cuprep.base.arguments import NONE, Rule, instance, integer, number, one_of
from cuprep.base.attributes import one_for_each_column
from cuprep.base.columnwise import COLUMNS, ColumnwiseTransformer
from cuprep.base.estimator import Incremental
from cuprep.data import Table
from cuprep.data.categories import (
    Categories,
    all_frequent,
    find_infrequent,
    given_categories,
    positions_among,
)
from cuprep.data.coded_columns import CodedColumns
from cuprep.data.sources import Source
from cuprep.data.types import ColumnLike, Container
from cuprep.plan import Job
from cuprep.plan.categories import Encode, refuse_unknown

GivenCategories: TypeAlias = Literal["auto"] | Sequence[ColumnLike]


def _is_number_type(value: DTypeLike) -> bool:
    try:
        return np.dtype(value).kind in "fiub" and np.dtype(value).itemsize <= 8
    except TypeError:
        return False


class CategoryTransformer(ColumnwiseTransformer):
    """A subclass's plan is `Encode`, and one instruction that writes."""

    _reads = "passes"
    _rules: ClassVar[dict[str, Rule]] = {
        "categories": one_of("auto") | instance(list, tuple),
        "columns": COLUMNS,
    }

    categories: GivenCategories
    categories_: list[np.ndarray]
    _fitted: list[tuple[object, ...]]  # `Categories`, as a pickle may hold them

    @property
    def _chosen_kind(self) -> str | None:
        return self.columns if isinstance(self.columns, str) else None

    @property
    def _refuses_unknown(self) -> bool:
        """Whether a fit refuses a label that is none of the given categories."""
        return False

    def _learn_categories(self, table: Table, seen: TableCounts) -> list[Categories]:
        given = self._given(table, seen)
        categories = [self._learn_column(seen, c, each) for c, each in enumerate(given)]
        self.categories_ = [each.labels.copy() for each in categories]
        self._fitted = list(map(tuple, categories))
        return categories

    @property
    def _categories(self) -> list[Categories]:
        """Those that the public attributes show, which the user may have edited."""
        fitted = list(map(Categories._make, self._fitted))
        labels = one_for_each_column(self, "categories_", len(fitted))
        pooled: Sequence[np.ndarray | None] = [None] * len(fitted)
        if hasattr(self, "infrequent_categories_"):
            pooled = one_for_each_column(self, "infrequent_categories_", len(fitted))
        return [each.as_shown(labels[c], pooled[c], c) for c, each in enumerate(fitted)]

    def _example_result(self, method: str, example: Container) -> Container:
        with self._reading(example) as source:
            made_up = CodedColumns.made_up(source.table, self._chosen)
            job = Job(source, self._output(source.table))
            encode, write = self._plan().instructions
            assert isinstance(encode, Encode)
            return write.run(encode.lookup.run(made_up, job), job)

    def _given(self, table: Table, seen: TableCounts) -> Sequence[Categories | None]:
        if isinstance(self.categories, str):
            return [None] * len(seen.columns)
        if len(self.categories) != len(seen.columns):
            raise ValueError(
                f"Shape mismatch: categories has {len(self.categories)} lists, and there are "
                f"{len(seen.columns)} columns to encode"
            )
        if any(isinstance(given, Set) for given in self.categories):
            raise ValueError("categories must hold lists, since a set has no order")
        return [
            given_categories(given, seen.columns[c].labels.dtype, seen.label(c))
            for c, given in enumerate(self._by_column(self.categories, table))
        ]

    def _learn_column(self, seen: TableCounts, c: int, given: Categories | None) -> Categories:
        labels, has_missing, _, order = seen.columns[c]
        if given is not None:
            are_numbers = len(labels) > 0 and labels.dtype.kind in "fiub"
            if are_numbers and len(given.known) and all(isinstance(x, str) for x in given.known):
                raise ValueError(
                    f"the categories given for {seen.label(c)} are text, and it holds numbers"
                )
            if self._refuses_unknown:
                refuse_unknown(seen.unknown(c, given.positions(labels)), seen.label(c), "fit")
            return given
        if order is not None:
            labels = labels[positions_among(labels, order).argsort()]
        return all_frequent(labels, has_missing)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float64"]  # the input's type has no say
        return tags


class Encoder(Incremental, CategoryTransformer, ABC):
    """Gives codes of its own to the categories, of which the infrequent ones may share one."""

    _cell_work = 260, 260
    _rules: ClassVar[dict[str, Rule]] = CategoryTransformer._rules | {
        "dtype": Rule(_is_number_type, "a NumPy type of number or bool"),
        "min_frequency": NONE | integer(1) | number(lambda v: 0 < v < 1, "between 0 and 1"),
        "max_categories": NONE | integer(1),
    }
    _missing_can_be_infrequent: ClassVar[bool]

    handle_unknown: str
    min_frequency: float | None
    max_categories: int | None

    @abstractmethod
    def _finish_fit(self, table: Table, names: list[str], categories: list[Categories]) -> None:
        """Assign any other attributes, and raise if the arguments do not suit the categories."""

    @abstractmethod
    def _example_inverse(self, example: Container) -> Container:
        """Return `inverse_transform` of made-up rows, in types that hold all that it can give."""

    def _fit(self, source: Source) -> Fit:
        seen = yield ValueCounts(self._positions, self._groups_infrequent, self._chosen_kind)
        categories = self._learn_categories(source.table, seen)
        self.__dict__.pop("infrequent_categories_", None)
        if self._groups_infrequent:
            categories = [self._grouped(seen, c, each) for c, each in enumerate(categories)]
            self.infrequent_categories_ = [
                each.labels[each.infrequent] if each.has_infrequent else None for each in categories
            ]
            self._fitted = list(map(tuple, categories))
        self._finish_fit(source.table, seen.names, categories)

    def _state_to_keep(self, gathered: Gathered, is_partial: bool) -> object:
        """Labels that are none of the given categories must not reach a pickle."""
        seen = gathered.state
        if not isinstance(self.categories, str):
            known = [Categories._make(each).known for each in self._fitted]
            seen = seen._replace(columns=list(map(CategoryCounts.among, seen.columns, known)))
        return gathered._replace(state=seen).saved()

    @property
    def _refuses_unknown(self) -> bool:
        return self.handle_unknown == "error"

    @property
    def _groups_infrequent(self) -> bool:
        return self.min_frequency is not None or self.max_categories is not None

    def _example_result(self, method: str, example: Container) -> Container:
        if method == "inverse_transform":
            return self._example_inverse(example)
        return super()._example_result(method, example)

    def _grouped(self, seen: TableCounts, c: int, categories: Categories) -> Categories:
        tally = seen.columns[c]
        if tally.counts is None:
            raise ValueError(
                "the earlier rows were not counted, since min_frequency and max_categories were "
                "not set then: call fit, or start again with partial_fit"
            )
        counts = np.zeros(len(categories.infrequent) + 1, np.int64)  # the last is for UNKNOWN
        counts[categories.positions(tally.labels)] = tally.counts
        n = len(categories.infrequent if self._missing_can_be_infrequent else categories.known)
        infrequent = categories.infrequent.copy()
        infrequent[:n] = find_infrequent(
            counts[:n], seen.n_rows, self.min_frequency, self.max_categories
        )
        return categories._replace(infrequent=infrequent)
