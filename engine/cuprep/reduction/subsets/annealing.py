"""Simulated annealing, in rounds that each cool from hot to cold."""

from cuprep.reduction.subsets.scoring import TIE, Scored
from cuprep.reduction.subsets.trials import Trials

_ROUNDS = 10
_HOT, _COLD = 0.2, 0.005  # as shares of the round's mean rise in cost, so any scale will do


def annealing(trials: Trials) -> None:
    """The first round and the last start from the best subset so far, and the others anywhere."""
    winner = _cool(trials, trials.best, 0)
    for turn in range(1, _ROUNDS - 1):
        if trials.spent * _ROUNDS < turn + 1:
            trials.bar(winner.subset)
            winner = _cool(trials, trials.visit(trials.fresh()), turn)
            trials.polish(winner)
    trials.lift_bars()
    _cool(trials, trials.best, _ROUNDS - 1)


def _cool(trials: Trials, current: Scored, turn: int) -> Scored:
    winner, total_rise, n_rises = current, 0.0, 0
    while (done := trials.spent * _ROUNDS - turn) < 1:
        proposed = trials.visit(trials.neighbour(current.subset))
        luck = trials.random.expovariate(1)
        if (rise := proposed.cost - current.cost) > TIE:
            total_rise, n_rises = total_rise + rise, n_rises + 1
            temperature = total_rise / n_rises * _HOT * (_COLD / _HOT) ** done
            if rise > temperature * luck:
                continue
        current = proposed
        winner = current if current.beats(winner) else winner
    return winner
