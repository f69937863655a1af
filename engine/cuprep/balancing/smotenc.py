"""SMOTE for nominal and continuous columns: Chawla, Bowyer, Hall and Kegelmeyer (2002)."""

import math
from collections.abc import Iterable
from contextlib import AbstractContextManager
from numbers import Integral
from typing import ClassVar, Literal

import numpy as np
from sklearn.utils import Tags

from cuprep.algorithms.neighbors import Searched
from cuprep.balancing.oversampler import Growth
from cuprep.balancing.search import Neighbors, count_of, is_count, nearest_others
from cuprep.balancing.smote import SMOTE, steps
from cuprep.balancing.strategy import Strategy
from cuprep.base.arguments import Rule, Seed, one_of, stream_keys
from cuprep.data import Table, as_table
from cuprep.data.adapters.sparse import SparseTable
from cuprep.data.nominal import coded
from cuprep.data.recombining import recombined
from cuprep.data.selection import find_columns
from cuprep.data.sources import Source
from cuprep_kernels.factorize import Coded
from cuprep_kernels.interpolate import interpolate
from cuprep_kernels.mixed import nearest_mixed, vote
from cuprep_kernels.moments import moments
from cuprep_kernels.neighbors import search_work
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.sparse import SparseMatrix, sparse_library
from cuprep_kernels.runtime.transfer import dense, to_backend

_COLUMNS = Rule(
    lambda v: hasattr(v, "__len__") and not isinstance(v, str | bytes | dict),
    "a list of positions, of names or of booleans",
)
_NO_ENCODER = Rule(lambda v: v is None, "None, as categories are compared without encoding them")
_TIE_BREAK = 2.0**-16  # of the least standard deviation above zero


class SMOTENC(SMOTE):
    """Grow classes in a table of both numbers and categories.

    A new row's numbers lie between a seed and one of its neighbours. Each of its categories is
    the commonest among the seed's neighbours, with ties drawn at random. Every column keeps its
    type, and a missing category is a category.

    Parameters
    ----------
    categorical_features : "auto" or array-like
        The categorical columns, as positions, names or a boolean mask. "auto" takes those that
        hold text or have a category type.
    categorical_encoder : None, default=None
        Must be None: no encoder is used.
    sampling_strategy : str, float, dict or callable, default="auto"
        Which classes grow, and to what size. See `SMOTE`.
    random_state : int, RandomState, Generator or None, default=None
        An integer gives the same rows on either back end.
    k_neighbors : int or estimator, default=5
        How many neighbours in its own class a seed has. An estimator (see `SMOTE`) is given a
        sparse matrix of the numbers, and then of the categories' scaled indicators.

    Attributes
    ----------
    sampling_strategy_ : dict
        The number of new rows in each class.
    categorical_features_, continuous_features_ : ndarray
        The positions of each kind of column.
    median_std_ : dict
        For each class that grows, the median of its continuous columns' standard deviations.
        Two categories that differ are that far apart.
    nn_k_ : estimator
        After `fit_resample`, the search that `k_neighbors` stands for, unfitted.
    n_features_ : int
        The same as `n_features_in_`.

    Examples
    --------
    >>> from cuprep import SMOTENC
    >>> X = [[1.0, "red"], [2.0, "red"], [7.0, "blue"], [8.0, "red"], [9.0, "blue"]]
    >>> X, y = SMOTENC([1], k_neighbors=1).fit_resample(X, [1, 1, 0, 0, 0])
    >>> X[-1, 1]
    'red'
    """

    _is_distributed = False
    _rules: ClassVar = SMOTE._rules | {
        "categorical_features": one_of("auto") | _COLUMNS,
        "categorical_encoder": _NO_ENCODER,
    }

    def __init__(
        self,
        categorical_features: Literal["auto"] | Iterable,
        *,
        categorical_encoder: None = None,
        sampling_strategy: Strategy = "auto",
        random_state: Seed = None,
        k_neighbors: Neighbors = 5,
    ) -> None:
        super().__init__(
            sampling_strategy=sampling_strategy, random_state=random_state, k_neighbors=k_neighbors
        )
        self.categorical_features = categorical_features
        self.categorical_encoder = categorical_encoder

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return 3 * super()._work(n_rows, n_columns, is_fit)

    def _columns(self, table: Table) -> tuple[list[int], list[int]]:
        """Return the categorical columns, and the continuous ones."""
        categorical = _categorical_columns(table, self.categorical_features)
        continuous = sorted(set(range(table.n_columns)).difference(categorical))
        if not categorical:
            raise ValueError("categorical_features selects no column: use SMOTE for numbers alone")
        if not continuous:
            raise ValueError(
                f"categorical_features selects all {table.n_columns} feature(s), and SMOTENC needs "
                "a continuous one: use RandomOverSampler for categories alone"
            )
        return categorical, continuous

    def _check_cells(self, table: Table) -> None:
        categorical, continuous = self._columns(table)
        with table.numbers(columns=continuous) as numbers:
            table.summary(numbers, columns=continuous)
        if isinstance(table.native, np.ma.MaskedArray):
            masked = next(j for j in categorical if np.ma.is_masked(table.native[:, j]))
            raise ValueError(
                f"{table.label(masked)} has masked cells, and the result has no mask: "
                "fill them with NaN or with a category of their own"
            )

    def _new_rows(self, growth: Growth, seeds: Array, key: int) -> Table:
        members, (categorical, continuous) = growth.members(), self._columns(growth.table)
        categorical, (step_key, vote_key) = sorted(categorical), stream_keys(key, 2)
        with _coded(members, categorical, len(seeds)) as categories:
            codes = categories.codes
        work = 1 if members.is_sparse else search_work(*members.shape)
        with members.numbers(work, columns=continuous) as X:
            seeds, codes = (to_backend(each, X.backend) for each in (seeds, codes))
            rows = X if X.is_sparse else dense(X)
            neighbors = self._neighbors(rows, codes, _weight(_stds(X)))
            numbers = interpolate(rows, seeds, *steps(neighbors, seeds, step_key))
            winners = vote(codes, neighbors, seeds, vote_key)
            donors = {j: winners[i] for i, j in enumerate(categorical)}
            return recombined(members, numbers, X.origin, donors)

    def _neighbors(self, rows: Array, codes: Array, weight: float) -> Array:
        if is_count(self.k_neighbors) and not isinstance(rows, SparseMatrix):
            return nearest_mixed(rows, codes, weight, count_of(self.k_neighbors)).rows
        points = _with_indicators(rows, codes, weight)
        return nearest_others(Searched(points, points.origin, False), self.k_neighbors)

    def _fit_classes(self, source: Source) -> tuple[Table, list[Growth]]:
        target, growths = super()._fit_classes(source)
        categorical, continuous = self._columns(source.table)
        self.categorical_features_ = np.array(categorical)
        self.continuous_features_ = np.array(continuous)
        self.n_features_, self.median_std_ = self.n_features_in_, {}
        for growth in growths:
            with growth.members().numbers(columns=continuous) as X:
                self.median_std_[growth.label] = float(np.median(_stds(X)))
        return target, growths

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


