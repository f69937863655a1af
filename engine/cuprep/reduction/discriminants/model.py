"""From rows to the fitted state of a discriminant analysis."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from cuprep.accumulators.centres import split
from cuprep.accumulators.covariance import Scatter, is_worth_keeping, scatter_numbers
from cuprep.data.cells import in_precision
from cuprep.data.sources import Source
from cuprep.reduction.discriminants.class_sums import ClassSums
from cuprep.reduction.discriminants.covariances import (
    ALL_ROWS,
    Frames,
    Spread,
    Spreads,
    class_spreads,
    each_class,
    estimated,
    merge_spreads,
    shrunk,
)
from cuprep.reduction.discriminants.solving import axes_of_covariance, axes_of_means, whitening

_FAR = 1e3  # standard deviations; beside a class further off, linear scores blur the others
_ROUNDING = 10 * float(np.finfo(np.float64).eps)  # of a column that counts as constant


class Discriminants(NamedTuple):
    attributes: dict[str, np.ndarray]  # the public ones, which depend on the solver
    axes: np.ndarray
    centre: tuple[np.ndarray, np.ndarray]  # rounded, and its residue
    posterior: tuple[np.ndarray, ...]
    decision: tuple[np.ndarray, ...]


@dataclass(frozen=True)
class DiscriminantSolver:
    """The estimator's arguments, checked, and the steps that depend on them."""

    solver: str
    shrinkage: float | Literal["auto"] | None
    priors: np.ndarray | None
    n_components: int | None
    keeps_covariance: bool
    tol: float
    estimator: BaseEstimator | None

    @property
    def _is_auto(self) -> bool:
        return self.shrinkage == "auto"

    @property
    def _needs_spreads(self) -> bool:
        is_weighted = self.priors is not None and self.keeps_covariance
        return self.estimator is None and (self._is_auto or is_weighted)

    @property
    def _needs_all_rows(self) -> bool:
        return self.solver == "eigen" and (self._is_auto or self.estimator is not None)

    def lack(self, seen: ClassSums, is_whole: bool) -> str | None:
        """Return why there is no model yet. It is an error unless more rows could put it right."""
        n_classes, width = seen.classes.anchors.shape
        n_priors = n_classes if self.priors is None else len(self.priors)
        wanted = self.n_components or 0
        if n_priors != n_classes:
            lack = f"priors has {n_priors} entries, and y has {n_classes} classes"
        elif n_classes < 2:
            lack = f"y has only one class, {seen.labels[0]!r}, and a discriminant needs two"
        elif seen.classes.counts.max() < 2:
            lack = "The number of samples must be more than the number of classes."
        elif wanted > min(n_classes - 1, width):
            lack = "n_components cannot be larger than min(n_features, n_classes - 1)."
        else:
            return None
        if is_whole or n_priors < n_classes or wanted > width:
            raise ValueError(lack)
        return lack

    def spreads_to_keep(
        self, source: Source, seen: ClassSums, earlier: Spreads | None, is_whole: bool
    ) -> Spreads:
        """Return the spreads of all rows so far, if these arguments need them and they are kept."""
        n_cells = len(seen.labels) * (source.table.n_columns * (1 + self._is_auto)) ** 2
        is_too_large = is_whole and not is_worth_keeping(n_cells, n_fitted_cells(seen, True))
        if is_too_large or not self._needs_spreads:
            return {}
        if earlier is None:
            return class_spreads(source, self._frames(seen), self._is_auto)
        has_squares = {spread.has_squares for spread in earlier.values()}
        if has_squares != {self._is_auto} or (ALL_ROWS in earlier) != self._needs_all_rows:
            raise ValueError(
                "partial_fit needs each class's own scatter for these arguments, and the fit so "
                "far did not keep it: start with partial_fit, and keep the arguments as they are"
            )
        frames = self._frames(seen) | {label: spread[:2] for label, spread in earlier.items()}
        return merge_spreads(earlier, class_spreads(source, frames, self._is_auto))

    def _class_covariances(
        self, source: Source, seen: ClassSums, kept: Spreads
    ) -> Iterator[tuple[Hashable, np.ndarray]]:
        """Yield each class's covariance. Rows in memory need room for only one at a time."""
        if kept or source.is_streamed:
            spreads = kept or class_spreads(source, self._frames(seen), self._is_auto)
            yield from ((label, spread.covariance()) for label, spread in spreads.items())
            return
        frames = self._frames(seen)
        for label, rows in each_class(source, self._needs_all_rows):
            if self.estimator is not None:
                yield label, estimated(self.estimator, rows)
            else:  # a second read of the rows spares the products of squares, which merging needs
                spread = Spread.of(rows, *frames[label], with_squares=False)
                yield label, spread.covariance(rows if self._is_auto else None)

    def _covariances(
        self, source: Source, seen: ClassSums, kept: Spreads, priors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the covariance within classes, and that of all rows if it is estimated apart."""
        if self.estimator is None and not self._needs_spreads:
            return seen.within.products / seen.classes.counts.sum(), None
        shares = dict(zip(seen.labels, priors, strict=True))
        within, total = np.zeros((source.table.n_columns,) * 2), None
        for label, covariance in self._class_covariances(source, seen, kept):
            if label is ALL_ROWS:
                total = covariance
            else:
                within += shares[label] * covariance
        return within, total

    def _frames(self, seen: ClassSums) -> Frames:
        classes = seen.classes
        middle, means = classes.centred()
        unit = np.sqrt(seen.within.diagonal / classes.counts.sum()) + np.abs(means).max(axis=0)
        unit[unit == 0] = 1
        centres = dict(zip(seen.labels, classes.means, strict=True))
        if self._needs_all_rows:
            centres[ALL_ROWS] = middle
        return {label: (centre + classes.origin, unit) for label, centre in centres.items()}

    def solve(self, source: Source, seen: ClassSums, spreads: Spreads) -> Discriminants:
        """Return the model for the rows so far. The source is read again only for covariances."""
        classes, n_rows = seen.classes, seen.classes.counts.sum()
        share = 0 if self.shrinkage == "auto" else self.shrinkage or 0
        priors = classes.counts / n_rows if self.priors is None else self.priors
        middle, means = classes.centred(priors)
        centre = split(middle, classes.origin)
        public = {"priors_": priors, "means_": classes.means + classes.origin}
        if self.keeps_covariance:
            pooled, total = self._covariances(source, seen, spreads, priors)
            public["covariance_"] = shrunk(pooled, share)
        is_plain = not self.shrinkage and self.priors is None and self.estimator is None
        if self.solver == "svd" or (is_plain and seen.is_root):
            within = classes.within / (np.sqrt(n_rows) if seen.is_root else n_rows)
            is_root = seen.is_root
        else:
            within, is_root = public["covariance_"], False
        extents = 2 * np.sqrt(seen.within.diagonal / n_rows) + np.ptp(means, axis=0)
        if not (varies := extents > _ROUNDING * np.abs(middle)).all():
            within, means = within * varies * (is_root or varies[:, None]), means * varies
        backend = scatter_numbers(source).backend
        white = whitening(Scatter(within, is_root), means, classes.counts, self.tol, backend)
        if self.solver == "svd":
            public["xbar_"] = centre[0]
            variances, axes = axes_of_means(white, means, priors, self.tol)
            if axes.shape[1] < min(len(means) - 1, white.shape[1]):
                white = axes  # an axis that `tol` drops has no say in the class either
        elif self.solver == "eigen" and not is_plain:
            if total is None:
                total = shrunk((seen.within.products + classes.between) / n_rows, share)
            variances, axes = axes_of_covariance(white, total - within)
        else:
            variances, axes = axes_of_means(white, means, priors, None)
        count = self.n_components or min(len(means) - 1, len(middle))
        if self.solver != "lsqr":
            public["scalings_"] = axes
            public["explained_variance_ratio_"] = variances[:count] / (variances.sum() or 1)
        posterior, decision = self._lines(white, means, priors, centre[0])
        public["coef_"] = decision[0].T
        public["intercept_"] = decision[1] - centre[0] @ decision[0]
        public = {name: in_precision(value.copy(), seen.dtype) for name, value in public.items()}
        return Discriminants(public, axes[:, :count].copy(), centre, posterior, decision)

    def _lines(
        self, white: np.ndarray, means: np.ndarray, priors: np.ndarray, centre: np.ndarray
    ) -> tuple[tuple[np.ndarray, ...], ...]:
        """Return weights and offsets for centred rows: of the log posteriors, and of the decisions.

        Two solvers' decisions have a term that all classes share, and that would cost digits.
        """
        whitened = means @ white
        with np.errstate(divide="ignore"):
            log_priors, lengths = np.log(priors), (whitened**2).sum(axis=1)
        weights, offsets = white @ whitened.T, log_priors - lengths / 2
        posterior: tuple[np.ndarray, ...] = weights, offsets
        if len(means) > 2 and lengths.max() > _FAR**2:
            span = np.linalg.qr(whitened.T)[0]
            posterior = white @ span, log_priors, whitened @ span
        if len(means) == 2:
            return posterior, (np.diff(weights), np.diff(offsets))
        if self.solver == "svd":
            return posterior, (weights, offsets)
        shared = centre @ white
        return posterior, (weights + (white @ shared)[:, None], offsets + shared @ shared / 2)


def n_fitted_cells(seen: ClassSums, keeps_covariance: bool) -> int:
    """Return the size of the means and the covariance, which a fit holds in any case."""
    n_classes, width = seen.classes.anchors.shape
    return (n_classes + width if keeps_covariance else n_classes) * width
