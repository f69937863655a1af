"""The methods that serve a transformer. What they need is imported on use."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from cuprep.data.records import Record

if TYPE_CHECKING:
    from cuprep.serving.rows import Prepared

_CONVERTERS = "cuprep.serving.converters"

# Apart from the estimators, so that no pickle, copy or clone has it.
_prepared: "WeakKeyDictionary[object, Prepared]" = WeakKeyDictionary()


class Converts:
    """skl2onnx asks a step for these three, so it needs no registration."""

    def onnx_parser(self) -> Callable:
        return import_module(_CONVERTERS).declare_result

    def onnx_shape_calculator(self) -> Callable:
        return import_module(_CONVERTERS).shape_result

    def onnx_converter(self) -> Callable:
        return import_module(_CONVERTERS).convert


class Serves(Converts):
    """Gives a transformer `transform_one`."""

    def transform_one(self, row: Record) -> np.ndarray:
        """Transform one row, in microseconds. Many threads may call it at once.

        Parameters
        ----------
        row : dict or sequence
            Cells by column, or one for each fitted column in order. A column that a dict lacks is
            missing, and a key that `fit` never saw is ignored.

        Returns
        -------
        ndarray of shape (n_features_out,)
            That row of `transform`, up to rounding: dense float64, or objects if it holds text.
        """
        prepared = _prepared.get(self)
        if prepared is None or not prepared.watch.holds(self):
            from cuprep.serving.rows import Prepared

            prepared = _prepared[self] = Prepared(self)
        return prepared.transform(self, row)
