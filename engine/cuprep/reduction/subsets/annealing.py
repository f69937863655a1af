"""Simulated annealing, in rounds that each cool from hot to cold."""

from cuprep.reduction.subsets.scoring import TIE
from cuprep.reduction.subsets.trials import Trials

_ROUNDS = 6
_HOT, _COLD = 0.5, 0.01  # as shares of the round's mean rise in cost, so any scale will do


def annealing(trials: Trials) -> None:
    """Rounds start by turns from anywhere and from the best subset so far."""
    for turn in range(_ROUNDS):
        if trials.spent >= 1:
            return
        current = trials.best if turn % 2 else trials.visit(trials.fresh())
        total_rise, n_rises = 0.0, 0
        while (done := trials.spent * _ROUNDS - turn) < 1:
            proposed = trials.visit(trials.neighbour(current.subset))
            luck = trials.random.expovariate(1)
            if (rise := proposed.cost - current.cost) > TIE:
                total_rise, n_rises = total_rise + rise, n_rises + 1
                temperature = total_rise / n_rises * _HOT * (_COLD / _HOT) ** done
                if rise > temperature * luck:
                    continue
            current = proposed
