import numpy as np

import cuprep
from bench.harness import limits
from bench.harness.arguments import with_gaps
from bench.harness.arrays import as_array
from bench.harness.contenders import Work
from bench.harness.peers import as_pandas, in_polars
from bench.harness.subjects import Subject


def line_reference(X):
    """The error is that of the first column, between its first value and its last."""
    known = np.flatnonzero(~np.isnan(X[:, 0]))
    rows = np.arange(known[0], known[-1])
    expected = np.interp(rows, known, X[known, 0])
    return lambda found: np.abs(as_array(found)[rows, 0] - expected).max() / np.abs(expected).max()


LINEAR = Work(
    "SequenceImputer",
    lambda X: cuprep.SequenceImputer().fit_transform(X),
    line_reference,
    {
        "pandas": lambda X: as_pandas(X).interpolate(limit_area="inside"),
        "polars": in_polars(lambda X: X.interpolate()),
    },
    limits.copy,
)

SUBJECTS = [Subject(LINEAR.name, LINEAR, with_gaps)]
