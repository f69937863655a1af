import numpy as np
from scipy import stats

import cuprep
from bench.harness.arrays import as_array
from bench.harness.contenders import Work
from bench.harness.subjects import Subject


def with_scipy(reference, current):
    """The test and the PSI of each column, which is taken to hold numbers."""
    found = []
    for a, b in zip(as_array(reference).T, as_array(current).T, strict=True):
        edges = [-np.inf, *np.unique(np.quantile(a, np.arange(1, 10) / 10)), np.inf]
        p, q = (np.maximum(np.histogram(x, edges)[0], 0.5) / len(x) for x in (a, b))
        found.append([*stats.ks_2samp(a, b), (q - p) @ np.log(q / p)])
    return found


def distance_reference(reference, current):
    """Columns of a few whole numbers get another test, and are not checked."""
    expected = np.array(with_scipy(reference, current))[:, 0]

    def error(found):
        errors = np.abs(np.asarray(found["statistic"]) - expected)
        return errors[np.asarray(found["kind"]) == "number"].max(initial=0)

    return error


DRIFT = Work(
    "drift",
    lambda reference, current: cuprep.drift(reference, current),
    distance_reference,
    peers={"SciPy": with_scipy},
    tolerance=0.003,
)

SUBJECTS = [Subject(DRIFT.name, DRIFT, lambda X: (X[::2].copy(), X[1::2].copy()))]
