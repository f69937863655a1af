"""The Box-Cox or Yeo-Johnson lambda under which each column is most likely normal.

Minus the log-likelihood is convex in lambda. So Newton's method finds its least value, inside a
bracket that it halves if a step would leave it. One pass takes a step for all columns.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cuprep_kernels.moments import Moments
from cuprep_kernels.power import Branch, Branches, likelihood_sums, value_at
from cuprep_kernels.runtime.matrix import Matrix

_TOLERANCE = 3e-5  # of the last step, which leaves an error of about its square
_MOST_ROUNDS = 100
_LARGEST_LOG = 300.0  # of a power whose square is summed
_FIRST_STRIDE = 4.0


class PowerFit(NamedTuple):
    """A power of each column about a centre, times a gain, plus an offset."""

    lambdas: np.ndarray
    centre: np.ndarray
    gain: np.ndarray
    offset: np.ndarray

    @classmethod
    def unscaled(cls, lambdas: np.ndarray, is_box_cox: bool) -> "PowerFit":
        """Return the transform as it was published."""
        zeros = np.zeros(len(lambdas))
        return cls(lambdas, zeros + is_box_cox, zeros + 1, zeros)

    def branches(self, is_box_cox: bool) -> Branches:
        """Yeo-Johnson's branch that lacks the centre joins the other smoothly at zero."""
        lambdas, centre, gain, offset = self
        if is_box_cox:
            return (Branch(np.zeros(len(centre)), centre, lambdas, gain, offset),)
        ones = np.ones(len(centre))
        upper = Branch(-ones, np.maximum(centre, 0), lambdas, gain, offset)
        lower = Branch(ones, np.minimum(centre, 0), 2 - lambdas, -gain, offset)
        own = Branch(*np.where(centre < 0, lower, upper))
        with np.errstate(over="ignore"):
            stretch, at_zero = (1 + np.abs(centre)) ** -own.power, value_at(0.0, [own])
        return tuple(
            side._replace(
                gain=np.where(side.centre == centre, side.gain, side.gain * stretch),
                offset=np.where(side.centre == centre, offset, at_zero),
            )
            for side in (upper, lower)
        )


