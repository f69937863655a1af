"""Keeping the columns that a forest finds of use."""

from typing import ClassVar, Literal

import numpy as np

from cuprep.base.arguments import SEED, Rule, Seed, integer, one_of, stream_keys
from cuprep.data.sources import Source
from cuprep.data.types import Columns
from cuprep.reduction.forest import ForestData, importances
from cuprep.reduction.forest_sample import draw_sample
from cuprep.reduction.ranked_selector import HOW_MANY, RankedSelector
from cuprep_kernels.runtime.memory import require_room

_FIRST_COPIES = 32  # at least
_LAST_COPIES = 4
_LEVEL = 0.05
_ERRORS = 3  # standard errors among the trees


class ForestSelector(RankedSelector):
    """Rank columns by a forest of extremely randomised trees, and prune the weakest in rounds.

    The forest sees interactions. Its importances come from held-out rows, so they do not favour
    columns with many values. Columns may be of any type and have missing cells. An identifier is
    kept only if being missing in it tells much. `y` holds classes or numbers, and rows with none
    are skipped.

    Parameters
    ----------
    k : int or "all", optional
        Keep this many. By default, keep those that clearly beat shuffled copies of the columns.
    n_estimators : int, default=100
        The trees in each round.
    task : "auto", "classification" or "regression", default="auto"
        "auto" takes `y` for a quantity if it has fractions or over 20 different numbers.
    categorical : name or list of names, optional
        Numeric columns to treat as categories, such as codes.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    scores_ : ndarray
        Each column's importance in the last round that it reached. Noise has about 0.
    ranking_ : ndarray
        Each column's place, from 1 for the best.

    Examples
    --------
    >>> import numpy as np
    >>> from cuprep import ForestSelector
    >>> X = np.random.default_rng(0).normal(size=(500, 6))
    >>> y = X[:, 1] * X[:, 4] > 0
    >>> ForestSelector(random_state=0).fit(X, y).get_support(indices=True).tolist()
    [1, 4]
    """

    _cell_work, _is_host_bound = (500_000, 40), True
    _rules: ClassVar[dict[str, Rule]] = {
        "k": HOW_MANY,
        "n_estimators": integer(1),
        "task": one_of("auto", "classification", "regression"),
        "random_state": SEED,
    }

    def __init__(
        self,
        k: int | Literal["all"] | None = None,
        *,
        n_estimators: int = 100,
        task: Literal["auto", "classification", "regression"] = "auto",
        categorical: Columns = None,
        random_state: Seed = None,
    ) -> None:
        self.k = k
        self.n_estimators = n_estimators
        self.task = task
        self.categorical = categorical
        self.random_state = random_state

    def _fit(self, source: Source) -> None:
        table, target = source.table, self._target_of(source)
        require_room("coding the table", 4 * table.n_rows * table.n_columns)
        rng = np.random.default_rng(stream_keys(self.random_state, 1))
        sample, is_identifier = draw_sample(table, target, self.task, self.categorical, rng)
        usable = np.flatnonzero(np.ptp(sample.cells, axis=0))
        scores, rounds = np.zeros((2, table.n_columns))
        passed = np.zeros(table.n_columns, bool)
        if len(usable):
            found = self._contest(sample.narrowed(usable), rng)
            scores[usable], rounds[usable], passed[usable] = found
        order = np.lexsort((-scores, -rounds, ~passed))
        self._keep_best(table, order, passed | (self.k is not None), is_identifier)
        self.scores_ = scores

    def _contest(self, sample: ForestData, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Each column's importance, the rounds that it reached, and whether it beat the copies.

        A round drops the weaker half of the copies, and the columns below those that stay. So
        the copies in the last round have been as lucky as any noise that is still there.
        """
        n_rows, width = sample.cells.shape
        sample = _with_copies(sample, rng)
        playing = np.arange(len(sample.n_levels))
        scores, rounds = np.zeros((2, len(playing)))
        passed = np.zeros(len(playing), bool)
        while True:
            by_tree = importances(sample.narrowed(playing), self.n_estimators, rng)
            scores[playing] = found = by_tree.mean(axis=0)
            rounds[playing] += 1
            copies = playing[playing >= width]
            copies = copies[np.argsort(-scores[copies], kind="stable")]
            passed[:] = False
            passed[playing] = found > _bars(by_tree, scores[copies[:2]], n_rows, width)
            rivals = copies[: max(len(copies) // 2, _LAST_COPIES)]
            columns = playing[(playing < width) & (found >= scores[rivals[-1]])]
            if len(copies) == _LAST_COPIES or passed[columns].all():
                return scores[:width], rounds[:width], passed[:width]
            playing = np.union1d(columns, rivals)


def _bars(by_tree: np.ndarray, best_copies: np.ndarray, n_rows: int, width: int) -> np.ndarray:
    """The importance that each column must exceed.

    A few copies can all be unlucky, so there is a floor too: what chance explains of the rest of
    the variance has a tail like the exponential's, on a scale of one row's share.
    """
    floor = max(1 - by_tree.mean(axis=0).sum(), 0) * np.log(width / _LEVEL) / n_rows
    errors = by_tree.std(axis=0) / np.sqrt(len(by_tree))
    return np.maximum(_ERRORS * errors, max(best_copies.clip(0).sum(), floor))


def _with_copies(sample: ForestData, rng: np.random.Generator) -> ForestData:
    """The columns, and after them at least one shuffled copy of each."""
    n_rows, width = sample.cells.shape
    sources = np.arange(width + max(width, _FIRST_COPIES)) % width
    require_room("the forest's sample", 4 * n_rows * len(sources), copies=2)
    sample = sample.narrowed(sources)
    for j in range(width, len(sources)):
        sample.cells[:, j] = rng.permutation(sample.cells[:, j].copy())
    return sample
