"""Forward selection and backward elimination."""

from cuprep.reduction.subsets.scoring import Scored, Scorer
from cuprep_kernels.runtime.progress import Progress


def forward(scorer: Scorer) -> Scored:
    """The best subset on the way up. Where scores are dear, the first step to no gain ends it."""
    least, most = scorer.sizes[0], scorer.sizes[-1]
    path = scorer.growing()
    best = next(path) if least else scorer(())
    with Progress(most) as progress:
        for size in range(len(best.subset) + 1, most + 1):
            step = next(path)
            if size <= least or step.beats(best):
                best = step
            elif not scorer.is_cheap:
                break
            progress.reach(size)
    return best


def backward(scorer: Scorer) -> Scored:
    """The best subset on the way down."""
    least, most = scorer.sizes[0], scorer.sizes[-1]
    path = scorer.shrinking()
    best = step = next(path)
    with Progress(scorer.n_columns - least) as progress:
        while len(step.subset) > least:
            step = next(path)
            if len(step.subset) >= most or step.beats(best):
                best = step
            progress.reach(scorer.n_columns - len(step.subset))
    return best
