"""What all estimators share: checked arguments and columns, atomic fits and versioned pickles."""

import functools
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import ClassVar, Concatenate, ParamSpec, Self, TypeVar

import numpy as np
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from cuprep.accumulators import Fit, Gathered, run_fit
from cuprep.base.arguments import Rule
from cuprep.base.labels import are_names, describe_change, plain_labels, shown
from cuprep.base.misspelt import named, require_known
from cuprep.base.outputs import gpu_library
from cuprep.base.pickles import Versioned
from cuprep.base.work import placed_step
from cuprep.data import Table, as_table, cells, has_no_rows, in_container_of, is_scanned
from cuprep.data.on_card import on_card
from cuprep.data.sources import Source, is_partitioned, open_source
from cuprep.data.sources.lazy import map_partitions
from cuprep.data.sources.opening import (
    as_scan,
    has_sparse_batches,
    loaded_if_sparse,
    split_target,
    without_column,
)
from cuprep.data.sources.results import delivered, map_by_example
from cuprep.data.sources.scan import MappedScan
from cuprep.data.types import ColumnLike, Container, Positions, Reading, TableLike
from cuprep.messages import did_you_mean, warn
from cuprep.plan.fusion import Takes
from cuprep.serving.records import for_records, takes_records
from cuprep_kernels.runtime.calls import call_with

Fitted = TypeVar("Fitted", bound="Estimator")
Arguments = ParamSpec("Arguments")


