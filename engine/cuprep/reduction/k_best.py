"""Keeping the columns that score best, each by itself."""

from collections.abc import Callable
from typing import ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.feature_selection import chi2, f_classif, f_regression
from sklearn.utils import check_array

from cuprep.accumulators import Fit
from cuprep.accumulators.associations import ByClass, ClassTotals, TargetProducts, WithAmounts
from cuprep.base.arguments import Rule, integer, one_of
from cuprep.base.attributes import fitted_array
from cuprep.base.selector import Selector
from cuprep.data import Table
from cuprep.data.categories import shown
from cuprep.data.foreign import on_host
from cuprep.data.sources import Source
from cuprep.data.sources.pairing import loaded_together
from cuprep.data.targets import has_fractions, require_target
from cuprep.data.types import Container
from cuprep.messages import warn

Scores: TypeAlias = tuple[np.ndarray, np.ndarray | None]  # and their p-values
ScoreFunction: TypeAlias = Callable[..., ArrayLike | tuple[ArrayLike, ArrayLike]]

_ROUNDING = 1e-13  # the share of a column's spread that a difference of sums cannot resolve
_NO_CLASSES = "y has fractions, and {} takes each value as a class: use f_regression for amounts"


class SelectKBest(Selector):
    """Keep the `k` columns with the highest scores. Of equal scores, the later column wins.

    Parameters
    ----------
    score_func : callable, default=f_classif
        Takes X and y, and returns the columns' scores, or the scores and their p-values.
        scikit-learn's `f_classif`, `f_regression` and `chi2` are computed here, from one pass.
        Any other function is called with all rows, in host memory.
    k : int or "all", default=10

    Attributes
    ----------
    scores_ : ndarray
        NaN ranks last.
    pvalues_ : ndarray, or None if the function gives none

    Examples
    --------
    >>> from cuprep import SelectKBest
    >>> X = [[1, 5], [2, 6], [2, 1], [1, 2]]
    >>> SelectKBest(k=1).fit(X, ["a", "a", "b", "b"]).scores_.tolist()
    [0.0, 32.0]
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "score_func": Rule(callable, "a function"),
        "k": integer(0) | one_of("all"),
    }
    _reads, _takes_sparse, _uses_target = "passes", True, True

    def __init__(
        self, score_func: ScoreFunction = f_classif, *, k: int | Literal["all"] = 10
    ) -> None:
        self.score_func = score_func
        self.k = k

    @property
    def _needs_rows(self) -> bool:
        return self.score_func not in _RECOGNISED

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return 120 if is_fit else 60

    def _fit(self, source: Source) -> Fit:
        if self._needs_rows or getattr(source.y, "shape", ())[1:] > (1,):
            self.scores_, self.pvalues_ = self._call_function(source)
        else:
            require_target(source.y, self)
            statistic, test = _RECOGNISED[self.score_func]
            sums = yield statistic()
            with np.errstate(divide="ignore", invalid="ignore"):
                self.scores_, self.pvalues_ = test(sums, source.table)
        fitted_array(self, "scores_", self.n_features_in_)
        if self.k != "all" and self.k > self.n_features_in_:
            warn(f"k={self.k} is greater than n_features={self.n_features_in_}: all are kept")

    def _apply(self, source: Source) -> Container:
        _require_finite(source)
        return super()._apply(source)

    def _call_function(self, source: Source) -> Scores:
        _require_finite(source)
        X, y = map(on_host, loaded_together(source.table.native, source.y))
        if source.table.is_sparse:
            X = X if X.format == "csc" else X.tocsr()
        elif (X := np.asarray(X)).dtype == object:
            X = X.astype(np.float64)
        if y is not None:
            y = check_array(y, "csr", ensure_2d=False, dtype=None, input_name="y")
            if y.shape[0] != X.shape[0]:
                raise ValueError(f"X has {X.shape[0]:,} rows, and y has {y.shape[0]:,}")
        if isinstance(result := self.score_func(X, y), list | tuple):
            scores, pvalues = result
            return np.asarray(scores), np.asarray(pvalues)
        return np.asarray(result), None

    @property
    def _support(self) -> np.ndarray:  # type: ignore[override]
        scores = fitted_array(self, "scores_", self.n_features_in_).astype(np.float64)
        order = np.where(np.isnan(scores), np.finfo(np.float64).min, scores).argsort(kind="stable")
        support = np.zeros(len(scores), bool)
        support[order[::-1][: None if self.k == "all" else self.k]] = True
        return support


def _require_finite(source: Source) -> None:
    """Refuse text, missing cells and infinity. A short array is quicker to check here."""
    block = source.table.block() if source.table.is_short else None
    if type(block) is not np.ndarray or not np.isfinite(block).all():
        source.summary(for_squares=False)


def _analysis_of_variance(sums: ByClass, table: Table) -> Scores:
    moments, labels, counts, totals = sums
    if has_fractions(labels):
        warn(_NO_CLASSES.format("f_classif"))
    if (is_constant := moments.is_constant).any():
        constant = [table.key(j) for j in np.flatnonzero(is_constant).tolist()]
        warn(f"Features {shown(constant)} are constant.")
    between = counts @ moments.mean_less(totals / counts[:, None]) ** 2
    within = moments.squares - between
    within[within < _ROUNDING * moments.squares] = 0
    degrees = len(counts) - 1, counts.sum() - len(counts)
    scores = np.where(is_constant | (min(degrees) == 0), np.nan, between / within)
    scores *= np.divide(degrees[1], degrees[0])
    return scores, special.fdtrc(*degrees, scores)


def _chi_square(sums: ByClass, table: Table) -> Scores:
    moments, labels, counts, totals = sums
    if (is_negative := moments.origin + moments.low < 0).any():
        label = table.label(int(is_negative.argmax()))
        raise ValueError(f"{label} has negative values, and for chi2 X must be non-negative")
    if has_fractions(labels):
        raise ValueError(f"Unknown label type: {_NO_CLASSES.format('chi2')}")
    expected = np.outer(counts, totals.sum(axis=0) / counts.sum())
    scores = ((totals - expected) ** 2 / (expected + np.outer(counts, moments.origin))).sum(axis=0)
    scores = scores if len(counts) > 1 else np.full_like(scores, np.nan)
    return scores, special.chdtrc(len(counts) - 1, scores)


def _regression(sums: WithAmounts, table: Table) -> Scores:
    moments, of_y, products = sums
    degrees = of_y.n_values[0] - 2
    shares = (products / np.sqrt(moments.squares) / np.sqrt(of_y.squares)) ** 2
    shares[moments.is_constant | of_y.is_constant] = 0
    scores = np.nan_to_num(shares / np.maximum(1 - shares, 0) * max(degrees, 0))
    return scores, np.where(scores > 0, special.fdtrc(1, degrees, scores), 1.0)


_RECOGNISED: dict[
    ScoreFunction, tuple[type[ClassTotals | TargetProducts], Callable[..., Scores]]
] = {
    f_classif: (ClassTotals, _analysis_of_variance),
    chi2: (ClassTotals, _chi_square),
    f_regression: (TargetProducts, _regression),
}
