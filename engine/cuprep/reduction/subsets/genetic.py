"""Genetic search, in which a population that has stopped improving gives way to a new one."""

from cuprep.reduction.subsets.scoring import TIE, Scored, Subset
from cuprep.reduction.subsets.trials import Trials

_EXPLORATION = 0.85  # the share of the trials after which the search returns to its best
_POPULATION = 10
_PATIENCE = 16  # generations
_MUTATION_RATE = 0.6
_REDRAWS = 3  # of a child that has been scored before


def genetic(trials: Trials) -> None:
    """The first population grows from the greedy result, and the last from all the winners."""
    winners = [_evolve(trials, [trials.best], _EXPLORATION)]
    while trials.spent < _EXPLORATION:
        trials.bar(winners[-1].subset)
        winners.append(_evolve(trials, [trials.visit(trials.fresh())], _EXPLORATION))
    trials.lift_bars()
    while trials.spent < 1:
        winners.append(_evolve(trials, _fittest(winners), 1))


def _evolve(trials: Trials, founders: list[Scored], until: float) -> Scored:
    while len(founders) < _POPULATION and trials.spent < until:
        founders.append(trials.visit(trials.fresh()))
    population, n_stale = _fittest(founders), 0
    while n_stale < _PATIENCE and trials.spent < until:
        leader, children = population[0], list[Scored]()
        while len(children) < _POPULATION and trials.spent < until:
            children.append(trials.visit(_child(trials, population)))
        population = _fittest(population + children)
        n_stale = 0 if population[0].beats(leader) else n_stale + 1
    trials.polish(population[0])
    return population[0]


def _fittest(members: list[Scored]) -> list[Scored]:
    """The best first, and each once."""
    distinct = {member.subset: member for member in members}.values()
    return sorted(distinct, key=lambda m: (round(m.cost / TIE), m.subset))[:_POPULATION]


def _child(trials: Trials, population: list[Scored]) -> Subset:
    """It has the columns that its parents share, and some of their others."""
    draw, places = trials.random, range(len(population))
    mother, father = (set(population[min(draw.choices(places, k=2))].subset) for _ in range(2))
    shared = mother & father
    inherited = draw.sample(sorted(mother ^ father), len(mother) - len(shared))
    child = crossed = tuple(sorted([*shared, *inherited]))
    if draw.random() < _MUTATION_RATE:
        child = trials.neighbour(crossed)
    for _ in range(_REDRAWS):
        if not trials.scorer.knows(child):
            break
        child = trials.neighbour(crossed)
    return child
