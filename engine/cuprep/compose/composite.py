"""What `Pipeline` and `ColumnTransformer` share."""

import copy
import inspect
from collections.abc import Callable
from typing import Self

import sklearn
from sklearn.utils.validation import check_is_fitted

from cuprep.base.migrations import State
from cuprep.base.outputs import chosen_library
from cuprep.base.pickles import Versioned
from cuprep.compose.stages import Stage
from cuprep.compose.tasks import Step
from cuprep.data import Table, is_scanned
from cuprep.data.sources.opening import as_scan, split_target, without_column
from cuprep.data.sources.results import delivered
from cuprep.data.sources.scan import MappedScan
from cuprep.data.types import Container, Positions, TableLike
from cuprep.serving.methods import Serves


class Composite(Serves, Versioned):
    """An estimator that holds others, and takes its arguments from a class of scikit-learn's."""

    _stages: list[tuple]  # of the last fit, for `explain`
    _target_name: str | None = None  # of the column that `fit` took as y

    def explain(self) -> None:
        """Print the stages of the last fit: their steps, where each ran and why, and its passes."""
        check_is_fitted(self, "_stages")
        for k, stage in enumerate(map(Stage._make, self._stages), 1):
            print(f"{k}. {stage}")

    def _columns_needed(self, table: Table) -> Positions:
        """Return the columns on whose cells the result depends."""
        raise NotImplementedError

    def _chosen_library(self) -> str | None:
        return chosen_library(self)

    def _take_target(self, X: Container, y: Container) -> tuple[Container, Container]:
        """Return X and y apart for a fit, and a scan as one that each step can read again."""
        if isinstance(y, str) or self._target_name:
            self._target_name = y if isinstance(y, str) else None
        return split_target(as_scan(X).for_passes() if is_scanned(X) else X, y)

    def _by_batch(
        self, X: TableLike, method: Callable[[Self, Container], Container], is_forward: bool
    ) -> Container:
        """Return a method's lazy result for a scan. Each batch goes through all steps at once."""
        scan = without_column(as_scan(X), self._target_name)
        reads = self._columns_needed(scan.schema) if is_forward else None
        result = MappedScan(scan, self._frozen(method), reads)
        return delivered(X, result, not self._chosen_library())

    def _frozen(
        self, method: Callable[[Self, Container], Container]
    ) -> Callable[[Container], Container]:
        """Return a method that any thread may call, and that a later fit does not change."""
        job, settings = self._detached(), sklearn.get_config()

        def on_rows(batch: Container) -> Container:
            with sklearn.config_context(**settings):
                return method(job, batch)

        return on_rows

    def __setstate__(self, state: State) -> None:
        """Another release of scikit-learn may have more arguments."""
        arguments = inspect.signature(type(self)).parameters.values()
        self.__dict__.update({x.name: x.default for x in arguments if x.default is not x.empty})
        super().__setstate__(state)


def detached(step: Step) -> Step:
    return step._detached() if isinstance(step, Versioned) else copy.copy(step)
