"""How uneven the classes are, and scores that a large class cannot carry alone."""

from collections.abc import Collection, Hashable

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from cuprep.balancing.outcomes import Outcomes, class_outcomes, indicator_counts, paired
from cuprep.base.arguments import NONE, number, one_of
from cuprep.data import as_column, giving_cudf
from cuprep.data.identifiers import code_counts
from cuprep.data.nominal import coded
from cuprep.data.targets import require_comparable
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep.messages import warn

_BETA = number(lambda v: v >= 0, "of at least 0")
_AVERAGE = one_of("binary", "micro", "macro", "weighted", "samples") | NONE
_ZERO_DIVISION = one_of("warn") | number(lambda v: v in (0, 1) or v != v, "among 0, 1 and NaN")


@giving_cudf
def class_balance(y: ColumnLike) -> Container:
    """Count the rows of each class.

    Parameters
    ----------
    y : column
        Labels of any type.

    Returns
    -------
    A table of `label, count, share` in the order of the labels: a frame of y's library, or for
    an array a dict of columns. Missing labels, if any, are counted in a last row.

    Examples
    --------
    >>> from cuprep import class_balance
    >>> class_balance(["no", "yes", "no", "no"])["share"].tolist()
    [0.75, 0.25]
    """
    target = as_column(y, "y")
    with coded(target) as ((codes,), (labels,)):
        counts = np.roll(code_counts(codes, len(labels)), -1)
    if not counts[-1]:
        counts = counts[:-1]
    elif labels.dtype.kind in "fmM":
        labels = np.append(labels, np.array([None], labels.dtype))
    else:
        labels = np.append(labels.astype(object), np.array([None]))
    return target.to_frame({"label": labels, "count": counts, "share": counts / target.n_rows})


def g_mean(y_true: ColumnLike, y_pred: ColumnLike) -> float:
    """The geometric mean of the recalls of the classes in `y_true`.

    For two classes that is the root of sensitivity times specificity. A predicted label that
    `y_true` lacks is a miss for its row, and is not a class with a recall of its own.

    Parameters
    ----------
    y_true, y_pred : column
        Labels of any type, paired by position.

    Returns
    -------
    float
        From 0, if any class is never found, to 1.

    Examples
    --------
    >>> from cuprep import g_mean
    >>> g_mean([0, 0, 0, 0, 1], [0, 1, 1, 1, 1])
    0.5
    """
    hits, n_true, _ = class_outcomes(*paired(y_true, y_pred)).counts
    recalls = hits[n_true > 0] / n_true[n_true > 0]
    return float(np.exp2(np.log2(recalls).mean())) if recalls.all() else 0.0


def f_measure(
    y_true: TableLike,
    y_pred: TableLike,
    beta: float = 1,
    pos_label: Hashable = 1,
    average: str | None = "binary",
    *,
    labels: Collection[Hashable] | None = None,
    zero_division: str | float = "warn",
) -> float | np.ndarray:
    """The weighted harmonic mean of precision and recall, as scikit-learn's `fbeta_score`.

    Parameters
    ----------
    y_true, y_pred : column or table
        Labels of any type, paired by position, or a 0/1 column for each label.
    beta : float, default=1
        How many times as much recall matters as precision.
    pos_label : label, default=1
        The class that "binary" scores.
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        One of two classes; the pooled counts; the mean over classes, plain or weighted by their
        true rows; the mean over the rows of 0/1 tables; or each class's score.
    labels : list, optional
        The classes to score, in this order. The default is those on either side, sorted.
        For 0/1 tables, they are positions of columns.
    zero_division : {"warn", 0, 1, nan}, default="warn"
        The score where it would be 0/0. "warn" gives 0, and NaN is left out of means.

    Returns
    -------
    float, or an array for `average=None`

    Examples
    --------
    >>> from cuprep import f_measure
    >>> f_measure([0, 0, 1, 1], [0, 1, 1, 0])
    0.5
    """
    _BETA.check("beta", beta)
    _AVERAGE.check("average", average)
    _ZERO_DIVISION.check("zero_division", zero_division)
    if labels is not None and average == "binary":
        raise ValueError("labels does not apply to average='binary': leave it out")
    if labels is not None and not len(labels):
        raise ValueError("labels is empty: name at least one class")
    if average != "binary" and pos_label not in (None, 1):
        warn(f"pos_label applies only to average='binary': pass labels=[{pos_label!r}]")
    true, predicted = paired(y_true, y_pred, multilabel=average != "binary")
    if true.n_columns > 1:
        counts = indicator_counts(true, predicted, int(average == "samples"), labels)
    elif average == "samples":
        raise ValueError("average='samples' needs a 0/1 column for each label, and y_true has one")
    elif average == "binary":
        counts = _binary_counts(class_outcomes(true, predicted), pos_label)
    elif labels is None:
        counts = class_outcomes(true, predicted).counts
    else:
        outcomes = class_outcomes(true, predicted)
        require_comparable(outcomes.labels, "y_true", list(labels), "the labels argument")
        counts = outcomes.of(labels)
    if average == "micro":
        counts = counts.sum(axis=1, keepdims=True)
    scores = _f_scores(counts, float(beta), zero_division)
    if average is None:
        return scores
    known = ~np.isnan(scores)
    weights = counts[1, known] if average == "weighted" and counts[1, known].any() else None
    return float(np.average(scores[known], weights=weights)) if known.any() else np.nan


def _binary_counts(outcomes: Outcomes, pos_label: Hashable) -> np.ndarray:
    found = outcomes.labels
    if len(found) > 2:
        raise ValueError(
            f"average='binary' needs two classes, and y_true and y_pred have {len(found):,}: "
            "choose 'micro', 'macro', 'weighted' or None"
        )
    if len(found) == 2 and not outcomes.of([pos_label]).any():
        raise ValueError(f"pos_label={pos_label!r} is not a valid label: choose one of {found}")
    return outcomes.of([pos_label])


def _f_scores(counts: np.ndarray, beta: float, zero_division: str | float) -> np.ndarray:
    hits, n_true, n_predicted = counts
    weight = beta * beta
    if weight == np.inf:
        above, below = hits, n_true
    else:
        above, below = (1 + weight) * hits, weight * n_true + n_predicted
    if zero_division == "warn" and not below.all():
        warn(
            "an F-measure is 0/0 for want of true or predicted rows, and is taken as 0: "
            "choose its value with zero_division",
            UndefinedMetricWarning,
        )
    scores = np.full(len(hits), 0.0 if zero_division == "warn" else float(zero_division))
    return np.divide(above, below, out=scores, where=below > 0)
