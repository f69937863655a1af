"""From rows to the fitted state of a discriminant analysis."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cuprep.accumulators.centres import split
from cuprep.base.attributes import checksums
from cuprep.data.cells import in_precision
from cuprep.reduction.discriminants.covariances import Spread, estimated, shrunk
from cuprep.reduction.discriminants.gathered import Gathered, about_means, label_array
from cuprep.reduction.discriminants.rows import (
    ALL_ROWS,
    Frames,
    HeldRows,
    PartedRows,
    Spreads,
    merged,
)
from cuprep.reduction.discriminants.solving import axes_of_covariance, axes_of_means, whitening
from cuprep.reduction.keeping import is_worth_keeping
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.scatter.classes import ClassScatter

_FAR = 1e3  # standard deviations; beside a class further off, linear scores blur the others
_ROUNDING = 10 * float(np.finfo(np.float64).eps)  # of a column that counts as constant

TWINNED = "coef_", "intercept_", "scalings_", "xbar_"  # with exact private ones

State = dict[str, Any]
Covariances = tuple[np.ndarray, np.ndarray | None]  # within classes, and of all rows if needed


@dataclass(frozen=True)
class Model:
    """The estimator's arguments, checked."""

    solver: str
    shrinkage: Any
    priors: np.ndarray | None
    n_components: int | None
    keeps_covariance: bool
    tol: float
    estimator: Any

    def learn(
        self,
        rows: HeldRows | PartedRows,
        batch: Gathered,
        earlier: tuple[Any, ...] | None,
        is_whole: bool,
    ) -> State:
        """`earlier` is the `_partial` of the last state. Unless `is_whole`, more rows may come."""
        X = rows.X
        seen = Gathered.from_plain(earlier[0]).merge(batch) if earlier else batch
        dtype = np.result_type(X.dtype, earlier[2]) if earlier else X.dtype
        lack = self._lack(seen, is_whole)
        spreads: Spreads = {}
        n_fitted_cells = seen.classes.anchors.size + self.keeps_covariance * X.n_columns**2
        if self._needs_spreads:
            n_cells = len(seen.labels) * (X.n_columns * (1 + self._is_auto)) ** 2
            if not is_whole or is_worth_keeping(n_cells, n_fitted_cells):
                require_room("a scatter matrix for each class", 8 * n_cells, copies=2)
                spreads = self._spreads(rows, batch, self._earlier_spreads(earlier))
        plain = {
            label: (*spread[:2], tuple(about_means(ClassScatter(*spread.sums))))
            for label, spread in spreads.items()
        }
        is_kept = not is_whole or is_worth_keeping(seen.classes.within.size, n_fitted_cells)
        state = {"_partial": (seen.plain(), plain, dtype.name) if is_kept else None, "_lack": lack}
        if lack:
            return state
        counts = seen.classes.counts
        priors = counts / counts.sum() if self.priors is None else self.priors
        covariances: Covariances | None = None
        if self.estimator is not None and isinstance(rows, HeldRows):
            parts = rows.parts(self._needs_all_rows)
            covariances = _pooled(
                ((k, estimated(self.estimator, x)) for k, x in parts), seen, priors
            )
        elif self._needs_spreads:
            covariances = _pooled(self._covariances(rows, batch, spreads), seen, priors)
        elif self.keeps_covariance:
            covariances = seen.within / counts.sum(), None
        return state | self._solve(seen, priors, covariances, X.backend, dtype)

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

    def _lack(self, seen: Gathered, is_whole: bool) -> str | None:
        """Why there is no model yet. It is an error unless more rows could put it right."""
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

    def _earlier_spreads(self, earlier: tuple[Any, ...] | None) -> Spreads:
        if earlier is None:
            return {}
        spreads = {label: Spread(*fields) for label, fields in earlier[1].items()}
        has_squares = {spread.has_squares for spread in spreads.values()}
        has_all = ALL_ROWS in spreads
        if has_squares != {self._is_auto} or has_all != (self._is_auto and self.solver == "eigen"):
            raise ValueError(
                "partial_fit needs each class's own scatter for these arguments, and the fit so "
                "far did not keep it: start with partial_fit, and keep the arguments as they are"
            )
        return spreads

    def _spreads(self, rows: HeldRows | PartedRows, batch: Gathered, earlier: Spreads) -> Spreads:
        frames = self._frames(batch)
        frames |= {label: earlier[label][:2] for label in frames if label in earlier}
        return merged(earlier, dict(rows.spreads(frames, self._is_auto)))

    def _covariances(
        self, rows: HeldRows | PartedRows, batch: Gathered, kept: Spreads
    ) -> Iterator[tuple[Hashable, np.ndarray]]:
        """Of each class, one at a time unless their spreads are `kept` anyway."""
        if not kept and self._is_auto and isinstance(rows, HeldRows):
            return rows.shrunk_covariances(self._frames(batch))
        spreads = kept.items() if kept else rows.spreads(self._frames(batch), self._is_auto)
        return ((label, spread.covariance()) for label, spread in spreads)

    def _frames(self, batch: Gathered) -> Frames:
        classes = batch.classes
        middle, gaps = classes.centred()
        unit = np.sqrt(batch.squares / classes.counts.sum()) + np.abs(gaps).max(axis=0)
        unit[unit == 0] = 1
        centres = dict(zip(batch.labels, classes.means, strict=True))
        if self._needs_all_rows:
            centres[ALL_ROWS] = middle
        return {label: (centre + classes.origin, unit) for label, centre in centres.items()}

    def _solve(
        self,
        seen: Gathered,
        priors: np.ndarray,
        covariances: Covariances | None,
        backend: str,
        dtype: np.dtype,
    ) -> State:
        classes, share = seen.classes, 0 if self._is_auto else self.shrinkage or 0
        n_rows, (middle, gaps) = classes.counts.sum(), classes.centred(priors)
        centre = split(middle, classes.origin)
        public = {"priors_": priors, "means_": classes.means + classes.origin}
        if covariances:
            public["covariance_"] = shrunk(covariances[0], share)
        is_plain = not self.shrinkage and self.priors is None and self.estimator is None
        if self.solver == "svd" or (is_plain and seen.is_root):
            within = classes.within / (np.sqrt(n_rows) if seen.is_root else n_rows)
            is_root = seen.is_root
        else:
            within, is_root = public["covariance_"], False
        extents = 2 * np.sqrt(seen.squares / n_rows) + np.ptp(gaps, axis=0)
        if not (varies := extents > _ROUNDING * np.abs(middle)).all():
            within, gaps = within * varies * (is_root or varies[:, None]), gaps * varies
        white = whitening(within, is_root, gaps, classes.counts, self.tol, backend)
        if self.solver == "svd":
            public["xbar_"] = centre[0]
            variances, axes = axes_of_means(white, gaps, priors, self.tol)
            if axes.shape[1] < min(len(gaps) - 1, white.shape[1]):
                white = axes  # an axis that `tol` drops has no say in the class either
        elif self.solver == "eigen" and covariances and not is_plain:
            total = covariances[1]
            if total is None:
                total = shrunk((seen.within + classes.between) / n_rows, share)
            variances, axes = axes_of_covariance(white, total - within)
        else:
            variances, axes = axes_of_means(white, gaps, priors, None)
        count = self.n_components or min(len(gaps) - 1, len(middle))
        if self.solver != "lsqr":
            public["scalings_"] = axes
            public["explained_variance_ratio_"] = variances[:count] / (variances.sum() or 1)
        posterior, decision = self._lines(white, gaps, priors, centre[0])
        public["coef_"] = decision[0].T
        public["intercept_"] = decision[1] - centre[0] @ decision[0]
        public = {name: in_precision(value.copy(), dtype) for name, value in public.items()}
        return public | {
            "_checksums": checksums(public, *TWINNED),
            "classes_": label_array(seen.labels),
            "_axes": axes[:, :count].copy(),
            "_centre": centre,
            "_centres": self.solver == "svd",
            "_posterior": posterior,
            "_decision": decision,
        }

    def _lines(
        self, white: np.ndarray, gaps: np.ndarray, priors: np.ndarray, centre: np.ndarray
    ) -> tuple[tuple[np.ndarray, ...], ...]:
        """Weights and offsets for centred rows: of the log posteriors, and of the decisions.

        Two solvers' decisions have a term that all classes share, and that would cost digits.
        """
        means = gaps @ white
        with np.errstate(divide="ignore"):
            log_priors, lengths = np.log(priors), (means**2).sum(axis=1)
        weights, offsets = white @ means.T, log_priors - lengths / 2
        posterior: tuple[np.ndarray, ...] = weights, offsets
        if len(gaps) > 2 and lengths.max() > _FAR**2:
            span = np.linalg.qr(means.T)[0]
            posterior = white @ span, log_priors, means @ span
        if len(gaps) == 2:
            return posterior, (np.diff(weights), np.diff(offsets))
        if self.solver == "svd":
            return posterior, (weights, offsets)
        shared = centre @ white
        return posterior, (weights + (white @ shared)[:, None], offsets + shared @ shared / 2)


def _pooled(
    parts: Iterator[tuple[Hashable, np.ndarray]], seen: Gathered, priors: np.ndarray
) -> Covariances:
    shares = dict(zip(seen.labels, priors, strict=True))
    within, total = np.zeros((len(seen.classes.origin),) * 2), None
    for label, covariance in parts:
        if label is ALL_ROWS:
            total = covariance
        else:
            within += shares[label] * covariance
    return within, total
