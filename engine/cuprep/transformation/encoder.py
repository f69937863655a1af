"""What the encoders share: learning each column's categories, and finding them again."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np

from cuprep.arguments import NONE, Rule, instance, integer, number, one_of
from cuprep.tables import cells
from cuprep.transformation.categories import (
    Categories,
    all_frequent,
    find_infrequent,
    given_categories,
    positions_among,
    shown,
)
from cuprep.transformation.columnwise import COLUMNS, ColumnwiseTransformer
from cuprep.transformation.found import Found, found_in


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

    @abstractmethod
    def _own_state(self, found: Found, categories: list[Categories]) -> dict[str, Any]:
        """What else a fit stores. This raises if the arguments do not suit the categories."""

    @abstractmethod
    def _encoded(self, found: Found) -> Any: ...

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's categories."""
        with self._fitting(X):
            return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit and encode, in one reading of the table."""
        with self._fitting(X) as found:
            return self._encoded(found)

    def transform(self, X: Any) -> Any:
        """Encode a table with the fitted columns."""
        table = self._table_like_fitted(X)
        with found_in(table, self._positions) as found:
            return self._encoded(found)

    @property
    def _categories(self) -> list[Categories]:
        return list(map(Categories._make, self._fitted))

    @contextmanager
    def _fitting(self, X: Any) -> Iterator[Found]:
        """Fit, and undo that if the block fails."""
        table, before = self._table_to_fit(X), dict(self.__dict__)
        positions = self._choose_columns(table)
        with found_in(table, positions) as found:
            if not isinstance(X, np.ndarray):  # a list's text has no fixed width
                labels = [x.astype(object) if x.dtype.kind == "U" else x for x in found.labels]
                found = found._replace(labels=labels)
            state = self._learn(found)
            try:
                self.__dict__.pop("infrequent_categories_", None)
                self._keep(table, _positions=positions, **state)
                yield found
            except BaseException:
                self.__dict__ = before
                raise

    def _learn(self, found: Found) -> dict[str, Any]:
        given = self._given(found)
        categories = [self._learn_column(found, c, each) for c, each in enumerate(given)]
        state: dict[str, Any] = {"categories_": [each.labels for each in categories]}
        if self.min_frequency is not None or self.max_categories is not None:
            categories = [self._grouped(found, c, each) for c, each in enumerate(categories)]
            state["infrequent_categories_"] = [
                each.labels[each.infrequent] if each.has_infrequent else None for each in categories
            ]
        state["_fitted"] = list(map(tuple, categories))
        return state | self._own_state(found, categories)

    def _given(self, found: Found) -> Sequence[Categories | None]:
        if isinstance(self.categories, str):
            return [None] * len(found.columns)
        if len(self.categories) != len(found.columns):
            raise ValueError(
                f"Shape mismatch: categories has {len(self.categories)} lists, and there are "
                f"{len(found.columns)} columns to encode"
            )
        if any(isinstance(given, Set) for given in self.categories):
            raise ValueError("categories must hold lists, since a set has no order")
        return [
            given_categories(given, found.labels[c].dtype, found.label(c))
            for c, given in enumerate(self._by_column(self.categories, found.table))
        ]

    def _learn_column(self, found: Found, c: int, given: Categories | None) -> Categories:
        labels = cells.plain(found.labels[c])
        if given is not None:
            self._check_known(found, c, given.positions(labels), "fit")
            return given
        if (order := found.table.declared_order(found.columns[c])) is not None:
            labels = labels[positions_among(labels, cells.objects(order)).argsort()]
        return all_frequent(labels, found.has_missing[c])

    def _grouped(self, found: Found, c: int, categories: Categories) -> Categories:
        counts = np.zeros(len(categories.infrequent) + 1, np.int64)  # the last is for UNKNOWN
        counts[categories.positions(found.labels[c])] = found.counts(c)
        n = len(categories.infrequent if self._missing_can_be_infrequent else categories.known)
        infrequent = categories.infrequent.copy()
        infrequent[:n] = find_infrequent(
            counts[:n], found.table.n_rows, self.min_frequency, self.max_categories
        )
        return categories._replace(infrequent=infrequent)

    def _check_known(self, found: Found, c: int, positions: np.ndarray, step: str) -> None:
        if self.handle_unknown == "error" and (unknown := found.unknown(c, positions)):
            raise ValueError(
                f"Found unknown categories {shown(unknown)} in {found.label(c)} during {step}. "
                "Set handle_unknown to encode them."
            )

    def _matched(self, found: Found) -> Iterator[tuple[Categories, np.ndarray]]:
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
