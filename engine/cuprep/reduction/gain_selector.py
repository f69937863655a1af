"""Keeping the columns that each tell most about the classes."""

from typing import ClassVar, Literal

import numpy as np

from cuprep.algorithms.information import findings
from cuprep.base.arguments import NONE, Rule, number
from cuprep.data.sources import Source
from cuprep.data.types import Columns
from cuprep.reduction.ranked_selector import HOW_MANY, RankedSelector

_LEVEL = 0.05  # the chance that any unrelated column passes
_DECIMALS = 12  # gains that differ only by rounding are tied


class InformationGainSelector(RankedSelector):
    """Keep the columns with the highest `information_gain`, allowing for what chance gives.

    `y` holds classes, and rows with none are skipped. Columns may be of any type, and being
    missing is information too. With neither `k` nor `threshold`, those are kept whose gain is
    beyond chance. An identifier is kept only if being missing in it tells much.

    Parameters
    ----------
    k : int or "all", optional
        Keep this many. Columns whose gain is beyond chance come first.
    threshold : float, optional
        Keep only columns that gain at least this many bits.
    categorical : name or list of names, optional
        Numeric columns to treat as categories, such as codes.

    Attributes
    ----------
    scores_ : ndarray
        Each column's `information_gain`, in bits, and what being missing tells beyond chance.
    pvalues_ : ndarray
        The chance that an unrelated column would seem to tell as much.
    ranking_ : ndarray
        Each column's place, from 1 for the best.

    Examples
    --------
    >>> from cuprep import InformationGainSelector
    >>> X = [[f"id{i}", i % 2, i % 5] for i in range(40)]
    >>> InformationGainSelector().fit(X, ["no", "yes"] * 20).get_support().tolist()
    [False, True, False]
    """

    _cell_work = 1800, 40
    _rules: ClassVar[dict[str, Rule]] = {
        "k": HOW_MANY,
        "threshold": NONE | number(lambda bits: bits >= 0, "of at least 0"),
    }
    _reads = "columns"
    pvalues_: np.ndarray

    def __init__(
        self,
        k: int | Literal["all"] | None = None,
        threshold: float | None = None,
        *,
        categorical: Columns = None,
    ) -> None:
        self.k = k
        self.threshold = threshold
        self.categorical = categorical

    def _fit(self, source: Source) -> None:
        table, target = source.table, self._target_of(source)
        found = findings(table, target, self.categorical, tested=True)
        scores = np.array([each.bits for each in found])
        pvalues, surplus = np.array([each.evidence for each in found]).T.copy()
        strict = _LEVEL / table.n_columns
        if self.threshold is not None:
            passed = scores.round(_DECIMALS) >= round(self.threshold, _DECIMALS)
        else:
            passed = (pvalues <= strict) | (self.k is not None)
        doubt = pvalues.clip(strict, _LEVEL).round(_DECIMALS)
        order = np.lexsort((-(surplus / table.n_rows).round(_DECIMALS), doubt))
        is_identifier = np.array([each.gain.is_identifier for each in found])
        self._keep_best(table, order, passed, is_identifier)
        self.scores_, self.pvalues_ = scores, pvalues
