"""What all imputers share: the marker, empty columns, indicators, and building the result."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np

from cuprep.base.arguments import BOOLEAN, Rule
from cuprep.base.attributes import checked
from cuprep.cleaning.parted import GappedTable, two_rows, with_gaps
from cuprep.data import Table, cells
from cuprep.data.adapters.numpy import ArrayTable
from cuprep.data.filling import absolute, filled
from cuprep.data.marked import marked
from cuprep.data.selection import unless_all
from cuprep.data.table import Part
from cuprep.legacy.columnwise import ColumnwiseTransformer
from cuprep.messages import warn
from cuprep_kernels.runtime.arrays import Array, namespace

ONE_VALUE = Rule(lambda v: isinstance(v, str | bytes) or not np.iterable(v), "a single value")
PLACEHOLDERS = {"numeric": 0, "text": "missing_value"}

_MOST_FLOAT32 = float(np.finfo(np.float32).max)


def _in_own_type(table: Table, j: int, values: Array) -> Array | None:
    """New floats for column `j`, if it holds floats of a type that has room for them."""
    if not table.is_exact(j):
        return None
    if (dtype := table.values(j).dtype) == values.dtype:
        return values
    if dtype != np.float32 or not abs(values).max() <= _MOST_FLOAT32:
        return None
    return values.astype(dtype)


class Imputer(ColumnwiseTransformer):
    """`fit` ends in `_keep_fit`, and `transform` in `_filled` or `_completed`.

    The tables that a subclass gets already read `missing_values` as missing. An option that it
    does not take has its default here.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "missing_values": ONE_VALUE,
        "add_indicator": BOOLEAN,
        "keep_empty_features": BOOLEAN,
    }
    missing_values: Any = np.nan
    add_indicator: bool = False
    keep_empty_features: bool = False
    columns: Any = None

    _empty: list[int]  # columns in which `fit` saw no value
    _dropped: list[int]
    _whole: Sequence[int] = ()  # columns whose fills are rounded in every partition alike
    _indicated: list[int] | None
    _seen: tuple[Any, ...] | None  # for `partial_fit`: the strategy, and then what merges

    def _table_to_fit(self, X: Any) -> Table:
        return self._marked(super()._table_to_fit(X))

    def _check_columns(self, X: Any, expects_names: bool = True) -> Table:
        return self._marked(super()._check_columns(X, expects_names))

    def _marked(self, table: Table) -> Table:
        if table.library == "dask":
            return GappedTable(table.native, self.missing_values)
        return marked(table, self.missing_values)

    def _example_result(self, method: str, example: Any) -> Any:
        if method == "transform":
            return with_gaps(self._example_filled, example, self.missing_values)
        rows = two_rows(example)
        flags = getattr(rows, "iloc", rows)
        flags[0, len(self._kept) :], flags[1, len(self._kept) :] = 0, 1
        return getattr(self, method)(rows)

    def _example_filled(self, rows: Any) -> Any:
        return self.transform(rows)

    def _keep_fit(
        self,
        table: Table,
        n_missing: Any,
        positions: list[int] | None = None,
        n_rows: int | None = None,
        **state: Any,
    ) -> None:
        """`_keep`, given the number of missing cells in each of `positions` (None is all)."""
        columns, n_missing = np.array(positions or range(table.n_columns)), np.asarray(n_missing)
        empty = columns[n_missing == (n_rows or table.n_rows)].tolist()
        whole = sorted(table.long) if isinstance(table, GappedTable) else []
        self._set_fitted(
            table,
            _whole=list(range(table.n_columns)) if whole and table.names is None else whole,
            _positions=positions,
            _empty=empty,
            _dropped=[] if self.keep_empty_features else empty,
            _indicated=columns[n_missing > 0].tolist() if self.add_indicator else None,
            **state,
        )

    def _fit_so_far(self) -> tuple[Any, ...]:
        self._check_arguments()
        if self._seen is None or self._seen[0] != self.get_params()["strategy"]:
            raise ValueError(
                "partial_fit cannot add to this fit, which had another strategy, or kept no counts "
                "of values: start with partial_fit, which keeps them"
            )
        return self._seen

    @contextmanager
    def _same_columns(self) -> Iterator[None]:
        """What earlier batches showed of the columns outlasts a later batch that does not."""
        whole = self._whole
        labels = {k: v for k, v in vars(self).items() if k in ("_labels", "feature_names_in_")}
        yield
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(labels, _whole=sorted({*whole, *self._whole}))

    def _statistics(self) -> np.ndarray:
        """`statistics_`, which the user may have edited."""
        given = vars(self)["statistics_"]
        if isinstance(given, list | tuple):
            given = cells.tightened(cells.objects(given))
        label = f"{type(self).__name__}.statistics_"
        return checked(given, label, len(self._chosen), kinds="")

    @property
    def _kept(self) -> list[int]:
        """The columns of the input that the result has."""
        dropped = set(self._dropped)
        return [j for j in range(self.n_features_in_) if j not in dropped]

    def _in_floats(self, table: Table, transform: Callable[[Table], Any]) -> Any:
        """`transform`, in which an array of integers gives float64 whatever its fills are."""
        takes_all = self.columns is None or self._positions is None
        if not isinstance(table, ArrayTable) or not takes_all or self._whole:
            return transform(table)
        block, floats = table.block(), table.as_floats()
        has_no_gaps = type(block) is np.ndarray and block.dtype.kind in "iu"
        if has_no_gaps and floats is not table and not (self._empty or self._indicated):
            return floats.array(floats.native)  # which is a copy already
        return transform(floats)

    def _filled(self, table: Table, fills: Mapping[int, Any]) -> Any:
        """The result, from what `gaps.filled` takes for each column that has gaps to fill."""
        return self._finished(table, self._parts(table, fills))

    def _completed(
        self,
        table: Table,
        values: Array,
        columns: Sequence[int] | None = None,
        origin: np.ndarray | None = None,
        fills: Mapping[int, Any] | None = None,
    ) -> Any:
        """The result, from the numbers of some columns (None is all) with their gaps filled.

        `values` must be a new array, whose other cells are as `table.numbers` gave them.
        """
        block = table.block()
        is_whole = columns is None or list(columns) == list(range(table.n_columns))
        if is_whole and block is not None and block.dtype.kind == "f" and not self._empty:
            if not self._indicated and self._positions is None:
                return self._result(table, values)
            return self._finished(table, {}, whole=values)
        parts = self._parts(table, fills or {})
        unfilled = set(self._empty) - set(self._refilled)
        for k, j in enumerate(range(table.n_columns) if columns is None else columns):
            if j in unfilled:
                continue
            if (column := _in_own_type(table, j, values[:, k])) is not None:
                parts[j] = table.with_numbers(j, column)
            else:
                parts[j] = filled(
                    table, j, absolute(values[:, k], 0 if origin is None else origin[k])
                )
        return self._finished(table, parts)

    @property
    def _refilled(self) -> Sequence[int]:
        """The empty columns for which the subclass has a fill of its own."""
        return ()

    def _parts(self, table: Table, fills: Mapping[int, Any]) -> dict[int, Part]:
        fills = {j: fill for j, fill in fills.items() if j not in self._dropped}
        for j in fills.keys() & self._whole:
            if np.asarray(fills[j]).dtype.kind == "f" and not table.is_float(j):
                fills[j] = np.rint(fills[j])
        for j in set(self._empty) - {*self._dropped, *fills, *self._refilled}:
            if (kind := table.kind(j)) in PLACEHOLDERS:
                fills[j] = PLACEHOLDERS[kind]
        return {j: filled(table, j, fill) for j, fill in fills.items()}

    def _finished(self, table: Table, new: Mapping[int, Part], whole: Array | None = None) -> Any:
        kept, indicated = self._kept, self._indicated or []
        parts = [new.get(j, j) for j in kept] if whole is None else [whole]
        if self._dropped:
            labels = ", ".join(map(table.label, self._dropped))
            warn(
                f"Skipping features without any observed values: {labels}. "
                "Pass keep_empty_features=True to keep them."
            )
        if indicated:
            parts.append(self._indicators(table, indicated))
        if not parts:
            parts = [np.empty((table.n_rows, 0))]
        names: list[Hashable] | None = None
        if table.names is not None and (indicated or self._dropped):
            names = [table.names[j] for j in kept]
            names += [f"missingindicator_{table.names[j]}" for j in indicated]
        if table.names is None and len(parts) == 1 and isinstance(parts[0], int):
            return table.array(table.native[:, parts].copy())  # never a view of the input
        return self._assembled(table, parts, names)

    @staticmethod
    def _indicators(table: Table, columns: list[int]) -> Array:
        if (block := table.block()) is not None and table.n_columns <= 4 * len(columns):
            flags = cells.missing_mask(block)[:, unless_all(table, columns) or slice(None)]
        else:
            missing = [table.missing_mask(j) for j in columns]
            flags = namespace(missing[0]).stack(missing).T
        if table.names is None:
            return flags  # which take the type of the array that they join
        dtype = table.number_type
        return flags.astype(dtype if dtype is not None and dtype.kind == "f" else float)

    @property
    def indicator_(self) -> Any:
        """scikit-learn's `MissingIndicator` for the fitted columns, or None."""
        if self._indicated is None:
            return None
        from sklearn.impute import MissingIndicator

        marker = np.nan if cells.is_missing(self.missing_values) else self.missing_values
        is_text = isinstance(marker, str)
        row = np.full((1, self.n_features_in_), marker == 0, object if is_text else float)
        row[0, self._indicated] = marker
        return MissingIndicator(missing_values=marker, error_on_new=False).fit(row)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that are kept, and then those of the indicators."""
        names = super().get_feature_names_out(input_features)
        indicators = [f"missingindicator_{names[j]}" for j in self._indicated or []]
        return np.array([*names[self._kept], *indicators], object)
