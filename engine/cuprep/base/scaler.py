"""What all scalers share: everything but how they find a centre and a scale."""

from typing import ClassVar

import numpy as np

from cuprep.accumulators.centres import own_residue
from cuprep.base.arguments import Rule
from cuprep.base.attributes import fitted_array
from cuprep.base.columnwise import COLUMNS, ColumnwiseTransformer
from cuprep.base.estimator import row_wise
from cuprep.data.types import Columns, Container, TableLike
from cuprep.plan import Plan, ReadNumbers, WriteInPlace
from cuprep.plan.fusion import Takes
from cuprep.plan.numbers import Affine


class Scaler(ColumnwiseTransformer):
    """A subclass assigns its attributes in `_fit`, and reads them back in `_affine`."""

    _rules: ClassVar[dict[str, Rule]] = {"columns": COLUMNS}
    _reads = "passes"

    def __init__(self, *, columns: Columns = None) -> None:
        self.columns = columns

    @property
    def _takes(self) -> Takes:
        return "fills"

    def _affine(self) -> Affine:
        raise NotImplementedError

    def _attribute(self, name: str) -> np.ndarray:
        """Return a fitted attribute, which must have an entry for each scaled column."""
        return fitted_array(self, name, len(self._chosen))

    def _centred(self, scale: np.ndarray | float, name: str, residue: np.ndarray) -> Affine:
        """Return the map about a centre attribute. The residue counts until that is edited."""
        centre = self._attribute(name)
        return Affine(scale, centre, own_residue(centre, residue))

    def _plan(self) -> Plan:
        affine, columns = self._affine(), self._positions
        return Plan(ReadNumbers(columns, near=affine.centre), affine, WriteInPlace(columns))

    @row_wise
    def inverse_transform(self, X: TableLike) -> Container:
        """Undo `transform`."""
        with self._reading(X, expects_names=False) as source:
            values = self._affine().undo(source.numbers(self._positions))
            return source.table.replace_columns(self._positions, values)
