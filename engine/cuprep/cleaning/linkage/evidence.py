"""The log odds that two records are one, after Fellegi and Sunter."""

import math
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from cuprep.cleaning.linkage.chance import (
    AMONG_DUPLICATES,
    chance_rates,
    has_many_slips,
    rates_given,
)
from cuprep.cleaning.linkage.field import CLOSE, DIFFERENT, EQUAL, MISSING, SIMILAR, Field
from cuprep.cleaning.linkage.quantities import Quantities
from cuprep.cleaning.linkage.screen import ColumnSketch, Screen
from cuprep.cleaning.linkage.texts import Texts
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host

_DUPLICATES = 0.1  # expected of a row, before any column is read
_NAMESAKES = 0.1  # a row has fewer, beyond one duplicate, in a column of text that names it
_RENAMED = 0.02  # the share of duplicates that are different in such a column
_MAX_ANCHORS = 24  # columns on which others may depend


class Weights:
    """What each level of one field says: the log of its rate in duplicates over that by chance."""

    def __init__(self, field: Field) -> None:
        holds_codes = False
        if isinstance(field, Texts) and (holds_codes := field.holds_codes):
            field.allows_typos = not has_many_slips(field)
        self.field, self.rates = field, chance_rates(field)
        by_level = np.append(np.log(AMONG_DUPLICATES / self.rates), 0)
        if isinstance(field, Texts) and self.rates[EQUAL] * field.n_present < _NAMESAKES:
            by_level[DIFFERENT] = math.log(_RENAMED / self.rates[DIFFERENT])
        if holds_codes:  # it takes one more telling column to outweigh a code than a name
            by_level[DIFFERENT] -= math.log(field.n_present)
        self._against = np.float32(by_level[DIFFERENT])
        by_level[EQUAL] = np.inf  # that depends on the value alone
        if isinstance(field, Texts):
            if by_level[CLOSE] < by_level[SIMILAR]:  # the looser likeness must not say more
                near = slice(CLOSE, DIFFERENT)
                by_level[near] = math.log(AMONG_DUPLICATES[near].sum() / self.rates[near].sum())
        else:
            by_level[CLOSE] = np.inf
        self._at_most = field.xp.asarray(np.maximum(by_level, self._against).astype(np.float32))
        if_equal = field.xp.log(np.float32(AMONG_DUPLICATES[EQUAL]) / field.shares)
        self._if_equal = field.xp.maximum(if_equal, 0)

    def of(self, levels: Array, a: Array, b: Array) -> Array:
        xp, if_equal = self.field.xp, self._if_equal.take(a)
        if_near = xp.log(np.float32(AMONG_DUPLICATES[CLOSE]) / self.field.chance_of_close(a, b))
        by_value = xp.where(levels == EQUAL, if_equal, xp.maximum(if_near, self._against))
        by_level = self._at_most.take(levels)
        is_by_value = levels <= (SIMILAR if isinstance(self.field, Texts) else CLOSE)
        return xp.where(is_by_value, xp.minimum(by_value, by_level), by_level)

    def outline(self) -> ColumnSketch | None:
        """For a field whose values agree only by lying close together."""
        field, against = self.field, float(self._against)
        if not isinstance(field, Quantities) or field.has_slips:
            return None
        is_close = np.concatenate([[False], np.diff(field.places) <= 1, [False]])
        if_close = max(math.log(AMONG_DUPLICATES[CLOSE] / field.chance_across(0)), against)
        most = np.maximum(
            np.where(is_close[1:] | is_close[:-1], if_close, against),
            np.where(field.counts > 1, to_host(self._if_equal), against)[1:],
        )
        return ColumnSketch.of(field.codes, field.places, most, against)


