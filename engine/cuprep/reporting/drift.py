"""`drift`: which columns of a table have moved away from a reference."""

import numpy as np

from cuprep.base.arguments import number
from cuprep.data import giving_cudf
from cuprep.data.cells import objects
from cuprep.data.types import Container, TableLike
from cuprep.reporting.drifting.comparisons import ALPHA, THRESHOLD, compare


@giving_cudf
def drift(
    reference: TableLike,
    current: TableLike,
    *,
    threshold: float = THRESHOLD,
    alpha: float = ALPHA,
) -> Container:
    """Find the columns of a table that have moved away from those of a reference.

    A column has drifted if its distribution, its share of missing cells or its share of unseen
    values has changed by more than chance explains, and by enough to matter. Identifiers and free
    text are judged by their missing cells alone, and dates that only grow later have not drifted.

    Parameters
    ----------
    reference, current : tables of any columns
        Such as the training rows and the latest ones, in memory or not, and of any two libraries.
        Columns are matched by name, or by position if either is an array. `current` is read once,
        so it may be a stream.
    threshold : float, default=0.1
        The least `psi` at which a distribution has drifted.
    alpha : float, default=0.001
        The significance level of each test.

    Returns
    -------
    frame or dict of arrays
        In the library of `reference`, with a row for each of its columns and then for each new one:
        `column`, `kind`, `psi`, `statistic`, `p_value`, `missing_reference`, `missing_current`,
        `unseen`, `drifted` and `cause`. The test is Kolmogorov and Smirnov's for numbers and dates,
        and chi-square for categories. The cause is "absent", "new", "type", "missing", "unseen" or
        "distribution", and is empty for a column that has not drifted.

    Examples
    --------
    >>> from cuprep import drift
    >>> metres = [[1.5 + i / 100, i % 3] for i in range(40)]
    >>> feet = [[3.28 * height, group] for height, group in metres]
    >>> drift(metres, feet)["drifted"].tolist()
    [True, False]
    """
    number(lambda x: x >= 0, "of at least 0").check("threshold", threshold)
    number(lambda x: 0 < x < 1, "between 0 and 1").check("alpha", alpha)
    found, head = compare(reference, current, threshold, alpha)
    psi, statistic, p_value, unseen, cause = map(
        np.array, zip(*(x.shift for x in found), strict=True)
    )
    before, after = np.array([each.missing for each in found]).T
    labels = [each.label for each in found]
    return head.to_frame(
        {
            "column": np.array(labels) if head.names is None else objects(labels),
            "kind": np.array([each.gauge.kind for each in found]),
            "psi": psi,
            "statistic": statistic,
            "p_value": p_value,
            "missing_reference": before,
            "missing_current": after,
            "unseen": unseen,
            "drifted": cause != "",
            "cause": cause,
        }
    )
