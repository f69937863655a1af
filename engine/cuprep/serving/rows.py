"""The executor for one row."""

from collections.abc import Callable
from operator import itemgetter

import numpy as np

from cuprep.data import cells
from cuprep.data.foreign import on_host
from cuprep.data.records import Record, as_row, plain, result_array
from cuprep.serving.expressions import cell
from cuprep.serving.python_code import Program, program
from cuprep.serving.records import Fitted, Heading, is_floats
from cuprep.serving.steps import lowered
from cuprep.serving.watch import Watch

_WIDEST = 1000  # floats in an array, beyond which the ops repay the fixed cost of a batch


class Prepared:
    """What `transform_one` keeps for one fit. It does not keep the estimator itself alive."""

    def __init__(self, fitted: Fitted) -> None:
        self.watch, self._heading = Watch(fitted), Heading.of(fitted)
        self._programs: dict[bool, Program | None] = {}
        self._function: Callable[..., np.ndarray] | None = None
        if self._heading and (usual := self._program(fitted, self._heading, False)):
            keys = [self._heading.keys[j] for j in usual.columns]
            self._cells = itemgetter(*keys) if keys[1:] else lambda row: [row[x] for x in keys]
            self._function = usual.function if keys else None
            self.watch.lock_the_rest()

    def _program(self, fitted: Fitted, heading: Heading, in_float32: bool) -> Program | None:
        if in_float32 not in self._programs:
            columns = [cell(j, key, in_float32) for j, key in enumerate(heading.keys)]
            try:
                self._programs[in_float32] = program(lowered(fitted, columns))
            except ValueError:  # a batch has the answer, or the error
                self._programs[in_float32] = None
        return self._programs[in_float32]

    def transform(self, fitted: Fitted, row: Record) -> np.ndarray:
        heading = self._heading
        try:
            if self._function and type(row) is dict:
                try:
                    return self._function(*self._cells(row))
                except KeyError:  # a cell is missing, or its key is misspelt
                    pass
            if heading and (heading.has_names or not is_floats(row) or len(row) <= _WIDEST):
                in_float32 = is_floats(row) and row.dtype == np.float32
                if found := self._program(fitted, heading, in_float32):
                    return found.function(*map(heading.cells_of(row).__getitem__, found.columns))
        except (ValueError, TypeError, ArithmeticError):
            pass  # a batch has the answer, or the error that names the column
        result = on_host(fitted.transform(heading.table([row]) if heading else [row]))
        result = result.toarray() if cells.is_sparse(result) else result_array(result)
        own = np.asarray(result)[0]
        return own.astype(np.float64) if is_floats(own) else as_row(list(map(plain, own)))