class MatchScorer:
    """`fields` come with the most distinctive first."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.fields, self._xp = fields, fields[0].xp
        self._weights = [Weights(field) for field in fields]
        # Equal rows are set aside, so in duplicates the few columns of a narrow table differ more.
        unequal = 1 - AMONG_DUPLICATES[EQUAL] ** len(fields)
        self._prior = math.log(_DUPLICATES / unequal / len(fields[0].codes))
        rates = np.array([weights.rates for weights in self._weights])
        given = rates_given(fields, _MAX_ANCHORS, rates)
        given[:, :, EQUAL] = given[:, :, :SIMILAR].max(axis=2)  # equal values are close ones too
        with np.errstate(divide="ignore"):
            limits = np.log(np.append(AMONG_DUPLICATES, 1) / given).astype(np.float32)
        limits[..., EQUAL] = np.maximum(limits[..., EQUAL], 0)
        depends = given.any(axis=(2, 3)) & (np.eye(len(given), len(fields)) == 0)
        self._limits = [
            (j, i, self._xp.asarray(np.append(np.float32("inf"), limits[i, j])))
            for j, i in np.argwhere(depends.T).tolist()
        ]
        """A field, another, and the most it can add to that one: no limit, then by both levels."""
        outlines = {weights: weights.outline() for weights in self._weights}
        self._unscreened = [weights for weights, outline in outlines.items() if not outline]
        self._screen = Screen(found) if (found := list(filter(None, outlines.values()))) else None

    def at_best(self, rows: Array, ahead: Array) -> Array:
        """An upper bound, with no text read, for each row and the rows at `ahead[:, row]`."""
        total = self._xp.full(ahead.shape, self._prior, np.float32)
        if self._screen:
            total += self._screen.at_best(rows, ahead)
        for weights in self._unscreened:
            codes = weights.field.at(rows)
            a, b = codes[: ahead.shape[1]], codes.take(ahead)
            total += weights.of(weights.field.levels(a, b, at_best=True), a, b)
        return total

    def matches(self, left: Array, right: Array, least: float) -> tuple[Array, Array]:
        """The positions of the pairs whose log odds are at least `least`, and those odds."""
        xp, shape = self._xp, (len(self.fields), len(left))
        levels, worth = xp.empty(shape, np.uint8), xp.empty(shape, np.float32)
        total = xp.full(len(left), self._prior)
        for j, weights in enumerate(self._weights):
            a, b = weights.field.at(left), weights.field.at(right)
            levels[j] = weights.field.levels(a, b)
            worth[j] = weights.of(levels[j], a, b)
            total += worth[j]
        kept = xp.flatnonzero(total >= least)
        total, levels, worth = total[kept], levels.take(kept, axis=1), worth.take(kept, axis=1)
        total -= self._pool_rough(left[kept], right[kept], levels, worth)
        # Of two agreements that go together, the weaker counts only for what it adds.
        for j, limits in groupby(self._limits, itemgetter(0)):
            if 2 * len(live := xp.flatnonzero(total >= least)) <= len(total):
                total, kept = total[live], kept[live]
                levels, worth = levels.take(live, axis=1), worth.take(live, axis=1)
            if not len(kept):
                break
            weight, column = worth[j], levels[j] + np.uint8(1)
            for _, i, limit in limits:
                leads = worth[i] >= worth[j] if i < j else worth[i] > worth[j]
                leads = levels[i] < levels[j] + leads
                weight = xp.minimum(
                    weight, limit.take((levels[i] * (MISSING + 1) + column) * leads)
                )
            total -= worth[j].astype(np.float64) - weight
        return kept[total >= least], total[total >= least]

    def _pool_rough(self, left: Array, right: Array, levels: Array, worth: Array) -> Array:
        """Things of one size are roughly alike in all their figures, so only the best counts.

        The others' part is taken out of `worth`, and its total is returned.
        """
        xp = self._xp
        best, taken = xp.zeros(len(left), np.float32), xp.zeros(len(left))
        is_near = (levels == CLOSE) | (levels == SIMILAR)
        for j in np.flatnonzero(to_host(is_near.any(axis=1))).tolist():
            if isinstance(field := self.fields[j], Quantities):
                is_rough = field.are_rough(levels[j], field.at(left), field.at(right))
                gain = xp.maximum(worth[j], 0) * is_rough
                lesser, best = xp.minimum(gain, best), xp.maximum(gain, best)
                worth[j] -= lesser
                taken += lesser
        return taken
