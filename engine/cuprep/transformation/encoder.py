"""What the encoders share: learning each column's categories, and finding them again."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence, Set
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from cuprep.base.arguments import NONE, Rule, instance, integer, number, one_of
from cuprep.base.attributes import one_for_each_column
from cuprep.base.columnwise import COLUMNS, ColumnwiseTransformer
from cuprep.data import Table, is_dask
from cuprep.data.coded_columns import CodedColumns, code_table
from cuprep.transformation.categories import (
    Categories,
    all_frequent,
    find_infrequent,
    given_categories,
    positions_among,
    shown,
)
from cuprep.transformation.seen import Seen, seen_in_partitions


def _is_number_type(value: Any) -> bool:
    try:
        return np.dtype(value).kind in "fiub" and np.dtype(value).itemsize <= 8
    except TypeError:
        return False


class Encoder(ColumnwiseTransformer, ABC):
    _rules: ClassVar[dict[str, Rule]] = {
        "categories": one_of("auto") | instance(list, tuple),
        "dtype": Rule(_is_number_type, "a NumPy type of number or bool"),
        "min_frequency": NONE | integer(1) | number(lambda v: 0 < v < 1, "between 0 and 1"),
        "max_categories": NONE | integer(1),
        "columns": COLUMNS,
    }
    _missing_can_be_infrequent: ClassVar[bool]

    categories: Any
    handle_unknown: str
    min_frequency: Any
    max_categories: int | None
    categories_: list[np.ndarray]
    _fitted: list[tuple[Any, ...]]  # `Categories`, as a pickle may hold them
    _seen: tuple[Any, ...]  # `Seen`, likewise

    @abstractmethod
    def _own_state(self, table: Table, seen: Seen, categories: list[Categories]) -> dict[str, Any]:
        """What else a fit stores. This raises if the arguments do not suit the categories."""

    @abstractmethod
    def _encoded(self, found: CodedColumns) -> Any: ...

    @abstractmethod
    def _example_inverse(self, example: Any) -> Any:
        """`inverse_transform` of made-up rows, in types that hold all that it can give."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's categories.

        A Dask collection takes one pass, in which each partition sends on its distinct labels.
        """
        table = self._table_to_fit(X)
        positions = self._choose_columns(table)
        self._store(table, positions, self._read(X, table, positions))
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows to the fit. The result is that of one `fit` on all rows so far."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        table = self._next_batch(X)
        seen = Seen.from_state(self._seen).merge(self._read(X, table, self._positions))
        self._store(table, self._positions, seen, is_first=False)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit and encode, in one reading of the table."""
        table = self._table_to_fit(X)
        positions = self._choose_columns(table)
        with code_table(table, positions) as found:
            self._store(table, positions, self._seen_of(X, found))
            return self._encoded(found)

    def transform(self, X: Any) -> Any:
        """Encode a table with the fitted columns."""
        table = self._check_columns(X)
        with code_table(table, self._positions) as found:
            return self._encoded(found)

    @property
    def _categories(self) -> list[Categories]:
        """Those that the public attributes show, which the user may have edited."""
        fitted = list(map(Categories._make, self._fitted))
        labels = one_for_each_column(self, "categories_", len(fitted))
        pooled: Sequence[np.ndarray | None] = [None] * len(fitted)
        if hasattr(self, "infrequent_categories_"):
            pooled = one_for_each_column(self, "infrequent_categories_", len(fitted))
        return [each.as_shown(labels[c], pooled[c], c) for c, each in enumerate(fitted)]

    @property
    def _groups_infrequent(self) -> bool:
        return self.min_frequency is not None or self.max_categories is not None

    def _example_result(self, method: str, example: Any) -> Any:
        if method == "inverse_transform":
            return self._example_inverse(example)
        return self._encoded(CodedColumns.made_up(self._check_columns(example), self._chosen))

    def _read(self, X: Any, table: Table, positions: list[int] | None) -> Seen:
        if is_dask(X):
            kind = self.columns if isinstance(self.columns, str) else None
            task = partial(_seen_in_partition, positions, kind, self._groups_infrequent)
            return seen_in_partitions(table, task)
        with code_table(table, positions) as found:
            return self._seen_of(X, found)

    def _seen_of(self, X: Any, found: CodedColumns) -> Seen:
        if not isinstance(X, np.ndarray):  # a list's text has no fixed width
            labels = [x.astype(object) if x.dtype.kind == "U" else x for x in found.labels]
            found = found._replace(labels=labels)
        return Seen.of(found, self._groups_infrequent)

    def _store(
        self, table: Table, positions: list[int] | None, seen: Seen, is_first: bool = True
    ) -> None:
        state = self._learn(table, seen)
        self.__dict__.pop("infrequent_categories_", None)
        if is_first:
            self._set_fitted(table, _positions=positions)
        self.__dict__.update(state)

    def _learn(self, table: Table, seen: Seen) -> dict[str, Any]:
        given = self._given(table, seen)
        categories = [self._learn_column(seen, c, each) for c, each in enumerate(given)]
        state: dict[str, Any] = {"categories_": [each.labels.copy() for each in categories]}
        if self._groups_infrequent:
            categories = [self._grouped(seen, c, each) for c, each in enumerate(categories)]
            state["infrequent_categories_"] = [
                each.labels[each.infrequent] if each.has_infrequent else None for each in categories
            ]
        if not isinstance(self.categories, str):
            seen = seen.among([each.known for each in categories])
        state.update(_fitted=list(map(tuple, categories)), _seen=seen.as_state())
        return state | self._own_state(table, seen, categories)

    def _given(self, table: Table, seen: Seen) -> Sequence[Categories | None]:
        if isinstance(self.categories, str):
            return [None] * len(seen.tallies)
        if len(self.categories) != len(seen.tallies):
            raise ValueError(
                f"Shape mismatch: categories has {len(self.categories)} lists, and there are "
                f"{len(seen.tallies)} columns to encode"
            )
        if any(isinstance(given, Set) for given in self.categories):
            raise ValueError("categories must hold lists, since a set has no order")
        return [
            given_categories(given, seen.tallies[c].labels.dtype, seen.label(c))
            for c, given in enumerate(self._by_column(self.categories, table))
        ]

    def _learn_column(self, seen: Seen, c: int, given: Categories | None) -> Categories:
        labels, has_missing, _, order = seen.tallies[c]
        if given is not None:
            are_numbers = len(labels) > 0 and labels.dtype.kind in "fiub"
            if are_numbers and len(given.known) and all(isinstance(x, str) for x in given.known):
                raise ValueError(
                    f"the categories given for {seen.label(c)} are text, and it holds numbers"
                )
            self._check_known(seen, c, given.positions(labels), "fit")
            return given
        if order is not None:
            labels = labels[positions_among(labels, order).argsort()]
        return all_frequent(labels, has_missing)

    def _grouped(self, seen: Seen, c: int, categories: Categories) -> Categories:
        tally = seen.tallies[c]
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

    def _check_known(
        self, found: CodedColumns | Seen, c: int, positions: np.ndarray, step: str
    ) -> None:
        if self.handle_unknown == "error" and (unknown := found.unknown(c, positions)):
            raise ValueError(
                f"Found unknown categories {shown(unknown)} in {found.label(c)} during {step}. "
                "Set handle_unknown to encode them."
            )

    def _matched(self, found: CodedColumns) -> Iterator[tuple[Categories, np.ndarray]]:
        """Each column's categories, and the one (or UNKNOWN) that each of its codes stands for."""
        for c, categories in enumerate(self._categories):
            positions = categories.positions(found.labels[c])
            self._check_known(found, c, positions, "transform")
            yield categories, positions

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float64"]  # `dtype` decides
        return tags


def _seen_in_partition(
    positions: list[int] | None, kind: str | None, is_counted: bool, part: Table
) -> Seen:
    """`kind` is what chose the positions, from types that say nothing of a column of objects."""
    for j in range(part.n_columns if kind else 0):
        is_chosen = positions is None or j in positions
        if (part.kind(j) == kind) != is_chosen and not part.missing_mask(j).all():
            raise TypeError(
                f"Dask's type for {part.label(j)} does not show whether it is {kind}: "
                "name the columns to encode"
            )
    with code_table(part, positions) as found:
        return Seen.of(found, is_counted)
