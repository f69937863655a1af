"""What the random searches share: a budget of new subsets, the best so far, and the moves."""

import random
from collections.abc import Callable
from itertools import accumulate, combinations
from math import comb

import numpy as np

from cuprep.reduction.subsets.greedy import backward, forward
from cuprep.reduction.subsets.scoring import TIE, Scored, Scorer, Subset, first_least, toggled
from cuprep_kernels.runtime.progress import Progress

_VISITS_A_TRIAL = 5  # ends a search that keeps meeting subsets that it knows
_LEADERS = 16  # a column that ranks this far behind the best is proposed half as often
_SWAPS = 40  # the columns, strongest first, that polishing tries
_GROUP_SIZES = (1, 1, 1, 1, 2, 2, 2, 3, 4)
_SHARE_OF_STRANGERS = 0.2  # among the later members of a group
_SHARE_OF_SLIDES = 0.5  # among the moves
_SLIDE_SIZES = (1, 2, 2, 3)
_SHARE_OF_WIDENING = 0.5  # of the budget
_EXTRAS = range(2, 8)  # the columns that widening adds
_PATIENCE = 8  # widenings to no gain, before a fresh start


class Trials:
    def __init__(self, scorer: Scorer, start: Scored, count: int, key: int) -> None:
        self.scorer, self.best, self.random = scorer, start, random.Random(key)
        self.progress = Progress(count)
        self._count, self._scored_before, self._visits = count, scorer.n_scored, 0
        alone = np.array([scorer((j,)).cost for j in range(scorer.n_columns)])
        self._ranks = (alone / TIE).round().argsort(kind="stable").argsort()
        self._weights = 1 / (self._ranks + _LEADERS)
        self._is_open = np.ones(scorer.n_columns, bool)

    @property
    def spent(self) -> float:
        """The share of the budget that is gone."""
        n_new = self.scorer.n_scored - self._scored_before
        return max(n_new, self._visits / _VISITS_A_TRIAL) / self._count

    def visit(self, subset: Subset) -> Scored:
        scored = self.scorer(subset)
        if scored.beats(self.best):
            self.best = scored
        self._visits += 1
        self.progress.reach(int(self.spent * self._count))
        return scored

    def polish(self, scored: Scored) -> None:
        """Swap the least useful column for the best other, barred or not, while that gains."""
        while len(scored.subset) > 1 and self.spent < 1:
            smaller = [self.scorer(toggled(scored.subset, j)) for j in scored.subset]
            rest, before = smaller[first_least(np.array([s.cost for s in smaller]))].subset, scored
            for j in self._ranks.argsort()[:_SWAPS].tolist():
                if j not in rest and self.spent < 1:
                    swapped = self.visit(toggled(rest, j))
                    scored = swapped if swapped.beats(scored) else scored
            if scored is before:
                return

    def bar(self, winner: Subset) -> None:
        """Stop proposing the half of a round's winner that is stronger alone.

        Columns that each come close to the target draw every round to the same place, and
        hide those that are better together.
        """
        strongest = sorted(winner, key=self._ranks.__getitem__)[: (len(winner) + 1) // 2]
        self._is_open[strongest] = False
        if self._is_open.sum() < max(2 * len(self.best.subset), *_GROUP_SIZES):
            self.lift_bars()

    def lift_bars(self) -> None:
        self._is_open[:] = True

    def fresh(self) -> Subset:
        """Any subset as large as the best."""
        columns = np.flatnonzero(self._is_open).tolist()
        return tuple(sorted(self.random.sample(columns, min(len(self.best.subset), len(columns)))))

    def neighbour(self, subset: Subset) -> Subset:
        """A group of columns comes in, and as many go. If the size is free, it may change."""
        sizes, draw = self.scorer.sizes, self.random
        size = len(subset)
        if subset and self.scorer.is_cheap and draw.random() < _SHARE_OF_SLIDES:
            return self._slid(subset)
        if len(sizes) > 1:
            size = min(max(size + draw.choice((-1, 0, 0, 1, 2)), sizes[0]), sizes[-1])
        if size < len(subset):
            return toggled(subset, draw.choice(subset))
        group = self._group(min(max(draw.choice(_GROUP_SIZES), size - len(subset)), size))
        others = [j for j in subset if j not in group]
        return tuple(sorted(group + draw.sample(others, min(size - len(group), len(others)))))

    def _group(self, size: int) -> list[int]:
        """Columns that may be useless alone, but cancel each other's noise."""
        draw, group = self.random, list[int]()
        while len(group) < size:
            is_partner = group and draw.random() >= _SHARE_OF_STRANGERS
            weights = self.scorer.affinities(draw.choice(group)) if is_partner else self._weights
            group.append(self._drawn(weights, group))
        return group

    def _slid(self, subset: Subset) -> Subset:
        """Some columns give way to their near copies, which keeps the balance among them."""
        draw, columns = self.random, list(subset)
        if self._is_open.sum() > len(subset):
            for i in draw.sample(range(len(subset)), min(draw.choice(_SLIDE_SIZES), len(subset))):
                columns[i] = self._drawn(self.scorer.affinities(columns[i]) ** 4, columns)
        return tuple(sorted(columns))

    def _drawn(self, weights: np.ndarray, taken: list[int]) -> int:
        weights = weights * self._is_open
        weights[taken] = 0
        totals = weights.cumsum()
        return int(totals.searchsorted(self.random.random() * totals[-1], "right"))


def _widen(trials: Trials) -> None:
    """Add random columns and drop as many of the worst, again and again.

    The extra columns cancel the noise that all share, so those with the signal stand out.
    """
    scorer, draw, current, n_stale = trials.scorer, trials.random, trials.best, 0
    while trials.spent < 1:
        if n_stale == _PATIENCE:
            current, n_stale = trials.visit(trials.fresh()), 0
        others = sorted(set(range(scorer.n_columns)) - set(current.subset))
        extra = draw.sample(others, min(draw.choice(_EXTRAS), len(others)))
        subset = tuple(sorted([*current.subset, *extra]))
        while len(subset) > len(current.subset):
            if trials.spent >= 1:
                return
            subset = scorer.best_step(subset, list(subset[::-1])).subset
        pruned = trials.visit(subset)
        current, n_stale = (pruned, 0) if pruned.beats(current) else (current, n_stale + 1)


def explore(search: Callable[[Trials], None], scorer: Scorer, count: int, key: int) -> Scored:
    """Improve on greedy search with `count` more subsets, or try all if that is enough for it."""
    if _are_few(scorer, count):
        columns = range(scorer.n_columns)
        subsets = [each for size in scorer.sizes for each in combinations(columns, size)]
        return _best_of(scorer, subsets)
    start = forward(scorer)
    if scorer.is_cheap:
        start = other if (other := backward(scorer)).beats(start) else start
        if share := int(count * _SHARE_OF_WIDENING):
            before = scorer.n_scored
            start = _improved(_widen, scorer, start, share, key)
            count = max(count - (scorer.n_scored - before), 1)
    return _improved(search, scorer, start, count, key)


def _improved(
    search: Callable[[Trials], None], scorer: Scorer, start: Scored, count: int, key: int
) -> Scored:
    trials = Trials(scorer, start, count, key)
    with trials.progress:
        search(trials)
    return trials.best


def _best_of(scorer: Scorer, subsets: list[Subset]) -> Scored:
    best = scorer(subsets[0])
    with Progress(len(subsets)) as progress:
        for done, scored in enumerate(map(scorer, subsets), 1):
            best = scored if scored.beats(best) else best
            progress.reach(done)
    return best


def _are_few(scorer: Scorer, count: int) -> bool:
    totals = accumulate(comb(scorer.n_columns, size) for size in scorer.sizes)
    return all(total <= count for total in totals)
