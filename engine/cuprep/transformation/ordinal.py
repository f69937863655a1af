"""Categories as whole numbers."""

from numbers import Integral
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import DTypeLike

from cuprep.base.arguments import NONE, Rule, one_of
from cuprep.base.estimator import row_wise
from cuprep.data import Table, cells
from cuprep.data.categories import Categories, shown
from cuprep.data.coded_columns import CodedColumns
from cuprep.data.selection import in_place
from cuprep.data.table import Categorical
from cuprep.data.types import Columns, Container, TableLike
from cuprep.plan import Plan
from cuprep.plan.categories import Encode, Lookup, WriteCodes
from cuprep.transformation.encoder import Encoder, GivenCategories

_CODE = Rule(
    lambda v: (
        isinstance(v, Integral)
        or (isinstance(v, float | np.floating) and (v != v or float(v).is_integer()))
    ),
    "an integer or np.nan",
)


class OrdinalEncoder(Encoder):
    """Replace each category by its position, from 0.

    Categories are sorted, unless an order is given or the column's type has one. None, NaN, null
    and `pd.NA` are all the same missing value.

    Parameters
    ----------
    categories : "auto" or list of lists, default="auto"
        Each encoded column's categories, in order. A missing value may come last.
    dtype : number type, default=np.float64
    handle_unknown : "error" or "use_encoded_value", default="error"
    unknown_value : int, np.nan or None, default=None
        The code of a category that `fit` did not see, with "use_encoded_value".
    encoded_missing_value : int or np.nan, default=np.nan
        The code of a missing cell, in a column that had some in `fit`.
    min_frequency : int, float or None, default=None
        Categories with fewer rows, or a smaller share of the rows, share the last code.
    max_categories : int or None, default=None
        The most codes for a column, counting the shared one but not the two above.
    columns : list, "numeric", "text" or None, default=None
        The columns to encode, by name (by position in an array). The others pass through.

    Attributes
    ----------
    categories_ : list with an array for each encoded column
    infrequent_categories_ : list of arrays or None, given `min_frequency` or `max_categories`

    Examples
    --------
    >>> from cuprep import OrdinalEncoder
    >>> encoder = OrdinalEncoder(categories=[["low", "medium", "high"]])
    >>> encoder.fit_transform([["high"], ["low"]]).tolist()
    [[2.0], [0.0]]
    """

    _rules: ClassVar = Encoder._rules | {
        "handle_unknown": one_of("error", "use_encoded_value"),
        "unknown_value": NONE | _CODE,
        "encoded_missing_value": _CODE,
    }
    _missing_can_be_infrequent = False

    def __init__(
        self,
        *,
        categories: GivenCategories = "auto",
        dtype: DTypeLike | None = np.float64,
        handle_unknown: Literal["error", "use_encoded_value"] = "error",
        unknown_value: float | None = None,
        encoded_missing_value: float = np.nan,
        min_frequency: float | None = None,
        max_categories: int | None = None,
        columns: Columns = None,
    ) -> None:
        self.categories = categories
        self.dtype = dtype
        self.handle_unknown = handle_unknown
        self.unknown_value = unknown_value
        self.encoded_missing_value = encoded_missing_value
        self.min_frequency = min_frequency
        self.max_categories = max_categories
        self.columns = columns

    @row_wise
    def inverse_transform(self, X: TableLike) -> Container:
        """The categories again. An unknown one is None, and infrequent ones share a name."""
        with self._reading(X, expects_names=False) as source:
            return self._decoded(source.codes(self._positions))

    def _decoded(self, found: CodedColumns) -> Container:
        new = {
            j: Categorical(found.codes[c], self._meanings(found, c, categories))
            for c, (j, categories) in enumerate(zip(found.columns, self._categories, strict=True))
        }
        return found.table.assemble(in_place(found.table.n_columns, new))

    def _example_inverse(self, example: Container) -> Container:
        with self._reading(example, expects_names=False) as source:
            found = CodedColumns.made_up(source.table, self._chosen)
        for c, each in enumerate(self._categories):
            codes = self._codes(each)[: -1 if self.unknown_value is None else None]
            found.labels[c], found.has_missing[c] = codes[codes == codes], (codes != codes).any()
        return self._decoded(found)

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if (self.handle_unknown == "error") != (self.unknown_value is None):
            raise TypeError(
                "unknown_value should be an integer or np.nan when handle_unknown is "
                f"'use_encoded_value', and should only be set then; got {self.unknown_value}"
            )

    def _finish_fit(self, table: Table, names: list[str], categories: list[Categories]) -> None:
        for label, each in zip(names, categories, strict=True):
            n_codes = each.without_missing().n_groups
            if not _holds(np.dtype(self.dtype), max(n_codes - 1, 0)):
                raise ValueError(
                    f"{label} has {n_codes:,} categories, and {np.dtype(self.dtype)} "
                    "cannot number them: choose a wider dtype"
                )
            if self.unknown_value is not None:
                self._check_spare("unknown_value", n_codes, label)
            if each.has_missing:
                self._check_spare("encoded_missing_value", n_codes, label)

    def _check_spare(self, name: str, n_codes: int, label: str) -> None:
        value = getattr(self, name)
        if not _holds(np.dtype(self.dtype), value):
            raise ValueError(
                f"{label} needs {name}={value}, which {np.dtype(self.dtype)} cannot hold: "
                "choose another value, or a float dtype"
            )
        if 0 <= value < n_codes:
            raise ValueError(f"{name} ({value}) is already used to encode a category of {label}")

    def _codes(self, categories: Categories) -> np.ndarray:
        """Of each category, and last of UNKNOWN."""
        codes = np.zeros(len(categories.infrequent) + 1, self.dtype)
        codes[: len(categories.known)] = categories.without_missing().groups
        if categories.has_missing:
            codes[-2] = self.encoded_missing_value
        if self.unknown_value is not None:
            codes[-1] = self.unknown_value
        return codes

    def _plan(self) -> Plan:
        categories = self._categories
        lookup = Lookup(categories, list(map(self._codes, categories)), self.unknown_value is None)
        return Plan(Encode(self._positions, lookup), WriteCodes())

    def _meanings(self, found: CodedColumns, c: int, categories: Categories) -> np.ndarray:
        """The category for each code of an encoded column."""
        numbers = cells.tightened(found.labels[c])
        if numbers.dtype.kind not in "fiub":
            raise ValueError(f"{found.label(c)} holds {shown(numbers)}, which are not codes")
        numbers = np.append(np.nan, numbers)
        present = categories.without_missing()
        n_codes = present.n_groups
        labels = present.group_labels if present.has_infrequent else categories.labels
        is_code = (numbers >= 0) & (numbers < n_codes) & (numbers == np.floor(numbers))
        places = np.where(is_code, numbers, -1).astype(np.int64)
        if self.unknown_value is not None or present.has_infrequent:
            labels = cells.objects([*cells.objects(labels[:n_codes]), np.nan, None])
        if self.unknown_value is not None:
            places[_equals(numbers, self.unknown_value)] = n_codes + 1
        if categories.has_missing:
            places[_equals(numbers, self.encoded_missing_value)] = n_codes
        if strays := found.unknown(c, places):
            raise ValueError(f"{found.label(c)} holds {shown(strays)}, which encode no category")
        return labels[places if found.has_missing[c] else np.append(places[1], places[1:])]


def _equals(numbers: np.ndarray, code: float) -> np.ndarray:
    return numbers == code if code == code else np.isnan(numbers)


def _holds(dtype: np.dtype, code: float) -> bool:
    """Whether the type has this value, and every whole number nearer to zero."""
    kind = dtype.kind
    if kind == "f":
        return not abs(code) > 2 ** (np.finfo(dtype).nmant + 1)
    return code in (0, 1) if kind == "b" else np.iinfo(dtype).min <= code <= np.iinfo(dtype).max
