"""Rows of unit length."""

from typing import ClassVar, Literal, Self

from sklearn.utils import Tags

from cuprep.base.arguments import BOOLEAN, one_of
from cuprep.base.columnwise import COLUMNS, ColumnwiseTransformer
from cuprep.base.misspelt import named
from cuprep.data.sources import Source
from cuprep.data.types import ColumnLike, Columns, Container, TableLike
from cuprep.plan import Plan, ReadNumbers, WriteInPlace
from cuprep.plan.curves import Normalize
from cuprep.plan.fusion import Takes


class _Stateless(ColumnwiseTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    @named
    def transform(self, X: TableLike, copy: bool | None = None) -> Container:
        """Scale each row. This needs no `fit`, and `copy` changes nothing."""
        if self.__sklearn_is_fitted__():
            return super().transform(X)
        return self._detached()._own_method("fit_transform")(X)


class Normalizer(_Stateless):
    """Divide each row by its norm, so that only its direction is left.

    A row of zeros stays as it is. A missing cell is an error, since its row has no norm.
    A sparse matrix stays sparse.

    Parameters
    ----------
    norm : {"l1", "l2", "max"}, default="l2"
        The sum of the row's absolute values, the root of the sum of their squares, or the largest.
    copy : bool, default=True
        Either value gives a new table: the input is never changed.
    columns : list, "numeric" or None, default=None
        The columns that make up a row, by name (by position in an array). The others pass through.

    Examples
    --------
    >>> from cuprep import Normalizer
    >>> Normalizer().transform([[3, 4], [0, 0]]).tolist()
    [[0.6, 0.8], [0.0, 0.0]]
    """

    _reads = "passes"
    _takes_sparse = True
    _cell_work = 60, 60
    _rules: ClassVar = {"norm": one_of("l1", "l2", "max"), "copy": BOOLEAN, "columns": COLUMNS}

    def __init__(
        self,
        norm: Literal["l1", "l2", "max"] = "l2",
        *,
        copy: bool = True,
        columns: Columns = None,
    ) -> None:
        self.norm = norm
        self.copy = copy
        self.columns = columns

    @property
    def _takes(self) -> Takes:
        return "maps"

    @property
    def _fits_in_one_pass(self) -> bool:
        return True

    @named
    def fit(self, X: TableLike, y: ColumnLike | None = None) -> Self:
        """Note the columns, and check the cells. There is nothing to learn."""
        with self._fitting(X, y) as source:
            self._learn(source)
            source.summary(self._positions, for_squares=False)
        return self

    def _fit(self, source: Source) -> None:
        """In `fit_transform`, the plan checks the cells as it reads them."""

    def _plan(self) -> Plan:
        self._check_arguments()
        read = ReadNumbers(self._positions, near=0.0, allow_missing=False)
        return Plan(read, Normalize(self.norm), WriteInPlace(self._positions))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.requires_fit = False, False
        return tags