class Estimator(Versioned):
    """A subclass gives `_rules` and `_fit`, which assigns the fitted attributes."""

    _rules: ClassVar[dict[str, Rule]] = {}  # for the constructor's arguments
    _reads: ClassVar[Reading] = "rows"  # in a fit, of a table that is not in memory
    _is_distributed: ClassVar[bool] = False  # whether Dask's workers share a fit on all rows
    _takes_made_up_rows: ClassVar[bool] = True  # to tell Dask a result's types, or else real ones
    _uses_target: ClassVar[bool] = False
    _streams_weights: ClassVar[bool] = False  # otherwise a fit with weights loads its rows
    _reads_on_card: ClassVar[bool] = True  # otherwise a frame on the GPU is read through pandas
    _cell_work: ClassVar[tuple[float, float]] = 50, 22  # `_work` with a fit, and without
    _is_host_bound: ClassVar[bool] = False  # whether a GPU would leave most of its `_work` undone

    n_features_in_: int
    _labels: list[Hashable] | None
    _target_name: str | None = None  # of the column that `fit` took as y

    def __new__(cls, *arguments: object, **options: object) -> Self:
        require_known(cls.__init__, options, cls.__name__)
        return super().__new__(cls)

    def set_params(self, **params: object) -> Self:
        """Change arguments of the constructor."""
        known = self.get_params(deep=False)
        for name in params:
            if "__" not in name and name not in known and (hint := did_you_mean(name, known)):
                raise ValueError(f"Invalid parameter {name!r} for {type(self).__name__}{hint}")
        return super().set_params(**params)

    @named
    def fit(self, X: TableLike, y: ColumnLike | None = None) -> Self:
        """Learn from X, in place of any earlier fit. `y` is used only where the class says so."""
        with self._fitting(X, y) as source:
            self._learn(source)
        return self

    def _fit(self, source: Source) -> Fit | None:
        """Assign the fitted attributes. As a generator, it yields each statistic that it needs."""
        raise NotImplementedError

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        """Return a cell's time on one core, in multiply-adds. `bench/costs.py` checks it."""
        return self._cell_work[not is_fit]

    def _n_passes(self, is_fit: bool) -> float:
        """Return how often it reads or writes the whole table."""
        return 3 if is_fit else 2

    @property
    def _takes(self) -> Takes | None:
        """What the step before may hand it in place of a table, if it reads only `numbers`."""
        return None

    def _columns_read(self, table: Table, is_fit: bool) -> Positions:
        return None

    def _columns_needed(self, table: Table) -> Positions:
        """Return the columns on whose cells the result of `transform` depends."""
        return None

    @property
    def _columns_rewritten(self) -> Positions:
        """The only columns that `transform` reads and changes, if the others pass through."""
        return None

    def _check_arguments(self) -> None:
        for name, rule in self._rules.items():
            if not rule.holds(value := getattr(self, name)):
                rule.check(f"{type(self).__name__}'s {name}", value)

    @contextmanager
    def _atomic(self) -> Iterator[None]:
        """Undo the block after an error or Ctrl-C. A fit never writes into an old attribute."""
        before = self.__dict__.copy()
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _open(
        self, X: TableLike, y: ColumnLike | None = None, weight: ColumnLike | None = None
    ) -> AbstractContextManager[Source]:
        if cells.is_sparse(X) or has_sparse_batches(X):
            if not self._takes_sparse:
                raise self._sparse_error()
            return open_source(loaded_if_sparse(X), y, weight, takes_sparse=True)
        if self._reads_on_card and not self._chosen_library() and not isinstance(y, str):
            X = on_card(X)
        if self._needs_rows or (weight is not None and not self._streams_weights):
            return open_source(X, y, weight, reading="rows")
        reading = "one pass" if self._fits_in_one_pass else self._reads
        return open_source(X, y, weight, reading=reading, is_distributed=self._is_distributed)

    @property
    def _takes_sparse(self) -> bool:
        """Whether, with these arguments, its source's table may be a `SparseTable`."""
        return False

    def _sparse_error(self) -> Exception:
        return TypeError(
            f"X is sparse, and {type(self).__name__} needs dense data: pass X.toarray(), or make "
            "the step before it dense (sparse_output=False, or sparse_threshold=0)"
        )

    @property
    def _needs_rows(self) -> bool:
        """Whether these arguments make a fit load its rows, although others would not."""
        return False

    @property
    def _looks_across_rows(self) -> bool:
        """Whether a row's result depends on the rows given with it, so that batches differ."""
        return False

    @property
    def _fits_in_one_pass(self) -> bool:
        """Whether a fit with these arguments can take a stream."""
        return self._reads == "passes" and hasattr(self, "partial_fit")

    @contextmanager
    def _fitting(
        self, X: TableLike, y: ColumnLike | None = None, weight: ColumnLike | None = None
    ) -> Iterator[Source]:
        """Yield the source for a fit that is all or nothing."""
        self._check_arguments()
        name = y if isinstance(y, str) else None
        if name is not None and not self._uses_target:
            X, _ = split_target(X, name)
        y = y if self._uses_target else None
        with (
            self._atomic(),
            self._open(X, y, weight) as source,
            placed_step(self, source, is_fit=True),
        ):
            if name != self._target_name:
                self._target_name = name
            yield source

    @contextmanager
    def _reading(
        self, X: TableLike, expects_names: bool = True, weight: ColumnLike | None = None
    ) -> Iterator[Source]:
        """Yield the source for X, which must have the fitted columns."""
        self._require_fitted()
        X = X if isinstance(X, Source) else without_column(X, self._target_name)
        with self._open(X, None, weight) as source:
            self._check_columns(source.table, expects_names)
            with placed_step(self, source, is_fit=False):
                yield source

    def _learn(self, source: Source) -> None:
        """Fit anew, inside `_fitting`."""
        self._start(source.table)
        run_fit(self._fit(source), source)

    def _start(self, table: Table) -> None:
        """Forget any earlier fit, and note the table's columns."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            del self.__dict__[name]
        self.n_features_in_, self._labels = table.n_columns, plain_labels(table)
        if are_names(self._labels):
            self.feature_names_in_ = np.array(self._labels, object)

    def _check_columns(self, table: Table, expects_names: bool = True) -> None:
        me, fitted, given = type(self).__name__, self._labels, plain_labels(table)
        if fitted is not None and given is not None:
            if fitted != given and (are_names(fitted) or len(fitted) == len(given)):
                raise ValueError(describe_change(fitted, given))
        elif expects_names and are_names(fitted):
            warn(f"X does not have valid feature names, but {me} was fitted with feature names")
        elif expects_names and are_names(given):
            warn(f"X has feature names, but {me} was fitted without feature names")
        if table.n_columns != self.n_features_in_:
            raise ValueError(
                f"X has {table.n_columns} features, but {me} is expecting "
                f"{self.n_features_in_} features as input."
            )

    def _input_labels(self) -> list[Hashable]:
        """Return the fitted columns' labels, for a result in those columns."""
        return list(map(shown, self._labels or [f"x{j}" for j in range(self.n_features_in_)]))

    def _chosen_library(self) -> str | None:
        """Return the library that the caller chose for results, if any."""
        return None

    def _own_method(self, name: str) -> Callable[..., Container]:
        """Return a public method as cuprep defines it, without any subclass's override."""
        owners = (cls for cls in type(self).__mro__ if name in vars(cls))
        return functools.partial(getattr(next(filter(is_ours, owners), type(self)), name), self)

    def _example_result(self, method: str, example: Container) -> Container:
        """Return a method's result for made-up rows, in types that hold that for any real ones."""
        return self._own_method(method)(example)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")


