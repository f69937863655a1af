"""Categories as columns of zeros and ones."""

from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cuprep.base.arguments import BOOLEAN, NONE, Rule, one_of
from cuprep.base.attributes import one_for_each_column
from cuprep.base.estimator import row_wise
from cuprep.data import Table, as_table, cells
from cuprep.data.categories import UNKNOWN, Categories, given_categories
from cuprep.data.sources.lazy import may_hold_floats
from cuprep.data.table import Categorical, Part
from cuprep.data.types import Columns, Container, TableLike
from cuprep.plan import Plan, indicator_tables
from cuprep.plan.categories import Encode, Lookup, WriteOneHot
from cuprep.transformation.encoder import Encoder, GivenCategories
from cuprep_kernels.runtime.arrays import Array


class OneHotEncoder(Encoder):
    """Replace each column by a column of zeros and ones for each of its categories.

    Categories are sorted, unless an order is given or the column's type has one. None, NaN, null
    and `pd.NA` are one category, which comes last.

    Parameters
    ----------
    categories : "auto" or list of lists, default="auto"
        Each encoded column's categories, in order. A missing value may come last.
    drop : "first", "if_binary", list or None, default=None
        The category of each column that gets no result column.
    sparse_output : bool, default=True
        Whether the result is a CSR matrix: SciPy's, or CuPy's for a GPU array. A Dask array or
        frame gives a Dask array whose blocks are SciPy's.
    dtype : number type, default=np.float64
    handle_unknown : "error", "ignore", "infrequent_if_exist" or "warn", default="error"
        "ignore" gives zeros for a category that `fit` did not see. The last two count it as
        infrequent where a column has such categories, and otherwise give zeros.
    min_frequency : int, float or None, default=None
        Categories with fewer rows, or a smaller share of the rows, share one result column.
    max_categories : int or None, default=None
        The most result columns for a column, counting the shared one.
    feature_name_combiner : "concat" or callable, default="concat"
        Makes a result column's name from the column's name and the category.
    columns : list, "numeric", "text" or None, default=None
        The columns to encode, by name (by position in an array). The others pass through.

    Attributes
    ----------
    categories_ : list with an array for each encoded column
    drop_idx_ : array of each dropped category's position or None, or None
    infrequent_categories_ : list of arrays or None, given `min_frequency` or `max_categories`

    Examples
    --------
    >>> from cuprep import OneHotEncoder
    >>> OneHotEncoder(sparse_output=False).fit_transform([["red"], [None], ["blue"]]).tolist()
    [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """

    _rules: ClassVar = Encoder._rules | {
        "drop": NONE
        | one_of("first", "if_binary")
        | Rule(lambda v: not isinstance(v, str) and hasattr(v, "__len__"), "a list of categories"),
        "sparse_output": BOOLEAN,
        "handle_unknown": one_of("error", "ignore", "infrequent_if_exist", "warn"),
        "feature_name_combiner": one_of("concat") | Rule(callable, "a function"),
    }
    _missing_can_be_infrequent = True

    drop_idx_: np.ndarray | None

    def __init__(
        self,
        *,
        categories: GivenCategories = "auto",
        drop: Literal["first", "if_binary"] | Sequence[object] | None = None,
        sparse_output: bool = True,
        dtype: DTypeLike | None = np.float64,
        handle_unknown: Literal["error", "ignore", "infrequent_if_exist", "warn"] = "error",
        min_frequency: float | None = None,
        max_categories: int | None = None,
        feature_name_combiner: Literal["concat"] | Callable[[str, object], str] = "concat",
        columns: Columns = None,
    ) -> None:
        self.categories = categories
        self.drop = drop
        self.sparse_output = sparse_output
        self.dtype = dtype
        self.handle_unknown = handle_unknown
        self.min_frequency = min_frequency
        self.max_categories = max_categories
        self.feature_name_combiner = feature_name_combiner
        self.columns = columns

    @row_wise
    def inverse_transform(self, X: TableLike) -> Container:
        """The categories again. An unknown one is None, and infrequent ones share a name."""
        source, widths = self._checked_result(X)
        with indicator_tables.read(source, widths, self._chosen) as (table, parts):
            return self._decoded(table, parts)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The result's columns, such as `colour_red`."""
        names = [[name] for name in super().get_feature_names_out(input_features)]
        combine = self.feature_name_combiner
        combine = "{}_{!s}".format if isinstance(combine, str) else combine
        for j, each, dropped in self._each_column():
            names[j] = [combine(names[j][0], x) for x in _without(each.group_labels, dropped)]
            if not all(isinstance(name, str) for name in names[j]):
                raise TypeError("feature_name_combiner should return a Python string")
        return cells.objects([name for block in names for name in block])

    def _checked_result(self, X: Container) -> tuple[Container, np.ndarray]:
        """Return a table or sparse matrix, and how many of its columns each fitted one has."""
        self._require_fitted()
        source, widths = X if cells.is_sparse(X) else as_table(X), self._widths(self._categories)
        if source.shape[1] != widths.sum():
            raise ValueError(
                "Shape of the passed X data is not correct. "
                f"Expected {widths.sum()} columns, got {source.shape[1]}."
            )
        self._check_result_order(source)
        return source, widths

    def _decoded(self, table: Table, parts: list[Part]) -> Container:
        for j, each, dropped in self._each_column():
            parts[j] = self._labelled(parts[j], each, dropped, j)
        return table.assemble(parts, self._input_labels())

    def _example_result(self, method: str, example: Container) -> Container:
        result = super()._example_result(method, example)
        if cells.is_sparse(result) and self._positions is not None:
            passing = sorted(set(range(self.n_features_in_)) - set(self._chosen))
            if may_hold_floats(example, passing):
                return result.astype(np.float64)
        return result

    def _example_inverse(self, example: Container) -> Container:
        table, sizes = self._checked_result(example)
        parts: list[Part] = (sizes.cumsum() - sizes).tolist()
        plain = list(parts)
        for j, each in zip(self._chosen, self._categories, strict=True):
            plain[j] = np.full(table.n_rows, min(sizes[j], 1))
            parts[j] = plain[j] * self._refuses_zeros(each)
        widest, narrowest = self._decoded(table, parts), self._decoded(table, plain)
        if table.names is None and widest.dtype == object and narrowest.dtype.kind in "mM":
            raise TypeError(
                "a Dask array cannot hold both times and the None of an unknown category: "
                "use a Dask frame, with sparse_output=False"
            )
        return widest

    def _refuses_zeros(self, categories: Categories) -> bool:
        return self.handle_unknown == "error" or self._pools_unknown(categories)

    def _finish_fit(self, table: Table, names: list[str], categories: list[Categories]) -> None:
        dropped: list[int | None]
        if self.drop is None:
            self.drop_idx_ = None
            return
        if isinstance(self.drop, str):
            dropped = [0 if self.drop == "first" or x.n_groups == 2 else None for x in categories]
        elif len(self.drop) != len(categories):
            raise ValueError(
                f"`drop` should have length equal to the number of features ({len(categories)}), "
                f"got {len(self.drop)}"
            )
        else:
            values = self._by_column(list(self.drop), table)
            dropped = [_group_of(values[c], x, names[c]) for c, x in enumerate(categories)]
        positions = [
            None if group is None else int((each.groups == group).argmax())
            for each, group in zip(categories, dropped, strict=True)
        ]
        self.drop_idx_ = cells.objects(positions)

    def _dropped(self, categories: list[Categories]) -> list[int | None]:
        """Return the group of each encoded column that gets no result column."""
        if self.drop_idx_ is None:
            return [None] * len(self._fitted)
        places = one_for_each_column(self, "drop_idx_", len(self._fitted))
        pairs = list(zip(places, categories, strict=True))
        if any(at is not None and at not in range(len(each.infrequent)) for at, each in pairs):
            raise ValueError("OneHotEncoder.drop_idx_ must hold positions in categories_, or None")
        return [None if at is None else int(each.groups[at]) for at, each in pairs]

    def _each_column(self) -> Iterator[tuple[int, Categories, int | None]]:
        categories = self._categories
        return zip(self._chosen, categories, self._dropped(categories), strict=True)

    def _widths(self, categories: list[Categories]) -> np.ndarray:
        pairs = zip(categories, self._dropped(categories), strict=True)
        return self._spread([each.n_groups - (dropped is not None) for each, dropped in pairs])

    def _pools_unknown(self, categories: Categories) -> bool:
        return self.handle_unknown in ("infrequent_if_exist", "warn") and categories.has_infrequent

    def _plan(self) -> Plan:
        if self.sparse_output and (library := self._chosen_library()) not in (None, "numpy"):
            raise ValueError(
                f"{str(library).capitalize()} output does not support sparse data. Set "
                'sparse_output=False, or call set_output(transform="default").'
            )
        categories, become = self._categories, None
        dropped = self._dropped(categories)
        if self.handle_unknown == "warn" or self.drop is not None:
            pooled = map(self._pools_unknown, categories)
            become = ["the infrequent category" if each else "all zeros" for each in pooled]
        tables = list(map(self._codes, categories, dropped))
        return Plan(
            Encode(
                self._positions, Lookup(categories, tables, self.handle_unknown == "error", become)
            ),
            WriteOneHot(self._widths(categories), np.dtype(self.dtype), self.sparse_output),
        )

    def _codes(self, categories: Categories, dropped: int | None) -> np.ndarray:
        """Return the indicator of each category from 1, and last that of an unknown one."""
        n_groups = categories.n_groups
        codes = np.full(len(categories.infrequent) + 1, n_groups * self._pools_unknown(categories))
        codes[:-1] = categories.groups + 1
        if dropped is not None:
            codes = np.where(codes == dropped + 1, 0, codes - (codes > dropped))
        return codes.astype(np.uint8 if n_groups < 256 else np.int32)

    def _labelled(self, codes: Array, each: Categories, dropped: int | None, j: int) -> Categorical:
        """From the codes that `_codes` gives."""
        labels = each.group_labels
        if dropped is not None:
            return Categorical(codes, np.append(labels[[dropped]], _without(labels, dropped)))
        if bool(codes.all()):
            return Categorical(codes - 1, labels)
        if self._refuses_zeros(each):
            raise ValueError(
                f"row {int(codes.argmin())} can not be inverted when drop=None and handle_unknown="
                f"{self.handle_unknown!r}: it has all zeros for column {self._input_labels()[j]!r}"
            )
        return Categorical(codes, cells.objects([None, *cells.objects(labels)]))


def _without(labels: np.ndarray, dropped: int | None) -> np.ndarray:
    return labels if dropped is None else np.delete(labels, dropped)


def _group_of(value: object, categories: Categories, label: str) -> int:
    """The group of a category that the caller asks to drop."""
    wanted = given_categories([value], categories.known.dtype, label)
    position = categories.positions(wanted.known)[-1]  # with no label, that of a missing cell
    if position == UNKNOWN:
        raise ValueError(f"cannot drop {value!r}, which was not found in {label}")
    if categories.infrequent[position]:
        raise ValueError(f"cannot drop {value!r} from {label}, because it is infrequent")
    return int(categories.groups[position])
