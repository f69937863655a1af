"""Discretizers that cut where the target changes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.utils import Tags

from cuprep.accumulators import Fit
from cuprep.accumulators.moments import ColumnMoments
from cuprep.algorithms.bins import BinningData, by_column, midpoints
from cuprep.algorithms.splitting import any_gain, best_first, mdl_places
from cuprep.base.arguments import NONE, integer, one_of
from cuprep.data import Table
from cuprep.data.sources import Source
from cuprep.data.targets import as_target, classes_of, is_continuous, numbers_of
from cuprep.data.types import Columns
from cuprep.transformation.discretizer import Discretizer
from cuprep_kernels import tally
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_backend, to_host
from cuprep_kernels.tally import scores

Cutter = Callable[[Array, Any, np.ndarray], list[np.ndarray]]
"""Gives the cuts of a batch of columns, from the distinct values, their table and its intervals."""


def _cuts_at(values: Array, places: list[list[int]]) -> list[np.ndarray]:
    flat = namespace(values).asarray(np.fromiter(chain.from_iterable(places), np.int64))
    return by_column(midpoints(values, flat), np.array(list(map(len, places))))


class SupervisedDiscretizer(Discretizer, ABC):
    _cell_work = 1800, 55
    _reads, _uses_target = "columns", True

    @abstractmethod
    def _cutter(self, X: Matrix, n_classes: int) -> Cutter: ...

    def _fit(self, source: Source) -> Fit:
        stats = yield ColumnMoments(self._positions, "range")
        sample = BinningData(source.table, source.numbers(self._positions), stats.moments)
        target, parts = as_target(source.y, source.table, self), sample.in_memory(self._chosen)
        self._set_cuts(sample, [cuts for part in parts for cuts in self._cuts_for(part, target)])

    def _cuts_for(self, sample: BinningData, target: Table) -> list[np.ndarray]:
        with classes_of(target) as (codes, counts):
            classes = codes - 1
        classes, cutter = to_backend(classes, sample.X.backend), self._cutter(sample.X, len(counts))
        return tally.tally_classes(sample.X, sample.varying, classes, cutter)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class EntropyDiscretizer(SupervisedDiscretizer):
    """Cut where the entropy of the classes falls most, for as long as a cut pays for itself.

    This is Fayyad and Irani's method, with their minimum description length (MDL) rule. A column
    that says nothing about `y` gets no cut. Missing cells are skipped, and stay missing.

    Parameters
    ----------
    max_bins : int or None, default=None
        The most bins for a column. The cuts that gain most are made first.
    encode : "ordinal", "onehot" or "onehot-dense", default="ordinal"
        A bin number for each cell, or a sparse or dense column for each bin.
    columns : list, "numeric" or None, default=None
        The columns to cut, by name (by position in an array). The others pass through.

    Attributes
    ----------
    cut_points_, bin_edges_ : arrays of float64 arrays
        Each column's cuts, without and with its least and greatest value.
    n_bins_ : int array

    Examples
    --------
    >>> from cuprep import EntropyDiscretizer
    >>> X, y = [[1]] * 8 + [[2]] * 4 + [[3]] * 8, [0] * 9 + [1] * 11
    >>> EntropyDiscretizer().fit(X, y).cut_points_[0].tolist()
    [1.5]
    """

    _rules: ClassVar = {**Discretizer._rules, "max_bins": NONE | integer(2)}

    def __init__(
        self,
        max_bins: int | None = None,
        *,
        encode: Literal["ordinal", "onehot", "onehot-dense"] = "ordinal",
        columns: Columns = None,
    ) -> None:
        self.max_bins = max_bins
        self.encode = encode
        self.columns = columns

    def _cutter(self, X: Matrix, n_classes: int) -> Cutter:
        criterion = scores.entropy(X.xp, X.n_rows, n_classes)
        return lambda values, table, columns: _cuts_at(
            values, mdl_places(table, columns, criterion, self.max_bins)
        )


class TreeDiscretizer(SupervisedDiscretizer):
    """Use the leaves of a decision tree on each column alone as its bins.

    The tree grows best first. Missing cells are skipped, and stay missing.

    Parameters
    ----------
    max_bins : int, default=8
        The most bins for a column. It gets fewer if no further cut helps.
    criterion : "auto", "gini" or "variance", default="auto"
        Gini impurity takes `y` as classes, and variance as numbers. "auto" is variance if `y`
        has fractions or is mostly distinct, so name "variance" for counts with few values.
    encode, columns
        As in `EntropyDiscretizer`.

    Attributes
    ----------
    cut_points_, bin_edges_, n_bins_
        As in `EntropyDiscretizer`.

    Examples
    --------
    >>> from cuprep import TreeDiscretizer
    >>> X, y = [[1], [2], [3], [4], [5]], [0.1, 0.2, 5.1, 5.2, 9.9]
    >>> TreeDiscretizer(max_bins=3).fit(X, y).cut_points_[0].tolist()
    [2.5, 4.5]
    """

    _rules: ClassVar = {
        **Discretizer._rules,
        "max_bins": integer(2),
        "criterion": one_of("auto", "gini", "variance"),
    }

    def __init__(
        self,
        max_bins: int = 8,
        *,
        criterion: Literal["auto", "gini", "variance"] = "auto",
        encode: Literal["ordinal", "onehot", "onehot-dense"] = "ordinal",
        columns: Columns = None,
    ) -> None:
        self.max_bins = max_bins
        self.criterion = criterion
        self.encode = encode
        self.columns = columns

    def _cutter(self, X: Matrix, n_classes: int) -> Cutter:
        criterion = scores.gini(X.xp, X.n_rows, n_classes)
        return partial(self._grown, partial(tally.class_splits, criterion=criterion))

    def _cuts_for(self, sample: BinningData, target: Table) -> list[np.ndarray]:
        if self.criterion == "gini" or (self.criterion == "auto" and not is_continuous(target)):
            return super()._cuts_for(sample, target)
        numbers = to_backend(numbers_of(target), sample.X.backend)
        cutter = partial(self._grown, tally.variance_splits)
        return tally.tally_numbers(sample.X, sample.varying, numbers, cutter)

    def _grown(
        self, splits: Callable[..., tally.Splits], values: Array, table: Any, columns: np.ndarray
    ) -> list[np.ndarray]:
        split = any_gain(partial(splits, table))
        return _cuts_at(values, best_first(split, columns, self.max_bins))


class RoughSetDiscretizer(SupervisedDiscretizer):
    _cell_work = 2000, 750
    _by_majority: ClassVar[bool]

    def __init__(
        self,
        *,
        encode: Literal["ordinal", "onehot", "onehot-dense"] = "ordinal",
        columns: Columns = None,
    ) -> None:
        self.encode = encode
        self.columns = columns

    def _cutter(self, X: Matrix, n_classes: int) -> Cutter:
        return self._at_borders

    def _at_borders(self, values: Array, table: Any, columns: np.ndarray) -> list[np.ndarray]:
        xp, places = namespace(values), tally.borders(table, columns, self._by_majority)
        ends = to_host(xp.searchsorted(places, xp.asarray(columns[:-1, 1])))
        return np.split(midpoints(values, places), ends)


class NaiveDiscretizer(RoughSetDiscretizer):
    """Cut midway between all adjacent values, unless both hold only one and the same class.

    This is the Naive Scaler of rough-set theory. It keeps all that a column can tell about the
    classes, so a noisy column gets very many bins. Missing cells are skipped, and stay missing.

    Parameters
    ----------
    encode, columns
        As in `EntropyDiscretizer`.

    Attributes
    ----------
    cut_points_, bin_edges_, n_bins_
        As in `EntropyDiscretizer`.

    Examples
    --------
    >>> from cuprep import NaiveDiscretizer
    >>> X, y = [[1], [2], [3], [3], [3], [4]], ["a", "a", "a", "a", "b", "b"]
    >>> NaiveDiscretizer().fit(X, y).cut_points_[0].tolist()
    [2.5, 3.5]
    """

    _by_majority = False


class SemiNaiveDiscretizer(RoughSetDiscretizer):
    """Cut midway between adjacent values whose most frequent classes differ.

    This is the Semi-Naive Scaler of rough-set theory: `NaiveDiscretizer`, less each cut at which
    one side's set of most frequent classes contains the other's.

    Parameters
    ----------
    encode, columns
        As in `NaiveDiscretizer`, whose attributes it also has.

    Examples
    --------
    >>> from cuprep import SemiNaiveDiscretizer
    >>> X, y = [[1], [2], [3], [3], [3], [4]], ["a", "a", "a", "a", "b", "b"]
    >>> SemiNaiveDiscretizer().fit(X, y).cut_points_[0].tolist()
    [3.5]
    """

    _by_majority = True