class Incremental(Estimator):
    """Gives `partial_fit` to an estimator whose `_fit` yields one accumulator, and nothing more."""

    _accumulated: object  # that accumulator's state as a pickle may hold it, or None

    @named
    def partial_fit(self, X: TableLike, y: ColumnLike | None = None) -> Self:
        """Add rows to the fit. The result is that of one `fit` on all rows so far."""
        return self._extend_fit(X, y)

    def _extend_fit(
        self, X: TableLike, y: ColumnLike | None, weight: ColumnLike | None = None
    ) -> Self:
        if has_no_rows(X):
            self._check_arguments()
            return self
        with self._fitting(X, y, weight) as source:
            if self.__sklearn_is_fitted__():
                self._check_columns(source.table)
                earlier = self._earlier_state()
            else:
                self._start(source.table)
                earlier = None
            (gathered,) = run_fit(self._partial_fit(source), source, earlier)
            self._accumulated = self._state_to_keep(gathered, is_partial=True)
        return self

    def _learn(self, source: Source) -> None:
        self._start(source.table)
        first, *_ = run_fit(self._fit(source), source)
        self._accumulated = self._state_to_keep(first, is_partial=False)

    def _partial_fit(self, source: Source) -> Fit | None:
        """Return the fit that `partial_fit` runs, which may have to wait for more rows."""
        return self._fit(source)

    def _state_to_keep(self, gathered: Gathered, is_partial: bool) -> object:
        """Return what a later `partial_fit` needs, or None to refuse one."""
        return gathered.saved()

    def _earlier_state(self) -> object:
        """Return what `_state_to_keep` gave. An estimator that may keep None raises here."""
        return self._accumulated


def is_ours(definition: Callable[..., object]) -> bool:
    """Return whether cuprep defines this class or function, and not a user's subclass."""
    return definition.__module__.startswith("cuprep.")


def looks_across_rows(estimator: sklearn.base.BaseEstimator) -> bool:
    """Return whether this estimator, or any inside it, must be given all rows at once."""
    inner = estimator.get_params(deep=True).values() if hasattr(estimator, "get_params") else ()
    return any(isinstance(x, Estimator) and x._looks_across_rows for x in (estimator, *inner))


def row_wise(
    method: Callable[Concatenate[Fitted, Container, Arguments], Container],
) -> Callable[Concatenate[Fitted, TableLike, Arguments], Container]:
    """Mark a fitted estimator's method that gives one row for each row of X.

    It runs on the GPU that holds X, and lazily on each partition of a partitioned X.
    """

    @functools.wraps(method)
    def call(
        self: Fitted, X: TableLike, *args: Arguments.args, **kw: Arguments.kwargs
    ) -> Container:
        if kw:
            require_known(method, kw, f"{type(self).__name__}.{method.__name__}")
        if takes_records(self, X):
            return for_records(self, lambda table: call(self, table, *args, **kw), X)
        X = loaded_if_sparse(X) if self._takes_sparse else X
        if is_partitioned(X):
            if not self._looks_across_rows:
                return by_partition(self, method.__name__, X, *args, **kw)
            X = as_table(X).native
        X = without_column(X, self._target_name)
        with call_with((X,)):
            result = method(self, X, *args, **kw)
        return result if self._chosen_library() else in_container_of(X, result)

    return call


def by_partition(
    fitted: Estimator, name: str, X: TableLike, *arguments: object, **options: object
) -> Container:
    """Return a method's lazy result, which fitting the estimator again does not change."""
    fitted._require_fitted()
    fitted, output = fitted._detached(), sklearn.get_config()["transform_output"]
    if name == "transform" and gpu_library(fitted) and not is_scanned(X):
        raise TypeError("a Dask collection gives a lazy result: leave set_output unset")

    def on_rows(part: TableLike) -> Container:
        with sklearn.config_context(transform_output=output):  # a worker has its own setting
            return fitted._own_method(name)(part, *arguments, **options)

    if is_scanned(X):
        scan = without_column(as_scan(X), fitted._target_name)
        if name == "transform":
            reads, rewrites = fitted._columns_needed(scan.schema), fitted._columns_rewritten
            result = MappedScan(scan, on_rows, reads, rewrites=rewrites)
        else:
            result = MappedScan(scan, on_rows)
        return delivered(X, result, not fitted._chosen_library())
    if (fitted._reads == "passes" or fitted._is_distributed) and fitted._takes_made_up_rows:
        X = without_column(X, fitted._target_name)
        return map_partitions(X, on_rows, functools.partial(fitted._example_result, name))
    return map_by_example(X, on_rows)
