"""What `Pipeline` and `ColumnTransformer` share."""

import inspect

from sklearn.utils.validation import check_is_fitted

from cuprep.base.migrations import State
from cuprep.base.pickles import Versioned
from cuprep.compose.stages import Stage


class Composite(Versioned):
    """An estimator that holds others, and takes its arguments from a class of scikit-learn's."""

    _stages: list[tuple]  # of the last fit, for `explain`

    def explain(self) -> None:
        """Print the stages of the last fit: their steps, where each ran and why, and its passes."""
        check_is_fitted(self, "_stages")
        for k, stage in enumerate(map(Stage._make, self._stages), 1):
            print(f"{k}. {stage}")

    def __setstate__(self, state: State) -> None:
        """Another release of scikit-learn may have more arguments."""
        arguments = inspect.signature(type(self)).parameters.values()
        self.__dict__.update({x.name: x.default for x in arguments if x.default is not x.empty})
        super().__setstate__(state)