def _categorical_columns(table: Table, chosen: str | Iterable) -> list[int]:
    """As in imbalanced-learn, integers are positions even where a frame's labels are integers."""
    width = table.n_columns
    if isinstance(chosen, str):
        return [j for j in range(width) if table.kind(j) == "text"]
    chosen = chosen.tolist() if hasattr(chosen, "tolist") else list(chosen)
    are_flags = [isinstance(each, bool | np.bool_) for each in chosen]
    if chosen and all(are_flags):
        if len(chosen) != width:
            raise ValueError(
                f"categorical_features is a mask of {len(chosen)}, and X has {width} columns"
            )
        return np.flatnonzero(chosen).tolist()
    if any(are_flags) or not all(isinstance(each, Integral) for each in chosen):
        return find_columns(table, chosen, "categorical_features")
    if outside := [j for j in chosen if not -width <= j < width]:
        raise ValueError(
            f"categorical_features has position {outside[0]}, and X has {width} feature(s)"
        )
    return list(dict.fromkeys(int(j) % width for j in chosen))


def _coded(members: Table, columns: list[int], n_new: int) -> AbstractContextManager[Coded]:
    """Every cell gets a code, so the categorical columns of a sparse table become dense."""
    if not isinstance(members, SparseTable):
        return coded(members, columns=columns)
    n_bytes = 16 * (members.n_rows + n_new) * len(columns)
    require_room(f"a dense copy of {len(columns):,} categorical columns", n_bytes)
    return coded(as_table(members.select(columns).toarray()))


def _with_indicators(rows: Array, codes: Array, weight: float) -> SparseMatrix:
    """Return the numbers, and indicators that put two different categories `weight` apart."""
    numbers = rows if isinstance(rows, SparseMatrix) else SparseMatrix.of_dense(rows)
    xp, sizes = numbers.xp, codes.max(axis=1).astype(np.int64) + 1
    columns, starts = (codes.T + (sizes.cumsum() - sizes)).ravel(), xp.arange(len(rows) + 1)
    values, origin = xp.full(codes.size, weight * 0.5**0.5), np.zeros(int(sizes.sum()))
    blocks = [numbers.csr, SparseMatrix(values, columns, starts * len(codes), origin).csr]
    return SparseMatrix.of(sparse_library(numbers.backend).hstack(blocks, format="csr"))


def _stds(X: Matrix) -> np.ndarray:
    return np.sqrt(moments(X).squares / X.n_rows)


def _weight(stds: np.ndarray) -> float:
    """Return how far apart two categories are. Where the median is zero, they still break ties.

    It is cut to 30 bits, as the last few depend on the order in which a back end sums.
    """
    varied = stds[stds > 0]
    weight = np.median(stds) or (_TIE_BREAK * varied.min() if len(varied) else 1.0)
    mantissa, exponent = math.frexp(weight)
    return math.ldexp(round(mantissa * 2**30), exponent - 30)