@dataclass(frozen=True)
class PowerSearch:
    """The search for one table, which may first be run on a sample of its rows."""

    summary: Moments  # of the whole table
    dtype: np.dtype  # that must hold the powers before they are scaled
    is_box_cox: bool

    def first_guess(self) -> PowerFit:
        """Return the log of a column of one sign, and no change to any other."""
        low, high = self._ends
        mean = np.nan_to_num(self.summary.origin + self.summary.mean).clip(low, high)
        lambdas = np.where(self._is_mixed | self.summary.is_constant, 1.0, 2.0 * (high < 0))
        return self._about(lambdas, np.where(self._is_mixed, 0.0, mean))

    @np.errstate(all="ignore")
    def refined(self, guess: PowerFit, X: Matrix, is_constant: np.ndarray) -> PowerFit:
        """Return the best lambdas for these rows, scaled to give a mean of 0 and a variance of 1.

        A constant column keeps its guess, and is only centred.
        """
        fit, reach = self._about(guess.lambdas, guess.centre), self._reach
        fit = fit._replace(lambdas=np.where(is_constant, fit.lambdas, self._within(fit)))
        below, above = np.full((2, X.n_columns), [[-np.inf], [np.inf]])
        for rounds_left in range(_MOST_ROUNDS, -1, -1):
            shape = _Shape.of(likelihood_sums(X, fit.branches(self.is_box_cox)))
            lambdas, size = fit.lambdas, 1 + np.abs(fit.lambdas) * reach
            below = np.where(shape.gradient < 0, lambdas, below)
            above = np.where(shape.gradient > 0, lambdas, above)
            wanted = lambdas + shape.step(_FIRST_STRIDE + size) / reach
            wanted = np.where((wanted < below) | (wanted > above), (below + above) / 2, wanted)
            wanted = np.where(is_constant, lambdas, self._within(fit._replace(lambdas=wanted)))
            is_open = np.abs(wanted - lambdas) * reach > _TOLERANCE * size
            if not (is_open.any() and rounds_left):
                break
            centre = np.where(is_open, self._geometric_mean(fit, shape.mean_log), fit.centre)
            fit = self._about(np.where(is_open, wanted, lambdas), centre)
        lambdas = np.where(is_open, lambdas, wanted)
        mean, variance = shape.moments_after((lambdas - fit.lambdas) * reach)
        scale = np.where(is_constant, np.abs(fit.centre) + (not self.is_box_cox), variance**-0.5)
        return PowerFit(lambdas, fit.centre, scale / reach, -mean * scale)

    def _about(self, lambdas: np.ndarray, centre: np.ndarray) -> PowerFit:
        """Scale the logs to a range of 1, so that one tolerance suits every column."""
        return PowerFit(lambdas, centre, 1 / self._reach, np.zeros(len(centre)))

    def _geometric_mean(self, fit: PowerFit, mean_log: np.ndarray) -> np.ndarray:
        """Return the centre about which a column's powers cancel least."""
        sides = fit.branches(self.is_box_cox)
        own = Branch(*np.where(fit.centre < 0, sides[-1], sides[0]))
        return np.where(self._is_mixed, 0.0, own.at_log(mean_log / own.gain).clip(*self._ends))

    @cached_property
    def _ends(self) -> np.ndarray:
        ends = self.summary.origin + np.array([self.summary.low, self.summary.high])
        return np.where(self.summary.n_values > 0, ends, float(self.is_box_cox))

    @cached_property
    def _is_mixed(self) -> np.ndarray:
        return (self._ends[0] < 0) & (self._ends[1] >= 0)

    @cached_property
    @np.errstate(all="ignore")
    def _reach(self) -> np.ndarray:
        """The range of each column's logs."""
        sizes, span = np.abs(self._ends), self.summary.high - self.summary.low
        one_sign = np.log1p(np.nan_to_num(span / (sizes.min(axis=0) + (not self.is_box_cox))))
        reach = np.where(self._is_mixed, np.log1p(sizes).sum(axis=0), one_sign)
        return np.where(self.summary.is_constant, 1.0, reach)

    def _within(self, fit: PowerFit) -> np.ndarray:
        """Return the nearest lambdas at which no result overflows, and no sum of squares."""
        if not self.is_box_cox:
            return fit.lambdas.clip(*self._yeo_johnson_limits)
        least, most = _LARGEST_LOG / np.abs(np.log(self._ends / fit.centre))
        return fit.lambdas.clip(-least, most).clip(*self._box_cox_limits)

    @cached_property
    def _box_cox_limits(self) -> np.ndarray:
        """SciPy's limits, at which a result is a ten-thousandth of the type's largest number."""
        outwards, room = np.array([[-1.0], [1.0]]), np.log(float(np.finfo(self.dtype).max) / 1e4)
        logs, sizes = np.abs(np.log(self._ends)), np.ones((2, 1))
        for _ in range(6):  # each round gains about two digits
            sizes = (room + np.log(sizes)) / logs
        return outwards * np.where(outwards * (self._ends - 1) > 0, sizes, np.inf)

    @cached_property
    def _yeo_johnson_limits(self) -> tuple[np.ndarray, np.ndarray]:
        """SciPy's limits, which leave room to square a result for twenty times the largest cell.

        They are widened to take in 1, which changes no cell.
        """
        (low, high), kind = self._ends, np.finfo(self.dtype)
        tiny, eps, largest = np.log(np.array([kind.tiny, kind.eps, kind.max], np.float64))
        unit = 2 * np.log1p(np.nan_to_num(20 * np.maximum(high, -low)))
        upper = np.array([tiny - eps, largest + eps])[:, None] / unit
        lower = 2 - upper[::-1]
        sides = np.where(high < 0, lower, upper), np.where(low < 0, lower, upper)
        return np.maximum(*sides)[0].clip(max=1), np.minimum(*sides)[1].clip(min=1)


class _Shape(NamedTuple):
    """The results' mean and variance, each with two derivatives, and the mean of the logs."""

    means: np.ndarray
    variances: np.ndarray
    mean_log: np.ndarray

    @classmethod
    def of(cls, sums: np.ndarray) -> "_Shape":
        log, z, first, second, square, cross, bend = sums[1:] / np.maximum(sums[0], 1)
        variances = square - z * z, 2 * (cross - z * first), 2 * (bend - first * first - z * second)
        return cls(np.array([z, first, second]), np.array(variances), log)

    @property
    def gradient(self) -> np.ndarray:
        """That of minus the log-likelihood of a cell."""
        return self.variances[1] / self.variances[0] / 2 - self.mean_log

    def step(self, longest: np.ndarray) -> np.ndarray:
        """Return Newton's step, or the longest one downhill where there is too little curvature."""
        first, second = self.variances[1:] / self.variances[0]
        curvature, gradient = (second - first * first) / 2, self.gradient
        return np.nan_to_num(-gradient / np.maximum(curvature, np.abs(gradient) / longest))

    def moments_after(self, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the variance a small step further, which spares a pass."""
        weights = np.array([np.ones_like(step), step, step * step / 2])
        return (weights * self.means).sum(axis=0), (weights * self.variances).sum(axis=0)
