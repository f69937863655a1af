"""Scores by cross-validating the caller's estimator on the caller's container."""

from collections.abc import Callable

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv

from cuprep.data import Table, as_table
from cuprep.data.output import columns_at
from cuprep.reduction.subsets.scoring import Scorer, Subset
from cuprep_kernels.runtime.transfer import to_host


class ValidationScorer(Scorer):
    """The cost is the mean score, negated. Every subset meets the same folds."""

    is_cheap = False

    def __init__(
        self,
        table: Table,
        target: Table,
        k: int | None,
        estimator: BaseEstimator,
        cv: object,
        scoring: str | Callable[..., float] | None,
    ) -> None:
        super().__init__(table.n_columns, range(k or 1, (k or table.n_columns) + 1))
        self._table, self._estimator = table, estimator
        self._scoring = check_scoring(estimator, scoring)
        labels = np.asarray(target.native if target.gpu_data is None else to_host(target.gpu_data))
        labels = labels.ravel()
        splitter = check_cv(cv, labels, classifier=is_classifier(estimator))
        self._folds = [
            [(rows, target.take(rows).to_native()) for rows in map(np.asarray, fold)]
            for fold in splitter.split(table.native, labels)
        ]
        if not self._folds:
            raise ValueError("cv gives no folds: a generator of splits serves only one fit")

    def score(self, subset: Subset) -> float:
        return -self(subset).cost

    def _measure(self, subset: Subset) -> float:
        columns, scores = as_table(columns_at(self._table, np.array(subset))), []
        for (train, y_train), (test, y_test) in self._folds:
            model = clone(self._estimator)
            model.fit(columns.take(train).to_native(), y_train)
            scores.append(float(self._scoring(model, columns.take(test).to_native(), y_test)))
        if not np.isfinite(scores).all():
            named = ", ".join(map(self._table.label, subset))
            raise ValueError(f"a fold's score is not finite for {named}: change cv or scoring")
        return -float(np.mean(scores))
