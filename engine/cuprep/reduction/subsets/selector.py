"""Keeping the columns that predict a target best together."""

from collections.abc import Callable
from typing import ClassVar, Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from cuprep.base.arguments import NONE, SEED, Rule, Seed, integer, one_of, stream_keys
from cuprep.base.selector import Selector
from cuprep.data import Table
from cuprep.data.sources import Source
from cuprep.data.targets import as_target
from cuprep.data.types import Container
from cuprep.reduction.subsets.annealing import annealing
from cuprep.reduction.subsets.genetic import genetic
from cuprep.reduction.subsets.greedy import backward, forward
from cuprep.reduction.subsets.products import products_of
from cuprep.reduction.subsets.scoring import Scored, Scorer
from cuprep.reduction.subsets.trials import explore
from cuprep.reduction.subsets.wilks import WilksScorer

_GREEDY = {"forward": forward, "backward": backward}
_RANDOM = {"annealing": annealing, "genetic": genetic}
_CHEAP_TRIALS, _DEAR_TRIALS = 4000, 200


class SubsetSelector(Selector):
    """Search for the subset of columns that predicts `y` best.

    Without an estimator, subsets are scored from scatter matrices, so the search never returns
    to the rows: by R² for a numeric target, and by Wilks' lambda for classes.

    Parameters
    ----------
    k : int, optional
        How many columns to keep. By default an extended BIC decides, and may keep none.
        With an estimator, the best cross-validated score decides.
    search : {"forward", "backward", "annealing", "genetic"}, default="forward"
        The last two start from the greedy result, and never end with a worse one.
    estimator : estimator, optional
        Scores subsets by cross-validation, and gets the columns in the container they came in.
    random_state : int, RandomState or Generator, optional
        For annealing and genetic search. The greedy searches draw nothing.
    cv, scoring : optional
        With an estimator only, and as in `sklearn.model_selection.cross_val_score`.
    target : {"auto", "numeric", "classes"}, default="auto"
        Without an estimator only: what `y` holds. "auto" takes text, and up to ten different
        whole numbers, for classes. It warns if more whole numbers could be either.
    n_trials : int, optional
        About how many new subsets annealing or genetic search scores: 4,000 by default, or 200
        with an estimator. If there are no more subsets than that, all are scored.

    Attributes
    ----------
    score_ : float
        The kept columns' R², their Wilks' lambda (less is better), or their mean score.
    criterion_ : {"r2", "wilks", "cv"}
        Which of those it is.
    n_subsets_scored_ : int

    Examples
    --------
    >>> from cuprep import SubsetSelector
    >>> X = [[i % 3, i % 5, i % 7] for i in range(50)]
    >>> selector = SubsetSelector().fit(X, [a + c / 2 for a, _, c in X])
    >>> selector.get_support().tolist(), round(selector.score_, 6)
    ([True, False, True], 1.0)
    """

    _cell_work, _reads_on_card = (140, 40), False
    _uses_target = True
    _rules: ClassVar[dict[str, Rule]] = {
        "k": NONE | integer(1),
        "search": one_of(*_GREEDY, *_RANDOM),
        "estimator": NONE | Rule(lambda v: hasattr(v, "fit"), "an estimator"),
        "random_state": SEED,
        "scoring": NONE | Rule(lambda v: isinstance(v, str) or callable(v), "a name or a callable"),
        "target": one_of("auto", "numeric", "classes"),
        "n_trials": NONE | integer(1),
    }

    def __init__(
        self,
        k: int | None = None,
        search: Literal["forward", "backward", "annealing", "genetic"] = "forward",
        estimator: BaseEstimator | None = None,
        random_state: Seed = None,
        *,
        cv: object = None,
        scoring: str | Callable[..., float] | None = None,
        target: Literal["auto", "numeric", "classes"] = "auto",
        n_trials: int | None = None,
    ) -> None:
        self.k = k
        self.search = search
        self.estimator = estimator
        self.random_state = random_state
        self.cv = cv
        self.scoring = scoring
        self.target = target
        self.n_trials = n_trials

    def _fit(self, source: Source) -> None:
        table = source.table
        scorer, self.criterion_ = self._scorer(table, as_target(source.y, table, self))
        subset = self._best(scorer).subset
        self._support = np.isin(np.arange(table.n_columns), subset)
        self.score_, self.n_subsets_scored_ = scorer.score(subset), scorer.n_scored

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if self.estimator is None and not (self.cv is None and self.scoring is None):
            raise ValueError("cv and scoring are for an estimator: pass one, or leave them out")
        if self.estimator is not None and self.target != "auto":
            raise ValueError("target is not for an estimator, which reads y in its own way")
        if self.n_trials is not None and self.search in _GREEDY:
            raise ValueError(f"n_trials is for annealing and genetic search, not {self.search}")

    def _scorer(self, table: Table, target: Table) -> tuple[Scorer, str]:
        table.require_rows(2, "SubsetSelector")
        k = None if self.k is None else int(self.k)
        if k and k > table.n_columns:
            raise ValueError(
                f"k={k} is more than the table's columns (n_features={table.n_columns})"
            )
        if self.estimator is None:
            products = products_of(table, target, self.target)
            return WilksScorer(products, k), "r2" if products.is_numeric else "wilks"
        # Imported here, since scikit-learn's metrics are slow to load.
        from cuprep.reduction.subsets.validation import ValidationScorer

        return ValidationScorer(table, target, k, self.estimator, self.cv, self.scoring), "cv"

    def _best(self, scorer: Scorer) -> Scored:
        if self.search in _GREEDY:
            return _GREEDY[self.search](scorer)
        count = int(self.n_trials or (_CHEAP_TRIALS if scorer.is_cheap else _DEAR_TRIALS))
        return explore(_RANDOM[self.search], scorer, count, *stream_keys(self.random_state, 1))

    def __sklearn_tags__(self) -> Container:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        if self.estimator is not None:
            tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        return tags
